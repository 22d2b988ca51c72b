"""The one split search: draw features, fill buckets, scan the cuts between them, refine the best.

It maximises score(left base + left) + score(right base + right). A tree's bases are zero; in a DAG they
are what other parents send to the same two children.
"""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Indices, Offsets
from ensembles.jit import inline
from ensembles.lanes import bit_length, choose
from ensembles.randomness import Stream, below
from ensembles.splitting.buckets import PADDING, fill_buckets, gather_ranks, last_rank
from ensembles.splitting.criteria import score_cut
from ensembles.splitting.node import Gathered, Node, add_row, allocate_gathered
from ensembles.splitting.ranks import BLANK, RankTable
from ensembles.splitting.sorting import DIGITS, LOW_HALF, sort_by_high_half
from ensembles.splitting.sums import (
    BELOW_WINDOW,
    BLANKS_MOVED,
    BOTH_BASES,
    EMPTY,
    LEFT_BASE,
    N_BUCKETS,
    POOL,
    REFINED,
    RUNNING,
    Sums,
    accumulate,
    allocate_sums,
    combine,
)

NO_FEATURE = -1


class Rules(NamedTuple):
    criterion: int
    max_features: int
    max_depth: int
    min_rows: int  # on each side of a split
    min_weight: float
    exhaustive: bool  # refine every bucket, not only the two beside the best cut


class Searcher(NamedTuple):
    """One thread's scratch arrays."""

    table: RankTable
    sums: Sums
    gathered: Gathered
    ranks: Indices  # two rows: the best feature's so far, and the one being searched
    rank_in: Indices  # bucket -> rank
    keys: Offsets
    spare_keys: Offsets


class Cut(NamedTuple):
    score: float
    feature: int
    rank: int  # the highest that goes left
    blank_right: bool
    crossed: bool  # the left rows join the right base, and the right rows the left
    buffer: int  # the row of `Searcher.ranks` that holds the feature's ranks


def allocate_searcher(table: RankTable, n_rows: int, n_classes: int) -> Searcher:
    return Searcher(
        table,
        allocate_sums(n_classes),
        allocate_gathered(n_rows, n_classes),
        np.empty((2, n_rows + PADDING), np.uint32),
        np.empty(N_BUCKETS, np.uint32),
        np.empty(n_rows + 1, np.int64),
        np.empty(n_rows + DIGITS, np.int64),
    )


@inline
def find_split(
    searcher: Searcher,
    rules: Rules,
    node: Node,
    features: Indices,
    n_constant: int,
    stream: Stream,
    has_bases: bool,
    score_to_beat: float,
) -> tuple[Cut, int]:
    """The best cut among `max_features` features drawn at random, and the new count of constant features.

    The first `n_constant` features are known to be constant here, and so in every node below. As in
    scikit-learn they count as drawn, and drawing goes on until some feature can be cut.
    """
    best = Cut(score_to_beat, NO_FEATURE, 0, False, False, 0)
    # features = [known constants | new constants | not yet drawn | searched]
    undrawn_constants, end, n_drawn = n_constant, len(features), 0
    while n_constant < end and (n_drawn < rules.max_features or best.score == -np.inf):
        n_drawn += 1
        place = n_constant + below(stream, end - n_constant + undrawn_constants) - undrawn_constants
        if place < n_constant:
            undrawn_constants -= 1
            continue
        feature, buffer = features[np.uint64(place)], 1 - best.buffer
        lowest, highest = gather_ranks(searcher.table, feature, node.rows, searcher.ranks[buffer])
        if lowest == highest:
            features[np.uint64(place)], features[n_constant] = features[n_constant], feature
            n_constant += 1
            continue
        end -= 1
        features[np.uint64(place)], features[end] = features[end], feature
        best = _search_feature(
            searcher, rules, node, np.int64(feature), buffer, lowest, highest, has_bases, best
        )
    return best, n_constant


@inline
def _search_feature(
    searcher: Searcher,
    rules: Rules,
    node: Node,
    feature: int,
    buffer: int,
    lowest: int,
    highest: int,
    has_bases: bool,
    best: Cut,
) -> Cut:
    sums, ranks, n_blocks = searcher.sums, searcher.ranks[buffer], node.n_blocks
    buckets = fill_buckets(sums, searcher.gathered, node, ranks, lowest, highest, searcher.rank_in)
    n_buckets = accumulate(sums, n_blocks, buckets.occupied, RUNNING)
    combine(sums, n_blocks, POOL, RUNNING + n_buckets - 1, 1.0, BOTH_BASES)
    has_blanks = lowest == BLANK
    # Blanks go left or right, and either side may join either base: up to four arrangements.
    for arrangement in range(1 << (has_blanks + has_bases)):
        blank_right, crossed = (arrangement & has_blanks) != 0, (arrangement >> has_blanks) != 0
        origin = LEFT_BASE + crossed
        if blank_right:
            combine(sums, n_blocks, BLANKS_MOVED, origin, -1.0, RUNNING)
            origin = BLANKS_MOVED
        score, index = _scan(sums, rules, node, origin, RUNNING, n_buckets - 1)
        is_coarse = buckets.shift > 0
        if score <= best.score and not (is_coarse and (rules.exhaustive or score == -np.inf)):
            continue
        rank = last_rank(buckets, searcher.rank_in, index)
        if is_coarse:
            # The window of ranks is (floor, ceiling]; `n_below` buckets lie under it.
            n_below, ceiling = int(has_blanks), highest
            if not rules.exhaustive and score > -np.inf:
                n_below, ceiling = max(index, n_below), last_rank(buckets, searcher.rank_in, index + 1)
            floor = last_rank(buckets, searcher.rank_in, n_below - 1) if n_below else BLANK
            combine(sums, n_blocks, BELOW_WINDOW, origin, 1.0, RUNNING + n_below - 1 if n_below else EMPTY)
            score, rank = _refine(searcher, rules, node, ranks, floor, ceiling, score, rank)
        if score > best.score:
            best = Cut(score, feature, rank, blank_right, crossed, buffer)
    return best


@inline
def _scan(
    sums: Sums, rules: Rules, node: Node, origin: int, first_slot: int, n_cuts: int
) -> tuple[float, int]:
    """The best score among the running sums from `first_slot`, and which of them has it."""
    least = (float(rules.min_rows), rules.min_weight)
    best_score, best_index = -np.inf, 0
    for index in range(n_cuts):
        score = score_cut(sums, node.criterion, node.n_blocks, origin, first_slot + index, least)
        best_index = choose(score > best_score, index, best_index)
        best_score = score if score > best_score else best_score
    return best_score, best_index


@inline
def _refine(
    searcher: Searcher,
    rules: Rules,
    node: Node,
    ranks: Indices,
    floor: int,
    ceiling: int,
    best_score: float,
    best_rank: int,
) -> tuple[float, int]:
    """Try every cut among the ranks in (floor, ceiling]: sort those rows, and scan 64 values at a time."""
    sums, n_keys = searcher.sums, 0
    for position in range(len(node.rows)):
        offset = ranks[position] - floor - 1
        searcher.keys[np.uint64(n_keys)] = offset << 32 | position
        n_keys += np.uint64(offset) < np.uint64(ceiling - floor)
    keys = searcher.keys[:n_keys]
    sort_by_high_half(keys, searcher.spare_keys, bit_length(ceiling - floor))
    start = 0
    while start < n_keys:
        chunk, n_values, previous = keys[start:], 0, -1
        for key in chunk:
            is_new = key >> 32 != previous
            if is_new and n_values == N_BUCKETS:
                break
            n_values, previous, start = n_values + is_new, key >> 32, start + 1
            searcher.rank_in[n_values - 1] = previous + floor + 1
            add_row(sums, searcher.gathered, node.n_blocks, key & LOW_HALF, n_values - 1)
        accumulate(sums, node.n_blocks, ~(-2 << (n_values - 1)), REFINED)
        # The cut after the window's last value lies between buckets, and has been scored.
        score, index = _scan(sums, rules, node, BELOW_WINDOW, REFINED, n_values - (start == n_keys))
        if score > best_score:
            best_score, best_rank = score, np.int64(searcher.rank_in[index])
        combine(sums, node.n_blocks, BELOW_WINDOW, BELOW_WINDOW, 1.0, REFINED + n_values - 1)
    return best_score, best_rank
