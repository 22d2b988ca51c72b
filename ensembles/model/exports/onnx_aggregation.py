"""A model's aggregation as ONNX operations, step for step as `aggregation.py` has it."""

import numpy as np
from onnx import TensorProto

from ensembles.model.aggregation import LARGEST_LOG, LARGEST_LOG_ODDS, Calibration, Decision, Part
from ensembles.model.exports.onnx_graph import Graph, double, integer
from ensembles.model.exports.onnx_members import mean_of_members
from ensembles.model.exports.onnx_sequences import mean_of_sequences
from ensembles.model.model import Model


def served_outputs(graph: Graph, model: Model, matrix: str) -> str:
    """From the (features, rows) matrix to (rows, outputs)."""
    aggregation, by_part = model.aggregation, []
    for part, members in zip(aggregation.parts, model.members_by_part, strict=True):
        mean_of = mean_of_sequences if members[0].is_sequence else mean_of_members
        mean = mean_of(graph, model, members, matrix)
        outputs = _part_outputs(graph, part, mean, model.n_outputs)
        by_part.append(outputs if part.weight == 1 else graph.add("Mul", double(part.weight), outputs))
    blend = by_part[0]
    for outputs in by_part[1:]:
        blend = graph.add("Add", blend, outputs)
    return _calibrated(graph, aggregation.calibration, blend, model.n_outputs)


def by_class(graph: Graph, outputs: str, n_outputs: int) -> str:
    if n_outputs > 1:
        return outputs
    return graph.add("Concat", graph.add("Sub", double(1), outputs), outputs, axis=1)


def chosen_class(graph: Graph, decision: Decision, probabilities: str) -> str:
    if decision.threshold is not None:
        positive = graph.add("Gather", probabilities, integer(decision.positive_or_second), axis=1)
        is_second = graph.add(
            "GreaterOrEqual" if decision.positive_or_second else "Less", positive, double(decision.threshold)
        )
        return graph.add("Cast", is_second, to=TensorProto.INT64)
    if decision.class_weights is not None:
        probabilities = graph.add("Mul", probabilities, np.array(decision.class_weights))
    return graph.add("ArgMax", probabilities, axis=1, keepdims=0)


def _part_outputs(graph: Graph, part: Part, mean: str, n_outputs: int) -> str:
    outputs = graph.add("Add", mean, np.array(part.base)) if part.base else mean
    if part.link == "logit":
        outputs = _from_log_odds(graph, outputs, n_outputs)
    elif part.link == "log":
        outputs = graph.add("Exp", graph.add("Min", outputs, double(LARGEST_LOG)))
    elif part.link == "non_negative":
        outputs = graph.add("Max", outputs, double(0))
    return _calibrated(graph, part.calibration, outputs, n_outputs)


def _calibrated(graph: Graph, calibration: Calibration | None, outputs: str, n_outputs: int) -> str:
    if calibration is None:
        return outputs
    probabilities = graph.add("Max", by_class(graph, outputs, n_outputs), double(0))
    logs = graph.add("Log", graph.add("Add", probabilities, double(calibration.floor)))
    scores = graph.add(
        "Add", graph.add("Mul", double(calibration.power), logs), np.array(calibration.offsets)
    )
    if n_outputs == 1:
        first, second = (graph.add("Gather", scores, integer([column]), axis=1) for column in (0, 1))
        scores = graph.add("Sub", second, first)
    return _from_log_odds(graph, scores, n_outputs)


def _from_log_odds(graph: Graph, scores: str, n_outputs: int) -> str:
    lowest, highest = double(-LARGEST_LOG_ODDS), double(LARGEST_LOG_ODDS)
    if n_outputs == 1:
        against = graph.add("Exp", graph.add("Neg", graph.add("Clip", scores, lowest, highest)))
        return graph.add("Div", double(1), graph.add("Add", double(1), against))
    behind = graph.add("Sub", scores, graph.add("ReduceMax", scores, integer([1])))
    odds = graph.add("Exp", graph.add("Max", behind, lowest))
    return graph.add("Div", odds, graph.add("ReduceSum", odds, integer([1])))
