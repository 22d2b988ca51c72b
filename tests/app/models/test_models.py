import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import anyio.to_thread
import pytest
import sqlalchemy as sa

import ensembles
from app.models import service
from app.models.cache import ModelCache
from app.process.limits import model_cache_limit
from app.settings import GIB, Settings
from app.storage import Storage
from app.storage.chunks import Chunk
from tests.app.calls import ENDLESS, PENGUIN, post_job, predict, problem, wait_for_progress
from tests.servers import train, wait_until


@pytest.fixture(scope="module")
def model_file(api, birds):
    job = train(api, birds, "species", model="original", seed=0, params={"n_estimators": 5})
    return api.get(f"/models/{job['model']}/file").content


def add_versions(api, name, content, count):
    return [api.post(f"/models/{name}/versions", content=content).json()["ref"] for _ in range(count)]


def test_retraining_moves_the_default_only_when_asked(api, birds):
    def answering():
        return [predict(api, ref)["model"] for ref in ("churn", "churn@default", "churn@latest")]

    train(api, birds, "species", model="churn")
    assert answering() == ["churn:1"] * 3
    train(api, birds, "species", model="churn")
    assert answering() == ["churn:1", "churn:1", "churn:2"]
    train(api, birds, "species", model="churn", promote=True)
    assert answering() == ["churn:3"] * 3
    assert api.put("/models/churn/aliases/default", json={"version": 2}).json()["aliases"] == ["default"]
    assert answering() == ["churn:2", "churn:2", "churn:3"]
    listed = api.get("/models").json()["items"][0]
    assert (listed["name"], listed["n_versions"], listed["aliases"]) == ("churn", 3, {"default": 2})
    problem(api.put("/models/churn/aliases/latest", json={"version": 1}), 422)
    problem(api.put("/models/churn/aliases/staging", json={"version": 9}), 404)
    assert "churn:3" in problem(api.get("/models/churn@staging"), 404)["detail"]


def test_version_numbers_are_never_reused(api, model_file):
    with ThreadPoolExecutor(4) as pool:
        refs = pool.map(lambda _: add_versions(api, "counted", model_file, 1)[0], range(4))
    assert sorted(refs) == [f"counted:{number}" for number in (1, 2, 3, 4)]
    predict(api, "counted:4")
    assert "default" in problem(api.delete("/models/counted:1"), 409)["detail"]
    assert api.delete("/models/counted:4").status_code == 204
    problem(api.post("/models/counted:4/predict", json={"rows": [PENGUIN]}), 404)
    assert add_versions(api, "counted", model_file, 1) == ["counted:5"]
    assert api.delete("/models/counted").status_code == 204
    problem(api.get("/models/counted/versions"), 404)
    assert add_versions(api, "counted", model_file, 1) == ["counted:6"]
    assert predict(api, "counted")["model"] == "counted:6"


def test_a_model_that_a_job_needs_cannot_be_deleted(api, model_file, birds, noise):
    add_versions(api, "needed", model_file, 1)
    blocker = post_job(api, noise, **ENDLESS)
    wait_for_progress(api, blocker)
    scoring = api.post("/models/needed/scores", json={"dataset_id": birds}).json()["id"]
    assert scoring in problem(api.delete("/models/needed"), 409)["detail"]
    assert predict(api, "needed")["model"] == "needed:1"
    for job_id in (scoring, blocker):
        api.post(f"/jobs/{job_id}/cancel")
    assert api.delete("/models/needed").status_code == 204


def test_a_file_moves_to_another_server_with_its_answers_and_metrics(api, client, model_file):
    (ref,) = add_versions(client, "imported", model_file, 1)
    assert predict(client, ref)["probabilities"] == predict(api, "original")["probabilities"]
    assert client.get(f"/models/{ref}/metrics").json() == api.get("/models/original/metrics").json()
    assert ensembles.load(model_file).predict([PENGUIN]).tolist() == ["Gentoo"]


def test_no_call_fails_while_another_process_moves_an_alias(api, storage, model_file):
    add_versions(api, "moving", model_file, 2)
    answered, stop = [], threading.Event()

    def keep_predicting():
        while not stop.is_set():
            answered.append(predict(api, "moving")["model"])

    with ThreadPoolExecutor(2) as pool:
        callers = [pool.submit(keep_predicting) for _ in range(2)]
        try:
            for version in (1, 2, 1):
                service.set_alias(
                    storage, name="moving", alias="default", version=version, key=None, force=False
                )
                wait_until(lambda version=version: answered[-1:] == [f"moving:{version}"], seconds=10)
        finally:
            stop.set()
    assert [caller.exception() for caller in callers] == [None, None]


def test_a_damaged_file_is_refused_with_its_cause_said_once(api, model_file):
    model = ensembles.load(model_file)
    model.members[0].splits.feature[0] = 99
    for damaged, detail in [
        (model.to_bytes(), "The model file is not valid: a split's feature is out of range."),
        (model_file[:-1], "The model file is damaged or cut short: its checksum does not match."),
    ]:
        assert problem(api.post("/models/damaged/versions", content=damaged), 422)["detail"] == detail


def test_an_alias_does_not_move_to_a_damaged_model(api, storage, model_file):
    add_versions(api, "fragile", model_file, 2)
    blob_id = service.find_version(storage, "fragile:2").blob_id
    with storage.database.write() as session:
        session.execute(sa.update(Chunk).filter_by(blob_id=blob_id).values(data=model_file[:-9]))
    assert (
        "damaged" in problem(api.put("/models/fragile/aliases/default", json={"version": 2}), 409)["detail"]
    )
    assert predict(api, "fragile")["model"] == "fragile:1"


def test_the_cache_drops_the_least_recently_used_model_to_stay_in_budget(api, deployment, model_file):
    refs = add_versions(api, "cached", model_file, 3)
    budget = 2 * ensembles.load(model_file).memory_bytes
    url = deployment.settings["database_url"]
    storage = Storage(Settings(data_dir=deployment.data_dir, database_url=url, model_cache_bytes=budget))

    async def load_in_turn():
        cache = ModelCache(storage)
        together = await asyncio.gather(cache.load(refs[0]), cache.load("cached"))
        assert together[0] is together[1]
        for ref in (refs[1], "cached", refs[2]):
            await cache.load(ref)
        return {loaded.ref for loaded in cache.loaded}

    assert asyncio.run(load_in_turn()) == {refs[0], refs[2]}
    storage.database.engine.dispose()


@pytest.mark.parametrize(("memory", "expected"), [(2 * GIB, GIB // 2), (64 * GIB, 2 * GIB)])
def test_by_default_the_cache_fits_in_the_memory(monkeypatch, memory, expected):
    monkeypatch.setattr("app.process.limits.available_memory", lambda: memory)
    assert model_cache_limit(Settings()) == expected
    assert model_cache_limit(Settings(model_cache_bytes=3 * GIB)) == 3 * GIB


def test_large_models_load_one_at_a_time_and_need_no_thread_of_the_routes(
    api, storage, model_file, monkeypatch
):
    refs = [add_versions(api, name, model_file, 1)[0] for name in ("large-a", "large-b", "large-c")]
    steps = []

    def load_slowly(*arguments):
        steps.append("start")
        time.sleep(0.05)
        steps.append("end")
        return service.load_version(*arguments)

    monkeypatch.setattr("app.models.cache.load_version", load_slowly)
    monkeypatch.setattr("app.models.cache.LARGE_MODEL_NODES", 0)

    async def load_together():
        threads_of_routes = anyio.to_thread.current_default_thread_limiter()
        threads_of_routes.total_tokens = 1
        async with threads_of_routes, asyncio.timeout(30):
            return await asyncio.gather(*map(ModelCache(storage).load, refs))

    assert [loaded.ref for loaded in asyncio.run(load_together())] == refs
    assert steps == ["start", "end"] * 3
