"""From a stored dataset to a model: which columns are used, and that how a file was saved does not matter."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ensembles
from ensembles.schema import Spelling
from tests.servers import train, upload

SMALL = {"params": {"n_estimators": 10}, "seed": 0}


def orders():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": np.arange(200),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 300, 200), unit="D"),
            "amount": random.normal(1500, 1500, 200).round(2),
            "city": random.choice(["Zürich", "Paris", "New York"], 200),
            "shop": random.integers(1, 30, 200),
            "member": random.choice([True, False], 200),
        }
    )
    late = (frame.amount > 1500) & (frame.day.dt.month > 3) | (frame.city == "Zürich")
    return frame.assign(late=np.where(late, "yes", "no"))


ORDERS = orders()


def saved(frame=ORDERS, encoding="utf-8", above="", **how):
    return (above + frame.to_csv(index=False, **how)).encode(encoding)


WAYS = {
    "european": saved(sep=";", decimal=",", date_format="%d.%m.%Y", encoding="cp1252"),
    "american": saved(
        ORDERS.assign(amount=ORDERS.amount.map("{:,.2f}".format)),
        date_format="%m/%d/%Y",
        lineterminator="\r\n",
    ),
    "unicode text": saved(sep="\t", encoding="utf-16", date_format="%d %b %Y"),
    "capitals": saved(ORDERS.rename(columns=str.upper)),
    "title and empty rows": saved(above="Orders\n\n").replace(b"\n7,", b"\n\n7,") + b",,,,,,\n",
}


@pytest.fixture(scope="module")
def dataset(client):
    return upload(client, saved())["id"]


@pytest.fixture(scope="module")
def model(client, dataset):
    return train(client, dataset, "late", **SMALL)["model"]


def probabilities(client, model, content, **options):
    reply = client.post(f"/models/{model}/predict", content=content, params=options)
    assert reply.status_code == 200, reply.text
    return reply.json()["probabilities"]


def column_types(client, job):
    return {
        one["name"]: one["type"] for one in client.get(f"/models/{job['model']}").json()["schema"]["columns"]
    }


@pytest.mark.parametrize("way", WAYS)
def test_a_table_saved_another_way_gives_the_same_model_and_predictions(client, model, way):
    expected = probabilities(client, model, saved())
    other = train(client, upload(client, WAYS[way])["id"], "late", **SMALL)["model"]
    assert (
        client.get(f"/models/{other}/metrics").json()["error"]
        == client.get(f"/models/{model}/metrics").json()["error"]
    )
    assert probabilities(client, other, WAYS[way]) == expected

    for trained, content, options in (
        (
            model,
            WAYS[way],
            {
                "date_order": "mdy" if way == "american" else "dmy",
                "decimal": "," if way == "european" else ".",
            },
        ),
        (other, saved(), {"decimal": "."}),
    ):
        reply = client.post(f"/models/{trained}/predict", content=content)
        if reply.status_code == 200:
            assert reply.json()["probabilities"] == expected
        else:
            assert any(f"`{option}` option" in reply.json()["detail"] for option in options)
            assert probabilities(client, trained, content, **options) == expected


def test_a_row_number_is_left_out_and_can_be_put_back(client, dataset):
    job = train(client, dataset, "late", **SMALL)
    assert "'id' (a row number)" in job["warnings"][0]
    assert list(column_types(client, job)) == ["day", "amount", "city", "shop", "member"]
    assert list(column_types(client, train(client, dataset, "late", features=["id", "city"], **SMALL))) == [
        "id",
        "city",
    ]


def test_roles_and_type_overrides(client, dataset):
    fields = {
        "exclude": ["day"],
        "weight_column": "id",
        "group_column": "city",
        "types": {"shop": "categorical"},
    }
    job = train(client, dataset, "late", **fields, **SMALL)
    assert column_types(client, job) == {"amount": "numeric", "shop": "categorical", "member": "categorical"}


def test_an_override_reads_the_files_own_text(client):
    content = b"code,padded,day,y\n" + b"12E3,007,20240131,a\n12000,010,20240201,b\n" * 20
    types = {"code": "categorical", "padded": "numeric", "day": "datetime"}
    job = train(client, upload(client, content)["id"], "y", types=types, **SMALL)
    columns = client.get(f"/models/{job['model']}").json()["schema"]["columns"]
    assert (column_types(client, job), columns[0]["levels"]) == (types, ["12000", "12E3"])


@pytest.mark.parametrize(
    ("labels", "classes"),
    [(("10", "2", "1"), [1, 2, 10]), (("a", "b", "?"), ["a", "b"]), (("01", "1"), ["01", "1"])],
)
def test_labels_keep_their_type_and_blank_ones_are_dropped(client, labels, classes):
    content = "x,y\n" + "".join(f"{number}.5,{label}\n" for number, label in enumerate(labels)) * 20
    job = train(client, upload(client, content.encode())["id"], "y", **SMALL)
    assert client.get(f"/models/{job['model']}").json()["classes"] == classes


@pytest.mark.parametrize(
    ("fields", "field", "message"),
    [
        ({"target": "lat"}, "target", "Did you mean 'late'"),
        ({"target": "day"}, "target", "holds dates"),
        ({"task": "regression"}, "task", "'late' is categorical"),
        ({"features": ["amount", "late"]}, "features", "both `target` and `features`"),
        ({"features": []}, "features", "No column is left"),
        ({"exclude": ["town"]}, "exclude", "'town'"),
        ({"weight_column": "amount"}, "weight_column", "negative"),
        ({"weight_column": "city"}, "weight_column", "is categorical"),
        ({"group_column": "late"}, "group_column", "both"),
        ({"types": {"city": "numeric"}}, "types", "'city' cannot be numeric"),
        ({"types": {"amount": "datetime"}}, "types", "'amount' cannot be datetime"),
    ],
)
def test_a_wrong_column_is_refused_when_the_job_is_posted(client, dataset, fields, field, message):
    reply = client.post("/jobs", json={"dataset_id": dataset, "target": "late", **fields})
    assert (reply.status_code, reply.json()["field"]) == (422, field)
    assert message in reply.json()["detail"]


@pytest.mark.parametrize(
    ("labels", "message"),
    [([1] * 20, "only one class"), ([1], "at least 2 rows"), (list(range(5000)) * 4, "use regression")],
)
def test_a_target_that_cannot_be_learned_is_refused(client, labels, message):
    dataset = upload(client, pd.DataFrame({"x": 0.5, "y": labels}))["id"]
    reply = client.post("/jobs", json={"dataset_id": dataset, "target": "y", "task": "classification"})
    assert reply.status_code == 422
    assert message in reply.json()["detail"]


@pytest.mark.parametrize(
    ("cells", "kind", "options", "spelling"),
    [
        (["999", "1,234", "12,345"], "numeric", {}, {"thousands": ","}),
        (["999", "1.234", "12.345"], "numeric", {"decimal": ","}, {"decimal": ",", "thousands": "."}),
        (["03/04/2024", "05/06/2024"], "datetime", {}, {"date_order": "mdy"}),
        (["03.04.2024", "05.06.2024"], "datetime", {"date_order": "mdy"}, {"date_order": "mdy"}),
    ],
)
def test_a_jobs_types_read_text_as_the_upload_would(client, cells, kind, options, spelling):
    frame = pd.DataFrame({"x": [*cells, "junk 1", "junk 2"] * 6}).assign(y=lambda rows: rows.index % 2)
    dataset = client.post("/datasets", content=saved(frame), params=options).json()
    assert dataset["columns"][0]["type"] == "categorical"
    job = train(client, dataset["id"], "y", types={"x": kind}, **SMALL)
    model = ensembles.load(client.get(f"/models/{job['model']}/file").content)
    assert replace(model.schema.columns[0].spelling, last_year=None, zone=None) == Spelling(**spelling)


def test_padded_months_are_levels_as_written(client):
    content = saved(pd.DataFrame({"month": [f"{n:02}" for n in range(1, 13)] * 4, "y": ["a", "b"] * 24}))
    job = train(client, upload(client, content)["id"], "y", types={"month": "categorical"}, **SMALL)
    assert client.post(f"/models/{job['model']}/predict", content=content).json()["warnings"] == []


def test_a_job_counts_the_warnings_that_it_does_not_repeat(client):
    frame = pd.DataFrame({f"x{n}": ["Red", "red"] * 10 for n in range(13)}).assign(y=["a", "b"] * 10)
    job = train(client, upload(client, saved(frame))["id"], "y", **SMALL)
    assert job["warnings"][10].startswith("3 more warnings")
