"""Evaluation, search and explanations through a real server."""

import secrets

import numpy as np
import pandas as pd
import pytest

import ensembles
from app.auth.service import Scope, create_key
from app.settings import Settings
from app.storage.migrating import open_database
from tests.ensembles.tables import mixed_table
from tests.servers import PENGUINS, Server, train, upload, wait_until

SPACE = [
    {"algorithm": "random_forest", "params": {"n_estimators": 10, "max_depth": [1, 8]}},
    {"algorithm": "decision_jungle", "params": {"max_width": [4, 16]}},
]


def table(kind, seed=0):
    X, y = mixed_table(kind, seed=seed)
    return X.assign(y=y)


def rows_of(frame):
    return {"content": frame.drop(columns="y").to_csv(index=False), "headers": {"Content-Type": "text/csv"}}


@pytest.fixture(scope="module")
def mixed(client):
    return upload(client, table("multiclass"))["id"]


@pytest.fixture(scope="module")
def forest(client, mixed):
    return train(client, mixed, "y", seed=0)["model"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Two workers, a key, and limits low enough to reach."""
    settings = {"api_key": secrets.token_urlsafe(), "max_explain_cells": 1000, "explain_seconds": 1e-6}
    with Server(tmp_path_factory.mktemp("cluster"), workers=2, **settings) as server:
        wait_until(lambda: len(server.events("worker ready")) == 2)
        yield server


def test_any_job_is_cross_validated_on_request(client, penguins):
    model = train(client, penguins, "species", folds=3, group_column="year")["model"]
    metrics = client.get(f"/models/{model}/metrics").json()
    assert (metrics["method"], len(metrics["fold_errors"])) == ("cross_validation", 3)
    assert "groups" in metrics["description"]
    assert client.get(f"/models/{model}/leaderboard").status_code == 404


def test_a_model_is_evaluated_on_another_dataset(client, mixed, forest):
    fresh = table("multiclass", seed=1)
    body = {"dataset_id": upload(client, fresh.rename(columns=str.upper).iloc[:, ::-1])["id"]}
    job = client.post(f"/models/{forest}/evaluations?wait=60", json=body).json()
    predictions = client.post(f"/models/{forest}/predict", **rows_of(fresh)).json()["predictions"]
    assert job["result"]["accuracy"] == pytest.approx((fresh["y"] == predictions).mean())
    assert job["result"].keys() == client.get(f"/models/{forest}/metrics").json().keys()
    assert job["warnings"] == []
    again = client.post(f"/models/{forest}/evaluations?wait=60", json={"dataset_id": mixed}).json()
    assert "trained on all 400 rows" in again["warnings"][0]


@pytest.mark.parametrize(("absent", "field"), [("y", "target"), ("colour", "colour")])
def test_a_dataset_that_lacks_a_column_is_refused_at_once(client, forest, absent, field):
    dataset = upload(client, table("multiclass").drop(columns=absent))
    reply = client.post(f"/models/{forest}/evaluations", json={"dataset_id": dataset["id"]})
    assert (reply.status_code, reply.json()["field"]) == (422, field)


def test_a_search_gives_the_same_model_on_one_worker_and_on_two(client, cluster):
    def searched(client):
        dataset = upload(client, PENGUINS)["id"]
        model = train(client, dataset, "species", search={"space": SPACE, "metric": "log_loss"}, seed=3)[
            "model"
        ]
        trials = client.get(f"/models/{model}/leaderboard").json()["trials"]
        assert client.get(f"/models/{model}").json()["params"] == trials[0]["params"]
        return [(trial["params"], trial["score"]) for trial in trials], client.get(
            f"/models/{model}/metrics"
        ).json()

    alone = searched(client)
    assert len(alone[0]) == 4
    with cluster.client() as other:
        assert searched(other) == alone


def test_a_search_can_be_cancelled(client, mixed):
    space = [{"params": {"n_estimators": 2000, "min_samples_leaf": {"low": 1, "high": 900}}}]
    body = {"dataset_id": mixed, "target": "y", "search": {"space": space, "max_trials": 200}}
    url = client.post("/jobs", json=body).headers["Location"]
    wait_until(lambda: client.get(url).json()["progress"] > 0)
    client.post(f"{url}/cancel")
    job = client.get(url, params={"wait": 30}).json()
    assert (job["status"], job["model"]) == ("cancelled", None)


def test_auto_publishes_a_model_that_predicts(client, mixed):
    model = train(client, mixed, "y", algorithm="auto", folds=2)["model"]
    assert client.get(f"/models/{model}/leaderboard").json()["trials"][0]["chosen"]
    fresh = table("multiclass", seed=1)
    predictions = client.post(f"/models/{model}/predict", **rows_of(fresh)).json()["predictions"]
    assert (fresh["y"] == predictions).mean() > 0.65


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"search": {"space": [{"params": {"depth": [1]}}]}}, "search.space.params.depth"),
        ({"search": {"space": [{"params": {"max_features": [1, 99]}}]}}, "search.space.params.max_features"),
        ({"search": {"space": SPACE, "metric": "r2"}}, "search.metric"),
        ({"search": {"space": SPACE}, "algorithm": "auto"}, "algorithm"),
        ({"algorithm": "auto", "params": {"max_depth": 3}}, "params.max_depth"),
        ({"algorithm": "auto", "params": {"max_seconds": "soon"}}, "params.max_seconds"),
        ({"search": {"space": SPACE}, "params": {"max_depth": 3}}, "params"),
        ({"algorithm": "gradient_boosting", "params": {"monotone": {"absent": 1}}}, "params.monotone"),
    ],
)
def test_a_wrong_search_is_refused_when_posted(client, mixed, fields, field):
    reply = client.post("/jobs", json={"dataset_id": mixed, "target": "y", **fields})
    assert (reply.status_code, reply.json()["field"]) == (422, field)


@pytest.mark.parametrize("algorithm", ensembles.LEARNERS)
def test_an_explanation_adds_up_to_what_predict_answers(client, algorithm):
    frame = table("regression")
    model = train(client, upload(client, frame)["id"], "y", algorithm=algorithm)["model"]
    predicted = client.post(f"/models/{model}/predict?interval=0.8", **rows_of(frame[:3])).json()
    reply = client.post(f"/models/{model}/explain", **rows_of(frame[:3])).json()
    is_exact = algorithm in ("decision_tree", "random_forest", "gradient_boosting")
    assert reply["method"] == ("tree_shap" if is_exact else "sampled_shapley")
    for row, prediction, lower in zip(
        reply["explanations"], predicted["predictions"], predicted["lower"], strict=True
    ):
        assert lower < row["prediction"] == row["value"] == prediction
        assert list(row["contributions"]) == ["size", "count", "colour", "day"]
        assert row["base_value"] + sum(row["contributions"].values()) == pytest.approx(prediction)


def test_a_label_keeps_its_type_and_an_unseen_level_is_reported(client, forest):
    body = {"rows": [{"size": 2.5, "count": 3, "colour": "mauve", "day": "2024-05-01"}]}
    reply = client.post(f"/models/{forest}/explain?label=0", json=body).json()
    assert (reply["explanations"][0]["prediction"], reply["explanations"][0]["label"]) == (2, 0)
    assert reply["explanations"][0]["contributions"]["size"] < -0.1
    assert "mauve" in reply["warnings"][0]
    assert client.post(f"/models/{forest}/explain?label=9", json=body).json()["field"] == "label"
    assert client.post(f"/models/{forest}/explain?lable=0", json=body).json()["field"] == "lable"
    assert client.post(f"/models/{forest}/explain", json={"rows": []}).json()["explanations"] == []


def test_partial_dependence_covers_each_type_of_column(client, forest):
    def dependence(column):
        return client.get(f"/models/{forest}/partial-dependence", params={"column": column}).json()

    lowest, _, highest = (curve["values"] for curve in dependence("size")["curves"])
    assert lowest[0] > 0.5 > lowest[-1]
    assert highest[0] < 0.5 < highest[-1]
    assert dependence("colour")["grid"] == ["blue", "green", "grey", "red"]
    assert pd.to_datetime(dependence("day")["grid"]).year.unique().tolist() == [2024]
    assert dependence("weight")["field"] == "column"


def test_a_model_without_its_dataset_asks_for_typical_rows(client, mixed):
    dataset = upload(client, table("multiclass", seed=2))["id"]
    model = train(client, dataset, "y", algorithm="decision_jungle")["model"]
    row = rows_of(table("multiclass")[:1])
    assert client.post(f"/models/{model}/explain", **row).status_code == 200
    client.delete(f"/datasets/{dataset}").raise_for_status()
    refusal = client.post(f"/models/{model}/explain", **row)
    assert (refusal.status_code, refusal.json()["field"]) == (409, "dataset_id")
    assert client.post(f"/models/{model}/explain?dataset_id={mixed}", **row).status_code == 200


@pytest.fixture(scope="module")
def imported(client, forest, cluster):
    with cluster.client() as other:
        content = client.get(f"/models/{forest}/file").content
        return other.post("/models/copy/versions", content=content).json()["ref"]


@pytest.mark.parametrize(("n_rows", "setting"), [(400, "MAX_EXPLAIN_CELLS"), (5, "EXPLAIN_SECONDS")])
def test_too_much_to_explain_is_refused(cluster, imported, n_rows, setting):
    with cluster.client() as other:
        reply = other.post(f"/models/{imported}/explain", **rows_of(table("multiclass")[:n_rows]))
    assert reply.status_code == 413
    assert setting in reply.json()["detail"]


def test_a_predict_key_cannot_choose_the_background_rows(cluster, imported):
    database = open_database(Settings(data_dir=cluster.data_dir))
    _, key = create_key(database, name="app", scope=Scope.PREDICT)
    database.engine.dispose()
    with cluster.client(key) as other:
        wait_until(lambda: other.get(f"/models/{imported}").is_success)
        reply = other.post(
            f"/models/{imported}/explain?dataset_id=latest", **rows_of(table("multiclass")[:1])
        )
    assert reply.status_code == 403


def test_a_monotone_job_is_about_the_class_that_it_names_as_positive(client):
    amount = np.random.default_rng(0).random(300)
    rows = pd.DataFrame({"amount": amount, "y": np.where(amount > 0.8, "fraud", "legit")})
    fields = {"algorithm": "gradient_boosting", "params": {"monotone": {"amount": -1}, "max_iter": 40}}
    model = train(client, upload(client, rows)["id"], "y", positive_class="legit", **fields)["model"]
    assert client.get(f"/models/{model}/metrics").json()["accuracy"] > 0.95
    first, second = (
        client.get(f"/models/{model}/members/0", params={"tree": tree}).json() for tree in (0, 1)
    )
    assert first["adds_to"] == "the log-odds of 'legit'" and first["nodes"] != second["nodes"]
    beyond = client.get(f"/models/{model}/members/0", params={"tree": first["n_trees"]})
    assert (beyond.status_code, beyond.json()["field"]) == (422, "tree")
