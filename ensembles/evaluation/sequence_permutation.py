"""Permutation importance for boosted sequences. A shuffled column can change only the trees that test it."""

from collections.abc import Callable

import numpy as np

from ensembles.arrays import Floats, Indices
from ensembles.model import Model
from ensembles.model.matrix import flatten
from ensembles.model.member import Member
from ensembles.model.sequences import BLOCK_ROWS, BinnedSequence, SequencePredictor
from ensembles.parallel import map_in_order
from ensembles.progress import Progress
from ensembles.schema import TrainingData


def sequence_loss_increases(
    model: Model,
    predictor: SequencePredictor,
    data: TrainingData,
    held_out: Callable[[int], Indices],
    first: int,
    threads: int | None,
    progress: Progress,
) -> Floats:
    """As `loss_increases` gives them."""

    def measure(member: int) -> Floats:
        random = np.random.default_rng([model.seed % 2**64, first + member])
        rows = random.permutation(held_out(first + member))[:BLOCK_ROWS]
        if not len(rows):
            return np.full(len(model.schema.names), np.nan)
        return _measure(model, model.members[member], predictor.sequences[member], data, rows)

    increases = []
    for own in map_in_order(measure, range(len(model.members)), threads):
        increases.append(own)
        progress(len(increases) / len(model.members))
    return np.array(increases)


def _measure(
    model: Model, member: Member, sequence: BinnedSequence, data: TrainingData, rows: Indices
) -> Floats:
    """The rows come in random order, so moving a column down by one row shuffles it."""
    column_of = model.schema.feature_columns
    matrix, y, weights = data.matrix[rows], data.y[rows], data.relative_weights[rows]

    def error(sums: Floats) -> float:
        if model.classes is None:
            return float(
                np.average(np.square(model.aggregation.parts[0].outputs(sums)[:, 0] - y), weights=weights)
            )
        scores = sums + model.aggregation.parts[0].base
        likeliest = scores[:, 0] > 0 if model.n_outputs == 1 else scores.argmax(axis=1)
        return float(np.average(likeliest != y, weights=weights))

    bins = sequence.bins(flatten(matrix), range(len(rows)))
    sums = sequence.sums(bins)
    error_before, increases = error(sums), np.zeros(len(model.schema.names))
    # For each line of `bins`: the uploaded columns that it depends on, and the trees that test it.
    sources = column_of[np.array(member.sources(len(column_of)))[:, sequence.columns.feature]]
    tests = np.zeros((len(bins), len(member.trees.output)), np.bool_)
    tree_of_split = np.repeat(np.arange(tests.shape[1]), np.diff(member.trees.start))
    tests[sequence.trees.tests["column"], tree_of_split] = True

    for column in np.unique(sources).tolist():
        lines, features = np.flatnonzero((sources == column).any(axis=0)), np.flatnonzero(column_of == column)
        trees, values, own_bins = np.flatnonzero(tests[lines].any(axis=0)), matrix[:, features], bins[lines]
        others = sums - sequence.sums(bins, trees)
        matrix[:, features] = np.roll(values, 1, axis=0)
        bins[lines] = sequence.bins(flatten(matrix), range(len(rows)), lines)
        increases[column] = error(others + sequence.sums(bins, trees)) - error_before
        matrix[:, features], bins[lines] = values, own_bins
    return increases
