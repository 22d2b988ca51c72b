"""Compiling the kernels, or loading them from the cache, before the first real call has to."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ensembles.drift import load_kernels
from ensembles.evaluation.permutation import loss_increases
from ensembles.explaining.explanation import explain
from ensembles.jit import CACHE_FOLDER, COMPLETE
from ensembles.learners import DecisionJungle, GradientBoosting, RotationForest
from ensembles.model import Model, load
from ensembles.model.aggregation import Aggregation, Calibration, Part, from_log_odds
from ensembles.model.member import NO_INTS, NUMERIC, Leaves, Member, Pairs, Projection, Splits, Trees
from ensembles.schema import Spelling, TrainingData, parse_numbers

_COMPILED = CACHE_FOLDER / COMPLETE


def is_compiled() -> bool:
    """Whether `warm_up` will find every kernel in the cache."""
    return _COMPILED.exists()


def warm_up(training: bool = True) -> None:
    """Run each kernel that serving needs once; with `training`, every other too."""
    numbers = parse_numbers(pa.array(map(str, range(12))), Spelling()).values
    table = pa.table({"size": numbers, "share": numbers / 7 % 1, "kind": list("abc" * 4)})
    data = TrainingData.prepare(table, numbers, task="regression")
    stump = Member(
        Splits(np.zeros(1, np.int32), np.zeros(1), np.zeros(1, np.bool_), np.array([[~0, ~1]], np.int32)),
        Leaves(np.ones(2), np.zeros(2), NO_INTS, NO_INTS),
    )
    zero, ends, kind = np.zeros(1, np.int32), np.arange(2, dtype=np.int32), np.full(1, 2, np.int32)
    sequence = stump._replace(trees=Trees(ends, zero), pairs=Pairs(kind, kind, zero, ends, np.zeros(1), zero))
    blend = Aggregation(parts=(Part(weight=0.5), Part(first_member=1, base=(0.0,), weight=0.5)))
    model = Model(
        data.schema, data.target, "auto", {}, 0, (stump, sequence), np.zeros((2, 3)), aggregation=blend
    )
    explain(load(model.to_bytes()), data.matrix, threads=1)
    projection = Projection(ends, zero, np.zeros(1), np.ones(1), np.full(1, NUMERIC, np.int32), NO_INTS)
    load(replace(model, members=(stump._replace(projection=projection), sequence)).to_bytes())
    Calibration(power=1, floor=1, offsets=(0, 0)).apply(from_log_odds(np.zeros((1, 1))))
    load_kernels()
    if not training:
        return
    forest = RotationForest(n_estimators=2)
    loss_increases(forest.grow(data, seed=0), data, forest.held_out(data, 0), threads=1)
    DecisionJungle(n_estimators=1, max_width=2).train(table, numbers % 5, task="classification", seed=0)
    GradientBoosting(n_bags=2, max_iter=1).grow(data, seed=0)
    with suppress(OSError):  # the cache may be read-only
        _COMPILED.touch()
