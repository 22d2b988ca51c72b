"""Checking a training request, so that a mistake is refused at once and never becomes a failed job."""

import secrets
from pathlib import PurePath

from pydantic import ValidationError

import ensembles
from app.datasets.plan import ColumnPlan, plan_columns
from app.datasets.service import get_dataset
from app.errors import Invalid
from app.jobs.schemas import NewJob
from app.jobs.service import live_workers
from app.models.refs import name_from
from app.problems import invalid_fields
from app.settings import MIB
from app.storage import Storage
from app.training.schemas import TrainRequest
from app.worker.limits import job_memory_limit

# A cell is held as a double and as a rank; a leaf has its value, its parent split and their routes.
BYTES_A_CELL = 9
BYTES_A_LEAF = 40


def plan_job(storage: Storage, request: TrainRequest) -> NewJob:
    with storage.database.read() as session:
        dataset = get_dataset(session, request.dataset_id)
        worker_limits = [worker.memory_bytes for worker in live_workers(storage, session)]
    plan = plan_columns(request, dataset, storage.settings)
    spec = request.model_dump(mode="json", exclude={"dataset_id"}) | {
        "target": plan.target,
        "task": plan.task,
        "model": request.model or name_from(f"{PurePath(dataset.name).stem} {plan.target}"),
        "seed": secrets.randbits(31) if request.seed is None else request.seed,
        "plan": plan.model_dump(mode="json"),
    }
    learner = _learner(request, plan)
    _check_fits(learner, plan, max(worker_limits, default=job_memory_limit(storage.settings)))
    spec["params"] = learner.model_dump(mode="json")
    return NewJob(kind="train", spec=spec, dataset_id=dataset.id, warnings=plan.warnings)


def _learner(request: TrainRequest, plan: ColumnPlan) -> ensembles.Learner:
    try:
        learner = ensembles.LEARNERS[request.algorithm].model_validate(request.params)
        learner.check(task=plan.task, n_features=plan.n_features)
    except ValidationError as error:
        raise invalid_fields(error.errors(), within="params") from None
    except ensembles.InputError as error:
        raise Invalid(str(error), field=f"params.{error.field}") from None
    return learner


def _check_fits(learner: ensembles.Learner, plan: ColumnPlan, limit: int) -> None:
    """Refuse only on a low estimate: the worker's watch catches the rest."""
    # A regression tree goes on splitting until its leaves are small; a classifier may be done at once.
    leaves = plan.n_classes or plan.n_rows // (4 * learner.min_samples_leaf)
    if learner.max_depth is not None:
        leaves = min(leaves, 2 ** min(learner.max_depth, 40))
    if isinstance(learner, ensembles.DecisionJungle) or getattr(learner, "max_samples", None):
        leaves = 1
    table = plan.n_rows * (plan.n_features * BYTES_A_CELL + 8 * (plan.n_classes or 1))
    needed = table + learner.n_members * (leaves * BYTES_A_LEAF + 16 * plan.n_features)
    if needed > limit:
        raise Invalid(
            f"This job needs at least {needed / MIB:,.0f} MiB of memory, and a worker allows {limit / MIB:,.0f} "
            "MiB (TREESERVE_JOB_MEMORY_BYTES). Try fewer or shallower trees, or fewer rows or columns.",
            field="dataset_id" if table > limit else "params",
        )
