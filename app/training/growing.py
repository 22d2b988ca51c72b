"""Growing and evaluating a job's model, in shards when it is large and there are workers to share it."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import ensembles
from app.datasets.loading import load_training_data
from app.datasets.plan import ColumnPlan
from app.jobs.context import JobContext, Outcome, TaskResult

# Rough shares of the time, for the progress bar.
GROWING_WITH_OUT_OF_BAG, GROWING_WITH_FOLDS, SHARDS = 0.8, 0.2, 0.9


def training_data(job: JobContext) -> ensembles.TrainingData:
    if "data" not in job.memo:
        assert job.dataset_id is not None
        job.memo["data"] = load_training_data(job.storage, job.dataset_id, ColumnPlan(**job.spec["plan"]))
    data: ensembles.TrainingData = job.memo["data"]
    return data


def grow_and_evaluate(job: JobContext, learner: ensembles.Learner) -> Outcome:
    plan = ColumnPlan(**job.spec["plan"])
    folds = job.spec["folds"]
    out_of_bag = folds is None and ensembles.can_estimate_out_of_bag(learner, plan.n_rows)
    cells = plan.n_rows * plan.n_features * learner.n_members
    n_shards = min(
        job.workers, learner.n_members if learner.can_shard else 1, cells // job.storage.settings.shard_cells
    )
    grown = GROWING_WITH_OUT_OF_BAG if out_of_bag else GROWING_WITH_FOLDS
    measured = None
    if n_shards > 1:
        grown = SHARDS if out_of_bag else grown
        edges = [round(learner.n_members * shard / n_shards) for shard in range(n_shards + 1)]
        shared = {
            "algorithm": learner.algorithm,
            "params": learner.model_dump(mode="json"),
            "oob": out_of_bag,
        }
        shards = [shared | {"members": members} for members in pairwise(edges)]
        results = job.map(grow_shard, shards, span=(0, grown))
        model, measured = _merge(job, results)
    else:
        model = learner.grow(
            training_data(job),
            seed=job.spec["seed"],
            threads=job.threads,
            progress=job.stage(0, grown),
        )
    model = ensembles.evaluate(
        learner,
        model,
        training_data(job),
        folds=folds,
        measured=measured,
        threads=job.threads,
        progress=job.stage(grown, 1),
    )
    return Outcome(model=model)


def grow_shard(job: JobContext, shard: dict[str, Any]) -> TaskResult:
    """Some of the members, and after them their share of the evaluation. `value` is the model's size."""
    learner = ensembles.LEARNERS[shard["algorithm"]].model_validate(shard["params"])
    data, seed, members = training_data(job), job.spec["seed"], range(*shard["members"])
    growing = job.stage(0, GROWING_WITH_OUT_OF_BAG)
    model = learner.grow(data, seed=seed, members=members, threads=job.threads, progress=growing)
    job.memo[f"shard {job.position}"] = replace(model)  # for the merge; a copy holds no routes
    packed = model.to_bytes(threads=job.threads)
    if not shard["oob"]:
        return TaskResult(len(packed), packed)
    measured = ensembles.measure_shard(
        model,
        data,
        learner.held_out(data, seed),
        first=members.start,
        n_members=learner.n_members,
        threads=job.threads,
        progress=job.stage(GROWING_WITH_OUT_OF_BAG, 1),
    )
    return TaskResult(len(packed), packed + measured.to_bytes())


def _merge(job: JobContext, results: list[TaskResult]) -> tuple[ensembles.Model, ensembles.Measured | None]:
    models, measured = [], []
    for position, (size, packed) in enumerate(results):
        assert packed is not None
        measured.append(packed[size:])
        models.append(job.memo.pop(f"shard {position}", None) or ensembles.load(packed[:size]))
    return ensembles.merge(models), ensembles.Measured.join(measured) if all(measured) else None
