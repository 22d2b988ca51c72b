"""Growing and evaluating a job's model, in shards when it is large and there are workers to share it."""

import io
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

import ensembles
from app.jobs.context import JobContext, TaskResult
from app.training.inputs import evaluation_options, training_data
from ensembles.arrays import Floats

# Rough shares of the time, for the progress bar.
CHOOSING_LEAVES, GROWING_WITH_OUT_OF_BAG, GROWING_WITH_FOLDS, SHARDS = 0.05, 0.8, 0.2, 0.9


def grow_and_evaluate(job: JobContext, learner: ensembles.Learner) -> ensembles.Model:
    data, options = training_data(job), evaluation_options(job)
    seed, folds = job.spec["seed"], job.spec["folds"]
    if "learner" not in job.memo:
        job.memo["learner"] = ensembles.choose_leaf_size(
            learner, data, seed=seed, threads=job.threads, progress=job.stage(0, CHOOSING_LEAVES)
        )
    learner = job.memo["learner"]

    out_of_bag = folds is None and ensembles.can_estimate_out_of_bag(learner, data.n_units)
    cells = data.matrix.size * learner.n_members
    n_shards = min(
        job.workers, learner.n_members if learner.can_shard else 1, cells // job.storage.settings.shard_cells
    )
    grown = GROWING_WITH_FOLDS
    if out_of_bag:
        grown = SHARDS if n_shards > 1 else GROWING_WITH_OUT_OF_BAG
    if data.times is not None:
        grown /= 2  # since models of the past follow
    if n_shards > 1:
        edges = [round(learner.n_members * shard / n_shards) for shard in range(n_shards + 1)]
        shared = {
            "algorithm": learner.algorithm,
            "params": learner.model_dump(mode="json"),
            "oob": out_of_bag,
        }
        shards = [shared | {"members": members} for members in pairwise(edges)]
        model, increases = _merge(job, job.map(grow_shard, shards, span=(0, grown)))
    else:
        growing = job.stage(CHOOSING_LEAVES, grown)
        model, increases = learner.grow(data, seed=seed, threads=job.threads, progress=growing), None
    return ensembles.evaluate(
        learner,
        model,
        data,
        folds=folds,
        **vars(options),
        increases=increases,
        threads=job.threads,
        progress=job.stage(grown, 1),
    )


def grow_shard(job: JobContext, shard: dict[str, Any]) -> TaskResult:
    """A model file of some members, then their importances as a NumPy file. `value` is the first's size."""
    learner = ensembles.LEARNERS[shard["algorithm"]].model_validate(shard["params"])
    data, seed, members = training_data(job), job.spec["seed"], range(*shard["members"])
    growing = job.stage(0, GROWING_WITH_OUT_OF_BAG)
    model = learner.grow(data, seed=seed, members=members, threads=job.threads, progress=growing)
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


def _merge(job: JobContext, results: list[TaskResult]) -> tuple[ensembles.Model, Floats | None]:
    models, increases = [], []
    for position, (size, files) in enumerate(results):
        assert files is not None
        models.append(job.memo.pop(f"shard {position}", None) or ensembles.load(files[:size]))
        if len(files) > size:
            increases.append(np.load(io.BytesIO(files[size:])))
    return ensembles.merge(models), np.concatenate(increases) if increases else None
