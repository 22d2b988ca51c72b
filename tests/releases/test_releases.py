"""What each release stored still opens, and gives the answers that it gave."""

import gzip
import json
from pathlib import Path

import pytest

import ensembles
from tests.app.calls import ended, predict
from tests.servers import Server

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))
for_each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


@for_each_release
def test_model_files(release):
    expected = json.loads((release / "expected.json").read_text())
    for algorithm, answer in expected["answers"].items():
        model = ensembles.load(release / f"{algorithm}.model")
        assert model.algorithm == algorithm
        assert model.predict(expected["rows"]).tolist() == answer["predictions"]
        if answer["probabilities"]:
            assert model.predict_proba(expected["rows"]).tolist() == answer["probabilities"]


@for_each_release
def test_database(release, tmp_path):
    expected = json.loads((release / "expected.json").read_text())
    (tmp_path / "treeserve.db").write_bytes(gzip.decompress((release / "treeserve.db.gz").read_bytes()))
    with Server(tmp_path) as server, server.client() as client:
        for algorithm, answer in expected["answers"].items():
            reply = predict(client, algorithm, expected["rows"])
            assert {name: reply.get(name) for name in answer} == answer
            assert client.get(f"/models/{algorithm}/metrics").json()["error"] > 0
        assert client.get(f"/datasets/{expected['dataset_id']}").json()["n_rows"] == 150
        assert ended(client, expected["queued_job"])["status"] == "succeeded"
