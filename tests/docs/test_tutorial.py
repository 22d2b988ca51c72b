"""The tutorial's commands run as they stand, and print the lines that it quotes."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.servers import Server

ROOT = Path(__file__).parents[2]
PRELUDE = f"""set -eo pipefail
curl() {{ command curl --fail-with-body --noproxy "*" "$@"; }}
treeserve() {{ "{sys.executable}" -m app.cli "$@"; }}
"""


def lines_of(text):
    return {" ".join(line.split()) for line in text.splitlines()}


def test_the_tutorial(tmp_path):
    page = (ROOT / "docs" / "tutorial.md").read_text()
    steps = re.findall(r"```sh\n(.*?)```(?:\n\n```text\n(.*?)```)?", page, re.DOTALL)
    assert sum(bool(quoted) for _, quoted in steps) == page.count("```text") > 0
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    with Server(tmp_path / "server") as server:
        for commands, quoted in steps:
            done = subprocess.run(
                ["bash", "-c", PRELUDE + commands.replace("localhost:8000", server.url)],
                cwd=tmp_path,
                env=os.environ | {"TREESERVE_URL": server.url},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            assert done.returncode == 0, done.stdout
            assert lines_of(quoted) <= lines_of(done.stdout), done.stdout
