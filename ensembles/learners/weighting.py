"""How much each row counts in training, and each class in a model's decision."""

import math
from typing import Any, Literal

import numpy as np

from ensembles.arrays import Floats
from ensembles.errors import InputError
from ensembles.learners.parameters import ClassWeight
from ensembles.model.aggregation import Decision
from ensembles.schema import TrainingData, level_text
from ensembles.splitting.criteria import LIGHTEST_WEIGHT

# A label in the first set is positive beside any other. One in the second is so beside its opposite.
_POSITIVE_LABELS = {"true", "yes", "positive"}
_POSITIVE_OF = {"0": "1", "-1": "1", "n": "y", "f": "t", "neg": "pos"}


def training_weights(data: TrainingData) -> Floats:
    """Each row's weight, scaled to a mean of 1. None is so light that its products would leave the range."""
    weights = data.relative_weights.clip(min=LIGHTEST_WEIGHT)
    weights /= weights.mean()
    return weights.clip(min=LIGHTEST_WEIGHT)


def default_decision(data: TrainingData, class_weight: ClassWeight) -> Decision:
    """Class weights belong to the decision alone. Trees that learned them would give false probabilities."""
    if data.target.classes is None:
        return Decision()
    labels, totals = data.target.classes.tolist(), _class_totals(data)
    return Decision(
        positive=positive_index(labels, totals) if len(labels) == 2 else None,
        class_weights=None if class_weight is None else tuple(_class_weights(data, class_weight).tolist()),
    )


def positive_index(labels: list[Any], totals: Floats) -> Literal[0, 1]:
    """Of two classes: 1, true or yes where the labels are such, and otherwise the rarer."""
    first, second = ((level_text(label) or "").lower() for label in labels)
    if second in _POSITIVE_LABELS or _POSITIVE_OF.get(first) == second:
        return 1
    if first in _POSITIVE_LABELS or _POSITIVE_OF.get(second) == first:
        return 0
    return 0 if totals[0] < totals[1] else 1


def leaf_size_for_class_weights(data: TrainingData, class_weight: ClassWeight) -> int:
    """A lone tree's leaf size, which grows with the heaviest weight: no weight can sway a pure leaf."""
    weights = _class_weights(data, class_weight)[data.y.astype(np.intp)]
    ratio = weights.max() / np.median(weights)
    return min(round(1 + math.log(ratio) ** 2 / 2), data.n_rows // 40)


def named_class_weights(class_weight: dict[Any, float], classes: list[Any]) -> Floats:
    """Labels match as text, because the keys of a JSON object are text."""
    positions = {level_text(label): position for position, label in enumerate(classes)}
    weights = np.ones(len(classes))
    for label, weight in class_weight.items():
        if level_text(label) not in positions:
            known = ", ".join(map(repr, classes[:10])) + (", ..." if len(classes) > 10 else "")
            raise InputError(
                f"class_weight names {label!r}, which is not one of the classes: {known}.",
                field="class_weight",
            )
        weights[positions[level_text(label)]] = weight
    return weights


def _class_weights(data: TrainingData, class_weight: ClassWeight) -> Floats:
    assert data.target.classes is not None
    if isinstance(class_weight, dict):
        return named_class_weights(class_weight, data.target.classes.tolist())
    totals = _class_totals(data)  # "balanced"; a fold may lack a class, which then gets no extra weight
    return np.asarray(totals.max() / np.where(totals > 0, totals, totals.max()))


def _class_totals(data: TrainingData) -> Floats:
    return np.asarray(
        np.bincount(data.y.astype(np.intp), training_weights(data), data.target.n_classes), np.float64
    )
