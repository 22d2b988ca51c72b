"""Splits predictions into one contribution for each uploaded column."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ensembles.arrays import Floats, Ints, Offsets
from ensembles.errors import InputError
from ensembles.explaining.sampled import draw_steps, sampled_shapley
from ensembles.explaining.slopes import average_slopes, served, share_remainder
from ensembles.explaining.tree_shap import tree_shap
from ensembles.model import Model
from ensembles.model.member import Member
from ensembles.parallel import map_in_order
from ensembles.progress import Progress, portion
from ensembles.schema import Schema

Method = Literal["tree_shap", "sampled_shapley"]
DEFAULT_SAMPLES = 128
# Each step of TreeSHAP's progress covers this many rows of one member.
BLOCK_ROWS = 64


class Explanation(NamedTuple):
    """A row's base value and contributions add up to its value: the prediction, or a class's probability."""

    method: Method
    predictions: NDArray[Any]
    values: Floats
    base_values: Floats
    contributions: Floats
    """(rows, columns), in the order of `model.schema.names`."""
    classes: Offsets
    """The index of the class that each row explains; 0 for regression."""


def explanation_method(model: Model) -> Method:
    is_exact = model.algorithm not in ("rotation_forest", "decision_jungle") and all(
        map(_is_plain_tree, model.members)
    )
    return "tree_shap" if is_exact else "sampled_shapley"


def explain(
    model: Model,
    matrix: Floats,
    *,
    label: Any = None,
    background: Floats | None = None,
    samples: int = DEFAULT_SAMPLES,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Explanation:
    """Explain encoded rows; for a classifier, the probability of `label`.

    Without a label it is that of the model's positive class, if it has chosen one, or of the class answered.
    `background`, encoded rows that stand for a column being unknown, is needed only by the sampled method.
    """
    means = np.array(model.means(matrix, threads))
    outputs = model.aggregation.outputs(list(means))
    answers = outputs if model.classes is None else model.probabilities(outputs)
    decision = model.aggregation.decision
    if label is not None:
        classes = np.full(len(matrix), class_index(model, label))
    elif decision.positive is not None:
        classes = np.full(len(matrix), decision.positive)
    else:
        classes = decision.choose(answers)
    method = explanation_method(model)
    if method == "tree_shap":
        base_values, contributions = _exact(model, matrix, means, classes, threads, portion(progress))
    elif background is None or not len(background):
        raise InputError(
            "This model is explained against background rows, and there are none.", field="background"
        )
    else:
        base_values, contributions = _sampled(
            model, matrix, classes, background, samples, seed, threads, portion(progress)
        )
    values = answers[np.arange(len(matrix)), classes]
    return Explanation(method, model.decide(outputs), values, base_values, contributions, classes)


def answer_table(model: Model, matrix: Floats, threads: int | None) -> Floats:
    """Every class's probability, or the predicted value as the only column."""
    outputs = model.outputs(matrix, threads=threads)
    return outputs if model.classes is None else model.probabilities(outputs)


def class_index(model: Model, label: Any) -> int:
    if model.classes is None:
        raise InputError("A regression model has no labels.", field="label")
    index = model.target.encode([label])[0]
    if not index >= 0:
        raise InputError(f"{label!r} is not one of the model's classes.", field="label")
    return int(index)


def _is_plain_tree(member: Member) -> bool:
    """Whether no child is shared and every split tests a single column."""
    # Every node has a parent, so a shared child leaves fewer leaves than a tree would have.
    is_tree = len(member.leaves.weight) == len(member.splits.feature) + 1
    return (is_tree or member.is_sequence) and bool((np.diff(member.projection.start) == 1).all())


def _exact(
    model: Model, matrix: Floats, means: Floats, classes: Offsets, threads: int | None, progress: Progress
) -> tuple[Floats, Floats]:
    """Split each mean that the answer follows by TreeSHAP, and weigh it by how fast the answer follows."""
    aggregation, explained = model.aggregation, None if model.classes is None else classes
    parts = model.members_by_part
    typical = np.array([np.mean([_typical(member, model.n_outputs) for member in part], 0) for part in parts])
    start = np.broadcast_to(typical[:, None], means.shape)

    # A class's probability follows its own share in a forest, but every class's score under a softmax.
    followed = []
    for part in range(len(parts)):
        follows_all = model.n_outputs == 1 or aggregation.parts[part].link != "identity"
        for output in range(model.n_outputs):
            followed.append((part, output, np.flatnonzero((classes == output) | follows_all)))
    contributions = np.zeros((len(matrix), len(model.schema.names)))
    work = np.cumsum([0] + [len(rows) * len(parts[part]) for part, _, rows in followed])
    for index, (part, output, rows) in enumerate(followed):
        if len(rows):
            step = portion(progress, work[index] / work[-1], work[index + 1] / work[-1])
            own = None if explained is None else explained[rows]
            slopes = average_slopes(aggregation, start[:, rows], means[:, rows], part, output, own)
            shapley = _mean_shapley(parts[part], model.schema, matrix[rows], output, threads, step)
            contributions[rows] += slopes[:, None] * shapley
    base_values = served(aggregation, start, explained)
    if not aggregation.is_linear:
        contributions = share_remainder(contributions, served(aggregation, means, explained) - base_values)
    return base_values, contributions


def _typical(member: Member, n_outputs: int) -> Floats:
    """The member's mean outputs over its training rows."""
    leaves, trees = member.leaves, member.trees
    if member.is_sequence:
        tree = np.repeat(np.arange(len(trees.output)), np.diff(trees.start) + 1)
        shares = leaves.weight / np.bincount(tree, leaves.weight)[tree]
        return np.asarray(np.bincount(trees.output[tree], shares * leaves.value, n_outputs), np.float64)
    if not len(leaves.start):
        return np.array([(leaves.value * leaves.weight).sum() / leaves.weight.sum()])
    weighted = leaves.value * np.repeat(leaves.weight, np.diff(leaves.start))
    return np.asarray(np.bincount(leaves.label, weighted, n_outputs) / leaves.weight.sum())


def _mean_shapley(
    members: Sequence[Member],
    schema: Schema,
    matrix: Floats,
    output: int,
    threads: int | None,
    progress: Progress,
) -> Floats:
    """Each column's part in the members' mean for one output, as (rows, columns)."""
    tasks = [
        (slice(at, at + BLOCK_ROWS), member) for at in range(0, len(matrix), BLOCK_ROWS) for member in members
    ]

    def explain_member(task: tuple[slice, Member]) -> tuple[Ints, Floats]:
        rows, member = task
        return tree_shap(member, schema, matrix[rows], output)

    contributions = np.zeros((len(matrix), len(schema.names)))
    for done, (columns, values) in enumerate(map_in_order(explain_member, tasks, threads)):
        np.add.at(contributions[tasks[done][0]].T, columns, values.T)
        progress((done + 1) / len(tasks))
    return contributions / len(members)


def _sampled(
    model: Model,
    matrix: Floats,
    classes: Offsets,
    background: Floats,
    samples: int,
    seed: int,
    threads: int | None,
    progress: Progress,
) -> tuple[Floats, Floats]:
    # Every row gets the same walks, so that its values do not depend on the batch around it.
    random = np.random.default_rng(seed)
    background = background[random.permutation(len(background))[: (samples + 1) // 2]]
    columns = _used_columns(model)
    steps = draw_steps(samples, len(columns), random)
    # An unused column shares the slot of a neighbour, where it changes nothing.
    slots = np.searchsorted(columns, model.schema.feature_columns).clip(max=len(columns) - 1).astype(np.int32)

    base_values, contributions = np.zeros(len(matrix)), np.zeros((len(matrix), len(model.schema.names)))
    for index, row in enumerate(matrix):

        def output(points: Floats, explained: int = classes[index]) -> Floats:
            return answer_table(model, points, threads)[:, explained]

        base_values[index], contributions[index, columns] = sampled_shapley(
            output,
            row,
            background,
            steps,
            slots,
            cells_per_row=len(row) + model.n_outputs,
            progress=portion(progress, index / len(matrix), (index + 1) / len(matrix)),
        )
    return base_values, contributions


def _used_columns(model: Model) -> Offsets:
    """The columns that some split depends on; or the first, for a model with no splits."""
    n_features = len(model.schema.feature_columns)
    is_used = np.zeros(n_features, np.bool_)
    for splits, _, projection, _, pairs in model.members:
        is_tested = np.bincount(splits.feature, minlength=n_features + projection.n_outputs) > 0
        is_used |= is_tested[:n_features]
        is_used[
            projection.feature[
                np.repeat(is_tested[n_features:][: projection.n_outputs], np.diff(projection.start))
            ]
        ] = True
        is_used[pairs.first] = is_used[pairs.second] = True
    is_used[0] |= not is_used.any()
    return np.unique(model.schema.feature_columns[is_used]).astype(np.int64)
