"""Choosing a jungle's shape so that its file fits a number of bytes."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from ensembles.errors import InputError
from ensembles.model import Model
from ensembles.progress import Progress, portion
from ensembles.schema import TrainingData

_FIRST_GUESS_AT_BYTES_A_NODE = 5
_TRIES_TO_FILL = 4
_FULL_ENOUGH = 0.85


class Shape(NamedTuple):
    n_estimators: int
    max_width: int
    max_depth: int


def shape_for(n_nodes: float, n_classes: int, most: Shape) -> Shape:
    """As measured, a DAG much narrower than three nodes a class is weak: so width comes first, then DAGs."""
    width = max(16, 3 * n_classes)
    depth = min(most.max_depth, 32 if n_nodes >= 64 * width else 16, max(int(n_nodes / 2), 1))
    n_dags = min(max(int(n_nodes / (depth * min(width, most.max_width))), 1), most.n_estimators)
    return Shape(n_dags, min(max(int(n_nodes / (depth * n_dags)), 2), most.max_width), depth)


def _room_for_members(budget: int, data: TrainingData) -> float:
    """The budget, less more than an evaluation adds: the report and, for regression, the noise forest."""
    listed_classes = min(data.target.n_classes, 100)
    report = 2500 + 50 * len(data.schema.names) + 180 * listed_classes + listed_classes**2
    return budget - report if listed_classes else (budget - report - 6500) / 1.15


def grow_within(
    budget: int, data: TrainingData, most: Shape, grow: Callable[[Shape, Progress], Model], progress: Progress
) -> Model:
    """Grow, weigh the file, and scale the shape until the file fits and nearly fills the room."""
    room = _room_for_members(budget, data)
    n_nodes, fitting, sizes = max(room, 0) / _FIRST_GUESS_AT_BYTES_A_NODE, None, dict[Shape, int]()
    while fitting is None or (len(sizes) < _TRIES_TO_FILL and fitting[0] < _FULL_ENOUGH * room):
        shape = shape_for(n_nodes, data.target.n_classes, most)
        if shape not in sizes:
            model = grow(shape, portion(progress, 1 - 0.5 ** len(sizes), 1 - 0.5 ** (len(sizes) + 1)))
            sizes[shape] = len(model.to_bytes())
            if sizes[shape] <= room and (fitting is None or sizes[shape] > fitting[0]):
                fitting = sizes[shape], model
        elif fitting is not None:
            break
        elif shape.max_depth == shape.n_estimators == 1 and shape.max_width == 2:
            least = budget + round(1.15 * (sizes[shape] - room), -2) + 100
            message = f"max_model_bytes is {budget:,}, but a model of this table needs at least {least:,.0f}."
            raise InputError(message, field="max_model_bytes")
        n_nodes *= 0.95 * max(room, 0) / sizes[shape]
    progress(1)
    return fitting[1]


def first_within_budget(versions: Iterable[Model]) -> Model:
    """The first of ever leaner versions of an evaluated model that keeps to its budget, if it has one."""
    for model in versions:
        budget = model.params.get("max_model_bytes")
        if budget is None or len(model.to_bytes()) <= budget:
            return model
    raise InputError("The model's report does not fit in max_model_bytes. Raise it.", field="max_model_bytes")
