import csv
import gzip
import io
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import ensembles
from tests.servers import Server, train, upload

ARROW = "application/vnd.apache.arrow.stream"
ROW = {"size": 35, "weight": 0.5, "region": "EU", "note": "501", "placed": "2023-05-06T07:00:00"}


@pytest.fixture
def post(client, trained):
    def call(rows=None, target="late", **request):
        if rows is not None:
            request["content"] = json.dumps({"rows": rows})
        return client.post(f"/models/{trained(target)}/predict", **request)

    return call


def refusal(reply, status=422):
    assert reply.status_code == status, reply.text
    assert reply.headers["content-type"] == "application/problem+json"
    return reply.json()


@pytest.mark.parametrize("target", ["late", "grade", "amount"])
def test_the_reply_is_what_the_model_file_predicts(client, trained, features, target):
    name = trained(target)
    model = ensembles.load(client.get(f"/models/{name}/file").content)
    body = features.to_json(orient="split", date_format="iso", double_precision=15)
    expected = {"model": f"{name}:1", "predictions": model.predict(features).tolist(), "warnings": []}
    if target != "amount":
        expected |= {
            "classes": model.classes.tolist(),
            "probabilities": model.predict_proba(features).tolist(),
        }
    assert client.post(f"/models/{name}/predict", content=body).json() == expected
    assert client.post("/predict", params={"model": name}, content=body).json() == expected


def test_labels_keep_their_type_and_order(post):
    assert '"classes":[1,2,10]' in post([ROW], "grade").text


def saved(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


FILES = {
    "csv": lambda rows: rows.to_csv(index=False).encode(),
    "gzip": lambda rows: gzip.compress(rows.to_csv(index=False).encode()),
    "utf-16 tsv": lambda rows: rows.to_csv(index=False, sep="\t").encode("utf-16"),
    "european": lambda rows: rows.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n").encode(
        "cp1252"
    ),
    "upper case": lambda rows: rows.rename(columns=str.upper).iloc[:, ::-1].to_csv(index=False).encode(),
    "named months": lambda rows: rows.to_csv(index=False, date_format="%d %b %Y %I:%M %p").encode(),
    "parquet": lambda rows: saved(rows.to_parquet),
    "arrow file": lambda rows: saved(rows.to_feather),
    "excel": lambda rows: saved(lambda buffer: rows.to_excel(buffer, index=False)),
    "json array": lambda rows: rows.to_json(orient="records", date_format="iso").encode(),
    "json by column": lambda rows: rows.to_json(date_format="iso").encode(),
    "json lines": lambda rows: rows.to_json(orient="records", lines=True, date_format="iso").encode(),
}


@pytest.mark.parametrize("save", FILES.values(), ids=FILES)
def test_every_upload_format_gets_the_same_answers(post, features, save):
    rows = features.head(60).round({"weight": 6})
    expected = post(content=rows.to_json(orient="split", date_format="iso")).json()
    assert post(content=save(rows)).json() == expected
    assert post(files={"file": ("rows", save(rows))}).json() == expected


def test_text_that_could_be_read_two_ways_needs_an_option(post):
    content = "size;weight;region;note;placed\n35;0,500;EU;501;06/05/2023 07:00\n1,000;1;EU;1;2023-01-01"
    assert "Line 3, column 'size'" in refusal(post(content=content))["detail"]
    assert "`date_order`" in refusal(post(content=content, params={"decimal": ","}))["detail"]
    options = {"decimal": ",", "date_order": "dmy"}
    expected = post([ROW]).json()["probabilities"][0]
    assert post(content=content, params=options).json()["probabilities"][0] == expected
    assert post(files={"file": ("rows", content)}, data=options).json()["probabilities"][0] == expected


def test_fields_are_matched_by_name(post):
    expected = post([ROW]).json()
    assert post([dict(reversed(ROW.items()))]).json() == expected
    assert post([ROW | {"size": 35.0, "note": 501}]).json() == expected
    warnings = ["Fields that the model does not use are ignored: 'extra'."]
    assert post([ROW | {"extra": {"nested": [1]}}]).json() == expected | {"warnings": warnings}
    misspelt = {name.replace("weight", "wieght"): value for name, value in ROW.items()}
    problem = refusal(post([ROW, misspelt]))
    assert (problem["field"], problem["row"]) == ("weight", 1)
    assert "'wieght'" in problem["detail"]


def test_a_bad_cell_deep_in_a_large_batch_is_named(post):
    problem = refusal(post([ROW] * 12_345 + [ROW | {"size": "abc"}]))
    assert (problem["field"], problem["row"]) == ("size", 12_345)


def test_nan_is_a_blank_and_infinity_is_refused(post):
    assert (
        post([ROW | {"weight": np.nan, "note": "NaN"}]).json()
        == post([ROW | {"weight": None, "note": "NaN"}]).json()
    )
    for infinite in ("Infinity", "1e999", '"inf"', "1" + "0" * 400):
        refusal(post(content=json.dumps({"rows": [ROW]}).replace("0.5", infinite)))


def test_warnings_stay_short_and_strict_refuses_them(post):
    rows = [ROW | {"size": None, "region": f"new {i}"} for i in range(15_000)]
    unseen, blanks = post(rows).json()["warnings"]
    assert "'region' (15000 rows: 'new 0', 'new 1', 'new 2')" in unseen
    assert "'size' (15000 rows)" in blanks
    assert unseen in refusal(post(rows, params={"strict": "true"}))["detail"]
    refusal(post(json={"rows": rows[:1], "strict": True}))
    assert post([ROW], params={"strict": "true"}).status_code == 200


def test_replies_come_as_csv_and_arrow_with_ids(post, trained):
    rows = [ROW | {"id": -7, "who": "=cmd()"}, ROW | {"id": 2**53 + 1, "who": "-12.5", "size": None}]
    options = {"keep": ["id", "who"]}
    expected = post(rows, params=options).json()
    assert expected["ids"] == {"id": [-7, 2**53 + 1], "who": ["=cmd()", "-12.5"]}

    arrow = post(rows, params=options, headers={"Accept": f"{ARROW}, */*"})
    first, second = np.transpose(expected["probabilities"]).tolist()
    columns = {"prediction": expected["predictions"], "probability_=yes": first, "probability_no": second}
    assert pa.ipc.open_stream(arrow.content).read_all().to_pydict() == expected["ids"] | columns

    text = post(rows, params=options, headers={"Accept": "application/json;q=0.5, text/*"})
    written = list(csv.DictReader(io.StringIO(text.text)))
    assert [(row["id"], row["who"]) for row in written] == [("-7", "'=cmd()"), (str(2**53 + 1), "-12.5")]
    assert [float(row["probability_no"]) for row in written] == second
    for reply in (arrow, text):
        assert reply.headers["treeserve-model"] == f"{trained('late')}:1"
        assert json.loads(reply.headers["treeserve-warnings"]) == expected["warnings"] != []


def test_no_text_in_a_csv_reply_is_a_formula(post, features):
    texts = ["=1+1", "+A1", "-2+3", "@SUM(1)", " =1", "\t1"]
    rows = features.head(6).assign(size=59, weight=3, **{"=id": pd.Categorical(texts)})
    reply = post(content=saved(rows.to_parquet), params={"keep": "=id"}, headers={"Accept": "text/csv"})
    header, *lines = csv.reader(io.StringIO(reply.text))
    assert header[0] == "'=id"
    assert [line[:2] for line in lines] == [[f"'{text}", "'=yes"] for text in texts]


def test_ids_from_a_csv_come_back_as_written(post):
    content = "ID,size,weight,region,note,placed\n007,35,0.5,EU,501,2023-05-06\n"
    reply = post(content=content, params={"keep": "id", "strict": 1}).json()
    assert reply["ids"] == {"id": ["007"]}


def test_a_row_of_blanks_keeps_its_place_but_padding_is_skipped(post):
    line = "35,0.5,EU,501,2023-05-06T07:00:00\n"
    reply = post(content=f"{','.join(ROW)}\n{line},,,,\n\n{line},,,,\n").json()
    assert reply["probabilities"] == post([ROW, dict.fromkeys(ROW), ROW]).json()["probabilities"]
    assert "lines 4, 6" in reply["warnings"][0]


def test_a_threshold_moves_the_decision(post, features):
    body = features.to_json(orient="records", date_format="iso")
    shares = np.array(post(content=body).json()["probabilities"])[:, 1]
    for threshold in (0, 1, np.sort(shares)[200]):
        predictions = post(content=body, params={"threshold": str(threshold)}).json()["predictions"]
        assert predictions == np.where(shares >= threshold, "no", "=yes").tolist()


def test_an_interval_adds_bounds_that_widen_with_its_level(post):
    narrow, wide = (post([ROW], "amount", params={"interval": level}).json() for level in (0.5, 0.95))
    assert wide["lower"] < narrow["lower"] < narrow["predictions"] < narrow["upper"] < wide["upper"]
    text = post([ROW], "amount", params={"interval": 0.5}, headers={"Accept": "text/csv"}).text
    assert pd.read_csv(io.StringIO(text)).columns.tolist() == ["prediction", "lower", "upper"]


@pytest.mark.parametrize("accept", ["application/json", "text/csv", ARROW])
@pytest.mark.parametrize("target", ["late", "amount"])
def test_no_rows_get_no_predictions(post, target, accept):
    assert post([], target, headers={"Accept": accept}).status_code == 200


@pytest.mark.parametrize(
    ("target", "query", "field"),
    [
        ("grade", {"threshold": 0.5}, "threshold"),
        ("amount", {"threshold": 0.5}, "threshold"),
        ("late", {"threshold": "nan"}, "threshold"),
        ("late", {"interval": 0.9}, "interval"),
        ("amount", {"interval": 90}, "interval"),
        ("late", {"keep": "id"}, "keep"),
        ("late", {"stritc": 1}, "stritc"),
        ("late", {"model": "another"}, "model"),
    ],
)
def test_a_wrong_option_is_named(post, target, query, field):
    assert refusal(post([ROW], target, params=query))["field"] == field


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{}",
        b"null",
        b'{"rows": [',
        b'{"rows": 3}',
        b'{"rows": [3]}',
        b'{"rows": [[1, 2, 3, 4, 5]]}',
        b'{"rows": [{"size": "\xff"}]}',
        b'{"rows": [{"size": "\\ud800"}]}',
        b'{"rows": [], "stritc": true}',
        b'{"columns": ["size"]}',
        b'{"columns": ["size", "weight", "region", "note", "placed"], "data": [[1], "abcde"]}',
        b'{"rows": [{"x": ' + b"[" * 100_000 + b"]" * 100_000 + b"}]}",
    ],
    ids=lambda body: repr(body[:30]),
)
def test_a_malformed_body_is_refused(post, body):
    refusal(post(content=body, headers={"Content-Type": "application/json"}))


def test_unknown_models_and_reply_formats(client, post):
    refusal(client.post("/models/absent/predict", json={"rows": [ROW]}), 404)
    assert refusal(client.post("/predict", json={"rows": [ROW]}))["field"] == "model"
    refusal(post([ROW], headers={"Accept": "text/html, application/json;q=0"}), 406)


def test_openapi_describes_the_call(client):
    paths = client.get("/openapi.json").json()["paths"]
    for path in ("/predict", "/models/{ref}/predict"):
        operation = paths[path]["post"]
        forms = operation["requestBody"]["content"]["application/json"]["schema"]["oneOf"]
        assert [form["required"] for form in forms] == [["rows"], ["columns", "data"]]
        assert {"strict", "threshold", "interval", "keep"} <= {
            each["name"] for each in operation["parameters"]
        }


def test_the_documented_example_runs(client, penguins):
    train(client, penguins, "species", model="documented", params={"n_estimators": 10})
    paths = client.get("/openapi.json").json()["paths"]
    for path in ("/models/{ref}/predict", "/models/{ref}/invocations", "/v2/models/{ref}/infer"):
        example = paths[path]["post"]["requestBody"]["content"]["application/json"]["example"]
        assert '["Adelie"]' in client.post(path.format(ref="documented"), json=example).text


def test_limits_on_a_request(client, trained, tmp_path):
    model_file = client.get(f"/models/{trained('late')}/file").content
    limits = {
        "max_request_rows": 3,
        "max_request_values": 100,
        "max_json_depth": 4,
        "max_request_bytes": 5000,
    }
    with Server(tmp_path, workers=0, **limits) as server, server.client() as small:
        small.post("/models/m/versions", content=model_file).raise_for_status()

        def detail(status, path="/models/m/predict", **request):
            reply = small.post(path, **request)
            assert reply.status_code == status, reply.text
            return reply.text

        table = pd.DataFrame([ROW] * 4).to_csv(index=False)
        detail(200, json={"rows": [ROW | {"x": [1]}] * 3})
        assert "MAX_REQUEST_ROWS" in detail(413, json={"rows": [ROW] * 4})
        assert "MAX_REQUEST_ROWS" in detail(413, content=table)
        assert "MAX_REQUEST_ROWS" in detail(413, "/models/m/invocations", json={"instances": [ROW] * 4})
        assert "MAX_REQUEST_VALUES" in detail(413, json={"rows": [0] * 200})
        sparse = "\n".join(json.dumps({f"{row} {n}": 1 for n in range(20)}) for row in range(3))
        assert "MAX_REQUEST_VALUES" in detail(413, content=sparse)
        assert "MAX_JSON_DEPTH" in detail(422, json={"rows": [ROW | {"x": [[1]]}]})
        bomb = gzip.compress(table.encode() + b" " * 10_000)
        assert "MAX_REQUEST_BYTES" in detail(413, content=bomb)
        assert "MAX_REQUEST_BYTES" in detail(
            413, "/v2/models/m/infer", content=bomb, headers={"Content-Encoding": "gzip"}
        )


@pytest.mark.parametrize(
    ("name", "target", "n_rows"), [("titanic", "Survived", 418), ("ames", "SalePrice", 1459)]
)
def test_real_test_files_are_scored_as_they_are(client, data_folder, name, target, n_rows):
    dataset = upload(client, data_folder / "files" / f"{name}_train.csv")
    job = train(client, dataset["id"], target, model=f"real-{name}", params={"n_estimators": 10})
    content = (data_folder / "files" / f"{name}_test.csv").read_bytes()
    reply = client.post(f"/models/{job['model']}/predict", content=content).json()
    assert len(reply["predictions"]) == n_rows
    assert any("Blanks where the training data had none" in warning for warning in reply["warnings"])


@pytest.mark.parametrize("key", ["rows", "instances"])
@pytest.mark.parametrize(
    "pack", [str.encode, lambda text: gzip.compress(text.encode()), lambda text: text.encode("utf-8-sig")]
)
def test_options_in_a_body_hold_however_it_is_packed(post, key, pack):
    def send(**options):
        return post(content=pack(json.dumps({key: [ROW | {"id": 7}] * 2, **options})))

    assert send(threshold=0).json()["predictions"] != send(threshold=1).json()["predictions"]
    assert refusal(send(strict=True))["detail"].startswith("Refused because strict")
    assert send(keep=["id"]).json()["ids"] == {"id": [7, 7]}
    misspelt = send(treshold=0)
    assert (misspelt.status_code, "treshold" in misspelt.text) == (422 if key == "rows" else 200, True)


@pytest.mark.parametrize("form", ["records", "split", "csv"])
def test_a_kept_column_in_any_case_and_the_target_draw_no_warning(post, form):
    frame = pd.DataFrame([ROW | {"id": "a", "Late": "no"}])
    content = frame.to_csv(index=False) if form == "csv" else frame.to_json(orient=form)
    assert post(content=content, params={"keep": "ID", "strict": True}).json()["ids"] == {"ID": ["a"]}


def test_a_sheets_empty_row_keeps_its_place(post):
    frame, file = pd.DataFrame([ROW, {}, ROW]), io.BytesIO()
    frame.to_excel(file, index=False)
    expected = post(content=frame.to_csv(index=False)).json()["probabilities"]
    assert (post(content=file.getvalue()).json()["probabilities"], len(expected)) == (expected, 3)
