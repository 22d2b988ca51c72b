"""What a model predicts: a number, or one of a sorted list of classes."""

import math
import re
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import Annotated, Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import BaseModel, Field, FiniteFloat, StrictBool, StrictInt, StrictStr

from ensembles.arrays import Floats, Offsets
from ensembles.errors import InputError, ModelFileError
from ensembles.schema.cells import Cells, as_cells, factorize, is_instant, is_number, map_distinct
from ensembles.schema.column import Column, cell_error
from ensembles.schema.findings import Findings, quoted
from ensembles.schema.levels import Vocabulary, level_text
from ensembles.schema.stored import read_stored

Task = Literal["classification", "regression"]
# Whole numbers with more distinct values than this are taken for amounts, not labels.
_MOST_INFERRED_CLASSES = 20
_FEWEST_COUNTS, _FEWEST_IN_DOUBT = 5, 4
_COUNT_NAME = re.compile(
    r"(?<![a-z])(counts?|cnt|qty|quantity)(?![a-z])|^(n|num|number.of)[ _.]", re.IGNORECASE
)
_CLASS_NAME = re.compile(r"class|label|categor|type|cluster|digit|code", re.IGNORECASE)
_WholeLabel = Annotated[StrictInt, Field(ge=-(2**63), lt=2**64)]


class _Stored(BaseModel, extra="forbid"):
    name: str
    task: Task
    classes: list[StrictBool] | list[_WholeLabel] | list[FiniteFloat] | list[StrictStr] | None


def one_column(values: Any, field: str) -> Cells:
    """The cells of `y`, `weights` or `groups`."""
    if hasattr(values, "__array__") and not isinstance(values, pa.Array | pa.ChunkedArray):
        values = values if hasattr(values, "ndim") else np.asarray(values)
        if values.ndim == 2 and values.shape[1] == 1:
            values = np.asarray(values)[:, 0]
    if getattr(values, "ndim", 1) != 1 or isinstance(values, str) or not hasattr(values, "__len__"):
        raise InputError(f"{field} must hold one value for each row.", field=field)
    return as_cells(values)


def read_numbers(cells: Cells, name: str) -> Floats:
    """Finite numbers, with NaN for a blank."""
    numbers = Column(name).read_all(cells, Findings())
    if (infinite := np.isinf(numbers)).any():
        row = int(np.argmax(infinite))
        raise cell_error(name, row, float(numbers[row]), "is not a finite number")
    return numbers


def _holds_numbers(cells: Cells) -> bool:
    if isinstance(cells, np.ndarray | list):
        return isinstance(cells, np.ndarray)
    return is_number(cells.type) or bool(pa.types.is_decimal(cells.type))


def infer_task(y: Any, name: str = "") -> Task:
    """Text, flags and a few repeated whole numbers are classes. Counts and other numbers are amounts."""
    cells = one_column(y, "y")
    if not _holds_numbers(cells):
        return "classification"
    numbers = read_numbers(cells, "y")
    numbers = numbers[~np.isnan(numbers)]
    if (numbers != np.rint(numbers)).any():
        return "regression"
    return task_of_whole_numbers(*np.unique(numbers, return_counts=True), name)


def task_of_whole_numbers(distinct: Floats, frequencies: Offsets, name: str) -> Task:
    """From a target's distinct values, in order, and the number of rows that hold each."""
    if len(distinct) <= 2:
        return "classification"
    if len(distinct) > min(_MOST_INFERRED_CLASSES, frequencies.sum() // 2) or _COUNT_NAME.search(name):
        return "regression"
    if _CLASS_NAME.search(name) or not _look_like_counts(distinct.tolist(), frequencies.tolist()):
        return "classification"
    return "regression"


def _look_like_counts(values: list[float], frequencies: list[int]) -> bool:
    """Counts rise to one peak and then tail off, where the codes of classes come in any frequencies."""
    # A short scale that starts above 1, such as marks from 3 to 9, is a rating.
    starts_as_counts = values[0] in (0, 1) or (values[0] > 1 and len(values) > 10)
    gaps = [above - below for below, above in pairwise(values)]
    if len(values) < _FEWEST_COUNTS or not starts_as_counts or median(gaps) > 1:
        return False
    peak = frequencies.index(max(frequencies))
    # Many counts have more zeros than their shape explains, and then a second peak.
    if peak == 0 and values[0] == 0 and any(after > before for before, after in pairwise(frequencies[1:])):
        return _look_like_counts(values[1:], frequencies[1:])
    for at, (before, after) in enumerate(pairwise(frequencies)):
        rise_away_from_peak = before - after if at < peak else after - before
        if rise_away_from_peak >= 3 * math.sqrt(before + after):  # more than chance explains
            return False
    return frequencies[-1] < frequencies[peak] / 10


def task_doubt(target: "Target", y: Floats) -> str | None:
    """A warning if the task, which was inferred, might as well have been the other. `y` is encoded."""
    name = quoted(target.name)
    if target.classes is not None:
        are_numbers = target.classes.dtype.kind in "iuf"
        if not are_numbers or target.n_classes < _FEWEST_IN_DOUBT or _CLASS_NAME.search(target.name):
            return None
        return (
            f"The target {name} holds {target.n_classes} different whole numbers, which were taken for "
            'classes. If they are counts or amounts, set `task` to "regression".'
        )
    if (y != np.rint(y)).any() or _COUNT_NAME.search(target.name):
        return None
    distinct, frequencies = np.unique(y, return_counts=True)
    is_few = len(distinct) <= min(_MOST_INFERRED_CLASSES, len(y) // 2)
    are_evenly_used = len(y) >= 10 * len(distinct) and frequencies.max() < 3 * frequencies.min()
    if not is_few and not (are_evenly_used and distinct[0] in (0, 1)):
        return None
    return (
        f"The target {name} holds {len(distinct):,} different whole numbers, which were taken for counts or "
        'amounts. If they are codes of classes, set `task` to "classification".'
    )


def _class_array(labels: list[Any]) -> NDArray[Any]:
    return np.array(labels, object if labels and isinstance(labels[0], str) else None)


def _learn_classes(cells: Cells, name: str) -> NDArray[Any]:
    labels: dict[str, Any] = {}
    values, indices = factorize(cells)
    for index, value in enumerate(values):
        try:
            text = level_text(value)
        except ValueError as problem:
            raise cell_error(name, int(np.argmax(indices == index)), value, problem) from None
        if text is not None:
            labels.setdefault(text, value)
    kinds = set(map(type, labels.values()))
    keeps_type = kinds in ({bool}, {int}, {float}, {int, float}, {str})
    if kinds == {int} and np.array(list(labels.values())).dtype == object:
        keeps_type = False  # No array type holds such large whole numbers.
    return _class_array(sorted(labels.values() if keeps_type else labels))


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    task: Task
    classes: NDArray[Any] | None

    @property
    def n_classes(self) -> int:
        """0 for regression."""
        return 0 if self.classes is None else len(self.classes)

    @staticmethod
    def learn(y: Any, task: Task | None = None, name: str | None = None) -> "Target":
        name = name or target_name(y)
        cells = one_column(y, "y")
        if task not in (None, "classification", "regression"):
            raise InputError(f"task is classification or regression, not {quoted(task)}.", field="task")
        if (
            isinstance(cells, pa.Array | pa.ChunkedArray)
            and is_instant(cells.type)
            and task != "classification"
        ):
            raise InputError(
                f"The target {quoted(name)} holds dates. Predict a number of days instead.", field=name
            )
        task = task or infer_task(cells, name)
        return Target(name, task, _learn_classes(cells, name) if task == "classification" else None)

    def encode(self, y: Any) -> Floats:
        """Each value, or the index of its class: NaN for a blank, and -1 for a label that is not a class."""
        cells = one_column(y, "y")
        if self.classes is None:
            return read_numbers(cells, self.name)
        return map_distinct(
            cells, Vocabulary([level_text(label) or "" for label in self.classes.tolist()]).find
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Target) and self.to_json() == other.to_json()

    def to_json(self) -> dict[str, Any]:
        classes = None if self.classes is None else self.classes.tolist()
        return {"name": self.name, "task": self.task, "classes": classes}

    @staticmethod
    def from_json(document: Any) -> "Target":
        stored = read_stored(_Stored, document, "target")
        labels: list[Any] | None = stored.classes
        if stored.task == "regression" and labels is None:
            return Target(stored.name, stored.task, None)
        if stored.task == "regression" or not labels or len(labels) < 2 or labels != sorted(set(labels)):
            raise ModelFileError("The model's target is not valid: its classes do not go with its task.")
        return Target(stored.name, stored.task, _class_array(labels))


def target_name(y: Any) -> str:
    name = getattr(y, "name", None)
    return "target" if name is None else str(name)
