"""Install the package outside the checkout, and use it as a new user would: serve, train, open the console.

python -m tests.installed [--git] [--python PATH]

It builds a wheel from the source archive, or with --git installs the last commit by its URL. It is not part
of the pytest run, as a new installation downloads its dependencies and compiles the engine afresh.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx
from playwright.sync_api import expect

from tests.browser import chromium, console, visit
from tests.servers import PENGUINS, START_SECONDS, free_port, wait_until

ROOT = Path(__file__).parents[1]


def install(folder, python, from_git):
    uv = [sys.executable, "-m", "uv", "--quiet"]
    if from_git:
        package = f"git+{ROOT.as_uri()}"
    else:
        subprocess.run([*uv, "build", "--out-dir", folder / "dist", ROOT], check=True)
        (package,) = (folder / "dist").glob("*.whl")
    subprocess.run([*uv, "venv", "--python", python, folder / "venv"], check=True)
    subprocess.run(
        [*uv, "pip", "install", "--compile-bytecode", "--python", folder / "venv", package], check=True
    )
    return folder / "venv" / "bin"


def use(programs, folder):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    kept = {
        name: value for name, value in os.environ.items() if not name.startswith(("TREESERVE_", "PYTHON"))
    }
    away = {"cwd": folder, "env": kept | {"TREESERVE_URL": url, "TREESERVE_LOG_LEVEL": "warning"}}

    def run(program, *arguments):
        return subprocess.run(
            [programs / program, *arguments], stdout=subprocess.PIPE, check=True, **away
        ).stdout

    def is_ready():
        assert server.poll() is None, "the server exited"
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/health/ready", trust_env=False).is_success

    with subprocess.Popen([programs / "treeserve", "serve", "--port", str(port)], **away) as server:
        try:
            wait_until(is_ready, START_SECONDS, pause=1)
            report = json.loads(run("treeserve", "train", PENGUINS, "--target", "species", "--json"))
            assert report["metrics"]["accuracy"] > 0.9
            ref = report["model"]["ref"]
            run("treeserve", "models", "download", ref, "model.onnx")
            script = (
                "import sys, treeserve; print(treeserve.Client().predict(*sys.argv[1:])['prediction'][0])"
            )
            assert run("python", "-Wignore", "-c", script, ref, PENGUINS).strip() == b"Adelie"
            with chromium() as browser, console(browser, url) as page:
                visit(page, f"#/models/{ref}")
                expect(page.get_by_role("img", name="Partial dependence")).to_be_visible()
        finally:
            server.terminate()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--git", action="store_true")
    parser.add_argument("--python", default=sys.executable)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        use(install(Path(name), options.python, options.git), Path(name))
    print("The installed package serves, trains, predicts and draws its console.")


if __name__ == "__main__":
    main()
