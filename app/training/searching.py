"""A training job that tries many learners: a search, or `auto`. Any worker may run a search's trials."""

from typing import Any

import ensembles
from app.datasets.plan import ColumnPlan
from app.jobs.context import JobContext, TaskResult
from app.training.inputs import evaluation_options, training_data
from ensembles.evaluation.estimates import Splitting


def search_plan(spec: dict[str, Any]) -> ensembles.Plan | None:
    """None for a job with one learner. The same spec gives the same trials in every process."""
    columns, folds = ColumnPlan(**spec["plan"]), spec["folds"]
    if spec["search"] is not None:
        plan = ensembles.Search(**spec["search"]).plan(task=columns.task, seed=spec["seed"], folds=folds)
        return plan.about(spec.get("positive_class"))
    if spec["algorithm"] == "auto":
        return ensembles.auto_plan(
            task=columns.task,
            n_rows=columns.n_rows,
            n_features=columns.n_features,
            n_classes=columns.n_classes or 0,
            folds=folds,
            max_seconds=spec["params"].get("max_seconds"),
        )
    return None


def run_search(job: JobContext, plan: ensembles.Plan) -> ensembles.Model:
    if plan.blends:
        data, options, seed = training_data(job), evaluation_options(job), job.spec["seed"]
        return ensembles.search(
            plan, data, seed=seed, options=options, threads=job.threads, progress=job.stage(0, 1)
        )
    columns = ColumnPlan(**job.spec["plan"])
    rounds = plan.rounds(columns.n_rows * columns.n_features, job.workers)
    results = job.map(run_trials, rounds, span=(0, plan.trials_share))
    return ensembles.conclude(
        plan,
        [ensembles.Trial(**trial) for result in results for trial in result.value],
        _splitting(job, plan),
        evaluation_options(job),
        seed=job.spec["seed"],
        threads=job.threads,
        progress=job.stage(plan.trials_share, 1),
    )


def _splitting(job: JobContext, plan: ensembles.Plan) -> Splitting:
    if "splitting" not in job.memo:
        job.memo["splitting"] = ensembles.split_for_trials(
            plan, training_data(job), evaluation_options(job), seed=job.spec["seed"], threads=job.threads
        )
    splitting: Splitting = job.memo["splitting"]
    return splitting


def run_trials(job: JobContext, indices: list[int]) -> TaskResult:
    if "search" not in job.memo:
        job.memo["search"] = search_plan(job.spec)
    plan = job.memo["search"]
    trials = ensembles.run_trials(
        plan,
        indices,
        _splitting(job, plan),
        evaluation_options(job),
        seed=job.spec["seed"],
        started_at=job.started_at.timestamp(),
        threads=job.threads,
        progress=job.progress,
    )
    return TaskResult([trial.model_dump(mode="json") for trial in trials])
