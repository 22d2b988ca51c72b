"""Checking a training request, so that a mistake is refused at once and never becomes a failed job."""

from pathlib import PurePath
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from sqlalchemy.orm import Session

import ensembles
from app.datasets.loading import columns_for, load_classes, load_for_checking, load_target
from app.datasets.plan import ColumnPlan, plan_columns
from app.datasets.service import find_dataset, get_dataset
from app.datasets.tables import Dataset
from app.errors import Invalid, NotFound
from app.http.problems import invalid_fields
from app.jobs.limits import job_memory_limit
from app.jobs.schemas import NewJob
from app.jobs.service import live_workers
from app.models.refs import name_from
from app.models.service import resolve
from app.settings import MIB
from app.storage import Storage
from app.training.inheriting import dropped_settings, inherit
from app.training.publishing import check_promotion
from app.training.schemas import TrainRequest
from app.training.searching import search_plan

Form = TypeVar("Form", bound=BaseModel)

# A cell is held as a double and as a rank; a leaf has its value, its parent split and their routes.
BYTES_A_CELL = 9
BYTES_A_LEAF = 40


def plan_job(storage: Storage, request: TrainRequest, key_name: str | None) -> NewJob:
    with storage.database.read() as session:
        request = inherit(session, request)
        dataset = find_dataset(session, request.dataset_id)
        validation = _find_validation(session, request)
        worker_limits = [worker.memory_bytes for worker in live_workers(storage, session)]
    plan = plan_columns(request, dataset, storage.settings)
    spec: dict[str, Any] = request.model_dump(mode="json", exclude={"dataset_id"}) | {
        "target": plan.target,
        "task": plan.task,
        "model": request.model or name_from(f"{PurePath(dataset.name).stem} {plan.target}"),
        "seed": ensembles.draw_seed(request.seed),
        "validation_dataset_id": validation and validation.id,
        "plan": plan.model_dump(mode="json"),
    }
    if validation:
        _check_validation(validation, dataset, plan)
    if request.positive_class is not None or request.threshold is not None:
        choices = ensembles.Options(positive_class=request.positive_class, threshold=request.threshold)
        choices.check(load_target(storage, dataset.id, plan))
    if request.folds:
        _check_folds(request.folds, dataset, plan)
    if request.algorithm == "auto":
        spec["params"] = _parsed(ensembles.Auto, request).model_dump(exclude_defaults=True)
    if trials := search_plan(spec):
        _check_search(request, trials, plan)
        learners, spec["algorithm"] = trials.learners, "search" if request.search else "auto"
    else:
        learners = [_learner(storage, request, dataset, plan)]
        spec["params"] = learners[0].model_dump(mode="json")
    for learner in learners:
        _check_fits(learner, plan, max(worker_limits, default=job_memory_limit(storage.settings)))
    if request.promote and not request.force:
        check_promotion(storage, spec["model"], dataset, plan)
    with storage.database.read() as session:
        warnings = plan.warnings + dropped_settings(session, request, spec["model"])
    return NewJob(kind="train", spec=spec, dataset_id=dataset.id, warnings=warnings, key_name=key_name)


def require_inputs(session: Session, job: NewJob) -> None:
    """Raise NotFound unless every dataset and model that a job of any kind needs is still there."""
    for dataset_id in filter(None, [job.dataset_id, job.spec.get("validation_dataset_id")]):
        get_dataset(session, dataset_id)
    for ref in [job.input_model] if job.input_model else job.spec.get("models", []):
        resolve(session, ref)


def _find_validation(session: Session, request: TrainRequest) -> Dataset | None:
    if request.validation_dataset_id is None:
        return None
    try:
        return find_dataset(session, request.validation_dataset_id)
    except NotFound as error:
        raise NotFound(error.detail, field="validation_dataset_id") from None


def _check_validation(validation: Dataset, dataset: Dataset, plan: ColumnPlan) -> None:
    if validation.id == dataset.id:
        raise Invalid("The validation dataset must not be the training one.", field="validation_dataset_id")
    weights = [plan.weight_column] if plan.weight_column else []
    try:
        columns_for([*plan.features, plan.target, *weights], validation)
    except ensembles.InputError as error:
        raise Invalid(f"In the validation dataset: {error}", field="validation_dataset_id") from None


def _check_folds(folds: int, dataset: Dataset, plan: ColumnPlan) -> None:
    units, count = "rows", plan.n_rows
    if plan.group_column and plan.group_column not in plan.types:
        groups = next(column for column in dataset.columns if column["name"] == plan.group_column)
        # A row with no group is a group of its own.
        units, count = "groups", min(count, groups["distinct"] + groups["missing"])
    if folds > count:
        raise Invalid(f"{folds} folds need as many {units}, and there are {count}.", field="folds")


def _parsed(form: type[Form], request: TrainRequest) -> Form:
    try:
        return form.model_validate(request.params)
    except ValidationError as error:
        # Deeper steps of a location only name the alternatives that a parameter may take.
        raise invalid_fields(
            [{**each, "loc": ["params", *each["loc"][:1]]} for each in error.errors()]
        ) from None


def _learner(
    storage: Storage, request: TrainRequest, dataset: Dataset, plan: ColumnPlan
) -> ensembles.Learner:
    learner = _parsed(ensembles.LEARNERS[request.algorithm], request).about(request.positive_class)
    try:
        labels = load_classes(storage, dataset.id, plan) if isinstance(learner.class_weight, dict) else None
        learner.check(task=plan.task, n_features=plan.n_features, classes=labels)
        if isinstance(learner, ensembles.GradientBoosting):
            _check_booster(storage, dataset, plan, learner)
    except ensembles.InputError as error:
        raise Invalid(str(error), field=f"params.{error.field}") from None
    return learner


def _check_booster(
    storage: Storage, dataset: Dataset, plan: ColumnPlan, learner: ensembles.GradientBoosting
) -> None:
    """`monotone` and Poisson's loss depend on the table, so read the columns that they need and no others."""
    if learner.monotone or learner.loss == "poisson":
        named = [name for name in plan.features if name in (learner.monotone or {})]
        learner.recipe(load_for_checking(storage, dataset.id, plan, named))


def _check_search(request: TrainRequest, trials: ensembles.Plan, plan: ColumnPlan) -> None:
    if request.search and request.params:
        raise Invalid("A search sets its own params. Fix one inside `search.space`.", field="params")
    if request.search and "algorithm" in request.model_fields_set:
        raise Invalid("A search names its algorithms inside `search.space`.", field="algorithm")
    trials.check(task=plan.task, n_features=plan.n_features)


def _check_fits(learner: ensembles.Learner, plan: ColumnPlan, limit: int) -> None:
    """Refuse only on a low estimate: the worker's watch catches the rest."""
    # A regression tree goes on splitting until its leaves are small; a classifier may be done at once.
    leaves = plan.n_classes or plan.n_rows // (4 * learner.leaf_size(plan.n_rows, plan.task))
    if learner.max_depth is not None:
        leaves = min(leaves, 2 ** min(learner.max_depth, 40))
    has_own_limit = isinstance(learner, ensembles.DecisionJungle | ensembles.GradientBoosting)
    if has_own_limit or getattr(learner, "max_samples", None):
        leaves = 1
    table = plan.n_rows * (plan.n_features * BYTES_A_CELL + 8 * (plan.n_classes or 1))
    needed = table + learner.n_members * (leaves * BYTES_A_LEAF + 16 * plan.n_features)
    if needed > limit:
        raise Invalid(
            f"This job needs at least {needed / MIB:,.0f} MiB of memory, and a worker allows "
            f"{limit / MIB:,.0f} MiB (TREESERVE_JOB_MEMORY_BYTES). Try smaller trees, or less data.",
            field="dataset_id" if table > limit else "params",
        )
