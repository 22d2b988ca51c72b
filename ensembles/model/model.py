"""A trained model: its members, and all that is needed to read its inputs and name its answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ensembles.arrays import Floats
from ensembles.errors import InputError
from ensembles.model import file
from ensembles.model.aggregation import Aggregation, by_class
from ensembles.model.member import Member
from ensembles.model.predictor import Predictor
from ensembles.model.routes import SLOT
from ensembles.model.sequences import SequencePredictor
from ensembles.schema import Schema, Target, Task


@dataclass(frozen=True, eq=False)
class Model:
    schema: Schema
    target: Target
    algorithm: str
    params: dict[str, Any]
    seed: int
    members: tuple[Member, ...] = field(repr=False)
    # Each member's decrease in impurity by feature. A file keeps it until a report sums it up.
    impurity: Floats = field(repr=False)
    report: dict[str, Any] = field(default_factory=dict, repr=False)
    # A small forest that predicts the size of this model's errors, for intervals.
    noise: tuple[Member, ...] = field(default=(), repr=False)
    aggregation: Aggregation = field(default_factory=Aggregation, repr=False)
    # The served outputs that training rows got while held out. No file keeps them.
    held_out: Floats | None = field(default=None, repr=False)

    @property
    def task(self) -> Task:
        return self.target.task

    @property
    def classes(self) -> NDArray[Any] | None:
        return self.target.classes

    @property
    def positive_class(self) -> Any:
        """Of two classes, the label that thresholds are about; None for any other task."""
        if self.classes is None or len(self.classes) != 2:
            return None
        return self.classes.tolist()[self.aggregation.decision.positive_or_second]

    @property
    def n_outputs(self) -> int:
        return file.count_outputs(self.target)

    @cached_property
    def n_nodes(self) -> int:
        return sum(member.n_nodes for member in self.members)

    @cached_property
    def memory_bytes(self) -> int:
        """What the model takes once it has predicted: its members, and their routes."""
        members = self.members + self.noise
        arrays = sum(array.nbytes for member in members for part in member for array in part)
        return arrays + (SLOT.itemsize + 1) * sum(member.splits.children.size for member in members)

    @cached_property
    def predictors(self) -> list[Predictor | SequencePredictor]:
        """One for each part of the aggregation."""
        levels = self.schema.feature_levels
        return [
            (SequencePredictor if members[0].is_sequence else Predictor)(members, levels, self.n_outputs)
            for members in self.members_by_part
        ]

    @property
    def predictor(self) -> Predictor | SequencePredictor:
        """Of a model that is no blend."""
        (only,) = self.predictors
        return only

    @property
    def members_by_part(self) -> list[tuple[Member, ...]]:
        return [
            self.members[own.start : own.stop] for own in self.aggregation.member_ranges(len(self.members))
        ]

    @cached_property
    def _noise_predictor(self) -> Predictor:
        return Predictor(self.noise, self.schema.feature_levels, 1)

    def means(self, matrix: Floats, threads: int | None = None) -> list[Floats]:
        """For encoded rows, the mean of each part's members: what the aggregation starts from."""
        return [predictor.mean(matrix, threads) for predictor in self.predictors]

    def outputs(self, matrix: Floats, threads: int | None = None) -> Floats:
        """As served for encoded rows: the value, the second class's probability, or every class's."""
        return self.aggregation.outputs(self.means(matrix, threads))

    def aggregating(self, **changes: Any) -> "Model":
        """The same members with another `calibration`, `decision` or `parts`."""
        changed = replace(self, aggregation=Aggregation(**dict(self.aggregation) | changes))
        if "predictors" in vars(self) and "parts" not in changes:  # They take time to lay out.
            vars(changed)["predictors"] = self.predictors
        return changed

    def noise_outputs(self, matrix: Floats, threads: int | None = None) -> Floats:
        return self._noise_predictor.mean(matrix, threads)[:, 0]

    def probabilities(self, outputs: Floats) -> Floats:
        if self.classes is None:
            raise InputError("A regression model has no class probabilities.", field="task")
        return by_class(outputs)

    def decide(self, outputs: Floats) -> NDArray[Any]:
        """The value or the class for each row of outputs."""
        if self.classes is None:
            return outputs[:, 0]
        return self.classes.take(self.aggregation.decision.choose(by_class(outputs)))

    def predict(self, X: Any, *, threads: int | None = None) -> NDArray[Any]:
        """The value, or the class that the model decides on, for each row."""
        return self.decide(self.outputs(self.schema.encode(X).matrix, threads))

    def predict_proba(self, X: Any, *, threads: int | None = None) -> Floats:
        """Each row's probabilities, in the order of `classes`."""
        return self.probabilities(self.outputs(self.schema.encode(X).matrix, threads))

    def to_bytes(self, *, threads: int | None = None) -> bytes:
        """The model file."""
        impurity = self.impurity[:0] if self.report else self.impurity
        return file.write(
            file.Contents(
                self.schema,
                self.target,
                self.algorithm,
                self.params,
                self.seed,
                self.members,
                impurity,
                self.report,
                self.noise,
                self.aggregation,
            ),
            threads,
        )

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_bytes(self.to_bytes())

    def __reduce__(self) -> tuple[Any, ...]:
        return load, (self.to_bytes(),)


def load(source: str | PathLike[str] | bytes) -> Model:
    """Open a model file, by its path or its bytes. A file that is not valid raises ModelFileError."""
    return Model(*file.read(source if isinstance(source, bytes) else Path(source).read_bytes()))


def merge(models: Sequence[Model]) -> Model:
    """One mean over all the members of models trained on one table: shards, or different forests.

    What was fitted to their answers is dropped: the report, the intervals, the calibration and the threshold.
    """
    first = models[0]
    if len(first.aggregation.parts) > 1 or len({model.aggregation.parts for model in models}) > 1:
        raise InputError("Only forests, or shards of one boosted model, can be merged.")
    if any(model.schema != first.schema or model.target != first.target for model in models):
        raise InputError("Only models trained on the same table and target can be merged.")
    members = tuple(member for model in models for member in model.members)
    # A file with a report has dropped its members' impurity.
    n_features = len(first.schema.feature_levels)
    impurity = np.concatenate(
        [
            model.impurity if len(model.impurity) else np.zeros((len(model.members), n_features))
            for model in models
        ]
    )
    decision = first.aggregation.decision.model_copy(update={"threshold": None})
    aggregation = Aggregation(parts=first.aggregation.parts, decision=decision)
    return replace(
        first, members=members, impurity=impurity, report={}, noise=(), held_out=None, aggregation=aggregation
    )
