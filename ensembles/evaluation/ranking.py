"""How well a class's probability ranks its rows above the others: ROC, lift, and scores by threshold."""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Flags, Floats
from ensembles.evaluation.report import Label, Lift, Roc, ThresholdScore

THRESHOLDS = np.arange(1, 100) / 100
LIFT_SHARES = np.array([1, 2, 5, *range(10, 101, 10)]) / 100


class Ranking(NamedTuple):
    """The weight of rows whose probability is at least each cut. Cuts fall, from above every row to 0."""

    cuts: Floats
    positives: Floats
    negatives: Floats


def rank(probability: Floats, is_positive: Flags, weights: Floats) -> Ranking:
    positive_weights = weights * is_positive
    negative_weights = weights - positive_weights
    # Rows with a probability of 0 belong to the last cut.
    order = np.flatnonzero(probability > 0)
    order = order[np.argsort(-probability[order])]
    falling = probability[order]
    last_of_tie = np.flatnonzero(np.diff(falling, append=0))

    def running_total(values: Floats) -> Floats:
        return np.concatenate([[0], np.cumsum(values[order])[last_of_tie], [values.sum()]])

    cuts = np.concatenate([[np.inf], falling[last_of_tie], [0]])
    return Ranking(cuts, running_total(positive_weights), running_total(negative_weights))


def roc_curve(ranking: Ranking, label: Label, max_points: int) -> Roc | None:
    """None unless the rows hold both this class and another. The area comes from the unthinned curve."""
    if not ranking.positives[-1] or not ranking.negatives[-1]:
        return None
    true_rate = ranking.positives / ranking.positives[-1]
    false_rate = ranking.negatives / ranking.negatives[-1]
    # Points evenly spaced along the curve, so that its knee is kept.
    distance = true_rate + false_rate
    kept = np.unique(np.searchsorted(distance, np.linspace(0, 2, max_points)).clip(max=len(distance) - 1))
    return Roc(
        label=label,
        auc=float(np.trapezoid(true_rate, false_rate)),
        false_positive_rate=false_rate[kept].round(4).tolist(),
        true_positive_rate=true_rate[kept].round(4).tolist(),
    )


def precision_and_recall(hits: float, predicted: float, actual: float) -> dict[str, float | None]:
    return {
        "precision": hits / predicted if predicted else None,
        "recall": hits / actual if actual else None,
        "f1": 2 * hits / (predicted + actual) if predicted + actual else None,
    }


def threshold_scores(ranking: Ranking) -> list[ThresholdScore]:
    positions = np.searchsorted(-ranking.cuts, -THRESHOLDS, side="right") - 1
    return [
        ThresholdScore(
            threshold=threshold, **precision_and_recall(hits, hits + misses, ranking.positives[-1])
        )
        for threshold, hits, misses in zip(
            THRESHOLDS, ranking.positives[positions], ranking.negatives[positions], strict=True
        )
    ]


def average_precision(ranking: Ranking) -> float:
    """The precision at each cut, weighted by the recall that the cut adds."""
    gains, flagged = np.diff(ranking.positives), (ranking.positives + ranking.negatives)[1:]
    precisions = ranking.positives[1:][gains > 0] / flagged[gains > 0]
    return float(np.average(precisions, weights=gains[gains > 0]))


def lift_curve(ranking: Ranking) -> list[Lift]:
    """Rows of equal probability are taken in no particular order, so the curve is straight across them."""
    flagged = ranking.positives + ranking.negatives
    recalls = np.interp(LIFT_SHARES, flagged / flagged[-1], ranking.positives / ranking.positives[-1])
    return [
        Lift(share=share, lift=round(recall / share, 4), recall=round(recall, 4))
        for share, recall in zip(LIFT_SHARES.tolist(), recalls.tolist(), strict=True)
    ]
