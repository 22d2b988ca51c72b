"""How a model turns what its members say into one answer.

    link(base + mean of the members)  ->  calibration  ->  decision

A forest's members give values or shares of classes, so it needs no base and no link. Boosting's members give
corrections to a base, on a scale such as log-odds that the link leads back from. A blend has several such
parts, and takes their weighted mean.

`outputs` everywhere is a table of (rows, outputs): the value, the probability of the second of two classes,
or the probability of each of many.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from ensembles.arrays import Floats, Offsets
from ensembles.jit import inline, kernel

# "non_negative" is the identity, but for raising a sum below 0 to 0.
Link = Literal["identity", "non_negative", "log", "logit"]

# Log-odds stop here, so that no probability rounds to exactly 0 or 1.
LARGEST_LOG_ODDS = 30.0
LARGEST_LOG = 300.0

_Number = Annotated[float, Field(ge=-1e150, le=1e150)]
_Positive = Annotated[float, Field(gt=0, le=1e150)]


def by_class(outputs: Floats) -> Floats:
    """A classifier's outputs with a column for every class, the first of two included."""
    return np.concatenate((1.0 - outputs, outputs), axis=1) if outputs.shape[1] == 1 else outputs


def from_log_odds(scores: Floats) -> Floats:
    """The logistic function of one column, or the softmax of several."""
    outputs = np.array(scores, np.float64, order="C")
    _link_rows(outputs)
    return outputs


# These two steps are kernels because NumPy would take longer over one row than the trees do.


@kernel
def _link_rows(scores: Floats) -> None:
    for row in range(len(scores)):
        _to_probabilities(scores[row])


@kernel
def _calibrate_rows(outputs: Floats, power: float, floor: float, offsets: Floats) -> None:
    for row in range(len(outputs)):
        shares = outputs[row]
        if len(shares) == 1:
            first = power * math.log(max(1.0 - shares[0], 0.0) + floor) + offsets[0]
            second = power * math.log(max(shares[0], 0.0) + floor) + offsets[1]
            shares[0] = second - first
        else:
            for label in range(len(shares)):
                shares[label] = power * math.log(max(shares[label], 0.0) + floor) + offsets[label]
        _to_probabilities(shares)


@inline
def _to_probabilities(scores: Floats) -> None:
    """Replace one row's log-odds with its probabilities."""
    if len(scores) == 1:
        scores[0] = 1 / (1 + math.exp(-min(max(scores[0], -LARGEST_LOG_ODDS), LARGEST_LOG_ODDS)))
        return
    largest, total = -math.inf, 0.0
    for score in scores:
        largest = max(largest, score)
    for label in range(len(scores)):
        scores[label] = math.exp(max(scores[label] - largest, -LARGEST_LOG_ODDS))
        total += scores[label]
    for label in range(len(scores)):
        scores[label] /= total


class _Step(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Calibration(_Step):
    """Corrects probabilities `p` to `softmax(power * log(p + floor) + offsets)`, with an offset a class."""

    power: _Positive
    floor: _Positive
    offsets: tuple[_Number, ...]

    def apply(self, outputs: Floats) -> Floats:
        calibrated = np.array(outputs, np.float64, order="C")
        _calibrate_rows(calibrated, float(self.power), float(self.floor), np.array(self.offsets, np.float64))
        return calibrated


class Decision(_Step):
    """Which class is answered. Without a threshold it is the likeliest by weight, and the first of equals."""

    positive: Literal[0, 1] | None = None
    """Of two classes, the index of the one that thresholds and explanations are about, if one was chosen."""
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    """The positive class is answered when its probability is at least this."""
    class_weights: tuple[_Positive, ...] | None = None

    @property
    def positive_or_second(self) -> int:
        return 1 if self.positive is None else self.positive

    def choose(self, probabilities: Floats, threshold: float | None = None) -> Offsets:
        """Each row's class, as an index. A `threshold` given here replaces the model's own."""
        threshold = self.threshold if threshold is None else threshold
        if threshold is not None:
            positive = self.positive_or_second
            return np.where(probabilities[:, positive] >= threshold, positive, 1 - positive)
        weighted = probabilities if self.class_weights is None else probabilities * self.class_weights
        return np.asarray(weighted.argmax(axis=1))


class Part(_Step):
    """The members that one learner grew: those from `first_member` up to the next part's."""

    first_member: NonNegativeInt = 0
    base: tuple[_Number, ...] = ()
    """One number an output, or none."""
    link: Link = "identity"
    calibration: Calibration | None = None
    weight: Annotated[float, Field(gt=0, le=1)] = 1.0

    def outputs(self, mean: Floats) -> Floats:
        """From the mean of the part's members, or of any few of them."""
        outputs = mean + self.base if self.base else mean
        if self.link == "logit":
            outputs = from_log_odds(outputs)
        elif self.link == "log":
            outputs = np.exp(np.minimum(outputs, LARGEST_LOG))
        elif self.link == "non_negative":
            outputs = np.maximum(outputs, 0.0)
        return self.calibration.apply(outputs) if self.calibration else outputs


class Aggregation(_Step):
    """The default is a plain forest's: the mean of all members, and the likeliest class."""

    parts: Annotated[tuple[Part, ...], Field(min_length=1)] = (Part(),)
    calibration: Calibration | None = None
    decision: Decision = Decision()

    @property
    def is_linear(self) -> bool:
        """Whether the outputs are a weighted sum of the members', plus a constant."""
        return not self.calibration and all(
            part.link == "identity" and not part.calibration for part in self.parts
        )

    def member_ranges(self, n_members: int) -> list[range]:
        """The members of each part."""
        return [range(*ends) for ends in pairwise([*(part.first_member for part in self.parts), n_members])]

    def uncalibrated(self, means: Sequence[Floats]) -> Floats:
        """What the model's calibration is given, from the mean of each part's members."""
        if len(self.parts) == 1:
            return self.parts[0].outputs(means[0])
        first, *others = (
            part.weight * part.outputs(mean) for part, mean in zip(self.parts, means, strict=True)
        )
        return sum(others, first)

    def outputs(self, means: Sequence[Floats]) -> Floats:
        """The served outputs, from the mean of each part's members."""
        outputs = self.uncalibrated(means)
        return self.calibration.apply(outputs) if self.calibration else outputs
