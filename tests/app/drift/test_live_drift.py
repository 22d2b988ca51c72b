"""Counting on every route that predicts, on several servers, and through an outage."""

import pytest
import sqlalchemy as sa
from prometheus_client.parser import text_string_to_metric_families

from app.drift.service import expire_counts
from app.models.tables import TrafficRow
from app.models.traffic import MOST_NAMES, OTHER_NAMES, Traffic
from tests.app.calls import PENGUIN, predict, problem
from tests.servers import PENGUINS, Postgres, Server, train, upload, wait_until

GIANTS = [PENGUIN | {"body_mass_g": 495_000, "island": "Ross"}] * 40
SMALL = {"params": {"n_estimators": 10}}


def drift(client, ref, **params):
    reply = client.get(f"/models/{ref}/drift", params=params)
    assert reply.status_code == 200, reply.text
    return reply.json()


def by_model(client, model):
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples]
    return {sample.name: sample.value for sample in samples if sample.labels == {"model": model}}


def test_every_route_is_counted_and_old_counts_expire(api, storage, birds):
    train(api, birds, "species", model="watched", **SMALL)
    assert (drift(api, "watched")["n_rows"], drift(api, "watched")["periods"]) == (0, [])
    api.post("/models/watched/predict", files={"file": PENGUINS.read_bytes()}).raise_for_status()
    usual = drift(api, "watched")
    assert (usual["n_rows"], max(column["distance"] for column in usual["columns"])) == (344, 0)
    assert 0 < usual["expected_error"] < 0.1

    predict(api, "watched@latest", GIANTS)
    api.post("/models/watched/invocations", json={"dataframe_records": GIANTS[:15]}).raise_for_status()
    inputs = [
        {"name": name, "datatype": "BYTES", "shape": [1], "data": [str(value)]}
        for name, value in GIANTS[0].items()
    ]
    api.post("/v2/models/watched/infer", json={"inputs": inputs}).raise_for_status()
    problem(api.post("/models/watched/predict", params={"strict": True}, json={"rows": GIANTS}), 422)
    report = drift(api, "watched")
    columns = {column["name"]: column for column in report["columns"]}
    assert report["n_rows"] == sum(period["n_rows"] for period in report["periods"]) == 400
    assert columns["body_mass_g"]["drifted"]
    assert {"label": "above 6300", "training": 0, "live": 0.14} in columns["body_mass_g"]["bins"]
    assert (columns["island"]["unseen_share"], columns["island"]["blank_share"]) == (0.14, 0)
    metrics = by_model(api, "watched")
    assert (metrics["treeserve_model_rows_total"], metrics["treeserve_model_seconds_count"]) == (400, 4)
    assert metrics["treeserve_model_drift"] == max(column["distance"] for column in report["columns"])

    def age_counts(hours):
        with storage.database.write() as session:
            session.execute(
                sa.update(TrafficRow).filter_by(name="watched").values(hour=TrafficRow.hour - hours)
            )
        expire_counts(storage)

    age_counts(48)
    assert (drift(api, "watched")["n_rows"], drift(api, "watched", hours=72)["n_rows"]) == (0, 400)
    age_counts(30 * 24)
    assert drift(api, "watched", hours=9000)["n_rows"] == 0


def test_a_scoring_job_reports_the_drift_that_live_rows_would(client, penguins):
    ref = train(client, penguins, "body_mass_g", **SMALL)["model"]
    rows = PENGUINS.read_bytes().replace(b"Dream", b"Ross")
    body = {"dataset_id": upload(client, rows)["id"]}
    scored = client.post(f"/models/{ref}/scores", json=body, params={"wait": 200}).json()["result"]["drift"]
    client.post(f"/models/{ref}/predict", content=rows)
    assert scored.items() <= drift(client, ref).items()
    assert [column["name"] for column in scored["columns"] if column["drifted"]] == ["island"]


def test_a_deleted_version_does_not_hold_up_the_counts_of_others(api, birds):
    for name in ("doomed", "spared"):
        predict(api, train(api, birds, "species", model=name, **SMALL)["model"])
    drift(api, "doomed")
    predict(api, "doomed")
    assert api.delete("/models/doomed").status_code == 204
    predict(api, "spared")
    assert drift(api, "spared")["n_rows"] == 2


def test_the_labels_of_metrics_are_bounded():
    traffic = Traffic()
    for number in range(MOST_NAMES + 20):
        traffic.note_call(f"model-{number}", 3, 0.001)
    assert (len(traffic.usage()), traffic.usage()[OTHER_NAMES].n_rows) == (MOST_NAMES + 1, 60)


@pytest.mark.long
def test_two_servers_counts_add_up_through_an_outage_and_a_stop(tmp_path):
    with (
        Postgres() as postgres,
        Server(tmp_path / "first", database_url=(url := postgres.create_database())) as first,
        Server(tmp_path / "second", database_url=url, workers=0) as second,
        first.client() as one,
        second.client() as other,
    ):
        ref = train(one, upload(one, PENGUINS)["id"], "species", **SMALL)["model"]
        predict(one, ref, [PENGUIN] * 3)
        predict(other, ref, [PENGUIN] * 4)
        wait_until(lambda: drift(one, ref)["n_rows"] == 7)
        postgres.stop()
        predict(one, ref, GIANTS)
        predict(other, ref, GIANTS)
        wait_until(lambda: second.events("cannot save drift counts; keeping them in memory"))
        assert by_model(other, ref.partition(":")[0])["treeserve_model_rows_total"] == 44
        postgres.start()
        wait_until(lambda: one.get(f"/models/{ref}/drift").json().get("n_rows") == 87)
        predict(other, ref)
        second.stop()
        assert drift(one, ref)["n_rows"] == 88
