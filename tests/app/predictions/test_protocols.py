import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.environments import python_with
from tests.servers import Server, train, upload


@pytest.fixture(scope="module")
def rows(features):
    """Forty rows as JSON holds them, with blanks."""
    return json.loads(features.head(40).to_json(orient="records", date_format="iso"))


@pytest.fixture(scope="module")
def numeric(client):
    """A model of three numeric columns, a, b and c."""
    table = pd.DataFrame(np.random.default_rng(0).random((200, 3)), columns=list("abc"))
    dataset = upload(client, table.assign(y=table.a + 2 * table.b))
    train(client, dataset["id"], "y", model="abc", params={"n_estimators": 20})
    return "abc"


def predicted(client, model, **body):
    return client.post(f"/models/{model}/predict", json=body).json()


def by_column(rows):
    return {name: [row[name] for row in rows] for name in rows[0]}


def test_tritonclient_and_kserve_get_the_answers_of_predict(server, client, trained, rows):
    # "None" is a level of `region`, and what tritonclient makes of None; an empty string is always a blank.
    columns = by_column([row | {"region": row["region"] or ""} for row in rows])
    datatypes = {trained("late"): "BYTES", trained("grade"): "INT64", trained("amount"): "FP64"}
    run = subprocess.run(
        [
            python_with("tritonclient[http]>=2.76", "kserve>=0.21"),
            Path(__file__).with_name("real_clients.py"),
        ],
        input=json.dumps({"url": server.url, "models": list(datatypes), "columns": columns}),
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    for model, seen in json.loads(run.stdout).items():
        ours = predicted(client, model, rows=rows)
        expected = {"predict": ours["predictions"]}
        if "probabilities" in ours:
            expected["predict_proba"] = ours["probabilities"]
        assert list(seen["answers"].values()) == [expected] * 6
        assert seen["server"]["extensions"] == ["binary_tensor_data"]
        assert seen["metadata"]["versions"] == ["1"]
        assert [each["datatype"] for each in seen["metadata"]["inputs"]] == ["FP64"] * 2 + ["BYTES"] * 3
        assert seen["metadata"]["outputs"][0]["datatype"] == datatypes[model]
        assert (seen["ready"], seen["absent"], seen["id"]) == ([True] * 6, [False] * 3, "first")
        assert seen["error"][0] == "400"
        assert "'size'" in seen["error"][1]


def infer(client, model, inputs, binary=b"", **fields):
    header = json.dumps({"inputs": inputs, **fields}).encode()
    headers = {"Inference-Header-Content-Length": str(len(header))} if binary else {}
    return client.post(f"/v2/models/{model}/infer", content=header + binary, headers=headers)


def tensor(shape, datatype="FP64", name="x", **fields):
    return {"name": name, "shape": shape, "datatype": datatype, **fields}


def sized(shape, size, datatype="FP64"):
    return tensor(shape, datatype, parameters={"binary_data_size": size})


def test_one_tensor_may_hold_all_the_columns(client, numeric):
    matrix = np.array([[0.25, 0.5, 0.75], [np.nan, 1, 0]])
    expected = predicted(client, numeric, columns=list("abc"), data=[[0.25, 0.5, 0.75], [None, 1, 0]])
    columns = [tensor([2, 1], name=name, data=matrix[:, [at]].tolist()) for at, name in enumerate("abc")]
    for reply in (
        infer(client, numeric, [tensor([2, 3], data=matrix.tolist())]),
        infer(
            client, numeric, [tensor([2, 3], data=matrix.ravel().tolist(), parameters={"other": 1})], other=1
        ),
        infer(client, numeric, [sized([2, 3], 48)], matrix.tobytes()),
        infer(client, numeric, [sized([2, 3], 24, "FP32")], matrix.astype("<f4").tobytes()),
        infer(client, f"{numeric}@latest", columns[::-1]),
    ):
        assert reply.json() == {
            "model_name": numeric,
            "model_version": "1",
            "outputs": [tensor([2], name="predict", data=expected["predictions"])],
            "parameters": {"warnings": expected["warnings"][0]},
        }


def test_predicts_options_are_request_parameters(client, numeric):
    expected = predicted(client, numeric, rows=[{"a": 0.5, "b": 0.5, "c": 0.5}], interval=0.8)
    reply = infer(client, numeric, [tensor([1, 3], data=[0.5] * 3)], parameters={"interval": 0.8}).json()
    assert [output["data"] for output in reply["outputs"]] == [
        expected[k] for k in ("predictions", "lower", "upper")
    ]
    assert (
        infer(client, numeric, [tensor([1, 3], data=[None] * 3)], parameters={"strict": True}).status_code
        == 400
    )


GOOD = [tensor([1, 3], data=[1, 2, 3])]


@pytest.mark.parametrize(
    ("inputs", "binary", "fields", "message"),
    [
        ([], b"", {}, "no inputs"),
        ([tensor([1, 3])], b"", {}, "neither data"),
        ([tensor([1, 3], data=[1, 2])], b"", {}, "do not fit"),
        ([tensor([2, 3], data=[[1, 2], [3, 4, 5, 6]])], b"", {}, "do not fit"),
        ([tensor([1, 2], data=[1, 2])], b"", {}, "[N, 3]"),
        ([tensor([-1, 3], data=[1, 2, 3])], b"", {}, "shape"),
        ([tensor([1, 3], "FP128", data=[1, 2, 3])], b"", {}, "datatype"),
        ([tensor([1, 3], data=[1, "x", 3])], b"", {}, "Row 0, column 'b'"),
        ([tensor([n], name=name, data=[1] * n) for n, name in enumerate("abc")], b"", {}, "the first has 0"),
        ([sized([1, 3], 10**15)], b"1", {}, "only 1 bytes"),
        ([sized([1, 10**18], 8)], bytes(8), {}, "do not fit"),
        ([sized([1, 3], 24)], bytes(25), {}, "belong to no input"),
        ([sized([1, 3], 5, "BYTES")], b"\xff\xff\xff\xffa", {}, "do not fit"),
        ([sized([1, 3], 24)], np.full(3, np.inf).tobytes(), {}, "not a finite number"),
        ([tensor([1, 3], parameters={"shared_memory_region": "r"})], b"", {}, "Shared memory"),
        (
            GOOD,
            b"",
            {"outputs": [{"name": "predict", "parameters": {"classification": 2}}]},
            "classification",
        ),
        (GOOD, b"", {"outputs": [{"name": "predict_proba"}]}, "no output"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_tensors_are_refused_in_the_protocols_form(client, numeric, inputs, binary, fields, message):
    reply = infer(client, numeric, inputs, binary, **fields)
    assert (reply.status_code, reply.headers["content-type"]) == (400, "application/json")
    assert message in reply.json()["error"]


def test_every_mlflow_body_gets_the_answers_of_predict(client, trained, rows):
    model = trained("grade")
    data = [list(row.values()) for row in rows]
    split = {
        "columns": list(rows[0])[::-1],
        "data": [values[::-1] for values in data],
        "index": list(range(40)),
    }
    requests = [
        {"json": {"dataframe_records": rows}},
        {"json": {"dataframe_split": split}},
        {"json": {"dataframe_split": {"data": data}}},
        {"json": {"instances": rows}},
        {"json": {"instances": data}},
        {"json": {"inputs": by_column(rows)}},
        {"json": {"inputs": data, "params": {"strict": True}}},
        {"content": pd.DataFrame(rows).to_csv(index=False), "headers": {"Content-Type": "text/csv"}},
    ]
    expected = {"predictions": predicted(client, model, rows=rows)["predictions"]}
    for request in requests:
        assert client.post(f"/models/{model}/invocations", **request).json() == expected
    assert [client.get(f"/models/{model}/{path}").status_code for path in ("ping", "health")] == [200, 200]


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"inputs": [[1, 2, 3]], "instances": [[1, 2, 3]]},
        {"instances": [[1, 2]]},
        {"inputs": {"a": [1], "b": [1]}},
        {"inputs": [[None, 2, 3]], "params": {"strict": True}},
    ],
)
def test_mlflow_errors(client, numeric, body):
    reply = client.post(f"/models/{numeric}/invocations", json=body)
    assert (reply.status_code, reply.json()["error_code"]) == (400, "BAD_REQUEST")
    assert reply.json()["message"]


def test_refusals_before_the_route_take_each_protocols_form(tmp_path):
    with Server(tmp_path, workers=0, api_key="a-key-for-the-protocol-tests") as server:
        for key, status, code in (("", 401, "UNAUTHENTICATED"), (None, 404, "RESOURCE_DOES_NOT_EXIST")):
            with server.client(key) as client:
                inference, mlflow = client.post("/v2/models/m/infer"), client.post("/models/m/invocations")
                assert (inference.status_code, list(inference.json())) == (status, ["error"])
                assert (mlflow.status_code, mlflow.json()["error_code"]) == (status, code)
                assert client.get("/v2/health/ready").json() == {"ready": True, "live": True}
