"""The curl lines of the README and the manual, and the examples of /docs, run as they stand."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.servers import PENGUINS, Server, train, upload

ROOT = Path(__file__).parents[2]
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "\ncurl " in page.read_text() and page.name != "tutorial.md"  # which has a test of its own
]
# A wrapper that makes any refusal stop the script.
STRICT_CURL = 'set -eo pipefail\ncurl() { command curl --fail-with-body --noproxy "*" "$@"; }\n'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Not the shared one, since the pages choose their own model names. Some take `penguins` as given."""
    with Server(tmp_path_factory.mktemp("manual")) as running, running.client() as client:
        train(client, upload(client, PENGUINS)["id"], "species", model="penguins")
        yield running


@pytest.fixture(scope="module")
def client(server):
    with server.client() as connected:
        yield connected


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_curl_lines(page, server, client, tmp_path):
    blocks = re.findall(r"```(?:sh|bash)\n(.*?)```", page.read_text(), re.DOTALL)
    script = "".join(block for block in blocks if "curl " in block)
    script = re.sub(r"(http://)?(localhost|127\.0\.0\.1):8000", server.url, script)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    done = subprocess.run(["bash", "-c", STRICT_CURL + script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert {job["status"] for job in client.get("/jobs").json()["items"]} == {"succeeded"}
    if page.name == "README.md":
        assert '"predictions":["Gentoo"]' in done.stdout


def test_the_docs_page_loads_nothing_from_elsewhere(client):
    sources = re.findall(r'(?:src|href)="([^"]+)"', client.get("/docs").text)
    assert len(sources) == 5
    assert all("//" not in source and client.get(source).status_code == 200 for source in sources)


def test_the_documented_examples_go_from_upload_to_prediction(client):
    document = client.get("/openapi.json").json()

    def post_example(path):
        operation, params = document["paths"][path]["post"], {}
        content = operation["requestBody"]["content"]["application/json"]
        schema = content["schema"]
        if "$ref" in schema:
            schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        named = [example["value"] for example in content.get("examples", {}).values()]
        body = content.get("example") or (named or schema["examples"])[0]
        for parameter in operation["parameters"]:
            if example := parameter.get("example"):
                path = path.replace(f"{{{parameter['name']}}}", str(example))
                params |= {parameter["name"]: example} if parameter["in"] == "query" else {}
        reply = client.post(path, json=body, params=params)
        assert reply.is_success, reply.text
        return reply.json()

    post_example("/datasets")
    job = post_example("/jobs")
    client.put(
        "/models/penguins/aliases/default",
        json={"version": int(job["model"].partition(":")[2]), "force": True},
    )
    assert post_example("/models/{ref}/predict")["model"] == job["model"]
