"""A whole model as an ONNX file that takes the user's own columns."""

import json
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, ValueInfoProto, helper

from ensembles.errors import InputError
from ensembles.model.exports.onnx_aggregation import by_class, chosen_class, served_outputs
from ensembles.model.exports.onnx_columns import column_inputs, feature_matrix
from ensembles.model.exports.onnx_graph import OPSETS, Graph, integer
from ensembles.model.model import Model

# Protocol Buffers hold 2 GiB at most.
_MAX_BYTES = 2 * 10**9
_MOST_BYTES_A_NODE = 24


def export(model: Model) -> bytes:
    _refuse_unfaithful(model)
    columns = set(model.schema.names)
    graph = Graph(name for number in count() if (name := f"_{number}") not in columns)
    served = served_outputs(graph, model, feature_matrix(graph, model.schema))

    def output(name: str, element_type: int, shape: list[str | int], *operation: Any) -> ValueInfoProto:
        # Inputs and outputs share one set of names.
        while name in columns:
            name += "_"
        return helper.make_tensor_value_info(graph.add(*operation, name=name), element_type, shape)

    properties = {"algorithm": model.algorithm, "target": model.target.name}
    if model.classes is None:
        outputs = [output("prediction", TensorProto.DOUBLE, ["rows"], "Squeeze", served, integer([1]))]
    else:
        probabilities = by_class(graph, served, model.n_outputs)
        labels = _labels(model.classes)
        chosen = chosen_class(graph, model.aggregation.decision, probabilities)
        outputs = [
            output(
                "prediction",
                helper.np_dtype_to_tensor_dtype(labels.dtype),
                ["rows"],
                "Gather",
                labels,
                chosen,
            ),
            output("probabilities", TensorProto.DOUBLE, ["rows", len(labels)], "Identity", probabilities),
        ]
        properties["classes"] = json.dumps(model.classes.tolist())
    exported = helper.make_model_gen_version(
        helper.make_graph(
            graph.nodes, model.algorithm, column_inputs(model.schema), outputs, graph.constants
        ),
        opset_imports=OPSETS,
        producer_name="treeserve",
    )
    helper.set_model_props(exported, properties)
    return bytes(exported.SerializeToString())


def _labels(classes: NDArray[Any]) -> NDArray[Any]:
    labels = classes.tolist()
    return np.array(labels, object if isinstance(labels[0], str) else None)


def _refuse_unfaithful(model: Model) -> None:
    for column in model.schema.columns:
        if not column.name:
            raise InputError("ONNX cannot take a column with no name. Name it and train again.")
        if any("\0" in text for text in (column.name, *column.levels)):
            raise InputError(
                f"The column {column.name!r} holds a NUL character, where ONNX runtimes cut text short.",
                field=column.name,
            )
    if model.classes is not None and any(
        "\0" in label if isinstance(label, str) else isinstance(label, int) and not -(2**63) <= label < 2**63
        for label in model.classes.tolist()
    ):
        raise InputError(
            "ONNX cannot hold a label with a NUL character, or a whole number beyond 64 bits.",
            field=model.target.name,
        )
    mixed_leaves = sum(np.count_nonzero(np.diff(member.leaves.start) > 1) for member in model.members)
    projections = sum(
        array.nbytes for member in model.members for array in (*member.projection, *member.pairs)
    )
    size = (
        model.n_nodes * _MOST_BYTES_A_NODE
        + (mixed_leaves + model.n_outputs) * model.n_outputs * 8
        + 2 * projections
    )
    if size > _MAX_BYTES:
        raise InputError(
            f"This model would take about {size / 1e9:.1f} GB as ONNX, whose files end at 2 GB. "
            "Train one with fewer members or a larger min_samples_leaf."
        )
