"""Write a release's fixtures, which every later release must open: `python -m tests.releases.make [NAME]`.

Run it once for each release, and never change a folder that has shipped. NAME is the version by default.
"""

import csv
import gzip
import json
import re
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

import ensembles
from tests.app.calls import noisy_table, post_job, predict
from tests.servers import Postgres, Server, train, upload

ANSWER_FIELDS = ("predictions", "probabilities")
TARGETS = {
    "decision_tree": "colour",
    "random_forest": "amount",
    "rotation_forest": "colour",
    "decision_jungle": "verdict",
    "gradient_boosting": "verdict",
    "auto": "verdict",
}
FOREST = {"params": {"max_depth": 5, "n_estimators": 4}}
SETTINGS = {
    "decision_tree": {"params": {"max_depth": 5}},
    "gradient_boosting": {"params": {"max_depth": 5, "max_iter": 8}},
    "auto": {"threshold": "f1", "features": ["a", "b"]},  # with more, its files would take megabytes
}


def typed_table(n_rows, seed):
    """`noisy_table`, with columns whose spellings a model has to remember."""
    table, random = noisy_table(n_rows, seed), np.random.default_rng(seed)
    hours = pd.Series(random.integers(0, 24, n_rows))
    years = pd.Series(random.integers(40, 100, n_rows))
    shares = pd.Series(random.integers(0, 100, n_rows))
    table["seen"] = hours.map("2024-02-05T{:02}:00:00+09:00".format)
    table["born"] = years.map("15/06/{}".format)
    table["share"] = shares.map("{}%".format)
    table["amount"] = (table["amount"] + hours / 6 + (years < 69) + shares / 30).round(4)
    table["verdict"] = np.where(table["amount"] > table["amount"].quantile(0.7), "fraud", "legit")
    return table


def answer(client, ref, rows):
    reply = predict(client, ref, rows)
    return {name: reply.get(name) for name in ANSWER_FIELDS}


def scores(client, ref, dataset_id):
    """A model's answers for a stored dataset, which show that the dataset still holds the same values."""
    job = client.post(f"/models/{ref}/scores?wait=200", json={"dataset_id": dataset_id}).json()
    table = client.get(f"/jobs/{job['id']}/scores", headers={"Accept": "text/csv"}).text
    return [float(row["prediction"]) for row in csv.DictReader(table.splitlines())]


def fill_database(data_dir, database_url, folder):
    """Train a model of each algorithm, and return what they answer."""
    rows = json.loads(typed_table(12, seed=1).to_json(orient="records", date_format="iso"))
    expected = {"rows": rows, "answers": {}}
    with Server(data_dir, database_url=database_url) as server, server.client() as client:
        dataset = upload(client, typed_table(150, seed=0).to_csv(index=False).encode())["id"]
        for algorithm, target in TARGETS.items():
            settings = SETTINGS.get(algorithm, FOREST)
            train(client, dataset, target, model=algorithm, algorithm=algorithm, **settings)
            (folder / f"{algorithm}.model").write_bytes(client.get(f"/models/{algorithm}/file").content)
            expected["answers"][algorithm] = answer(client, algorithm, rows)
        expected["scores"] = scores(client, "random_forest", dataset)
    # One job is left in the queue, as an upgrade may find it.
    with Server(data_dir, database_url=database_url, workers=0) as server, server.client() as client:
        post_job(client, dataset, target="a")
    return expected


def store_sqlite(folder):
    with tempfile.TemporaryDirectory() as data_dir:
        expected = fill_database(data_dir, None, folder)
        copy = Path(data_dir, "copy.db")
        with closing(sqlite3.connect(Path(data_dir, "treeserve.db"))) as database:
            database.execute("VACUUM INTO ?", [str(copy)])
        (folder / "treeserve.db.gz").write_bytes(gzip.compress(copy.read_bytes(), mtime=0))
    return expected


def store_postgres(folder):
    with tempfile.TemporaryDirectory() as data_dir, Postgres() as cluster:
        url = cluster.create_database()
        expected = fill_database(data_dir, url, folder)
        dump = subprocess.check_output(["pg_dump", "--no-owner", "--inserts", url])
    # Without psql's own commands, any driver can run it.
    statements = re.sub(rb"(?m)^\\(un)?restrict .*$", b"", dump)
    (folder / "treeserve.sql.gz").write_bytes(gzip.compress(statements, mtime=0))
    return expected


def store_deep_forest(folder, rows):
    """Trees of some ten thousand splits, whose arrays a file may store otherwise than a small tree's."""
    table = noisy_table(16_000)
    model = ensembles.RandomForest(n_estimators=2, min_samples_leaf=1).train(
        table[["a", "b"]].round(2), (table["amount"] * 20).round(), task="regression", seed=0
    )
    model.save(folder / "deep_forest.model")
    return model.predict(rows).tolist()


def main():
    assert TARGETS.keys() == {*ensembles.LEARNERS, "auto"}
    folder = Path(__file__).parent / (sys.argv[1] if sys.argv[1:] else version("treeserve"))
    folder.mkdir()
    expected = store_sqlite(folder)
    assert store_postgres(folder) == expected
    assert len(ensembles.load(folder / "auto.model").aggregation.parts) > 1, "this model must be a blend"
    expected["deep_forest"] = store_deep_forest(folder, expected["rows"])
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
