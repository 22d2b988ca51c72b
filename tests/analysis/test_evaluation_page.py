"""Every command in docs/evaluation.md runs."""

import json
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / "evaluation.md").read_text(), re.DOTALL)


def test_each_curl_command_succeeds(server):
    commands = re.split(r"\n(?=curl)", "".join(blocks("sh")))
    assert len(commands) > 5
    for command in commands:
        command = command.replace("localhost:8000", server.url)
        reply = json.loads(
            subprocess.run(["sh", "-c", command], cwd=ROOT, capture_output=True, check=True).stdout
        )
        # A problem document's status is its number, and a job's is a word.
        assert reply.get("status", "succeeded") == "succeeded", reply


def test_the_python_example_runs():
    (code,) = blocks("python")
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, check=True)
