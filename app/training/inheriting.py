"""`like`: training with the settings of an earlier version."""

from typing import Any

from sqlalchemy.orm import Session

import ensembles
from app.datasets.service import find_dataset
from app.errors import Conflict, Invalid
from app.models.refs import DEFAULT
from app.models.service import aliased_version, resolve
from app.training.schemas import TrainRequest
from ensembles.schema import listing, name_key

# These say what to do with one job, and not how to train.
_NEVER_INHERITED = {"dataset_id", "validation_dataset_id", "like", "promote", "force"}
# A job may have these filled in although nobody chose them.
_FILLED_IN = {"target", "task", "model", "seed", "positive_class"}


def inherit(session: Session, request: TrainRequest) -> TrainRequest:
    """The request, with whatever it leaves out taken from the job of the version that `like` names."""
    given = request.model_dump(mode="json", exclude_unset=True)
    if request.like is None:
        if "target" not in given:
            raise Invalid("target: name the column to predict, or a model to train `like`.", field="target")
        return request
    version = resolve(session, request.like)
    if version.job_spec is None:
        raise Conflict(
            f"{version.ref} has no settings to train like: it was uploaded as a file, or its job was deleted "
            "before versions kept their settings.",
            field="like",
        )
    settings = _settings(version.job_spec)
    # Left to itself, the positive class would change with the rarer one. Among more than two there is none.
    columns = find_dataset(session, request.dataset_id).columns
    has_two_classes = any(
        name_key(column["name"]) == name_key(settings["target"]) and column["distinct"] == 2
        for column in columns
    )
    settings["positive_class"] = version.positive_class if has_two_classes else None
    if request.search or given.get("algorithm") not in (None, settings.get("algorithm")):
        for name in ("algorithm", "params", "search"):
            settings.pop(name, None)
    elif request.params:
        given["params"] = settings.get("params", {}) | request.params
    if any(given.get(name) not in (None, settings[name]) for name in ("target", "task")):
        for name in ("task", "positive_class", "threshold"):
            settings.pop(name, None)
    return TrainRequest.model_validate(settings | given | {"like": version.ref})


def dropped_settings(session: Session, request: TrainRequest, name: str) -> list[str]:
    """A warning, if the default version of this name has settings that the request says nothing about."""
    current = aliased_version(session, name, DEFAULT)
    if request.like or current is None or current.job_spec is None:
        return []
    mentioned = request.model_fields_set | _FILLED_IN
    if mentioned & {"algorithm", "search"}:
        mentioned |= {"algorithm", "params", "search"}
    dropped = [
        setting
        for setting, value in _settings(current.job_spec).items()
        if setting not in mentioned and value != getattr(request, setting)
    ]
    if not dropped:
        return []
    return [f"{current.ref} was trained with {listing(dropped)} set. To keep its settings, train `like` it."]


def _settings(spec: dict[str, Any]) -> dict[str, Any]:
    """The request that a job's spec came from. Parameters that have their default values are left out."""
    settings = {name: spec[name] for name in TrainRequest.model_fields if name in spec}
    if spec["search"] is not None:
        del settings["algorithm"]  # a search names its algorithms in its space
    elif learner := ensembles.LEARNERS.get(spec["algorithm"]):
        settings["params"] = learner(**spec["params"]).model_dump(mode="json", exclude_defaults=True)
    return {name: value for name, value in settings.items() if name not in _NEVER_INHERITED}
