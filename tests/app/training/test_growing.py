"""What a training job checks before it grows a model, and before it merges its shards."""

from pathlib import Path

import pytest

from app.jobs import service as jobs
from app.jobs.context import JobContext, TaskResult
from app.jobs.tables import JobRow
from app.storage.database import now
from app.training import job as training
from app.training.schemas import TrainRequest
from app.training.service import plan_job
from tests.app.calls import ENDLESS, ended, noisy_table, post_job
from tests.servers import train, upload

EARLIER_RELEASE = Path(__file__).parents[2] / "releases" / "a2a028e"


@pytest.mark.parametrize(
    ("validation", "message"),
    [
        (
            noisy_table(50, seed=1).assign(a=[*range(49), "abc"]),
            "validation dataset: Row 49, column 'a': 'abc'",
        ),
        (noisy_table(300)[:50], "at least 2 rows that are not in the training dataset"),
    ],
)
def test_bad_validation_rows_fail_a_job_before_it_trains(client, validation, message):
    tables = noisy_table(300), validation
    dataset, other = (upload(client, table.to_csv(index=False).encode())["id"] for table in tables)
    job = ended(client, post_job(client, dataset, validation_dataset_id=other, seed=0, **ENDLESS))
    assert (job["status"], job["progress"]) == ("failed", 0)
    assert message in job["error"]


def test_shards_that_an_earlier_release_grew_are_grown_again(api, storage, birds, tmp_path, monkeypatch):
    fields = {"dataset_id": birds, "target": "species", "seed": 0, "params": {"n_estimators": 10}}
    planned = plan_job(storage, TrainRequest(**fields), None)
    with storage.database.write() as session:
        session.add(row := JobRow(**vars(planned), status="running", started_at=now(), workers=2))
    shard = (EARLIER_RELEASE / "random_forest.model").read_bytes()
    job = JobContext(storage, row, scratch=tmp_path, memo={})
    monkeypatch.setattr(storage, "settings", storage.settings.model_copy(update={"shard_cells": 1}))
    stored = [TaskResult(len(shard), shard)] * 2
    monkeypatch.setattr(job, "map", lambda *_, **__: [stored.pop(), stored.pop()])
    try:
        model = training.run(job).model
    finally:
        jobs.cancel(storage, row.id)
    assert not stored
    afresh = train(api, **fields, model="grown-afresh")["model"]
    assert model.to_bytes() == api.get(f"/models/{afresh}/file").content
