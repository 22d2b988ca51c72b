"""What each release stored still opens, and gives the answers that it gave."""

import gzip
import json
import re
from pathlib import Path

import psycopg
import pytest

import ensembles
from tests.app.calls import ended, problem
from tests.releases.make import answer, scores
from tests.servers import Server

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))
BEFORE_DRIFT = ("0.1.0", "a2a028e")
for_each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def expected_of(release):
    return json.loads((release / "expected.json").read_text())


def restore(release, database_url):
    if database_url.startswith("sqlite"):
        stored = gzip.decompress((release / "treeserve.db.gz").read_bytes())
        Path(database_url.removeprefix("sqlite:///")).write_bytes(stored)
    else:
        with psycopg.connect(database_url) as connection:
            connection.execute(gzip.decompress((release / "treeserve.sql.gz").read_bytes()))


@for_each_release
def test_model_files(release):
    expected = expected_of(release)
    for algorithm, answers in expected["answers"].items():
        model = ensembles.load(release / f"{algorithm}.model")
        assert model.algorithm == algorithm
        for opened in (model, ensembles.load(model.to_bytes())):
            assert opened.predict(expected["rows"]).tolist() == answers["predictions"]
            if answers["probabilities"]:
                assert opened.predict_proba(expected["rows"]).tolist() == answers["probabilities"]


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("*/deep_forest.model")), ids=lambda path: path.parent.name
)
def test_a_model_file_of_deep_trees(path):
    """That of a2a028e has several Zstandard frames in a block."""
    expected = expected_of(path.parent)
    assert ensembles.load(path).predict(expected["rows"]).tolist() == expected["deep_forest"]


@for_each_release
def test_database(release, database_url, tmp_path):
    """The dataset of a2a028e holds its numbers as decimals."""
    expected = expected_of(release)
    restore(release, database_url)
    with Server(tmp_path, database_url=database_url) as server, server.client() as client:
        for algorithm, answers in expected["answers"].items():
            assert answer(client, algorithm, expected["rows"]) == answers
            assert client.get(f"/models/{algorithm}/metrics").json()["error"] >= 0
        jobs = client.get("/jobs").json()["items"]
        assert len(jobs) > len(expected["answers"])
        assert {ended(client, job["id"])["status"] for job in jobs} == {"succeeded"}
        (dataset,) = client.get("/datasets").json()["items"]
        assert dataset["n_rows"] == 150
        if "scores" in expected:
            assert scores(client, "random_forest", dataset["id"]) == expected["scores"]
        counts = re.findall(r"treeserve_job_seconds_count\{.*\} (.*)", client.get("/metrics").text)
        assert sum(map(float, counts)) == client.get("/jobs").json()["total"]
        check_life_after_training(client, "random_forest", dataset, release.name not in BEFORE_DRIFT)


def check_life_after_training(client, name, dataset, has_drift):
    """An old version has what its job and dataset could tell, and says what it lacks."""
    version = client.get(f"/models/{name}").json()
    assert (version["dataset_name"], version["settings"]["algorithm"]) == (dataset["name"], name)
    oldest = client.get(f"/models/{name}/history").json()["items"][-1]
    assert (oldest["action"], oldest["version"], oldest["key"]) == ("version_added", 1, None)

    def job(path, **body):
        return client.post(path, params={"wait": 200}, json={"dataset_id": dataset["id"], **body}).json()

    drift, scored = client.get(f"/models/{name}/drift"), job(f"/models/{name}/scores")["result"]
    if has_drift:
        assert drift.json()["model"] == version["ref"]
        assert {column["drifted"] for column in scored["drift"]["columns"]} == {False}
    else:
        assert "earlier release" in problem(drift, 404)["detail"]
        assert "earlier release" in scored["why_no_drift"]
    retrained = job("/jobs", like=name, promote=True)["model"]
    assert client.get(f"/models/{name}/drift").json()["model"] == retrained
    assert "trained on" in job("/comparisons", models=[version["ref"]] * 2)["error"]
