"""Batch scoring of a stored dataset."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from tests.servers import train, upload

SMALL = {"params": {"n_estimators": 10, "max_features": 1.0}, "seed": 0}


def model_of(client, content):
    return train(client, upload(client, content)["id"], "y", **SMALL)["model"]


def score(client, model, content, **fields):
    body = {"dataset_id": upload(client, content)["id"], **fields}
    return client.post(f"/models/{model}/scores", json=body, params={"wait": 60})


def scores(client, reply):
    assert reply.json()["status"] == "succeeded", reply.text
    return pd.read_parquet(
        io.BytesIO(client.get(f"/jobs/{reply.json()['id']}/scores?format=parquet").content)
    )


@pytest.fixture(scope="module")
def model(client):
    return model_of(client, b"x,kind,y\n" + b"1.5,a,-2.5\n2.5,b,7.5\n" * 20)


def test_many_chunks_keep_their_order_and_count_rows_as_one(client, model):
    n_rows = 130_000
    frame = pd.DataFrame({f"unused {number}": np.zeros(n_rows, np.int8) for number in range(150)})
    kind = np.where(np.arange(n_rows) % 50_000 == 0, "new", "a")
    frame = frame.assign(id=np.arange(n_rows), x=np.random.default_rng(0).uniform(1, 3, n_rows), kind=kind)
    reply = score(client, model, frame, keep=["id"])
    result = scores(client, reply)
    direct = client.post(f"/models/{model}/predict", content=frame[["x", "kind"]].to_parquet()).json()
    assert result.id.tolist() == frame.id.tolist()
    assert result.prediction.tolist() == direct["predictions"]
    assert "(3 rows: 'new')" in reply.json()["warnings"][0]
    as_csv = pd.read_csv(io.BytesIO(client.get(f"/jobs/{reply.json()['id']}/scores").content))
    assert as_csv.to_numpy().tolist() == result.to_numpy().tolist()


def test_text_in_the_csv_is_no_formula_and_negative_numbers_stay_numbers(client, model):
    reply = score(client, model, b"=id,x,kind\n=1+1,1.5,a\n007,1.5,a\n@me,2.5,b\n", keep=["=id"])
    rows = list(csv.reader(io.StringIO(client.get(f"/jobs/{reply.json()['id']}/scores").text)))
    assert rows == [["'=id", "prediction"], ["'=1+1", "-2.5"], ["007", "-2.5"], ["'@me", "7.5"]]


@pytest.mark.parametrize(
    ("training", "rows", "predictions"),
    [
        ("12E3,a\n12000,b\nnone of these,c\n", "12E3\n12000\n", ["a", "b"]),
        ("NA,a\n1,b\nx,c\nz,c\n,c\n", "NA\n1\n", ["a", "b"]),
        ("01/02/2024,a\n02/01/2024,b\n31/12/2024,c\n", "01/02/2024\n02/01/2024\n", ["a", "b"]),
        ("01/02/2024,a\n02/01/2024,b\n31/12/2024,c\n", "02/01/2024\n12/31/2024\n", ["a", "c"]),
        ('"1,25",a\n"1250,5",b\n', '"1,250"\n', ["a"]),
        ("1.25,a\n1250.5,b\n", '"1,25"\n"1.250,5"\n', ["a", "b"]),
    ],
)
def test_where_a_dataset_is_in_doubt_the_model_decides(client, training, rows, predictions):
    model = model_of(client, f"x,y\n{training * 20}".encode())
    assert scores(client, score(client, model, f"x\n{rows}".encode())).prediction.tolist() == predictions


@pytest.mark.parametrize(
    ("content", "fields", "message"),
    [
        (b"x,knd\n1,a\n", {}, "'kind'"),
        (b"x,kind\n1,a\n", {"keep": ["id"]}, "'id'"),
        (b"x,kind\n1,a\n", {"threshold": 0.5}, "two classes"),
        (b"x,kind,prediction\n1,a,b\n", {"keep": ["prediction"]}, "result column"),
    ],
)
def test_a_wrong_job_is_refused_when_it_is_posted(client, model, content, fields, message):
    reply = score(client, model, content, **fields)
    assert reply.status_code == 422
    assert message in reply.json()["detail"]


@pytest.mark.parametrize(
    ("content", "fields", "message"),
    [
        (b"x,kind\n1,a\n2,a\n3,a\nabc,a\n", {}, "Row 3, column 'x': 'abc'"),
        (b"x,kind\n1,new\n", {"strict": True}, "'new'"),
    ],
)
def test_a_job_fails_where_predict_would_refuse(client, model, content, fields, message):
    job = score(client, model, content, **fields).json()
    assert job["status"] == "failed"
    assert message in job["error"]
    assert client.get(f"/jobs/{job['id']}/scores").status_code == 409


def test_the_latest_upload_is_scored_and_its_ids_come_as_written(client, model):
    phones = [f"+44{number}" for number in range(1200)]
    content = pd.DataFrame({"phone": phones, "month": "01", "x": 1.5, "kind": "a", "other": 0}).to_csv(
        index=False
    )
    client.post("/datasets", content=content, params={"name": "to score"}).raise_for_status()
    body = {"dataset_id": "to score@latest", "keep": ["phone", "month"], "strict": True}
    result = scores(client, client.post(f"/models/{model}/scores", json=body, params={"wait": 60}))
    assert (result.phone.tolist(), set(result.month)) == (phones, {"01"})
