import pandas as pd
import pytest

from tests.app.calls import ENDLESS, noisy_table, post_job, problem, wait_for_progress
from tests.servers import train, upload

SMALL = {"params": {"n_estimators": 20}, "model": "rivals"}


@pytest.fixture(scope="module")
def rivals(client):
    """Two versions, of which the second does without a column."""
    dataset = upload(client, noisy_table(500))["id"]
    return [train(client, dataset, "amount", exclude=exclude, **SMALL)["model"] for exclude in ([], ["a"])]


def compare(client, models, table, **fields):
    body = {"models": models, "dataset_id": upload(client, table)["id"], **fields}
    return client.post("/comparisons", json=body, params={"wait": 200})


def test_rows_that_were_trained_on_or_have_no_target_are_left_out(client, rivals):
    new = noisy_table(300, seed=1)
    table = pd.concat([noisy_table(500).head(200), new, new.head(7).assign(amount=float("nan"))])
    job = compare(client, rivals, table).json()
    result = job["result"]
    assert (result["n_rows"], result["n_left_out"], result["best"]) == (300, 200, rivals[0])
    assert [warning[-4:] for warning in job["warnings"] if "left out" in warning] == [": 7.", "200."]
    predicted = client.post(f"/models/{rivals[1]}/predict", content=new.to_parquet()).json()["predictions"]
    assert result["models"][1]["metrics"]["mae"] == pytest.approx((new["amount"] - predicted).abs().mean())
    assert (result["differences"][0]["verdict"], result["segments"][0]["column"]) == ("worse", "a")
    assert "new to all of them" in compare(client, rivals, noisy_table(500)).json()["error"]


def test_without_a_target_there_are_changes_alone(client, rivals):
    job = compare(client, rivals, noisy_table(300, seed=1).drop(columns="amount")).json()
    result = job["result"]
    assert (result["differences"], result["best"], result["models"][0]["metrics"]) == ([], None, None)
    assert 0.5 < result["changed_share"] <= 1
    assert "not which are better" in job["warnings"][0]


def test_an_uploaded_file_is_said_to_have_no_record_of_its_rows(client, rivals):
    file = client.get(f"/models/{rivals[0]}/file").content
    copy = client.post("/models/copied-rival/versions", content=file).json()["ref"]
    job = compare(client, [rivals[0], copy], noisy_table(100, seed=1)).json()
    assert job["result"]["changed_share"] == 0
    assert any(f"{copy} trained on is not known" in warning for warning in job["warnings"])


def test_mistakes_are_refused_at_once(client, rivals, penguins):
    table = noisy_table(50, seed=1)
    birds = train(client, penguins, "species", params={"n_estimators": 2})["model"]
    assert "cannot be compared" in problem(compare(client, [rivals[0], birds], table), 422)["detail"]
    assert rivals[0] in problem(compare(client, rivals, table.drop(columns="a")), 422)["detail"]
    assert problem(compare(client, rivals, table, target="amont"), 422)["field"] == "target"
    problem(compare(client, rivals[:1], table), 422)
    problem(compare(client, [rivals[0], "rivals:99"], table), 404)


def test_a_version_cannot_be_deleted_while_it_waits_to_be_compared(client, rivals):
    dataset = upload(client, noisy_table())["id"]
    blocker = post_job(client, dataset, **ENDLESS)
    wait_for_progress(client, blocker)
    waiting = client.post("/comparisons", json={"models": rivals, "dataset_id": dataset}).json()["id"]
    refusal = client.delete(f"/models/{rivals[1]}")
    for job_id in (waiting, blocker):
        client.post(f"/jobs/{job_id}/cancel")
    assert waiting in problem(refusal, 409)["detail"]


def test_the_version_that_is_better_on_a_new_month_of_bike_rentals_is_picked(client, data_folder):
    """The older version reports the smaller error, because it only saw winter."""
    header, *lines = (data_folder / "files" / "SeoulBikeData.csv").read_bytes().splitlines(keepends=True)

    def days(first, last):
        return header + b"".join(lines[24 * first : 24 * last])

    settings = {"model": "bikes", "params": {"n_estimators": 30}}
    for last in (90, 212):
        train(client, upload(client, days(0, last))["id"], "Rented Bike Count", **settings)
    newer, older = client.get("/models/bikes/versions").json()["items"]
    assert older["error"] < newer["error"]
    result = compare(client, ["bikes:1", "bikes:2"], days(182, 243)).json()["result"]
    assert (result["best"], result["n_rows"], result["n_left_out"]) == ("bikes:2", 31 * 24, 30 * 24)
    assert result["differences"][0]["verdict"] == "better"


def test_a_placeholder_in_the_target_is_a_blank(client, rivals):
    table = noisy_table(300, seed=1)
    table.loc[:19, "amount"] = -9999
    assert compare(client, rivals, table).json()["result"]["n_rows"] == 280


def test_a_versions_validation_dataset_is_said_to_flatter_it(client, rivals):
    dataset, validation = (upload(client, noisy_table(300, seed))["id"] for seed in (2, 3))
    tuned = train(client, dataset, "amount", validation_dataset_id=validation, **SMALL)["model"]
    for path, body in (
        ("/comparisons", {"models": [rivals[0], tuned]}),
        (f"/models/{tuned}/evaluations", {}),
    ):
        job = client.post(path, json=body | {"dataset_id": validation}, params={"wait": 200}).json()
        assert sum(f"validation dataset of {tuned}." in warning for warning in job["warnings"]) == 1
