"""Plain warnings about a model, or an estimate, that should not be taken at face value."""

import numpy as np

from ensembles.arrays import Floats, Offsets, Words
from ensembles.evaluation.answers import Answers, losses, squared_errors, standard_error
from ensembles.evaluation.estimates import Estimate
from ensembles.evaluation.fingerprints import fingerprints, hash_rows, with_cells_shuffled
from ensembles.evaluation.metrics import best_constant, error_of_baseline
from ensembles.evaluation.trends import time_feature, trend_slope
from ensembles.schema import TrainingData

LEAK_SUSPECTS = 3
LEAK_SAMPLE_ROWS = 5_000
# A column is suspect when neighbours along it differ in the target this little, against random pairs.
LEAK_DIFFERENCE_IN_CLASS, LEAK_DIFFERENCE_IN_VALUE = 0.05, 0.02
LEAST_DUPLICATE_SHARE = 0.05
LEAST_ROWS_TO_JUDGE = 30
LEAST_COLUMNS_FOR_NEAR_MISSES = 4
MAX_NAMED_CLASSES = 5


def audit_answers(estimate: Estimate, answers: Answers) -> list[str]:
    """The warnings that apply to any scored table."""
    warnings = [
        _trend(estimate),
        _no_better_than_baseline(estimate, answers),
        _never_predicted(estimate.data, answers),
    ]
    return [warning for warning in warnings if warning]


def audit_training(estimate: Estimate, answers: Answers, most_used: list[str]) -> list[str]:
    """The warnings about a training table and its learner, from an estimate that scores all its rows."""
    copy_of, first_rows = _number_distinct(fingerprints(estimate.data))
    warnings = [
        _leak(estimate.data, first_rows, most_used),
        _duplicates(estimate, answers, copy_of),
        _still_falling(estimate, answers),
    ]
    return [warning for warning in warnings if warning]


def _trend(estimate: Estimate) -> str | None:
    if not (slope := trend_slope(estimate)):
        return None
    return (
        f"The target keeps {'rising' if slope > 0 else 'falling'} with time, and trees cannot follow a trend "
        "past the range that they trained on. So the error grows with the distance from the last training "
        "row. Retrain often, or predict the change from a recent value."
    )


def _number_distinct(hashes: Words) -> tuple[Offsets, Offsets]:
    """Each row's number among the distinct rows, and the first row of each."""
    if not _count_equal(hashes):  # many times quicker than finding which are the same
        return np.arange(len(hashes)), np.arange(len(hashes))
    _, first_rows, copy_of = np.unique(hashes, return_index=True, return_inverse=True)
    return copy_of, first_rows


def _is_beyond_chance(gains: Floats, answers: Answers) -> bool:
    return answers.mean(gains) > 2 * standard_error(gains, answers.weights)


def _no_better_than_baseline(estimate: Estimate, answers: Answers) -> str | None:
    data, n_classes = estimate.data, answers.n_classes
    y, weights = answers.y, answers.weights
    if estimate.method == "forward":
        # The mean of the periods that were scored would be hindsight.
        y, weights = np.delete(data.y, estimate.rows), np.delete(data.relative_weights, estimate.rows)
    baseline = losses(np.full(len(answers.y), best_constant(y, weights, n_classes)), answers.y, n_classes)
    if _is_beyond_chance(baseline - answers.losses, answers):
        return None
    if n_classes:
        # With a rare class, a useful model may seldom change the answer, and yet give better probabilities.
        shares = np.bincount(y.astype(np.int64) + 1, weights, n_classes + 1) / weights.sum()
        by_shares = np.square(shares).sum() - 2 * shares[answers.y.astype(np.int64) + 1] + 1
        if _is_beyond_chance(by_shares - squared_errors(answers.outputs, answers.y, n_classes), answers):
            return None
    return (
        f"The model is no better than the baseline, beyond chance: its error is "
        f"{answers.mean(answers.losses):.3g}, against {answers.mean(baseline):.3g} for always answering "
        f"with {'the commonest class' if n_classes else 'the mean'}."
    )


def _never_predicted(data: TrainingData, answers: Answers) -> str | None:
    if data.target.classes is None:
        return None
    occurs = np.bincount(answers.y.astype(np.int64) + 1, minlength=answers.n_classes + 1)[1:] > 0
    is_predicted = np.bincount(answers.predicted.astype(np.int64), minlength=answers.n_classes) > 0
    missed = data.target.classes[occurs & ~is_predicted].tolist()
    if not missed:
        return None
    names = ", ".join(repr(label) for label in missed[:MAX_NAMED_CLASSES])
    if len(missed) > MAX_NAMED_CLASSES:
        names += f" and {len(missed) - MAX_NAMED_CLASSES} more"
    subject = f"Class {names} was" if len(missed) == 1 else f"Classes {names} were"
    remedy = "`threshold`" if answers.n_classes == 2 else "`class_weight`"
    return f"{subject} never predicted for a scored row. More rows of a rare class, or {remedy}, may help."


def _still_falling(estimate: Estimate, answers: Answers) -> str | None:
    if len(estimate.curve) < 2:
        return None
    last = estimate.curve[-1]
    half = [point for point in estimate.curve if 2 * point.n_members <= last.n_members + 1][-1:]
    # Two errors can be compared only if they are about mostly the same rows.
    if not half or half[0].coverage < 0.7 * last.coverage:
        return None
    # What a finite ensemble adds to the error shrinks as 1 / members, so the fall over the second half is
    # what is left to gain. Out of bag a large forest has far fewer votes than in use, which doubles it.
    fall = half[0].error - last.error
    left_to_gain = fall / 2 if estimate.method == "out_of_bag" and half[0].coverage > 0.99 else fall
    noise = standard_error(answers.losses, answers.weights)
    if left_to_gain <= max(0.05 * last.error, 0.02 * error_of_baseline(answers)) or fall <= 3 * noise:
        return None
    return (
        f"The error is still falling: from {half[0].error:.3g} with `n_estimators` at {half[0].n_members} "
        f"to {last.error:.3g} at {last.n_members}. Raise it."
    )


def _leak(data: TrainingData, distinct_rows: Offsets, most_used: list[str]) -> str | None:
    names = data.schema.names
    if len(names) == 1:
        return None
    size = min(len(distinct_rows), LEAK_SAMPLE_ROWS)
    rows = np.random.default_rng(0).choice(distinct_rows, size, replace=False)
    for suspect in most_used[:LEAK_SUSPECTS]:
        feature = names.index(suspect)
        if not _is_time(data, feature) and _predicts_alone(data, feature, rows):
            return (
                f"Column {suspect!r} alone predicts the target almost perfectly: a likely leak. "
                "Exclude it unless it is known before the outcome."
            )
    return None


def _is_time(data: TrainingData, feature: int) -> bool:
    """A row's time is known before its outcome. What it gives away, the forward estimate takes back."""
    is_guessed = data.time_guess is not None and data.time_guess.column == data.schema.names[feature]
    return is_guessed or feature == time_feature(data)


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
    limit = LEAK_DIFFERENCE_IN_CLASS if n_classes else LEAK_DIFFERENCE_IN_VALUE
    return bool(between_neighbours < limit * at_random)


def _duplicates(estimate: Estimate, answers: Answers, copy_of: Offsets) -> str | None:
    """`copy_of` numbers the distinct rows."""
    data = estimate.data
    n_repeats = _count_repeats(data, copy_of)
    if n_repeats < LEAST_DUPLICATE_SHARE * data.n_rows:
        return None
    loss = answers.losses
    is_single = (np.bincount(copy_of) == 1)[copy_of[estimate.rows]]
    error_of_singles = loss[is_single].mean() if is_single.sum() >= LEAST_ROWS_TO_JUDGE else None
    if error_of_singles is not None and error_of_singles <= 1.2 * loss.mean():
        return None
    if _repeat_naturally(data, copy_of):
        return None
    warning = (
        f"{n_repeats:,} of {data.n_rows:,} rows are duplicates, in columns too varied to repeat by chance. "
        "That flatters the estimate, unless new rows will also be copies of these. If they were copied by "
        "mistake, remove them, or name a `group_column` that keeps them together."
    )
    if error_of_singles is not None:
        warning += f" On rows with no copy the error is {error_of_singles:.3g}."
    return warning


def _repeat_naturally(data: TrainingData, copy_of: Offsets) -> bool:
    """Whether equal rows are separate events, which new data will hold too, and not copies of one record."""
    _, first_rows, n_copies = np.unique(copy_of, return_index=True, return_counts=True)
    n_distinct, n_repeated = len(first_rows), np.count_nonzero(n_copies > 1)
    if n_distinct < LEAST_ROWS_TO_JUDGE:
        return True
    # Separate events with the same features sometimes end differently. Copies never do.
    distinct = data.take(np.sort(first_rows)).matrix
    hashes = hash_rows(distinct)
    if _count_equal(hashes) > 0.1 * n_repeated:
        return True
    # Where chance makes rows equal, it makes about as many that are equal but for one cell.
    if distinct.shape[1] >= LEAST_COLUMNS_FOR_NEAR_MISSES:
        n_near_misses = 0
        for column in range(distinct.shape[1]):
            n_near_misses += _count_equal(hashes - hash_rows(distinct[:, [column]], column))
            if n_near_misses > 0.5 * n_repeated:
                return True
    # Columns with few values repeat even when their cells are dealt at random.
    return _count_equal(hash_rows(with_cells_shuffled(data).matrix)) > 0.1 * (data.n_rows - n_distinct)


def _count_equal(hashes: Words) -> int:
    """The number that equal an earlier one."""
    return int(np.count_nonzero(np.diff(np.sort(hashes)) == 0))


def _count_repeats(data: TrainingData, copy_of: Offsets) -> int:
    """Copies within one group are held out together, and so do no harm."""
    if data.groups is None:
        return data.n_rows - int(copy_of.max()) - 1
    return len(np.unique(copy_of * data.n_rows + data.groups)) - int(copy_of.max()) - 1
