"""The mean of boosted sequences as ONNX operations: one tree operator a member, which adds its trees up."""

from collections.abc import Sequence

import numpy as np
from onnx import TensorProto, numpy_helper

from ensembles.arrays import Ints
from ensembles.model.exports.onnx_graph import Graph, double, integer
from ensembles.model.exports.onnx_members import project, tree_operator
from ensembles.model.member import Member, Pairs
from ensembles.model.model import Model


def mean_of_sequences(graph: Graph, model: Model, members: Sequence[Member], matrix: str) -> str:
    """From the (features, rows) matrix to (rows, outputs)."""
    n_levels = model.schema.feature_levels
    shape = graph.add("Concat", graph.add("Shape", matrix, start=1), integer([model.n_outputs]), axis=0)
    total = graph.add("Expand", double(0), shape)
    for member in members:
        trees = member.trees
        if not len(trees.output):
            continue
        features = [matrix]
        if member.projection.n_outputs:
            features.append(project(graph, member.projection, matrix, n_levels))
        features += [
            _pair(graph, member.pairs, pair, matrix, n_levels) for pair in range(len(member.pairs.first))
        ]
        sums = tree_operator(
            graph,
            graph.join(features),
            member.splits,
            roots=trees.start[:-1],
            n_targets=model.n_outputs,
            leaf_targets=np.repeat(trees.output, np.diff(trees.start) + 1),
            leaf_values=member.leaves.value,
        )
        total = graph.add("Add", total, sums)
    return graph.add("Div", total, double(len(members)))


def _pair(graph: Graph, pairs: Pairs, pair: int, matrix: str, n_levels: Ints) -> str:
    def level(feature: int) -> str:
        value = graph.take(matrix, integer([feature]))
        return graph.add("Where", graph.add("IsNaN", value), double(n_levels[feature]), value)

    first, second, own = pairs.first[pair], pairs.second[pair], slice(*pairs.start[pair : pair + 2])
    key = graph.add("Add", graph.add("Mul", level(first), double(n_levels[second] + 1)), level(second))
    value = graph.add(
        "LabelEncoder",
        graph.add("Cast", key, to=TensorProto.INT64),
        keys_int64s=pairs.key[own],
        values_int64s=pairs.value[own],
        default_tensor=numpy_helper.from_array(integer([pairs.unseen[pair]])),
    )
    return graph.add("Cast", value, to=TensorProto.DOUBLE)
