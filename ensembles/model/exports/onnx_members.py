"""The mean of a model's members as ONNX operations.

Every step repeats the predictor's own arithmetic in the same order, in doubles, so that the results agree to
the last bit. Tensors are (features, rows) or (members, rows), which makes each Gather a copy of whole lines.
"""

from collections.abc import Iterator, Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from ensembles.arrays import Floats, Ints
from ensembles.model.exports.onnx_graph import Graph, double, integer
from ensembles.model.exports.shape import has_shared_children, height
from ensembles.model.member import NUMERIC, Leaves, Member, Projection, Splits
from ensembles.model.model import Model
from ensembles.model.projection import join_projections

# Members are taken a batch at a time, so that a row needs about this many doubles at once.
_BATCH_WIDTH = 1024
# ONNX Runtime loads a tree by recursion, and a deeper one could overflow its stack.
_TALLEST_NATIVE_TREE = 500
_ONE_LEAF = Splits(np.zeros(1, np.int32), np.zeros(1), np.zeros(1, np.bool_), np.full((1, 2), ~0, np.int32))


class _Forest(NamedTuple):
    """Several members' splits numbered as one graph; `leaf_rows` gives each leaf's line of the leaf table."""

    splits: Splits
    roots: Ints
    leaf_members: Ints
    leaf_rows: Ints


def mean_of_members(graph: Graph, model: Model, members: Sequence[Member], matrix: str) -> str:
    """From the (features, rows) matrix to (rows, outputs)."""
    n_levels = model.schema.feature_levels
    total: list[str] = []
    leaf_rows, outputs = _leaf_table([member.leaves for member in members], model.n_outputs)
    leaf_table = graph.value(outputs)
    for batch in _batches(members, model.n_outputs):
        features = matrix
        if any(member.projection.n_outputs for member in batch):
            projection = join_projections([member.projection for member in batch])
            features = graph.join([matrix, project(graph, projection, matrix, n_levels)])
        forest = _join_members(batch, len(n_levels), leaf_rows)
        leaf_rows = leaf_rows[len(forest.leaf_rows) :]
        steps = max(1, *(height(member.splits) for member in batch))
        if steps > _TALLEST_NATIVE_TREE or any(has_shared_children(member.splits) for member in batch):
            leaves = _walk(graph, forest, features, steps)
        else:
            leaves = _leaf_lines(graph, forest, features)
        # CumSum adds in member order, which ReduceSum and the tree operator do not promise.
        running = graph.add("CumSum", graph.join([*total, graph.take(leaf_table, leaves)]), integer(0))
        total = [graph.take(running, integer([-1]))]
    return graph.add("Div", graph.take(total[0], integer(0)), double(len(members)))


def _batches(members: Sequence[Member], n_outputs: int) -> Iterator[list[Member]]:
    batch: list[Member] = []
    width = 0
    for member in members:
        batch.append(member)
        width += n_outputs + len(member.projection.feature)
        if width >= _BATCH_WIDTH:
            yield batch
            batch, width = [], 0
    if batch:
        yield batch


def _starts(sizes: Sequence[int]) -> Ints:
    return np.cumsum([0, *sizes], dtype=np.int32)[:-1]


def project(graph: Graph, projection: Projection, matrix: str, n_levels: Ints) -> str:
    """The projection's outputs. Each adds up its terms in order, and a term is an input times a weight."""
    inputs, line_of_term = _centred_inputs(graph, projection, matrix, n_levels)
    # One more term, of no weight, stands in wherever an output has run out of them.
    lines, weights = np.append(line_of_term, np.int32(-1)), np.append(projection.weight, 0.0)
    inputs = graph.add("Pad", inputs, integer([0, 0, 1, 0]))
    first, sizes = projection.start[:-1], np.diff(projection.start)
    products = []
    for place in range(sizes.max()):
        terms = np.where(place < sizes, first + place, -1)
        products.append(graph.add("Mul", graph.take(inputs, lines[terms]), weights[terms, None]))
    return reduce(partial(graph.add, "Add"), products)


def _centred_inputs(graph: Graph, projection: Projection, matrix: str, n_levels: Ints) -> tuple[str, Ints]:
    """Each distinct `value - centre` as a line, and each term's line. A rotation's terms share a few."""
    is_numeric = projection.table == NUMERIC
    line_of_input: dict[tuple[int, float, bytes], int] = {}
    line_of_term = np.empty(len(is_numeric), np.int32)
    for term in np.argsort(~is_numeric, kind="stable"):
        feature, table = projection.feature[term], projection.table[term]
        levels = (
            b"" if table == NUMERIC else projection.level_values[table:][: n_levels[feature] + 1].tobytes()
        )
        key = feature, projection.centre[term], levels
        line_of_term[term] = line_of_input.setdefault(key, len(line_of_input))
    _, distinct = np.unique(line_of_term, return_index=True)
    parts = []
    for terms in distinct[is_numeric[distinct]], distinct[~is_numeric[distinct]]:
        if not len(terms):
            continue
        feature, centre = projection.feature[terms], projection.centre[terms, None]
        value = graph.take(matrix, feature)
        blank = graph.add("IsNaN", value)
        if is_numeric[terms[0]]:
            parts.append(graph.add("Where", blank, double(0), graph.add("Sub", value, centre)))
        else:
            level = graph.add("Where", blank, n_levels[feature, None].astype(np.float64), value)
            entry = graph.add(
                "Add", graph.add("Cast", level, to=TensorProto.INT32), projection.table[terms, None]
            )
            value = graph.add("Cast", graph.take(projection.level_values, entry), to=TensorProto.DOUBLE)
            parts.append(graph.add("Sub", value, centre))
    return graph.join(parts), line_of_term


def _join_members(members: list[Member], n_features: int, leaf_rows: Ints) -> _Forest:
    all_splits = [member.splits if len(member.splits.feature) else _ONE_LEAF for member in members]
    n_leaves = [len(member.leaves.weight) for member in members]
    roots = _starts([len(splits.feature) for splits in all_splits])
    first_outputs = _starts([member.projection.n_outputs for member in members])
    renumbered = [
        splits._replace(
            feature=np.where(splits.feature < n_features, splits.feature, splits.feature + first_output),
            children=np.where(splits.children < 0, splits.children - first_leaf, splits.children + root),
        )
        for splits, root, first_leaf, first_output in zip(
            all_splits, roots, _starts(n_leaves), first_outputs, strict=True
        )
    ]
    return _Forest(
        Splits(*map(np.concatenate, zip(*renumbered, strict=True))),
        roots,
        np.repeat(np.arange(len(members), dtype=np.int32), n_leaves),
        leaf_rows[: sum(n_leaves)],
    )


def _leaf_table(all_leaves: list[Leaves], n_outputs: int) -> tuple[Ints, Floats]:
    """Each leaf's line in a table of outputs. Most leaves of a classifier are pure, and those share lines."""
    if n_outputs == 1:
        values, rows = np.unique(np.concatenate([leaves.value for leaves in all_leaves]), return_inverse=True)
        return rows.astype(np.int32), values[:, None]
    sizes = np.concatenate([np.diff(leaves.start) for leaves in all_leaves])
    labels = np.concatenate([leaves.label for leaves in all_leaves])
    shares = np.concatenate([leaves.value for leaves in all_leaves])
    firsts = np.cumsum(sizes) - sizes
    mixed = (sizes != 1) | (shares[firsts] != 1)
    rows = np.where(mixed, n_outputs + np.cumsum(mixed) - 1, labels[firsts])
    table = np.eye(n_outputs + int(mixed.sum()), n_outputs)
    table[np.repeat(rows, sizes), labels] = shares
    return rows.astype(np.int32), table


def _leaf_lines(graph: Graph, forest: _Forest, features: str) -> str:
    """Each row's line of the leaf table in each tree, by ONNX's own operator with one target a tree."""
    lines = tree_operator(
        graph,
        features,
        forest.splits,
        roots=forest.roots,
        n_targets=len(forest.roots),
        leaf_targets=forest.leaf_members,
        leaf_values=forest.leaf_rows.astype(np.float64),
    )
    return graph.add("Transpose", graph.add("Cast", lines, to=TensorProto.INT32))


def tree_operator(
    graph: Graph,
    features: str,
    splits: Splits,
    *,
    roots: Ints,
    n_targets: int,
    leaf_targets: Ints,
    leaf_values: Floats,
) -> str:
    """The sums of the leaves that each row reaches, as (rows, targets)."""
    is_leaf = splits.children < 0
    child = np.where(is_leaf, ~splits.children, splits.children)
    return graph.add(
        "TreeEnsemble",
        graph.add("Transpose", features),
        n_targets=n_targets,
        tree_roots=roots,
        nodes_featureids=splits.feature,
        nodes_modes=numpy_helper.from_array(np.zeros(len(child), np.uint8)),  # 0 is "at most"
        nodes_splits=numpy_helper.from_array(splits.threshold),
        nodes_missing_value_tracks_true=~splits.blank_right,
        nodes_truenodeids=child[:, 0],
        nodes_trueleafs=is_leaf[:, 0],
        nodes_falsenodeids=child[:, 1],
        nodes_falseleafs=is_leaf[:, 1],
        leaf_targetids=leaf_targets,
        leaf_weights=numpy_helper.from_array(leaf_values),
    )


def _walk(graph: Graph, forest: _Forest, features: str, steps: int) -> str:
    """The same for DAGs, which the tree operator would unfold: a loop moves all rows down a level."""
    splits = forest.splits
    n_splits, n_leaves = len(splits.feature), len(forest.leaf_rows)
    # Each leaf becomes a node whose two children are itself, where finished rows wait.
    waiting = np.arange(n_splits, n_splits + n_leaves, dtype=np.int32)
    children = splits.children.copy()
    children[children < 0] = waiting[~children[children < 0]]
    children = np.concatenate([children, np.column_stack([waiting, waiting])])
    feature, threshold, blank_right = (
        np.pad(array, (0, n_leaves)) for array in (splits.feature, splits.threshold, splits.blank_right)
    )

    step = Graph(graph.unused_names)
    count, going, node = (next(graph.unused_names) for _ in range(3))
    value = step.add("GatherElements", features, step.take(feature, node), axis=0)
    goes_right = step.add(
        "Or",
        step.add("Greater", value, step.take(threshold, node)),
        step.add("And", step.add("IsNaN", value), step.take(blank_right, node)),
    )
    edge = step.add("Add", step.add("Add", node, node), step.add("Cast", goes_right, to=TensorProto.INT32))
    next_node = step.take(children.ravel(), edge)
    still_going = step.add("Identity", going)
    tensor = helper.make_tensor_value_info
    body = helper.make_graph(
        step.nodes,
        "step_down",
        [
            tensor(count, TensorProto.INT64, []),
            tensor(going, TensorProto.BOOL, []),
            tensor(node, TensorProto.INT32, [None, None]),
        ],
        [tensor(still_going, TensorProto.BOOL, []), tensor(next_node, TensorProto.INT32, [None, None])],
        step.constants,
    )
    roots = graph.add("Expand", forest.roots[:, None], graph.add("Shape", features, start=1))
    reached = graph.add("Loop", integer(steps), np.array(True), roots, body=body)
    return graph.take(forest.leaf_rows, graph.add("Sub", reached, np.array(n_splits, np.int32)))
