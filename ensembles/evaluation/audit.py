"""Plain warnings about a model, or an estimate, that should not be taken at face value."""

import numpy as np

from ensembles.arrays import Floats, Offsets, Words
from ensembles.evaluation.answers import Answers, losses
from ensembles.evaluation.metrics import baseline_losses
from ensembles.evaluation.report import Metrics
from ensembles.evaluation.tally import row_weights
from ensembles.schema import TrainingData

LEAK_SUSPECTS = 3
LEAK_SAMPLE_ROWS = 5_000
# A column is suspect when neighbours along it differ in the target this little, against random pairs.
LEAK_DIFFERENCE = 0.05
LEAST_DUPLICATE_SHARE = 0.05
LEAST_ROWS_TO_JUDGE = 30
MAX_NAMED_CLASSES = 5


def audit_answers(data: TrainingData, answers: Answers, metrics: Metrics) -> list[str]:
    """The warnings that apply to any scored table."""
    loss = losses(answers.predicted, data.y[answers.rows], data.target.n_classes)
    warnings = [
        _no_better_than_baseline(data, answers, loss, metrics),
        _never_predicted(data, answers),
        _still_falling(loss, metrics),
    ]
    return [warning for warning in warnings if warning]


def audit_table(data: TrainingData, answers: Answers, most_used: list[str]) -> list[str]:
    """The warnings about a training table that makes its own estimate too good."""
    fingerprints = _fingerprint(data)
    copy_of, first_rows = _number_distinct(fingerprints)
    warnings = [_leak(data, first_rows, most_used), _duplicates(data, answers, copy_of)]
    return [warning for warning in warnings if warning]


def _number_distinct(fingerprints: Words) -> tuple[Offsets, Offsets]:
    """Each row's number among the distinct rows, and the first row of each."""
    if np.diff(np.sort(fingerprints)).all():  # many times quicker than finding which are the same
        return np.arange(len(fingerprints)), np.arange(len(fingerprints))
    _, first_rows, copy_of = np.unique(fingerprints, return_index=True, return_inverse=True)
    return copy_of, first_rows


def _standard_error(values: Floats, weights: Floats) -> float:
    shares = weights / weights.sum()
    deviations = shares * (values - (shares * values).sum())
    # Losses are squares already, and squaring them unscaled could overflow.
    scale = np.abs(deviations).max() or 1.0
    return float(scale * np.sqrt(np.square(deviations / scale).sum()))


def _no_better_than_baseline(
    data: TrainingData, answers: Answers, loss: Floats, metrics: Metrics
) -> str | None:
    weights = row_weights(data)[answers.rows]
    gain = baseline_losses(data.y[answers.rows], weights, data.target.n_classes) - loss
    if metrics.baseline_error - metrics.error > 2 * _standard_error(gain, weights):
        return None
    answer = "the commonest class" if data.target.n_classes else "the mean"
    warning = (
        f"The model is no better than the baseline, beyond chance: its error is {metrics.error:.3g}, "
        f"against {metrics.baseline_error:.3g} for always answering with {answer}."
    )
    if metrics.thresholds and metrics.auc and metrics.auc > 0.7:
        warning += f" It does rank rows (AUC {metrics.auc:.2f}), so another threshold may serve."
    return warning


def _never_predicted(data: TrainingData, answers: Answers) -> str | None:
    if data.target.classes is None:
        return None
    y = data.y[answers.rows]
    missed = data.target.classes[np.setdiff1d(y[y >= 0], answers.predicted).astype(np.int64)].tolist()
    if not missed:
        return None
    names = ", ".join(repr(label) for label in missed[:MAX_NAMED_CLASSES])
    if len(missed) > MAX_NAMED_CLASSES:
        names += f" and {len(missed) - MAX_NAMED_CLASSES} more"
    subject = f"Class {names} is" if len(missed) == 1 else f"Classes {names} are"
    return f"{subject} never predicted. More rows of a rare class, or `class_weight`, may help."


def _still_falling(loss: Floats, metrics: Metrics) -> str | None:
    last = metrics.curve[-1]
    earlier = [point for point in metrics.curve if 2 * point.n_members <= last.n_members + 1]
    if last.n_members == 1 or not earlier:
        return None
    half = earlier[-1]
    noise = _standard_error(loss, np.ones(len(loss)))
    if half.error - last.error <= max(0.05 * last.error, 0.02 * metrics.baseline_error, 2 * noise):
        return None
    return (
        f"The error is still falling: from {half.error:.3g} with {half.n_members} members "
        f"to {last.error:.3g} with {last.n_members}. Raise `n_estimators`."
    )


def _leak(data: TrainingData, distinct_rows: Offsets, most_used: list[str]) -> str | None:
    names = data.schema.names
    if len(names) == 1:
        return None
    size = min(len(distinct_rows), LEAK_SAMPLE_ROWS)
    rows = np.random.default_rng(0).choice(distinct_rows, size, replace=False)
    for suspect in most_used[:LEAK_SUSPECTS]:
        if _predicts_alone(data, names.index(suspect), rows):
            return (
                f"Column {suspect!r} alone predicts the target almost perfectly: a likely leak. "
                "Exclude it unless it is known before the outcome."
            )
    return None


def _predicts_alone(data: TrainingData, feature: int, shuffled_rows: Offsets) -> bool:
    """Whether rows that are neighbours along the feature nearly always share a target."""
    ordered = shuffled_rows[np.argsort(data.matrix[shuffled_rows, feature], kind="stable")]
    before, after = ordered[:-1], ordered[1:]
    is_pair = np.ones(len(before), np.bool_)
    if data.groups is not None:
        is_pair &= data.groups[before] != data.groups[after]
    values = np.nan_to_num(data.matrix[ordered, feature], nan=-1)
    is_tie = values[:-1] == values[1:]
    # Between levels, or a few distinct numbers, the target may jump; only pairs within one count.
    if data.schema.feature_levels[feature] or is_tie.sum() > 0.9 * len(is_tie):
        is_pair &= is_tie
    if is_pair.sum() < max(LEAST_ROWS_TO_JUDGE, len(ordered) / 2):
        return False
    n_classes = data.target.n_classes
    between_neighbours = losses(data.y[before[is_pair]], data.y[after[is_pair]], n_classes).mean()
    at_random = losses(data.y[shuffled_rows[:-1]], data.y[shuffled_rows[1:]], n_classes).mean()
    return bool(between_neighbours < LEAK_DIFFERENCE * at_random)


def _duplicates(data: TrainingData, answers: Answers, copy_of: Offsets) -> str | None:
    """`copy_of` numbers the distinct rows."""
    n_repeats = _count_repeats(data, copy_of)
    if n_repeats < LEAST_DUPLICATE_SHARE * data.n_rows:
        return None
    loss = losses(answers.predicted, data.y[answers.rows], data.target.n_classes)
    is_single = (np.bincount(copy_of) == 1)[copy_of[answers.rows]]
    error_of_singles = loss[is_single].mean() if is_single.sum() >= LEAST_ROWS_TO_JUDGE else None
    if error_of_singles is not None and error_of_singles <= 1.2 * loss.mean():
        return None
    # Columns with few values repeat by chance, as they will in new data: shuffling them shows how often.
    by_chance = _count_repeats(data, np.unique(_fingerprint(data, shuffle=True), return_inverse=True)[1])
    if n_repeats - by_chance < LEAST_DUPLICATE_SHARE * data.n_rows:
        return None
    warning = (
        f"{n_repeats:,} of {data.n_rows:,} rows are duplicates, which flatters the estimate: a row is "
        "scored by members that saw its copy. Remove them, or name a group column that keeps them together."
    )
    if error_of_singles is not None:
        warning += f" On rows with no copy the error is {error_of_singles:.3g}."
    return warning


def _count_repeats(data: TrainingData, copy_of: Offsets) -> int:
    """Copies within one group are held out together, and so do no harm."""
    if data.groups is None:
        return data.n_rows - int(copy_of.max()) - 1
    return len(np.unique(copy_of * data.n_rows + data.groups)) - int(copy_of.max()) - 1


def _fingerprint(data: TrainingData, *, shuffle: bool = False) -> Words:
    """A 64-bit hash of each row with its target; with `shuffle`, of rows whose cells are dealt at random."""
    random = np.random.default_rng(0)
    table = random.permuted(data.matrix, axis=0) if shuffle else data.matrix
    multipliers = random.integers(2**63, size=table.shape[1], dtype=np.uint64) * np.uint64(2) + np.uint64(1)
    fingerprints = data.y.view(np.uint64).copy()
    step = max(1, 100_000 // table.shape[1])
    for start in range(0, data.n_rows, step):
        bits = table[start : start + step].view(np.uint64)
        # Round numbers differ only in their high bits, which a product would push out.
        fingerprints[start : start + step] += np.einsum(
            "ij,j->i", bits ^ (bits >> np.uint64(32)), multipliers
        )
    return fingerprints
