"""A small builder of ONNX graphs, so that the export reads as arithmetic."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

# The name of a value in the graph, or a constant to store in it.
Operand = str | NDArray[Any]
_MACHINE_LEARNING_OPERATORS = {"LabelEncoder", "TreeEnsemble"}
OPSETS = [helper.make_opsetid("", 21), helper.make_opsetid("ai.onnx.ml", 5)]


class Graph:
    def __init__(self, unused_names: Iterator[str]) -> None:
        self.unused_names = unused_names
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *operands: Operand, name: str | None = None, **attributes: Any) -> str:
        """Append an operation and return the name of its result."""
        result = name or next(self.unused_names)
        domain = "ai.onnx.ml" if operator in _MACHINE_LEARNING_OPERATORS else None
        inputs = [self.value(operand) for operand in operands]
        node = helper.make_node(operator, inputs, [result], domain=domain)
        for key, value in attributes.items():
            if isinstance(value, np.ndarray):
                # make_attribute would check the type of each of a million integers in Python.
                node.attribute.add(name=key, type="INTS").ints.extend(value.astype(np.int64).tolist())
            else:
                node.attribute.append(helper.make_attribute(key, value))
        self.nodes.append(node)
        return result

    def value(self, operand: Operand) -> str:
        if isinstance(operand, str):
            return operand
        self.constants.append(numpy_helper.from_array(operand, next(self.unused_names)))
        return self.constants[-1].name

    def take(self, table: Operand, indices: Operand) -> str:
        return self.add("Gather", table, indices, axis=0)

    def join(self, parts: list[str]) -> str:
        return parts[0] if len(parts) == 1 else self.add("Concat", *parts, axis=0)


def integer(value: int | list[int]) -> NDArray[np.int64]:
    return np.array(value, np.int64)


def double(value: float) -> NDArray[np.float64]:
    return np.array(value, np.float64)
