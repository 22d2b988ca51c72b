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
from ensembles.model.member import Member
from ensembles.model.predictor import Predictor
from ensembles.model.routes import SLOT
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

    @property
    def task(self) -> Task:
        return self.target.task

    @property
    def classes(self) -> NDArray[Any] | None:
        return self.target.classes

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
    def predictor(self) -> Predictor:
        return Predictor(self.members, self.schema.feature_levels, self.n_outputs)

    @cached_property
    def _noise_predictor(self) -> Predictor:
        return Predictor(self.noise, self.schema.feature_levels, 1)

    def outputs(self, matrix: Floats, threads: int | None = None) -> Floats:
        """The members' mean for encoded rows: the value, the second class's share, or every class's."""
        return self.predictor.mean(matrix, threads)

    def noise_outputs(self, matrix: Floats, threads: int | None = None) -> Floats:
        return self._noise_predictor.mean(matrix, threads)[:, 0]

    def probabilities(self, outputs: Floats) -> Floats:
        if self.classes is None:
            raise InputError("A regression model has no class probabilities.", field="task")
        return np.concatenate((1.0 - outputs, outputs), axis=1) if outputs.shape[1] == 1 else outputs

    def predict(self, X: Any, *, threads: int | None = None) -> NDArray[Any]:
        """The value, or the likeliest class (the first of equals), for each row."""
        outputs = self.outputs(self.schema.encode(X).matrix, threads)
        classes = self.target.classes
        if classes is None:
            return outputs[:, 0]
        return classes.take(outputs[:, 0] > 0.5 if outputs.shape[1] == 1 else outputs.argmax(axis=1))

    def predict_proba(self, X: Any, *, threads: int | None = None) -> Floats:
        """Each row's probabilities, in the order of `classes`."""
        return self.probabilities(self.outputs(self.schema.encode(X).matrix, threads))

    def to_bytes(self, *, threads: int | None = None, shards: Sequence[bytes] = ()) -> bytes:
        """The model file. A merged model is written sooner given the files of its `shards`."""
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
            ),
            threads,
            shards,
        )

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_bytes(self.to_bytes())

    def __reduce__(self) -> tuple[Any, ...]:
        return load, (self.to_bytes(),)


def load(source: str | PathLike[str] | bytes) -> Model:
    """Open a model file, by its path or its bytes. A file that is not valid raises ModelFileError."""
    return Model(*file.read(source if isinstance(source, bytes) else Path(source).read_bytes()))


def merge(models: Sequence[Model]) -> Model:
    """The mean of all the members of models trained on one table: shards, or different learners."""
    first = models[0]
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
    return replace(first, members=members, impurity=impurity, report={}, noise=())
