"""A comparison of several models with the first of them, and its report."""

from collections.abc import Sequence

import numpy as np

from ensembles.arrays import Flags, Floats, Offsets
from ensembles.comparing.answered import Answered, Metric
from ensembles.comparing.paired import Difference, paired_difference
from ensembles.comparing.segments import strongest_segments
from ensembles.evaluation.report import Metrics, Section
from ensembles.schema import Column

# A predicted value has changed if it moves by more than this share of the first model's standard deviation.
NOTICEABLE = 0.1


class ComparedModel(Section):
    model: str
    metrics: Metrics | None
    """On the compared rows. Null when they have no target."""
    changed_share: float
    """The share of rows whose answer is not the first model's."""
    mean_change: float | None
    """For regression, the mean distance from the first model's answers."""


class SegmentDifference(Section):
    """The rows with one level, or range, of a column. The last four fields are null without a target."""

    model: str
    column: str
    segment: str
    n_rows: int
    changed_share: float
    metric: str | None = None
    difference: float | None = None
    low: float | None = None
    high: float | None = None


class Comparison(Section):
    n_rows: int
    n_left_out: int
    """Rows that one of the models was trained on."""
    best: str | None
    """By `rmse`; or by `log_loss`, unless another model's `error` is clearly lower. Null without a target."""
    models: list[ComparedModel]
    differences: list[Difference]
    changed_share: float
    """The share of rows for which any model's answer is not the first's."""
    segments: list[SegmentDifference]
    """For each model after the first, where it differs most from the first."""


def compare(
    models: Sequence[Answered], *, clusters: Offsets | None = None, n_left_out: int = 0
) -> Comparison:
    """The models have one task, and have answered the same rows, of which there are at least two."""
    first, *others = models
    changed = [_changed(first, model) for model in models]
    return Comparison(
        n_rows=len(first.predicted),
        n_left_out=n_left_out,
        best=_best(models, clusters).name if first.scores else None,
        models=[
            ComparedModel(
                model=model.name,
                metrics=model.metrics,
                changed_share=flags.mean(),
                mean_change=None
                if model.target.n_classes
                else np.abs(model.predicted - first.predicted).mean(),
            )
            for model, flags in zip(models, changed, strict=True)
        ],
        differences=[
            paired_difference(model.name, metric, scores, model.scores[metric], clusters)
            for model in others
            for metric, scores in first.scores.items()
            if metric in model.scores
        ],
        changed_share=np.any(changed, axis=0).mean(),
        segments=[
            segment
            for model, flags in zip(others, changed[1:], strict=True)
            for segment in _segments(first, model, flags, clusters)
        ],
    )


def _best(models: Sequence[Answered], clusters: Offsets | None) -> Answered:
    """Error rates often differ by a few rows' luck. The log loss is steadier, so it decides a close call."""

    def lowest(metric: Metric) -> Answered:
        return min(models, key=lambda model: model.scores[metric].mean())

    if "rmse" in models[0].scores:
        return lowest("rmse")
    by_error, by_loss = lowest("error"), lowest("log_loss")
    errors = by_error.scores["error"], by_loss.scores["error"]
    is_clearly_worse = paired_difference(by_loss.name, "error", *errors, clusters).verdict == "worse"
    return by_error if is_clearly_worse else by_loss


def _changed(first: Answered, other: Answered) -> Flags:
    if other.target.classes is None:
        changed: Flags = np.abs(other.predicted - first.predicted) > NOTICEABLE * first.predicted.std()
    else:
        # The two may number their classes differently.
        as_first_numbers_them = first.target.encode(other.target.classes.tolist())
        changed = as_first_numbers_them[other.predicted.astype(np.int64)] != first.predicted
    return changed


def _segments(
    first: Answered, other: Answered, changed: Flags, clusters: Offsets | None
) -> list[SegmentDifference]:
    metric = next(iter(first.scores), None)
    gaps = changed.astype(np.float64) if metric is None else other.scores[metric] - first.scores[metric]
    found = []
    for column, label, rows in strongest_segments(_columns(first, other), gaps):
        figures = {}
        if metric is not None:
            scores = first.scores[metric][rows], other.scores[metric][rows]
            within = paired_difference(
                other.name, metric, *scores, None if clusters is None else clusters[rows]
            )
            figures = within.model_dump(exclude={"model", "verdict"})
        found.append(
            SegmentDifference(
                model=other.name,
                column=column,
                segment=label,
                n_rows=len(rows),
                changed_share=changed[rows].mean(),
                **figures,
            )
        )
    return found


def _columns(first: Answered, other: Answered) -> list[tuple[Column, Floats]]:
    """Those of either model. The later model reads a column that both have, since it may know more levels."""
    by_name = {
        column.name: (column, model.matrix[:, position])
        for model in (first, other)
        for position, column in enumerate(model.schema.columns)
    }
    return list(by_name.values())
