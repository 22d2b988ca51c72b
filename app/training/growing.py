"""Growing and evaluating a job's model, in shards when it is large and there are workers to share it."""

import io
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

import ensembles
from app.datasets.plan import ColumnPlan
from app.jobs.context import JobContext, TaskResult
from app.training.inputs import evaluation_options, training_data
from ensembles.arrays import Floats

# Rough shares of the time, for the progress bar.
CHOOSING_LEAVES, GROWING_WITH_OUT_OF_BAG, GROWING_WITH_FOLDS = 0.05, 0.8, 0.2


def grow_and_evaluate(job: JobContext, learner: ensembles.Learner) -> ensembles.Model:
    plan, folds = ColumnPlan(**job.spec["plan"]), job.spec["folds"]
    out_of_bag = folds is None and ensembles.can_estimate_out_of_bag(learner, plan.n_rows)
    cells = plan.n_rows * plan.n_features * learner.n_members
    n_shards = min(
        job.workers, learner.n_members if learner.can_shard else 1, cells // job.storage.settings.shard_cells
    )
    grown = GROWING_WITH_OUT_OF_BAG if out_of_bag else GROWING_WITH_FOLDS
    options = evaluation_options(job)  # first, so that a fault in the validation rows wastes no training
    if n_shards > 1:
        edges = [round(learner.n_members * shard / n_shards) for shard in range(n_shards + 1)]
        shared = {
            "algorithm": learner.algorithm,
            "params": learner.model_dump(mode="json"),
            "oob": out_of_bag,
        }
        shards = [shared | {"members": members} for members in pairwise(edges)]
        merged = _merge(job, job.map(grow_shard, shards, span=(0, grown)))
        model, increases = merged or (_grow(job, learner, None, until=grown), None)
    else:
        if training_data(job).times is not None:
            grown /= 2  # since models of the past follow
        model, increases = _grow(job, learner, None, until=grown), None
    return ensembles.evaluate(
        _with_leaf_size(job, learner),
        model,
        training_data(job),
        folds=folds,
        **vars(options),
        increases=increases,
        threads=job.threads,
        progress=job.stage(grown, 1),
    )


def _with_leaf_size(job: JobContext, learner: ensembles.Learner) -> ensembles.Learner:
    """Every worker makes the same choice, so none waits for another's."""
    if "learner" not in job.memo:
        choosing = job.stage(0, CHOOSING_LEAVES)
        job.memo["learner"] = ensembles.choose_leaf_size(
            learner, training_data(job), seed=job.spec["seed"], threads=job.threads, progress=choosing
        )
    chosen: ensembles.Learner = job.memo["learner"]
    return chosen


def _grow(
    job: JobContext, learner: ensembles.Learner, members: range | None, *, until: float
) -> ensembles.Model:
    return _with_leaf_size(job, learner).grow(
        training_data(job),
        seed=job.spec["seed"],
        members=members,
        threads=job.threads,
        progress=job.stage(CHOOSING_LEAVES, until),
    )


def grow_shard(job: JobContext, shard: dict[str, Any]) -> TaskResult:
    """A model file of some members, then their importances as a NumPy file. `value` is the first's size."""
    learner = ensembles.LEARNERS[shard["algorithm"]].model_validate(shard["params"])
    data, seed, members = training_data(job), job.spec["seed"], range(*shard["members"])
    model = _grow(job, learner, members, until=GROWING_WITH_OUT_OF_BAG)
    job.memo[f"shard {job.position}"] = replace(model)  # for the merge; a copy holds no routes
    files = io.BytesIO()
    size = files.write(model.to_bytes(threads=job.threads))
    if shard["oob"]:
        increases = ensembles.loss_increases(
            model,
            data,
            learner.held_out(data, seed),
            first=members.start,
            threads=job.threads,
            progress=job.stage(GROWING_WITH_OUT_OF_BAG, 1),
        )
        np.save(files, increases)
    return TaskResult(size, files.getvalue())


def _merge(job: JobContext, results: list[TaskResult]) -> tuple[ensembles.Model, Floats | None] | None:
    """None if a shard was grown before an upgrade, by a release that read the table otherwise."""
    models, increases = [], []
    for position, (size, files) in enumerate(results):
        assert files is not None
        models.append(job.memo.pop(f"shard {position}", None) or ensembles.load(files[:size]))
        if len(files) > size:
            increases.append(np.load(io.BytesIO(files[size:])))
    if any(model.schema != training_data(job).schema for model in models):
        return None
    return ensembles.merge(models), np.concatenate(increases) if increases else None
