"""Safe alias moves, the history, what a version keeps, and `like`."""

import numpy as np
import pandas as pd
import pytest

from app.auth.service import Scope, create_key
from app.models.compatibility import Interface, breaking_changes
from tests.app.calls import noisy_table, predict, problem
from tests.servers import PENGUINS, train, upload, wait_until

SMALL = {"n_estimators": 3}
CHURN = Interface("churn", "classification", [0, 1], 1, {"age": "numeric", "plan": "categorical"})


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"target": "charges"}, "predicts 'charges'"),
        ({"task": "regression", "classes": None}, "task is regression"),
        ({"classes": [0, 2]}, "never answers 1"),
        ({"classes": [False, True]}, "never answers 0, 1"),
        ({"classes": ["0", "1"]}, "never answers 0, 1"),
        ({"positive_class": 0}, "positive class is 0"),
        ({"columns": {"age": "numeric", "city": "categorical"}}, "also needs 'city'"),
        ({"columns": {"plan": "numeric"}}, "another type of value in 'plan'"),
    ],
)
def test_changes_that_break_callers(change, reason):
    (found,) = breaking_changes(CHURN, CHURN._replace(**change))
    assert reason in found


@pytest.mark.parametrize(
    "change",
    [
        {"target": "Churn "},
        {"classes": [0.0, 1.0]},
        {"classes": [0, 1, 2], "positive_class": None},
        {"columns": {"AGE": "categorical"}},
    ],
)
def test_changes_that_callers_do_not_notice(change):
    assert breaking_changes(CHURN, CHURN._replace(**change)) == []


def history(api, name):
    fields = ("action", "alias", "version", "previous_version", "key", "forced")
    return [tuple(map(event.get, fields)) for event in api.get(f"/models/{name}/history").json()["items"]]


def test_a_breaking_move_is_refused_until_forced_and_the_history_says_who(api, deployment, storage, birds):
    train(api, birds, "species", model="guarded", params=SMALL)
    other = {"dataset_id": birds, "target": "body_mass_g", "model": "guarded", "params": SMALL}
    assert "'body_mass_g'" in problem(api.post("/jobs", json=other | {"promote": True}), 409)["detail"]
    train(api, birds, "body_mass_g", model="guarded", params=SMALL)
    problem(api.put("/models/guarded/aliases/default", json={"version": 2}), 409)
    file = api.get("/models/guarded:2/file").content
    problem(api.post("/models/guarded/versions", params={"promote": True}, content=file), 409)
    assert predict(api, "guarded")["model"] == "guarded:1"

    _, secret = create_key(storage.database, name="release", scope=Scope.ADMIN)
    with deployment.client(secret) as release:
        wait_until(lambda: release.get("/models").is_success)
        release.put("/models/guarded/aliases/default", json={"version": 2, "force": True})
        train(release, birds, "species", model="guarded", params=SMALL, promote=True, force=True)
        release.delete("/models/guarded:1")
    admin = "TREESERVE_API_KEY"
    assert history(api, "guarded") == [
        ("version_deleted", None, 1, None, "release", False),
        ("alias_moved", "default", 3, 2, "release", True),
        ("version_added", None, 3, None, "release", False),
        ("alias_moved", "default", 2, 1, "release", True),
        ("version_added", None, 2, None, admin, False),
        ("alias_moved", "default", 1, None, admin, False),
        ("version_added", None, 1, None, admin, False),
    ]
    api.delete("/models/guarded")
    actions = [event[0] for event in history(api, "guarded")]
    assert actions[:3] == ["version_deleted", "version_deleted", "alias_deleted"]

    def logged():
        return [
            entry["action"] for entry in deployment.events("model changed") if entry["model"] == "guarded"
        ]

    wait_until(lambda: logged() == actions[::-1], seconds=10)
    problem(api.get("/models/never/history"), 404)


def test_like_needs_neither_the_old_job_nor_its_dataset(api, birds):
    two_species = upload(api, pd.read_csv(PENGUINS).query("species != 'Gentoo'"))
    settings = {"model": "weekly", "exclude": ["year"], "params": SMALL | {"max_depth": 3}}
    job = train(api, two_species["id"], "species", **settings)
    api.delete(f"/jobs/{job['id']}")
    api.delete(f"/datasets/{two_species['id']}")
    first = api.get("/models/weekly").json()
    assert (first["settings"], first["warnings"]) == (job["spec"], job["warnings"])
    assert (first["dataset_name"], len(first["dataset_sha256"])) == (two_species["name"], 64)
    assert api.get("/models/weekly/versions").json()["warnings"] == []

    def like(**fields):
        body = {"dataset_id": birds, "like": "weekly:1", **fields}
        return api.post("/jobs", params={"wait": 200}, json=body).json()

    again = like(promote=True)
    assert (again["model"], again["spec"]["like"], again["warnings"]) == ("weekly:2", "weekly:1", [])
    assert all(again["spec"][name] == job["spec"][name] for name in ("target", "exclude", "params", "seed"))
    assert "different data" in api.get("/models/weekly/versions").json()["warnings"][0]
    assert (
        "'Gentoo'" in problem(api.put("/models/weekly/aliases/default", json={"version": 1}), 409)["detail"]
    )
    deeper = like(params={"max_depth": 4})["spec"]["params"]
    assert (deeper["n_estimators"], deeper["max_depth"]) == (3, 4)
    assert like(algorithm="decision_tree")["spec"]["params"]["max_depth"] is None

    (warning,) = train(api, birds, "species", model="weekly", params=SMALL)["warnings"]
    assert "weekly:2 was trained with 'exclude' set" in warning
    assert problem(api.post("/jobs", json={"dataset_id": birds}), 422)["field"] == "target"
    api.post("/models/weekly/versions", content=api.get("/models/weekly/file").content)
    refusal = problem(api.post("/jobs", json={"dataset_id": birds, "like": "weekly@latest"}), 409)
    assert "uploaded as a file" in refusal["detail"]


def test_like_keeps_the_positive_class_when_the_other_becomes_the_rarer(api):
    def tickets(n_urgent):
        return upload(
            api,
            pd.DataFrame(
                {"wait": np.arange(60) / 7, "kind": ["urgent"] * n_urgent + ["routine"] * (60 - n_urgent)}
            ),
        )["id"]

    train(api, tickets(20), "kind", model="tickets", params=SMALL)
    train(api, tickets(40), "kind", like="tickets", promote=True)
    unlike = train(api, tickets(40), "kind", model="tickets", params=SMALL, promote=True)
    assert "not promoted" in unlike["warnings"][-1]
    default = api.get("/models/tickets").json()
    assert (default["version"], default["positive_class"]) == (2, "urgent")


def test_like_with_another_task_drops_what_is_about_classes(client):
    table = noisy_table(100).assign(amount=np.arange(100) % 2)
    dataset = upload(client, table)["id"]
    train(client, dataset, "amount", model="flags", params=SMALL, threshold="f1")
    spec = train(client, dataset, "amount", like="flags", task="regression")["spec"]
    assert (spec["positive_class"], spec["threshold"], spec["params"]["n_estimators"]) == (None, None, 3)


def test_like_runs_a_search_again(api, birds):
    search = {"space": [{"algorithm": "decision_tree", "params": {"max_depth": [1, 3]}}]}
    job = train(api, birds, "species", model="searched", search=search)
    again = api.post("/jobs", params={"wait": 200}, json={"dataset_id": birds, "like": "searched"}).json()
    assert again["spec"]["search"] == job["spec"]["search"]
    api.delete(f"/jobs/{again['id']}")
    assert len(api.get("/models/searched:2/leaderboard").json()["trials"]) == 2


def test_a_model_that_uses_a_text_column_can_be_retrained_and_promoted(client):
    table = noisy_table(200).assign(note=[f"some words about row {row}" for row in range(200)])
    dataset = upload(client, table)
    assert dataset["columns"][-1]["type"] == "text"
    train(client, dataset["id"], "amount", model="noted", features=["a", "note"], params={"n_estimators": 2})
    job = train(client, dataset["id"], "amount", like="noted", promote=True)
    assert client.get("/models/noted").json()["ref"] == job["model"]
