"""The rules by which a job can choose its threshold, from held-out probabilities."""

from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ensembles.evaluation.ranking import Ranking

_Share = Annotated[float, Field(gt=0, le=1, strict=True)]
_Cost = Annotated[float, Field(gt=0, le=1e12, strict=True)]


class _Rule(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class MinRecall(_Rule):
    """The highest threshold that finds at least this share of the positive rows."""

    min_recall: _Share


class MinPrecision(_Rule):
    """The lowest threshold at which at least this share of the flagged rows are positive."""

    min_precision: _Share


class Costs(_Rule):
    """The threshold with the least expected cost."""

    false_positive_cost: _Cost
    false_negative_cost: _Cost


ThresholdRule = (
    Annotated[float, Field(ge=0, le=1, strict=True)] | Literal["f1"] | MinRecall | MinPrecision | Costs
)


def choose_threshold(rule: ThresholdRule, ranking: Ranking, row_weight: float) -> tuple[float, str | None]:
    """The threshold, and a warning if the rule could not be met. `row_weight` is that of a usual row."""
    if isinstance(rule, float):
        return rule, None
    if isinstance(rule, Costs):
        # Flagging a row with probability p costs (1 - p) false positives, and saves p false negatives.
        return rule.false_positive_cost / (rule.false_positive_cost + rule.false_negative_cost), None
    hits, flagged = ranking.positives, ranking.positives + ranking.negatives
    n_positive = hits[-1]
    if not n_positive:
        return 0.5, "No held-out row is of the positive class, so the threshold was left at 0.5."

    # A cut that only just meets a bound on these rows would fall short on new ones. So each bound must still
    # hold with one more row, which goes against it.
    warning = None
    if isinstance(rule, MinRecall):
        cut = np.argmax(hits >= min(rule.min_recall * (n_positive + row_weight), n_positive))
    elif isinstance(rule, MinPrecision):
        precision = hits / (flagged + row_weight)
        meeting = np.flatnonzero(precision >= min(rule.min_precision, precision.max()))
        cut = meeting[hits[meeting].argmax()]
        if hits[cut] < rule.min_precision * flagged[cut]:
            warning = (
                f"No threshold reaches a precision of {rule.min_precision:g} on held-out rows. The one kept "
                f"comes closest, with {hits[cut] / flagged[cut]:.2f}."
            )
    else:
        cut = np.argmax(hits / (flagged + n_positive))
    # Halfway down to the next probability, so that a row's side does not hang on its last digit.
    return float(ranking.cuts[cut : cut + 2].mean()), warning
