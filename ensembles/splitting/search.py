"""The one split search: draw features, fill buckets, scan the cuts between them, refine the best.

It maximises score(left base + left) + score(right base + right). A tree's bases are zero; in a DAG they
are what other parents send to the same two children.
"""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Indices, Offsets, signed
from ensembles.jit import inline
from ensembles.lanes import at_least, bit_length, largest, lowest_bit
from ensembles.randomness import Stream, below
from ensembles.splitting.buckets import (
    PADDING,
    Bucketing,
    allocate_bucketing,
    fill_buckets,
    gather_ranks,
    last_rank,
)
from ensembles.splitting.criteria import score_cuts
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
    weight_of,
)

NO_FEATURE = -1

_NO_WINDOW = (0, 0)
_ROUNDING = 1e-13  # relative


class Rules(NamedTuple):
    criterion: int
    max_features: int
    max_depth: int
    min_rows: int  # on each side of a split
    exhaustive: bool  # refine every bucket, not only the two beside the best cut


class Searcher(NamedTuple):
    """One thread's scratch arrays."""

    table: RankTable
    sums: Sums
    gathered: Gathered
    ranks: Indices  # two rows: the best feature's so far, and the one being searched
    bucketing: Bucketing
    keys: Offsets
    spare_keys: Offsets


class Cut(NamedTuple):
    score: float
    feature: int
    rank: int  # the highest that goes left
    blank_right: bool
    crossed: bool  # the left rows join the right base, and the right rows the left
    buffer: int  # the row of `Searcher.ranks` that holds the feature's ranks
    window: tuple[int, int]  # ranks, past the first and up to the second, that may hide a better cut


def allocate_searcher(table: RankTable, n_rows: int, n_classes: int) -> Searcher:
    return Searcher(
        table,
        allocate_sums(n_classes),
        allocate_gathered(n_rows, n_classes),
        np.empty((2, n_rows + PADDING), np.uint32),
        allocate_bucketing(n_rows),
        np.empty(n_rows, np.int64),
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

    The first `n_constant` features are known to be constant here, and so in every node below. A constant
    feature does not count as drawn, and drawing goes on until some feature can be cut.
    """
    best = Cut(score_to_beat, NO_FEATURE, 0, False, False, 0, _NO_WINDOW)
    good_enough = np.inf if has_bases else node.perfect_score * (1 - _ROUNDING)
    # features = [constant | not yet drawn | searched]
    end = len(features)
    while n_constant < end and (len(features) - end < rules.max_features or best.score == -np.inf):
        place = np.uint64(n_constant + below(stream, end - n_constant))
        feature, buffer = features[place], 1 - best.buffer
        differing = gather_ranks(searcher.table, feature, node.rows, searcher.ranks[np.uint64(buffer)])
        if not differing:
            features[place], features[np.uint64(n_constant)] = features[np.uint64(n_constant)], feature
            n_constant += 1
            continue
        end -= 1
        features[place], features[np.uint64(end)] = features[np.uint64(end)], feature
        best = _search_feature(searcher, rules, node, signed(feature), buffer, differing, has_bases, best)
        if best.score >= good_enough:
            return best, n_constant
    return (_refine(searcher, rules, node, best) if best.window[1] else best), n_constant


@inline
def _search_feature(
    searcher: Searcher,
    rules: Rules,
    node: Node,
    feature: int,
    buffer: int,
    differing: int,
    has_bases: bool,
    best: Cut,
) -> Cut:
    sums, scratch, n_blocks = searcher.sums, searcher.bucketing, node.n_blocks
    buckets = fill_buckets(
        sums, searcher.gathered, node, searcher.ranks[np.uint64(buffer)], differing, scratch
    )
    n_buckets = accumulate(sums, n_blocks, buckets.occupied, RUNNING, scratch.order)
    combine(sums, n_blocks, POOL, RUNNING + n_buckets - 1, 1.0, BOTH_BASES)
    has_blanks, is_coarse = buckets.has_blanks, buckets.shift > 0
    # Blanks go left or right, and either side may join either base: up to four arrangements.
    for arrangement in range(1 << (has_blanks + has_bases)):
        blank_right, crossed = (arrangement & has_blanks) != 0, (arrangement >> has_blanks) != 0
        origin = LEFT_BASE + crossed
        if blank_right:
            # Blanks are in every running sum, so taking them from the origin moves them right.
            combine(sums, n_blocks, BLANKS_MOVED, origin, -1.0, RUNNING)
            origin = BLANKS_MOVED
        score, index = _scan(sums, rules, node, origin, RUNNING, n_buckets - 1)
        # If buckets are too crowded to allow any cut, there may still be one inside them.
        is_thorough = is_coarse and (rules.exhaustive or score == best.score == -np.inf)
        if not (is_thorough or _beats(score, best.score)):
            continue
        rank, window = BLANK if has_blanks and not index else last_rank(buckets, scratch, index), _NO_WINDOW
        if is_coarse:
            # The window is the two buckets beside the cut, or else all of them; never the blanks'.
            first, last = (0, n_buckets - 1) if is_thorough else (index, index + 1)
            first = max(first, has_blanks)
            window = (
                last_rank(buckets, scratch, first) - (1 << buckets.shift),
                last_rank(buckets, scratch, last),
            )
            combine(sums, n_blocks, BELOW_WINDOW, origin, 1.0, RUNNING + first - 1 if first else EMPTY)
        if not has_blanks:  # then one met later follows the greater weight
            blank_right = 2 * weight_of(sums, RUNNING + index) < weight_of(sums, RUNNING + n_buckets - 1)
        cut = Cut(score, feature, rank, blank_right, crossed, buffer, window)
        if is_thorough:
            cut = _refine(searcher, rules, node, cut)
        if _beats(cut.score, best.score):
            best = cut
    return best


@inline
def _beats(score: float, other: float) -> bool:
    """Of two equal cuts the first wins, however their sums happened to round."""
    return score - _ROUNDING * abs(score) > other


@inline
def _scan(
    sums: Sums, rules: Rules, node: Node, origin: int, first_slot: int, n_cuts: int
) -> tuple[float, int]:
    """The best score among the running sums from `first_slot`, and which of them has it."""
    best_score, best_index = -np.inf, 0
    for first in range(0, n_cuts, 8):
        scores = score_cuts(
            sums,
            node.criterion,
            node.n_blocks,
            origin,
            first_slot + first,
            min(n_cuts - first, 8),
            rules.min_rows,
        )
        score = largest(scores)
        index = first + lowest_bit(at_least(scores, score - _ROUNDING * abs(score)) | 1 << 7)
        is_better = _beats(score, best_score)
        best_index += (index - best_index) * is_better
        best_score = score if is_better else best_score
    return best_score, best_index


@inline
def _refine(searcher: Searcher, rules: Rules, node: Node, cut: Cut) -> Cut:
    """Try every cut inside the window: sort its rows, and scan 64 values at a time."""
    sums, scratch, ranks = searcher.sums, searcher.bucketing, searcher.ranks[cut.buffer]
    lowest, span, n_keys = cut.window[0] + 1, cut.window[1] - cut.window[0], 0
    for position in range(len(node.rows)):
        scratch.of_row[np.uint64(n_keys)] = position
        n_keys += signed(np.uint64(ranks[position] - lowest) < np.uint64(span))
    keys = searcher.keys[:n_keys]
    for index in range(n_keys):
        keys[index] = (ranks[scratch.of_row[index]] - lowest) << 32 | scratch.of_row[index]
    sort_by_high_half(keys, searcher.spare_keys, bit_length(span - 1))
    best_score, best_rank, start = cut.score, cut.rank, 0
    while start < n_keys:
        n_values, previous = 0, -1
        for key in keys[start:]:
            is_new = key >> 32 != previous
            if is_new & (n_values == N_BUCKETS):
                break
            n_values, previous, start = n_values + is_new, key >> 32, start + 1
            scratch.rank_in[np.uint64(n_values - 1)] = lowest + previous
            add_row(sums, searcher.gathered, node.n_blocks > 0, key & LOW_HALF, n_values - 1)
        accumulate(sums, node.n_blocks, ~(-2 << (n_values - 1)), REFINED, scratch.order[N_BUCKETS:])
        # The cut after the window's last value lies between buckets, and has been scored.
        score, index = _scan(sums, rules, node, BELOW_WINDOW, REFINED, n_values - (start == n_keys))
        if _beats(score, best_score):
            best_score, best_rank = score, signed(scratch.rank_in[index])
        combine(sums, node.n_blocks, BELOW_WINDOW, BELOW_WINDOW, 1.0, REFINED + n_values - 1)
    return Cut(best_score, cut.feature, best_rank, cut.blank_right, cut.crossed, cut.buffer, _NO_WINDOW)
