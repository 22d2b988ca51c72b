"""What a caller may decide about a model's evaluation."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from ensembles.errors import InputError
from ensembles.evaluation.fingerprints import find_trained_on, fingerprints
from ensembles.evaluation.thresholds import ThresholdRule
from ensembles.schema import Target, TrainingData, listing, quoted

_THRESHOLD_RULE: TypeAdapter[ThresholdRule | None] = TypeAdapter(ThresholdRule | None)


@dataclass(frozen=True)
class Options:
    """`validation` comes from `TrainingData.encoded_for`. The rest are as the fields of `POST /jobs`."""

    validation: TrainingData | None = None
    positive_class: Any = None
    threshold: ThresholdRule | dict[str, float] | None = None
    calibrate: bool = True

    @property
    def threshold_rule(self) -> ThresholdRule | None:
        try:
            return _THRESHOLD_RULE.validate_python(self.threshold)
        except ValidationError:
            raise InputError(
                'threshold is a number from 0 to 1, "f1", {"min_recall": r}, {"min_precision": p}, or '
                '{"false_positive_cost": a, "false_negative_cost": b}.',
                field="threshold",
            ) from None

    def positive_index(self, target: Target) -> int | None:
        if self.positive_class is None or target.classes is None:
            return None
        index = target.encode([self.positive_class])[0]
        if not index >= 0:
            raise InputError(
                f"positive_class is {quoted(self.positive_class)}, which is not one of the classes: "
                f"{listing(target.classes.tolist())}.",
                field="positive_class",
            )
        return int(index)

    def check(self, target: Target) -> None:
        """Raise InputError for a choice that does not suit the target."""
        for field, value in (("positive_class", self.positive_class), ("threshold", self.threshold_rule)):
            if value is not None and target.n_classes != 2:
                has = f"has {target.n_classes} classes" if target.n_classes else "is for regression"
                message = f"{field} is for two classes, and the target {quoted(target.name)} {has}."
                raise InputError(message, field=field)
        self.positive_index(target)

    def new_validation_rows(self, data: TrainingData) -> TrainingData | None:
        """The validation rows, less any that are also training rows."""
        if self.validation is None:
            return None
        is_trained_on = find_trained_on(fingerprints(data), self.validation)
        rows = self.validation.take(np.flatnonzero(~is_trained_on))
        n_scorable = np.count_nonzero(rows.y >= 0) if data.target.n_classes else rows.n_rows
        if n_scorable < 2:
            raise InputError(
                "The validation dataset needs at least 2 rows that are not in the training dataset too.",
                field="validation_dataset_id",
            )
        if not is_trained_on.any():
            return rows
        warning = f"Validation rows that are also training rows were left out: {is_trained_on.sum():,}."
        return replace(rows, warnings=(*rows.warnings, warning))
