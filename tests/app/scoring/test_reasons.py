"""Reasons in a scoring job, and the forms in which /explain answers."""

import io

import pandas as pd
import pyarrow as pa
import pytest

from tests.app.calls import problem
from tests.servers import PENGUINS, train, upload

BIRDS = pd.read_csv(PENGUINS).iloc[::40].assign(ring=lambda rows: [f"R{at}" for at in rows.index])


@pytest.fixture(scope="module", params=["random_forest", "rotation_forest"])
def model(request, client, penguins):
    return train(client, penguins, "species", algorithm=request.param, params={"n_estimators": 5})["model"]


def explain(client, model, accept="*/*"):
    rows, headers = BIRDS.to_csv(index=False), {"Accept": accept}
    return client.post(f"/models/{model}/explain", params={"keep": "ring"}, content=rows, headers=headers)


def test_reasons_are_the_largest_contributions_that_explain_gives(client, model):
    body = {"dataset_id": upload(client, BIRDS)["id"], "explain": 3}
    job = client.post(f"/models/{model}/scores", json=body, params={"wait": 200}).json()
    scores = pd.read_csv(io.BytesIO(client.get(f"/jobs/{job['id']}/scores").content))
    assert list(scores.columns[-2:]) == ["reason_3", "contribution_3"]
    for row, explained in zip(
        scores.to_dict("records"), explain(client, model).json()["explanations"], strict=True
    ):
        strongest = sorted(explained["contributions"].items(), key=lambda pair: -abs(pair[1]))[:3]
        for rank, (name, size) in enumerate(strongest, 1):
            assert (row[f"reason_{rank}"], row[f"contribution_{rank}"]) == (name, pytest.approx(size))


def test_a_column_that_contributes_nothing_is_no_reason(client):
    dataset = upload(client, b"x,reason_1,y\n" + b"1.5,1,-2.5\n2.5,1,7.5\n1.5,2,-2.5\n2.5,2,7.5\n" * 10)["id"]
    path = f"/models/{train(client, dataset, 'y', algorithm='decision_tree')['model']}/scores"
    job = client.post(path, json={"dataset_id": dataset, "explain": 5}, params={"wait": 200}).json()
    header, first, *_ = client.get(f"/jobs/{job['id']}/scores").text.replace('"', "").splitlines()
    assert (header, first) == ("prediction,reason_1,contribution_1,reason_2,contribution_2", "-2.5,x,-5,,")
    clash = client.post(path, json={"dataset_id": dataset, "explain": 1, "keep": ["reason_1"]})
    assert problem(clash, 422)["field"] == "keep"


def test_explain_keeps_ids_in_every_format(client, model):
    document = explain(client, model).json()
    assert document["ids"] == {"ring": BIRDS["ring"].tolist()}
    as_csv = pd.read_csv(io.BytesIO(explain(client, model, "text/csv").content))
    as_arrow = pa.ipc.open_stream(explain(client, model, "application/vnd.apache.arrow.stream").content)
    for table in (as_csv, as_arrow.read_pandas()):
        assert list(table.columns[:5]) == ["ring", "prediction", "label", "value", "base_value"]
        assert table["ring"].tolist() == document["ids"]["ring"]
        islands = [row["contributions"]["island"] for row in document["explanations"]]
        assert table["contribution_island"].tolist() == pytest.approx(islands)
    problem(explain(client, model, "text/html"), 406)


def test_a_stray_cell_that_training_read_as_blank_stops_no_explanation(client):
    table = pd.DataFrame({"x": [*[1, 2, 3] * 13, "abc"], "z": [1, 2] * 20, "y": ["low"] * 20 + ["high"] * 20})
    messy, clean = (upload(client, rows.to_csv(index=False).encode())["id"] for rows in (table, table[:9]))
    ref = train(client, messy, "y", algorithm="rotation_forest", params={"n_estimators": 5})["model"]
    assert client.post(f"/models/{ref}/explain", json={"rows": [{"x": 1, "z": 1}]}).status_code == 200
    dependence = f"/models/{ref}/partial-dependence"
    assert client.get(dependence, params={"column": "z"}).json()["n_rows"] == 40
    job = client.post(f"/models/{ref}/scores?wait=200", json={"dataset_id": clean, "explain": 1}).json()
    assert job["status"] == "succeeded"
    # In any other table, the cell is a mistake that training never accepted.
    other = upload(client, table.to_csv(index=False).encode())["id"]
    assert (
        "'abc'" in problem(client.get(dependence, params={"column": "z", "dataset_id": other}), 422)["detail"]
    )
