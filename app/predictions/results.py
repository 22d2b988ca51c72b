"""From a matrix to predictions, and predictions as a table."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
from numpy.typing import NDArray

from app.errors import Invalid
from ensembles import Model, interval_bounds
from ensembles.arrays import Floats, Offsets

Columns = Mapping[str, pa.Array | pa.ChunkedArray]


class Answers(NamedTuple):
    predictions: NDArray[Any]
    classes: NDArray[Any] | None = None
    probabilities: Floats | None = None
    lower: Floats | None = None
    upper: Floats | None = None
    chosen: Offsets | None = None  # the index of each predicted class

    @property
    def answers(self) -> Floats:
        """Every class's probability, or the predicted value as the only column."""
        return self.predictions[:, None] if self.probabilities is None else self.probabilities


def predict(
    model: Model,
    matrix: Floats,
    *,
    threshold: float | None = None,
    interval: float | None = None,
    threads: int | None = None,
) -> Answers:
    classes = model.classes
    if threshold is not None and (classes is None or len(classes) != 2):
        raise Invalid("threshold applies only to a model with two classes.", field="threshold")
    outputs = model.outputs(matrix, threads)
    bounds = (None, None) if interval is None else interval_bounds(model, matrix, outputs[:, 0], interval)
    if classes is None:
        return Answers(outputs[:, 0], None, None, *bounds)
    probabilities = model.probabilities(outputs)
    chosen = model.aggregation.decision.choose(probabilities, threshold)
    return Answers(classes[chosen], classes, probabilities, chosen=chosen)


def refuse_warnings(warnings: Sequence[str]) -> None:
    if warnings:
        raise Invalid(f"Refused because strict is set. {' '.join(warnings)}", field="strict")


def result_table(result: Answers, ids: Columns, reasons: Columns | None = None) -> pa.Table:
    """The ids, `prediction`, `probability_<class>` for each class or `lower` and `upper`, and any reasons."""
    labels = result.predictions
    columns = {"prediction": pa.array(labels, pa.string() if labels.dtype == object else None)}
    if result.classes is not None and result.probabilities is not None:
        for label, shares in zip(result.classes.tolist(), result.probabilities.T, strict=True):
            columns[f"probability_{label}"] = pa.array(shares)
    if result.lower is not None:
        columns |= {"lower": pa.array(result.lower), "upper": pa.array(result.upper)}
    columns.update(reasons or {})
    if taken := [name for name in ids if name in columns]:
        raise Invalid(
            f"{taken[0]!r} is also the name of a result column. Rename it to keep it.", field="keep"
        )
    return pa.table({**ids, **columns})
