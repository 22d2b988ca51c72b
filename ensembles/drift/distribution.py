"""What a model's training rows and held-out answers looked like, as shares of rows in bins."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from pydantic import BaseModel

from ensembles.arrays import Floats, Offsets
from ensembles.drift.bins import (
    MAX_EDGES,
    RANGE_SLACK,
    Bins,
    Spell,
    even_bins,
    fixed_bins,
    quantile_bins,
    spell_number,
    speller,
)
from ensembles.model import Model
from ensembles.model.aggregation import by_class
from ensembles.schema import ColumnType, TrainingData

# After the bins of values, every column has one for blanks and one for levels never seen in training.
BLANK, UNSEEN, N_BINS = MAX_EDGES + 1, MAX_EDGES + 2, MAX_EDGES + 3
# A wider table has only its most important columns watched.
MAX_COLUMNS = 500
# The bins are learned from a sample. More rows would move no share by as much as a point.
MAX_ROWS = 20_000


class WatchedColumn(BaseModel):
    name: str
    type: ColumnType
    position: int
    """In the model's matrix."""
    importance: float
    bins: Bins
    usual_unseen_share: float
    """The share of new rows, drawn as the training rows were, that will have a level never seen."""


class TrainingDistribution(BaseModel):
    """Its tables have a row for each column, most important first, and a last row for the answers."""

    columns: list[WatchedColumn]
    answers: Bins
    n_rows: int
    """The independent rows behind the shares, which says how far they can be trusted."""
    n_classes: int
    answer_output: int
    """Of two classes, the index of the positive one, whose probability is what is binned. Otherwise 0."""

    @staticmethod
    def learn(model: Model, data: TrainingData, time_column: str | None) -> "TrainingDistribution":
        """For a model that has just been evaluated on `data`, and so still has its held-out outputs."""
        assert model.held_out is not None
        sample = _sample(data.n_rows)
        positions = {name: position for position, name in enumerate(model.schema.names)}
        columns = []
        for entry in model.report["importances"]["permutation"][:MAX_COLUMNS]:
            position = positions[entry["feature"]]
            column, values = model.schema.columns[position], data.matrix[:, position][sample]
            is_timeline = column.name == time_column
            columns.append(
                WatchedColumn(
                    name=column.name,
                    type=column.type,
                    position=position,
                    importance=entry["mean"],
                    bins=(_timeline_bins if is_timeline else quantile_bins)(values, speller(column)),
                    usual_unseen_share=_lone_level_share(data.matrix[:, position]) if column.levels else 0,
                )
            )
        # A single tree gives only its own leaves' values, which the trees of its folds do not share.
        outputs = model.outputs(data.matrix[sample]) if model.algorithm == "decision_tree" else model.held_out
        n_classes = model.target.n_classes
        answer_output = model.aggregation.decision.positive_or_second if n_classes == 2 else 0
        return TrainingDistribution(
            columns=columns,
            answers=_answer_bins(model, outputs[_sample(len(outputs))], answer_output),
            n_rows=min(data.n_units, MAX_ROWS),
            n_classes=n_classes,
            answer_output=answer_output,
        )

    @cached_property
    def positions(self) -> Offsets:
        return np.array([column.position for column in self.columns], np.int64)

    @cached_property
    def index_by_name(self) -> dict[str, int]:
        return {column.name: index for index, column in enumerate(self.columns)}

    @cached_property
    def edges(self) -> Floats:
        """Each row ends in at least one infinity, which no value reaches."""
        return _padded([bins.edges for bins in self._bins], MAX_EDGES + 1, np.inf)

    @cached_property
    def shares(self) -> Floats:
        shares = _padded([bins.shares for bins in self._bins], N_BINS, 0)
        shares[:, BLANK] = np.round(1 - shares.sum(axis=1), 12).clip(0)
        return shares

    @property
    def _bins(self) -> list[Bins]:
        return [*(column.bins for column in self.columns), self.answers]


def _sample(n_rows: int) -> Offsets | slice:
    if n_rows <= MAX_ROWS:
        return slice(None)
    return np.sort(np.random.default_rng(0).choice(n_rows, MAX_ROWS, replace=False))


def _padded(rows: Sequence[Sequence[float]], width: int, padding: float) -> Floats:
    return np.array([[*row, *[padding] * (width - len(row))] for row in rows], np.float64)


def _lone_level_share(codes: Floats) -> float:
    """Good and Turing's estimate: new levels turn up as often as the rows hold a level that appears once."""
    rows_by_level = np.bincount(codes[~np.isnan(codes)].astype(np.int64))
    return float(np.count_nonzero(rows_by_level == 1) / len(codes))


def _timeline_bins(values: Floats, spell: Spell) -> Bins:
    """New rows are always later than the training rows, so only an earlier time is a surprise."""
    first = float(np.fmin.reduce(values))
    if np.isnan(first):
        return quantile_bins(values, spell)
    edge = first - RANGE_SLACK * abs(first)
    return fixed_bins(values, [edge], [f"before {spell(first)}", f"{spell(first)} or later"])


def _answer_bins(model: Model, outputs: Floats, answer_output: int) -> Bins:
    """A held-out answer comes from only some of the members, so it is a little noisier than a served one.

    Quantiles would crowd where most answers are, and see that noise. Bins of equal width do not.
    """
    if model.classes is None:
        low, high = np.quantile(outputs[:, 0], [0.01, 0.99])
        return even_bins(outputs[:, 0], low, high, spell_number)
    if len(model.classes) == 2:
        return even_bins(by_class(outputs)[:, answer_output], 0, 1, spell_number)
    labels = model.classes.tolist()
    chosen = model.aggregation.decision.choose(outputs).astype(np.float64)
    return quantile_bins(chosen, lambda index: str(labels[int(index)]))
