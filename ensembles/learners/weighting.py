"""How much each row counts in training: its own weight, times the weight of its class."""

import math
from typing import Any

import numpy as np

from ensembles.arrays import Floats
from ensembles.errors import InputError
from ensembles.learners.parameters import ClassWeight
from ensembles.schema import TrainingData, level_text
from ensembles.splitting.criteria import LIGHTEST_WEIGHT


def training_weights(data: TrainingData, class_weight: ClassWeight) -> Floats:
    """Each row's weight, scaled to a mean of 1."""
    weights = _class_weight_of_rows(data, class_weight) * _own_weights(data)
    weights /= weights.mean()
    return weights.clip(min=LIGHTEST_WEIGHT)


def leaf_size_for_class_weights(data: TrainingData, class_weight: ClassWeight) -> int:
    """A leaf size that grows with the heaviest class's weight, or 0 if the table is too small for one.

    A weight cannot sway a pure leaf. Fully grown trees would fence each heavy row in, and its class would be
    predicted less often instead of more.
    """
    weights = _class_weight_of_rows(data, class_weight)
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


def _class_weight_of_rows(data: TrainingData, class_weight: ClassWeight) -> Floats:
    if data.target.classes is None or class_weight is None:
        return np.ones(data.n_rows)
    labels = data.y.astype(np.intp)
    if isinstance(class_weight, dict):
        return named_class_weights(class_weight, data.target.classes.tolist())[labels]
    return 1 / np.bincount(labels, _own_weights(data))[labels]  # "balanced"


def _own_weights(data: TrainingData) -> Floats:
    """The table's weights, at most 1 and not too light, so that their sums and products stay in range."""
    return data.relative_weights.clip(min=LIGHTEST_WEIGHT)
