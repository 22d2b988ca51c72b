"""Growing and evaluating a job's model, in shards when it is large and there are workers to share it."""

import io
from itertools import pairwise
from typing import Any

import numpy as np

import ensembles
from app.datasets.loading import load_training_data
from app.datasets.plan import ColumnPlan
from app.jobs.context import JobContext, TaskResult

# Rough shares of the time, for the progress bar.
GROWING_WITH_OUT_OF_BAG, GROWING_WITH_FOLDS, SHARDS = 0.8, 0.2, 0.9


def training_data(job: JobContext) -> ensembles.TrainingData:
    if "data" not in job.memo:
        assert job.dataset_id is not None
        job.memo["data"] = load_training_data(job.storage, job.dataset_id, ColumnPlan(**job.spec["plan"]))
    data: ensembles.TrainingData = job.memo["data"]
    return data


def grow_and_evaluate(job: JobContext, learner: ensembles.Learner) -> ensembles.Model:
    plan = ColumnPlan(**job.spec["plan"])
    folds = job.spec["folds"]
    out_of_bag = folds is None and learner.out_of_bag(plan.n_rows)
    cells = plan.n_rows * plan.n_features * learner.n_members
    n_shards = min(
        job.workers, learner.n_members if learner.can_shard else 1, cells // job.storage.settings.shard_cells
    )
    grown = GROWING_WITH_OUT_OF_BAG if out_of_bag else GROWING_WITH_FOLDS
    increases = None
    if n_shards > 1:
        grown = SHARDS if out_of_bag else grown
        edges = [learner.n_members * shard // n_shards for shard in range(n_shards + 1)]
        shared = {
            "algorithm": learner.algorithm,
            "params": learner.model_dump(mode="json"),
            "oob": out_of_bag,
        }
        shards = [shared | {"members": members} for members in pairwise(edges)]
        results = job.map(grow_shard, shards, span=(0, grown))
        model, increases = _merge(results)
    else:
        model = learner.grow(
            training_data(job),
            seed=job.spec["seed"],
            threads=job.threads,
            progress=job.stage(0, grown),
        )
    return ensembles.evaluate(
        learner,
        model,
        training_data(job),
        folds=folds,
        increases=increases,
        threads=job.threads,
        progress=job.stage(grown, 1),
    )


def grow_shard(job: JobContext, shard: dict[str, Any]) -> TaskResult:
    """Some of the members, with their share of the permutation importances. `value` is the model's size."""
    learner = ensembles.LEARNERS[shard["algorithm"]].model_validate(shard["params"])
    data, seed, members = training_data(job), job.spec["seed"], range(*shard["members"])
    growing = job.stage(0, GROWING_WITH_OUT_OF_BAG)
    model = learner.grow(data, seed=seed, members=members, threads=job.threads, progress=growing)
    packed = io.BytesIO()
    size = packed.write(model.to_bytes())
    if shard["oob"]:
        held_out, measuring = learner.held_out(data, seed), job.stage(GROWING_WITH_OUT_OF_BAG, 1)
        increases = ensembles.loss_increases(
            model, data, held_out, first=members.start, threads=job.threads, progress=measuring
        )
        np.save(packed, increases)
    return TaskResult(size, packed.getvalue())


def _merge(results: list[TaskResult]) -> tuple[ensembles.Model, Any]:
    models, increases = [], []
    for size, packed in results:
        assert packed is not None
        models.append(ensembles.load(packed[:size]))
        if packed[size:]:
            increases.append(np.load(io.BytesIO(packed[size:])))
    return ensembles.merge(models), np.concatenate(increases) if increases else None
