"""Published files, byte for byte, against the reading that their manifest gives."""

import json

import pytest

from tests.servers import train, upload

BROKEN_LINES = {"algerian_fires_ragged.csv": 170, "algerian_fires_titled.csv": 171}


def agrees(column, described):
    if described in ("identifier", "row index"):
        return column["left_out"] is not None
    if described == "categorical stored as digits":
        # Nothing in the file tells these from counts; `types` makes them categories.
        return column["type"] == "numeric" and column["left_out"] is None
    kinds = {"date": "datetime", "time": "datetime", "free": "text"}
    kind = described.split()[0]
    return column["type"] == kinds.get(kind, kind)


def test_every_file_matches_its_manifest_and_trains(client, data_folder, subtests):
    for entry in json.loads((data_folder / "files" / "manifest.json").read_text()):
        with subtests.test(entry["file"]):
            path, options = data_folder / "files" / entry["file"], {}
            if line := BROKEN_LINES.get(entry["file"]):
                refusal = client.post("/datasets", content=path.read_bytes())
                assert refusal.status_code == 422
                assert f"skip_lines={line}" in refusal.json()["detail"]
                options = {"skip_lines": line}
            dataset = upload(client, path, **options)
            columns = {column["name"]: column for column in dataset["columns"]}
            assert (dataset["n_rows"], len(columns)) == (entry["rows"], entry["columns"])
            for name, expected in entry["tricky_columns"].items():
                assert agrees(columns[name], expected["type"]), name
                assert columns[name]["missing"] == expected["missing"], name
            if "target" in entry:
                job = train(client, dataset["id"], entry["target"], params={"n_estimators": 10})
                assert job["spec"]["task"] == entry["task"]


@pytest.mark.parametrize(
    ("name", "target", "key", "n_rows"),
    [("titanic", "Survived", "PassengerId", 418), ("ames", "SalePrice", "Id", 1459)],
)
def test_a_test_file_is_scored_as_it_is(client, data_folder, name, target, key, n_rows):
    training, test = (data_folder / "files" / f"{name}_{part}.csv" for part in ("train", "test"))
    model = train(client, upload(client, training)["id"], target, params={"n_estimators": 10})["model"]
    direct = client.post(
        f"/models/{model}/predict",
        content=test.read_bytes(),
        params={"keep": key},
        headers={"Accept": "text/csv"},
    )
    body = {"dataset_id": upload(client, test)["id"], "keep": [key]}
    job = client.post(f"/models/{model}/scores", json=body, params={"wait": 60}).json()
    scores = client.get(f"/jobs/{job['id']}/scores").text
    assert len(scores.splitlines()) == n_rows + 1
    assert scores.replace('"', "") == direct.text.replace('"', "")
