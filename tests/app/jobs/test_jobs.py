import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.app.calls import ENDLESS, ended, post_job, predict, problem, wait_for_progress
from tests.servers import PENGUINS, train, upload, wait_until


def test_two_fields_are_enough_and_the_rest_is_reported(api, birds):
    reply = api.post("/jobs", json={"dataset_id": birds, "target": "species"})
    assert reply.status_code == 202
    job = api.get(reply.headers["location"], params={"wait": 60}).json()
    assert (job["status"], job["progress"], job["error"]) == ("succeeded", 1, None)
    assert job["model"].startswith("penguins-species:")
    model = api.get(f"/models/{job['model']}").json()
    assert (model["algorithm"], model["task"], model["n_members"]) == ("random_forest", "classification", 100)
    assert model["seed"] == job["spec"]["seed"]
    metrics = api.get(f"/models/{job['model']}/metrics").json()
    assert metrics["method"] == "out_of_bag"
    assert metrics["error"] == model["error"] < 0.05
    assert (
        api.get(f"/models/{job['model']}/importances").json()["permutation"][0]["feature"] == "bill_length_mm"
    )
    assert predict(api, job["model"])["predictions"] == ["Gentoo"]
    again = train(api, birds, "species", seed=model["seed"])
    assert api.get(f"/models/{again['model']}").json()["sha256"] == model["sha256"]


@pytest.mark.parametrize(
    ("fields", "field", "named"),
    [
        ({"target": "specis"}, "target", "specis"),
        ({"exclude": ["beak"]}, "exclude", "beak"),
        ({"params": {"n_trees": 5}}, "params.n_trees", "n_trees"),
        ({"params": {"n_estimators": 0}}, "params.n_estimators", "n_estimators"),
        ({"params": {"max_features": "most"}}, "params.max_features", "sqrt"),
        ({"params": {"max_features": 50}}, "params.max_features", "50"),
        ({"params": {"max_width": 8}}, "params.max_width", "max_width"),
        ({"params": {"criterion": "squared_error"}}, "params.criterion", "classification"),
        ({"params": {"class_weight": {"Emperor": 2}}}, "params.class_weight", "Emperor"),
        ({"folds": 4, "group_column": "year"}, "folds", "groups, and there are 3"),
        ({"algorithm": "boosting"}, "algorithm", "random_forest"),
        ({"model": "a/b"}, "model", "model"),
        ({"sead": 1}, "sead", "sead"),
        ({"seed": float("nan")}, "seed", "seed"),
    ],
)
def test_a_mistake_is_refused_by_name_and_makes_no_job(api, birds, fields, field, named):
    before = api.get("/jobs").json()["total"]
    body = json.dumps({"dataset_id": birds, "target": "species", **fields})
    refusal = problem(api.post("/jobs", content=body, headers={"content-type": "application/json"}), 422)
    assert refusal["field"] == field
    assert named in refusal["detail"]
    assert api.get("/jobs").json()["total"] == before


def test_a_dataset_may_be_named_as_the_latest_upload(api):
    upload(api, PENGUINS, name="nightly")
    newest = upload(api, PENGUINS, name="nightly")
    assert train(api, "nightly@latest", "species")["dataset_id"] == newest["id"]
    problem(api.post("/jobs", json={"dataset_id": "weekly@latest", "target": "species"}), 404)


def test_an_idempotency_key_makes_one_job_even_from_racing_requests(api, birds):
    fields = {"target": "species", "model": "once", "headers": {"Idempotency-Key": "order-1"}}
    with ThreadPoolExecutor(6) as pool:
        ids = set(pool.map(lambda _: post_job(api, birds, **fields), range(6)))
    assert len(ids) == 1
    assert ended(api, *ids)["model"] == "once:1"
    assert {post_job(api, birds, **fields)} == ids
    assert api.get("/models/once/versions").json()["total"] == 1
    other = api.post("/jobs", json={"dataset_id": birds, "target": "sex"}, headers=fields["headers"])
    assert problem(other, 422)["field"] == "Idempotency-Key"


def test_a_key_still_finds_its_job_once_the_dataset_is_gone(api):
    dataset = upload(api, PENGUINS, name="Пингвины.csv")["id"]
    fields = {"target": "species", "headers": {"Idempotency-Key": "order-2"}}
    job = ended(api, post_job(api, dataset, **fields))
    assert re.fullmatch("species-[0-9a-f]{8}:1", job["model"])
    api.delete(f"/datasets/{dataset}").raise_for_status()
    assert post_job(api, dataset, **fields) == job["id"]


def test_a_full_queue_refuses_and_cancelling_frees_the_same_warm_process(deployment, api, birds, noise):
    process = deployment.descendants("app.worker.child")
    running = post_job(api, noise, **ENDLESS, model="never")
    wait_for_progress(api, running)
    queued = [post_job(api, birds, target="species") for _ in range(3)]
    refused = api.post("/jobs", json={"dataset_id": birds, "target": "species"})
    problem(refused, 429)
    assert int(refused.headers["retry-after"]) > 0
    assert "treeserve_queued_jobs 3.0" in api.get("/metrics").text
    assert [job["id"] for job in api.get("/jobs", params={"status": "queued"}).json()["items"]] == queued[
        ::-1
    ]
    assert running in problem(api.delete(f"/datasets/{noise}"), 409)["detail"]
    problem(api.delete(f"/jobs/{running}"), 409)

    for job_id in (queued[0], running, running):
        assert api.post(f"/jobs/{job_id}/cancel").json()["status"] == "cancelled"
    assert [ended(api, job_id)["status"] for job_id in queued] == ["cancelled", "succeeded", "succeeded"]
    assert deployment.descendants("app.worker.child") == process
    problem(api.get("/models/never"), 404)
    problem(api.post(f"/jobs/{queued[1]}/cancel"), 409)


def test_events_follow_a_job_to_its_end(api, noise):
    job_id = post_job(api, noise, **ENDLESS)
    seen = []
    with api.stream("GET", f"/jobs/{job_id}/events") as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
        for line in stream.iter_lines():
            if line.startswith("data:"):
                seen.append(json.loads(line.removeprefix("data:")))
                if len({job["progress"] for job in seen}) == 3:
                    api.post(f"/jobs/{job_id}/cancel")
    assert [job["progress"] for job in seen] == sorted(job["progress"] for job in seen)
    assert [job["status"] for job in seen[-2:]] == ["running", "cancelled"]
    problem(api.get("/jobs/absent/events"), 404)


def test_jobs_are_paged_and_deleting_one_keeps_its_model(api, birds):
    first, second = (train(api, birds, "sex") for _ in range(2))
    page = api.get("/jobs", params={"limit": 1, "offset": 1}).json()
    assert [job["id"] for job in page["items"]] == [first["id"]]
    assert api.delete(f"/jobs/{second['id']}").status_code == 204
    assert api.get("/jobs").json()["total"] == page["total"] - 1
    problem(api.get(f"/jobs/{second['id']}"), 404)
    assert api.get(f"/models/{second['model']}").status_code == 200


def test_the_job_counters_rise_as_a_job_ends_and_stay_when_it_is_deleted(api, birds):
    def counters():
        lines = dict(line.rsplit(" ", 1) for line in api.get("/metrics").text.splitlines())
        series = 'treeserve_job_seconds_%s{kind="train",status="succeeded"}'
        return [float(lines.get(series % part, 0)) for part in ("count", "sum")]

    n_before, seconds_before = counters()
    job = train(api, birds, "sex", params={"n_estimators": 2})
    n_jobs, seconds = counters()
    assert (n_jobs, seconds > seconds_before) == (n_before + 1, True)
    assert api.delete(f"/jobs/{job['id']}").status_code == 204
    assert counters() == [n_jobs, seconds]


def test_metrics_and_logs_describe_requests_without_their_data(deployment, api, birds):
    ref = train(api, birds, "species")["model"]
    refused = api.post(
        f"/models/{ref}/predict",
        json={"rows": [{"bill_length_mm": "private-cell"}]},
        headers={"X-Request-ID": "trace-7"},
    )
    assert problem(refused, 422)["request_id"] == refused.headers["x-request-id"] == "trace-7"
    (entry,) = wait_until(
        lambda: [each for each in deployment.events("request") if each["request_id"] == "trace-7"]
    )
    assert (entry["route"], entry["status"]) == ("/models/{ref}/predict", 422)
    for private in ("private-cell", "Torgersen", deployment.settings["api_key"]):
        assert private not in deployment.log()
    assert all(json.loads(line)["level"] != "error" for line in deployment.log().splitlines()[-20:])

    metrics = dict(line.rsplit(" ", 1) for line in api.get("/metrics").text.splitlines() if line[0] != "#")
    assert float(metrics['treeserve_request_seconds_count{method="POST",route="/jobs",status="202"}']) >= 1
    assert 0 < float(metrics['treeserve_job_seconds_sum{kind="train",status="succeeded"}']) < 600
    assert float(metrics["treeserve_loaded_models"]) >= 1
    assert metrics["treeserve_workers"] == metrics["treeserve_database_up"] == "1.0"
