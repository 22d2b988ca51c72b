"""Write this release's fixtures, which every later release must open: `python -m tests.releases.make`.

Run it once for each release, and never change a folder that has shipped.
"""

import gzip
import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import ensembles
from tests.app.calls import noisy_table, predict
from tests.servers import Server, train, upload

TARGETS = {
    "decision_tree": "colour",
    "random_forest": "amount",
    "rotation_forest": "colour",
    "decision_jungle": "amount",
}


def main():
    assert TARGETS.keys() == ensembles.LEARNERS.keys()
    folder = Path(__file__).parent / version("treeserve")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    rows = json.loads(noisy_table(12, seed=1).to_json(orient="records", date_format="iso"))
    expected = {"rows": rows, "answers": {}}
    with tempfile.TemporaryDirectory() as data_dir:
        with Server(data_dir) as server, server.client() as client:
            dataset = expected["dataset_id"] = upload(client, noisy_table(150))["id"]
            for algorithm, target in TARGETS.items():
                params = {"max_depth": 5} | ({} if algorithm == "decision_tree" else {"n_estimators": 4})
                train(client, dataset, target, model=algorithm, algorithm=algorithm, params=params, seed=0)
                (folder / f"{algorithm}.model").write_bytes(client.get(f"/models/{algorithm}/file").content)
                answer = predict(client, algorithm, rows)
                expected["answers"][algorithm] = {
                    name: answer.get(name) for name in ("predictions", "probabilities")
                }
        # One job is left in the queue, as an upgrade may find it.
        with Server(data_dir, workers=0) as server, server.client() as client:
            expected["queued_job"] = client.post("/jobs", json={"dataset_id": dataset, "target": "a"}).json()[
                "id"
            ]
        copy = Path(data_dir, "copy.db")
        with closing(sqlite3.connect(Path(data_dir, "treeserve.db"))) as database:
            database.execute("VACUUM INTO ?", [str(copy)])
        (folder / "treeserve.db.gz").write_bytes(gzip.compress(copy.read_bytes(), mtime=0))
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
