"""The schema's encoder as ONNX operations: from one input a column to the (features, rows) matrix."""

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper, numpy_helper

from ensembles.model.exports.onnx_graph import Graph, double, integer
from ensembles.schema import Column, Schema
from ensembles.schema.dates import DAY, Part
from ensembles.schema.numbers import missing_numbers

_DAYS_FROM_MARCH_OF_YEAR_0_TO_1970 = 719_468


def column_inputs(schema: Schema) -> list[ValueInfoProto]:
    return [
        helper.make_tensor_value_info(
            column.name, TensorProto.STRING if column.type == "categorical" else TensorProto.DOUBLE, ["rows"]
        )
        for column in schema.columns
    ]


def feature_matrix(graph: Graph, schema: Schema) -> str:
    features = [_values(graph, column) for column in schema.columns]
    for column in schema.columns:
        if column.parts:
            calendar = _calendar(graph, column.name)
            features += [calendar[part] for part in column.parts]
    return graph.add("Reshape", graph.join(features), integer([len(features), -1]))


def _values(graph: Graph, column: Column) -> str:
    if column.type == "categorical":
        indices = _level_indices(column)
        return graph.add(
            "LabelEncoder",
            column.name,
            keys_strings=list(indices),
            values_tensor=numpy_helper.from_array(np.array(list(indices.values()))),
            default_tensor=numpy_helper.from_array(np.array([np.nan])),
        )
    values = column.name
    if column.type == "numeric":
        for marker in missing_numbers(column.spelling):
            values = graph.add("Where", graph.add("Equal", values, double(marker)), double(np.nan), values)
    return values


def _level_indices(column: Column) -> dict[str, float]:
    """ONNX matches text exactly, so each level is also listed as `str` spells it: `True`, `7.0`."""
    indices = {"": np.nan}
    for index, level in enumerate(column.levels):
        respellings = [
            text for text in (level.title(), f"{level}.0") if column.vocabulary.find(text) == index
        ]
        indices |= dict.fromkeys([level, *respellings], float(index))
    return indices


def _calendar(graph: Graph, seconds: str) -> dict[Part, str]:
    """The Gregorian calendar by arithmetic, on years that begin in March so that leap days come last."""

    def line(value: str, times: int, plus: int) -> str:
        return graph.add("Add", graph.add("Mul", value, double(times)), double(plus))

    def remainder(value: str, divisor: int) -> str:
        signed = graph.add("Mod", value, double(divisor), fmod=1)
        negative = graph.add("Less", signed, double(0))
        return graph.add("Where", negative, graph.add("Add", signed, double(divisor)), signed)

    def quotient(value: str, divisor: int) -> str:
        return graph.add("Floor", graph.add("Div", value, double(divisor)))

    days = quotient(seconds, DAY)
    # Four centuries hold 146,097 days, four years 1,461, and five months 153.
    day_of_century = quotient(
        remainder(line(days, 4, 4 * _DAYS_FROM_MARCH_OF_YEAR_0_TO_1970 + 3), 146_097), 4
    )
    day_of_year = quotient(remainder(line(day_of_century, 4, 3), 1_461), 4)
    fifths = line(day_of_year, 5, 2)
    months_since_march = quotient(fifths, 153)
    return {
        "month": line(remainder(line(months_since_march, 1, 2), 12), 1, 1),
        "day": line(quotient(remainder(fifths, 153), 5), 1, 1),
        "weekday": remainder(line(days, 1, 3), 7),
        "hour": graph.add("Div", remainder(seconds, DAY), double(3600)),
    }
