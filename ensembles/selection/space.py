"""What a search may try."""

import itertools
import math
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError, model_validator

from ensembles.errors import InputError
from ensembles.learners import LEARNERS, Algorithm, Learner
from ensembles.schema import Task, quoted
from ensembles.selection.trials import Metric, Plan, default_metric

MAX_TRIALS = 1_000
DEFAULT_RANDOM_TRIALS = 20


class Setting(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class Range(Setting):
    """Any number from `low` to `high`; a whole number if both are."""

    low: Annotated[int, Field(ge=-(2**53), le=2**53)] | float
    high: Annotated[int, Field(ge=-(2**53), le=2**53)] | float
    log: bool = False

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("low must not exceed high, and must be above 0 on a log scale")
        return self

    def draw(self, random: np.random.Generator) -> int | float:
        is_whole = isinstance(self.low, int) and isinstance(self.high, int)
        low, high, share = self.low, self.high + is_whole, random.random()
        value = low * (high / low) ** share if self.log else low + share * (high - low)
        return min(math.floor(value) if is_whole else value, self.high)


class Region(Setting):
    algorithm: Algorithm = "random_forest"
    params: dict[
        str, Annotated[list[JsonValue], Field(min_length=1)] | Range | bool | int | float | str | None
    ] = {}
    """For each parameter: a list of values, a range, or one fixed value."""

    def choices(self) -> dict[str, list[Any]]:
        return {name: given if isinstance(given, list) else [given] for name, given in self.params.items()}

    def learner(self, params: dict[str, Any]) -> Learner:
        try:
            return LEARNERS[self.algorithm](**params)
        except ValidationError as error:
            problem = error.errors()[0]
            name = "".join(str(part) for part in problem["loc"][:1])
            message = f"A {self.algorithm} trial is not valid at {quoted(name)}: {problem['msg']}."
            raise InputError(message, field=f"search.space.params.{name}".rstrip(".")) from None


class Search(Setting):
    """A grid or random search. Every trial is cross-validated on the same folds."""

    space: Annotated[list[Region], Field(min_length=1, max_length=MAX_TRIALS)]
    strategy: Literal["grid", "random"] | None = None
    """By default `random` if the space holds a range, else `grid`."""
    max_trials: Annotated[int, Field(ge=1, le=MAX_TRIALS)] | None = None
    """By default the whole grid, or 20 random trials. A larger grid is sampled."""
    max_seconds: Annotated[float, Field(gt=0)] | None = None
    """Trials stop after this long, once one has finished. Training the winner takes more."""
    metric: Metric | None = None
    """What ranks the trials. By default `error` for classification and `rmse` for regression."""

    def plan(self, *, task: Task, seed: int, folds: int | None = None) -> Plan:
        has_range = any(isinstance(given, Range) for region in self.space for given in region.params.values())
        if self.strategy == "grid" and has_range:
            raise InputError("A grid takes lists of values, not ranges.", field="search.strategy")
        random = np.random.default_rng(seed)
        learners = self._draw(random) if has_range or self.strategy == "random" else self._grid(random)
        return Plan(learners, self.metric or default_metric(task), folds, max_seconds=self.max_seconds)

    def _grid(self, random: np.random.Generator) -> list[Learner]:
        size = sum(math.prod(map(len, region.choices().values())) for region in self.space)
        if size > MAX_TRIALS:
            message = f'The grid has more than {MAX_TRIALS:,} points. Shrink it, or set "strategy": "random".'
            raise InputError(message, field="search.space")
        learners = [
            region.learner(dict(zip(region.params, values, strict=True)))
            for region in self.space
            for values in itertools.product(*region.choices().values())
        ]
        # In shuffled order, so that a budget does not always cut off the same corner.
        return _distinct([learners[index] for index in random.permutation(size)])[: self.max_trials]

    def _draw(self, random: np.random.Generator) -> list[Learner]:
        n_trials = self.max_trials or (MAX_TRIALS if self.max_seconds else DEFAULT_RANDOM_TRIALS)
        learners = []
        # Spare draws stand in for repeats.
        for region in itertools.islice(itertools.cycle(self.space), 5 * n_trials):
            drawn = {name: values[random.integers(len(values))] for name, values in region.choices().items()}
            params = {
                name: value.draw(random) if isinstance(value, Range) else value
                for name, value in drawn.items()
            }
            learners.append(region.learner(params))
        return _distinct(learners)[:n_trials]


def _distinct(learners: list[Learner]) -> list[Learner]:
    return list({(learner.algorithm, learner.model_dump_json()): learner for learner in learners}.values())
