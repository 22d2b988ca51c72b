"""The weekly loop, by command and by client: retrain, compare, promote, roll back, read the history."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.app.cli.test_command_line import run
from treeserve import ApiError, Client

MOVES = [("alias_moved", 2, 1), ("alias_moved", 1, 2), ("version_added", None, 2)]


def week(number, n_rows=300):
    """From the second week on, the north spends more."""
    random = np.random.default_rng(number)
    rows = pd.DataFrame(
        {"size": random.normal(size=n_rows), "region": random.choice(["north", "south"], n_rows)}
    )
    return rows.assign(
        spend=rows["size"] + 2 * (number > 1) * (rows["region"] == "north") + random.normal(0, 0.3, n_rows)
    )


def moves(events):
    return [(event["action"], event["previous_version"], event["version"]) for event in events][:3]


def test_by_client(server):
    with Client(server.url) as api:
        params = {"n_estimators": 10, "max_depth": 5}
        api.train(api.upload(week(1)), "spend", model="loop-client", params=params, seed=0)
        job = api.train(api.upload(pd.concat([week(1), week(2)])), like="loop-client")
        assert params.items() <= api.model(job["model"])["params"].items()
        assert "different data" in api.version_warnings("loop-client")[0]

        comparison = api.compare(["loop-client", job["model"]], api.upload(pd.concat([week(2), week(3)])))
        assert (comparison["best"], comparison["n_rows"], comparison["n_left_out"]) == (
            "loop-client:2",
            300,
            300,
        )
        assert comparison["differences"][0]["verdict"] == "better"
        assert comparison["segments"][0]["segment"] == "north"
        renamed = api.upload(week(3).rename(columns={"spend": "actual"}))
        metrics = api.evaluate(job["model"], renamed, target="actual")
        assert metrics["rmse"] == pytest.approx(comparison["models"][1]["metrics"]["rmse"])

        with pytest.raises(ValueError, match="no earlier version"):
            api.roll_back("loop-client")
        api.promote("loop-client", 2)
        assert api.model("loop-client")["version"] == 2
        assert api.roll_back("loop-client") == api.model("loop-client")["version"] == 1
        assert moves(api.history("loop-client")) == MOVES

        other = api.train(renamed, "size", like="loop-client")["model"]
        with pytest.raises(ApiError, match="break its callers"):
            api.promote("loop-client", 3)
        api.promote("loop-client", 3, force=True)
        assert api.model("loop-client")["ref"] == other


def test_by_command(server, tmp_path):
    def treeserve(*arguments, code=0):
        return run(server.url, *arguments, code=code)

    first, both, third = (tmp_path / f"{name}.csv" for name in ("first", "both", "third"))
    week(1).to_csv(first, index=False)
    pd.concat([week(1), week(2)]).to_csv(both, index=False)
    week(3).to_csv(third, index=False)
    search = ["--search", "max_depth=[1,5]", "--param", "n_estimators=10", "--seed", 0]
    treeserve("train", first, "--target", "spend", "--model", "loop-command", *search)
    assert "loop-command:2" in treeserve("train", both, "--like", "loop-command").stdout
    assert len(treeserve("models", "leaderboard", "loop-command:2").stdout.splitlines()) == 3
    assert "different data" in treeserve("models", "versions", "loop-command").stderr
    compared = treeserve("compare", "loop-command", "loop-command@latest", "--file", third).stdout
    assert compared.startswith("loop-command:2 does best on these 300 rows.")
    assert "better" in compared and "north" in compared
    treeserve("models", "promote", "loop-command:2")
    assert "now loop-command:1" in treeserve("models", "rollback", "loop-command").stdout
    assert moves(json.loads(treeserve("models", "history", "loop-command", "--json").stdout)) == MOVES


def test_commands_that_question_a_model(server, tmp_path):
    def treeserve(*arguments, code=0):
        return run(server.url, *arguments, code=code)

    with Client(server.url) as api:
        ref = api.train(api.upload(week(1)), "spend", params={"n_estimators": 10}, seed=0)["model"]
    table, scores = tmp_path / "table.csv", tmp_path / "scores.csv"
    week(2).assign(size=lambda rows: 100 * rows["size"]).to_csv(table, index=False)
    assert "RMSE" in treeserve("evaluate", ref, table).stdout
    assert treeserve("explain", ref, table, "--keep", "region").stdout.startswith(
        '"region","prediction","value"'
    )
    assert (
        "training rows in 'size'."
        in treeserve("predict", ref, table, "--batch", "--explain", 1, "-o", scores).stderr
    )
    assert set(pd.read_csv(scores)["reason_1"]) == {"size"}
    treeserve("predict", ref, table)
    flagged = [
        line.split()[0] for line in treeserve("drift", ref).stdout.splitlines() if line.endswith("drifted")
    ]
    assert flagged == ["size"]
