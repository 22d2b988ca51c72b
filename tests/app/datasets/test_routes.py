"""The /datasets routes."""

import pytest

from tests.servers import upload

CSV = b"zip;price\n501;1,5\n10001;-200\n"
OPTIONS = {"types": "zip:categorical", "missing": ["-200", "-999"], "name": "prices"}


@pytest.mark.parametrize(
    "request_",
    [
        {"content": CSV, "params": OPTIONS},
        {"files": {"file": ("a.csv", CSV)}, "params": OPTIONS},
        {"files": {"file": ("a.csv", CSV)}, "data": OPTIONS},
        {"json": {"rows": [{"zip": 501, "price": 1.5}, {"zip": 10001, "price": -200}]}, "params": OPTIONS},
    ],
    ids=["raw body", "form", "form with fields", "json"],
)
def test_each_way_to_upload(client, request_):
    reply = client.post("/datasets", **request_)
    dataset = reply.json()
    assert reply.status_code == 201
    assert (dataset["name"], dataset["preview"]) == ("prices", [["501", 1.5], ["10001", None]])
    assert client.get(reply.headers["Location"]).json() == dataset
    assert client.get("/datasets/prices@latest").json() == dataset


def test_a_form_larger_than_one_block(client):
    dataset = upload(client, b"x,y\n" + b"123,456\r\n" * 1_000_000)
    assert (dataset["n_rows"], dataset["columns"][1]["top"]) == (10**6, [{"value": 456, "count": 10**6}])


def test_list_and_delete(client):
    dataset = upload(client, CSV)
    newest = client.get("/datasets", params={"limit": 1}).json()["items"]
    assert [(item["id"], item["n_rows"]) for item in newest] == [(dataset["id"], 2)]
    assert client.delete(f"/datasets/{dataset['id']}").status_code == 204
    assert client.get(f"/datasets/{dataset['id']}").status_code == 404


FORM = {"Content-Type": "multipart/form-data; boundary=b"}


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"files": {"data": ("a.csv", CSV)}}, "no part named `file`"),
        ({"files": [("file", ("a", CSV)), ("file", ("b", CSV))]}, "more than one"),
        ({"files": {"file": ("a.csv", CSV)}, "data": {"seperator": ";"}}, "seperator"),
        ({"content": CSV, "params": {"seperator": ";"}}, "seperator"),
        ({"content": CSV, "params": {"encoding": "klingon"}}, "encoding"),
        ({"content": CSV, "params": {"types": "zip:money"}}, "types"),
        (
            {"content": b'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\na\n1', "headers": FORM},
            "cut short",
        ),
        ({"content": CSV, "headers": FORM}, "form"),
        ({"content": b""}, "empty"),
    ],
)
def test_a_wrong_request_names_its_fault(client, request_, message):
    reply = client.post("/datasets", **request_)
    assert reply.status_code == 422
    assert message in reply.json()["detail"]
