"""The top of one tree or DAG, in terms of the user's own columns and labels."""

import math
from collections import deque
from collections.abc import Collection, Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field

from ensembles.arrays import Floats, Ints
from ensembles.errors import InputError
from ensembles.model.exports.shape import has_shared_children, height
from ensembles.model.member import NO_INTS, NUMERIC, Leaves, Member
from ensembles.model.model import Model
from ensembles.model.pairs import all_features

MAX_DEPTH = 200
MAX_NODES = 100_000
MAX_LEVELS = 2_000_000
_LEVELS_IN_A_CONDITION = 6

Label = bool | int | float | str
# For each order of categories, the range (low, high] of it that the splits above have left.
Ranges = dict[int, tuple[float, float]]


class Split(BaseModel):
    """A test: the value is at most `threshold`, is one of `levels`, or, with neither, is blank."""

    kind: Literal["split"] = "split"
    id: int
    depth: int
    feature: str = Field(description="A column, a part of a date column, or one of the components.")
    threshold: float | None = None
    instant: str | None = Field(
        default=None, description="A date's threshold in UTC; that is seconds since 1970."
    )
    levels: list[str] | None = None
    condition: str = Field(description="The test in words; a long list of levels is cut short.")
    blank: Literal["yes", "no"] | None = Field(
        description="The branch that a blank or an unseen level takes; null for a component, which has none."
    )
    yes: int
    no: int


class Share(BaseModel):
    label: Label
    probability: float


class Leaf(BaseModel):
    kind: Literal["leaf"] = "leaf"
    id: int
    depth: int
    prediction: Label = Field(description="In a boosted tree, the number that the leaf adds to the score.")
    shares: list[Share] | None = Field(description="The classes that the leaf holds, likeliest first.")
    weight: float = Field(description="The training weight that reached the leaf.")


class Cut(BaseModel):
    """A split below the chosen depth."""

    kind: Literal["cut"] = "cut"
    id: int
    depth: int


class Term(BaseModel):
    """`(value - centre) * weight`. A blank number adds 0; a category's value is its code."""

    feature: str
    centre: float
    weight: float
    codes: dict[str, int] | None = Field(default=None, description="The levels whose code is not 0.")
    blank_code: int | None = None


class Component(BaseModel):
    """A rotated feature: the sum of its terms, in order."""

    name: str
    terms: list[Term]


class MemberView(BaseModel):
    index: int
    shape: Literal["tree", "dag"]
    n_trees: int = Field(description="The trees of a boosted member, of which this is one; otherwise 1.")
    adds_to: str | None = Field(description="For a boosted tree, the score that its leaves are added to.")
    n_nodes: int = Field(description="Of the whole tree or DAG, shown or not.")
    height: int = Field(description="The splits on its longest path.")
    nodes: list[Annotated[Split | Leaf | Cut, Field(discriminator="kind")]] = Field(
        description="Breadth first from the root; a shared child appears once."
    )
    components: list[Component]


def view_member(
    model: Model, index: int, depth: int = 4, *, tree: int = 0, opened: Collection[int] = ()
) -> MemberView:
    """Member `index` of the model, to `depth` splits below its root, and further at the `opened` splits.

    A boosted member is a sequence of trees, and `tree` chooses one.
    """
    member = _tree_or_dag(model, index, tree)
    if not 1 <= depth <= MAX_DEPTH:
        raise InputError(f"The depth must be from 1 to {MAX_DEPTH}.", field="depth")
    is_dag = has_shared_children(member.splits)
    describer = _Describer(model, member, is_boosted=model.members[index].is_sequence)
    nodes: list[Split | Leaf | Cut] = []
    root = 0 if len(member.splits.feature) else ~0
    queue: deque[tuple[int, int, Ranges]] = deque([(root, 0, {})])
    queued = {root}
    n_levels = 0
    while queue:
        if len(queued) > MAX_NODES or n_levels > MAX_LEVELS:
            raise InputError(
                f"A view lists at most {MAX_NODES:,} nodes and {MAX_LEVELS:,} levels. Ask for less depth.",
                field="depth",
            )
        node, level, ranges = queue.popleft()
        if node < 0:
            nodes.append(describer.leaf(node, level))
        elif level >= depth and node not in opened:
            nodes.append(Cut(id=node, depth=level))
        else:
            nodes.append(split := describer.split(node, level, ranges))
            n_levels += len(split.levels or ())
            for side, child in enumerate(member.splits.children[node].tolist()):
                if child not in queued:
                    queued.add(child)
                    # In a DAG another parent may send the levels that this one does not.
                    queue.append((child, level + 1, {} if is_dag else describer.narrow(ranges, node, side)))
    return MemberView(
        index=index,
        shape="dag" if is_dag else "tree",
        n_trees=_count_trees(model.members[index]),
        adds_to=_score_name(model, index, tree),
        n_nodes=member.n_nodes,
        height=height(member.splits),
        nodes=nodes,
        components=[component for _, component in sorted(describer.components.items())],
    )


def row_path(model: Model, index: int, row: Floats, *, tree: int = 0) -> list[int]:
    """The ids of the nodes that one encoded row passes in member `index`, from the root to its leaf."""
    member = _tree_or_dag(model, index, tree)
    splits = member.splits
    values = all_features(member, row[None], model.schema.feature_levels)[:, 0]
    path = []
    node = 0 if len(splits.feature) else ~0
    while node >= 0:
        path.append(node)
        value = values[splits.feature[node]]
        goes_right = splits.blank_right[node] if np.isnan(value) else value > splits.threshold[node]
        node = int(splits.children[node, int(goes_right)])
    return [*path, _node_id(member, node)]


def _tree_or_dag(model: Model, index: int, tree: int) -> Member:
    if not 0 <= index < len(model.members):
        raise InputError(f"The members are numbered 0 to {len(model.members) - 1}.", field="index")
    member = model.members[index]
    if not 0 <= tree < _count_trees(member):
        raise InputError(
            f"The trees of member {index} are numbered 0 to {_count_trees(member) - 1}.", field="tree"
        )
    if not member.is_sequence:
        return member
    # A sequence that found nothing to learn is shown as one leaf that adds nothing.
    return (
        member.tree(tree)
        if len(member.trees.output)
        else Member(member.splits, Leaves(np.zeros(1), np.zeros(1), NO_INTS, NO_INTS))
    )


def _count_trees(member: Member) -> int:
    return max(len(member.trees.output), 1)


def _score_name(model: Model, index: int, tree: int) -> str | None:
    member = model.members[index]
    if not member.is_sequence:
        return None
    if model.classes is None:
        part = [part for part in model.aggregation.parts if part.first_member <= index][-1]
        return "the logarithm of the prediction" if part.link == "log" else "the prediction"
    if model.n_outputs == 1:
        return f"the log-odds of {model.classes.tolist()[1]!r}"
    output = member.trees.output[tree] if len(member.trees.output) else 0
    return f"the score of {model.classes.tolist()[output]!r}"


def _node_id(member: Member, node: int) -> int:
    return node if node >= 0 else len(member.splits.feature) + ~node


def quoted(name: str) -> str:
    """A name as it can stand in a rule: `repr` also escapes whatever a terminal would act on."""
    return name if name.replace(".", "_").isidentifier() and name.isprintable() else repr(name)


def membership(feature: str, levels: list[str], limit: int | None = None) -> str:
    listed = [repr(level) for level in levels[:limit]]
    if len(listed) < len(levels):
        listed.append(f"and {len(levels) - len(listed):,} more")
    if len(levels) == 1:
        return f"{quoted(feature)} is {listed[0]}"
    return f"{quoted(feature)} in {{{', '.join(listed)}}}"


class _Describer:
    """Puts one member's nodes into words, and gathers the components that they use."""

    def __init__(self, model: Model, member: Member, *, is_boosted: bool) -> None:
        self.schema = model.schema
        self.member = member
        self.names = list(model.schema.feature_names)
        self.classes: list[Label] | None = (
            None if model.classes is None or is_boosted else model.classes.tolist()
        )
        self.components: dict[int, Component] = {}
        self.component_prefix = "component_"
        while any(name.startswith(self.component_prefix) for name in self.names):
            self.component_prefix += "_"

    def leaf(self, node: int, depth: int) -> Leaf:
        leaves, leaf = self.member.leaves, ~node
        prediction: Label
        shares = None
        if self.classes is None:
            prediction = float(leaves.value[leaf])
        else:
            if len(leaves.start):
                entries = slice(leaves.start[leaf], leaves.start[leaf + 1])
                held = sorted(
                    zip(leaves.label[entries].tolist(), leaves.value[entries].tolist(), strict=True)
                )
            else:
                held = [(0, 1 - float(leaves.value[leaf])), (1, float(leaves.value[leaf]))]
            held.sort(key=lambda entry: -entry[1])
            shares = [Share(label=self.classes[label], probability=share) for label, share in held if share]
            prediction = shares[0].label
        weight = float(leaves.weight[leaf])
        return Leaf(
            id=_node_id(self.member, node), depth=depth, prediction=prediction, shares=shares, weight=weight
        )

    def split(self, node: int, depth: int, ranges: Ranges) -> Split:
        splits = self.member.splits
        feature, threshold = int(splits.feature[node]), float(splits.threshold[node])
        left, right = (_node_id(self.member, child) for child in splits.children[node].tolist())
        if not self._is_category(feature):
            name = self._numeric_name(feature)
            if math.isinf(threshold):
                yes, no = (right, left) if threshold > 0 else (left, right)
                condition = f"{quoted(name)} is blank"
                return Split(
                    id=node, depth=depth, feature=name, condition=condition, blank="yes", yes=yes, no=no
                )
            instant = self._instant(feature, threshold)
            return Split(
                id=node,
                depth=depth,
                feature=name,
                threshold=threshold,
                instant=instant,
                # repr gives the shortest digits that read back as the same double.
                condition=f"{quoted(name)} <= {threshold!r}" + (f" ({instant})" if instant else ""),
                blank=None if feature >= len(self.names) else "no" if splits.blank_right[node] else "yes",
                yes=left,
                no=right,
            )
        name, levels, values = self._level_values(feature)
        goes_left = values <= threshold
        low, high = ranges.get(feature, (-np.inf, np.inf))
        # Listing the side that blanks do not take keeps the rule true of unseen levels as well.
        listed = (goes_left != goes_left[-1]) & (low < values) & (values <= high)
        chosen = [levels[level] for level in np.flatnonzero(listed).tolist()]
        return Split(
            id=node,
            depth=depth,
            feature=name,
            levels=chosen,
            condition=membership(name, chosen, _LEVELS_IN_A_CONDITION),
            blank="no",
            yes=right if goes_left[-1] else left,
            no=left if goes_left[-1] else right,
        )

    def narrow(self, ranges: Ranges, node: int, side: int) -> Ranges:
        feature, threshold = int(self.member.splits.feature[node]), float(self.member.splits.threshold[node])
        if not self._is_category(feature):
            return ranges
        low, high = ranges.get(feature, (-np.inf, np.inf))
        return {**ranges, feature: (max(low, threshold), high) if side else (low, min(high, threshold))}

    def _is_category(self, feature: int) -> bool:
        """Whether a feature is one category's order and nothing else, or that of a pair of categories."""
        output, projection = feature - len(self.names), self.member.projection
        if not 0 <= output < projection.n_outputs:
            return output >= 0
        first, end = projection.start[output : output + 2].tolist()
        return bool(end == first + 1 and projection.table[first] != NUMERIC)

    def _level_values(self, feature: int) -> tuple[str, Sequence[str], Floats]:
        """Such a feature's name, its levels, and their values followed by that of any other level."""
        output, projection = feature - len(self.names), self.member.projection
        if output >= projection.n_outputs:
            return self._pair(output - projection.n_outputs)
        term = projection.start[output]
        name, levels, codes = self._category(term)
        return name, levels, (codes - projection.centre[term]) * projection.weight[term]

    def _pair(self, pair: int) -> tuple[str, Sequence[str], Floats]:
        pairs = self.member.pairs
        own = slice(*pairs.start[pair : pair + 2])
        first, second = (self.schema.columns[feature[pair]] for feature in (pairs.first, pairs.second))
        firsts, seconds = (*first.levels, ""), (*second.levels, "")
        indices = (divmod(int(key), len(seconds)) for key in pairs.key[own])
        levels = [f"{firsts[one]} & {seconds[other]}" for one, other in indices]
        return f"{first.name} & {second.name}", levels, np.append(pairs.value[own], float(pairs.unseen[pair]))

    def _category(self, term: int) -> tuple[str, tuple[str, ...], Ints]:
        """A term's column name, its levels, and their codes followed by that of a blank."""
        projection = self.member.projection
        feature, table = projection.feature[term], projection.table[term]
        levels = self.schema.columns[self.schema.feature_columns[feature]].levels
        return self.names[feature], levels, projection.level_values[table : table + len(levels) + 1]

    def _numeric_name(self, feature: int) -> str:
        output = feature - len(self.names)
        if output < 0:
            return self.names[feature]
        if output not in self.components:
            terms = range(*self.member.projection.start[output : output + 2])
            self.components[output] = Component(
                name=f"{self.component_prefix}{output}", terms=[self._term(term) for term in terms]
            )
        return self.components[output].name

    def _term(self, term: int) -> Term:
        projection = self.member.projection
        described = Term(
            feature=self.names[projection.feature[term]],
            centre=float(projection.centre[term]),
            weight=float(projection.weight[term]),
        )
        if projection.table[term] != NUMERIC:
            _, levels, codes = self._category(term)
            described.codes = {levels[level]: int(codes[level]) for level in np.flatnonzero(codes[:-1])}
            described.blank_code = int(codes[-1])
        return described

    def _instant(self, feature: int, seconds: float) -> str | None:
        if feature >= len(self.schema.columns) or self.schema.columns[feature].type != "datetime":
            return None
        return str(np.floor(seconds).astype("datetime64[s]"))
