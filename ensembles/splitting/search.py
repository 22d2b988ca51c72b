"""The one split search: draw features, fill buckets, scan the cuts between them, and refine the best.

It maximises score(left base + left rows) + score(right base + right rows). In a tree the bases are empty. In
a DAG they are the rows that other parents send to the same two children.
"""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Floats, Indices, Offsets, signed
from ensembles.jit import inline
from ensembles.lanes import (
    at_least,
    bit_length,
    eight_zeros,
    first_bits,
    larger,
    largest,
    load8,
    lowest_bit,
    store,
)
from ensembles.randomness import Stream, below
from ensembles.splitting.buckets import (
    PADDING,
    Bucketing,
    Buckets,
    allocate_bucketing,
    fill_buckets,
    gather_ranks,
    hides_cuts,
    last_rank,
)
from ensembles.splitting.criteria import score_cuts
from ensembles.splitting.node import Gathered, Node, add_row, allocate_gathered
from ensembles.splitting.ranks import RankTable
from ensembles.splitting.sorting import DIGITS, make_key, sort_keys, split_key
from ensembles.splitting.sums import (
    BELOW_WINDOW,
    BLANKS_MOVED,
    BOTH_BASES,
    EMPTY,
    LEFT_BASE,
    N_BUCKETS,
    POOL,
    REFINED,
    RIGHT_BASE,
    RUNNING,
    Sums,
    accumulate,
    add_slots,
    aligned_zeros,
    allocate_sums,
    subtract_slots,
    weight_of,
)

NO_FEATURE = -1

_NO_WINDOW = (0, 0)
_ROUNDING = 1e-13  # scores that differ by less than this share count as equal


class Rules(NamedTuple):
    criterion: int
    max_features: int  # drawn for a split
    min_features: int  # if this is fewer, a tree's small nodes draw fewer: see `growing/tapering.py`
    max_depth: int
    min_rows: int  # on each side of a split
    exhaustive: bool  # refine every bucket, not only the two beside the best cut


class FeatureDraw(NamedTuple):
    """How a node draws the features that it searches."""

    features: Indices  # all that the member may split on, which the draw shuffles in place
    n_constant: int  # the first this many are known to be constant in the node
    n_favourites: int  # the last this many are searched first, whatever is drawn
    n_wanted: int
    stream: Stream


class Searcher(NamedTuple):
    """One thread's scratch arrays."""

    table: RankTable
    sums: Sums
    gathered: Gathered
    ranks: Indices  # two rows: the best feature's so far, and the one being searched
    bucketing: Bucketing
    scores: Floats  # of the cuts that were last scanned
    feature_scores: Floats  # by column of the table: its best score when it was last scanned
    keys: Offsets
    spare_keys: Offsets


class Cut(NamedTuple):
    score: float
    feature: int
    rank: int  # the highest that goes left
    blank_right: bool
    crossed: bool  # the left rows join the right base, and the right rows the left
    buffer: int  # the row of `Searcher.ranks` that holds the feature's ranks
    window: tuple[int, int]  # the ranks above the first and up to the second, where a better cut may lie


class _Candidate(NamedTuple):
    """The feature that is being searched."""

    feature: int
    buffer: int
    buckets: Buckets
    n_buckets: int  # those that are occupied


def allocate_searcher(table: RankTable, n_rows: int, n_classes: int) -> Searcher:
    return Searcher(
        table,
        allocate_sums(n_classes),
        allocate_gathered(n_rows, n_classes),
        np.empty((2, n_rows + PADDING), np.uint32),
        allocate_bucketing(n_rows),
        aligned_zeros(N_BUCKETS),
        np.zeros(len(table.start)),
        np.empty(n_rows, np.int64),
        np.empty(n_rows + DIGITS, np.int64),
    )


@inline
def no_cut(score_to_beat: float) -> Cut:
    return Cut(score_to_beat, NO_FEATURE, 0, False, False, 0, _NO_WINDOW)


@inline
def find_split(
    searcher: Searcher, rules: Rules, node: Node, draw: FeatureDraw, has_bases: bool, score_to_beat: float
) -> tuple[Cut, int]:
    """The best cut among features drawn at random, and the new count of constant features.

    A constant feature does not count as drawn, and is moved to the front so that the nodes below can skip it.
    Drawing goes on past `draw.n_wanted` until some feature can be cut.
    """
    best = no_cut(score_to_beat)
    cannot_be_beaten = np.inf if has_bases else node.perfect_score * (1 - _ROUNDING)
    # The features lie in three runs: constant up to `n_constant`, not yet drawn up to `end`, and searched.
    features, n_constant, end = draw.features, draw.n_constant, len(draw.features)
    while n_constant < end and (len(features) - end < draw.n_wanted or best.score == -np.inf):
        is_favourite = len(features) - end < draw.n_favourites
        drawn = end - 1 if is_favourite else n_constant + below(draw.stream, end - n_constant)
        # Its ranks go into the buffer that does not hold those of the best feature.
        feature, buffer = signed(features[np.uint64(drawn)]), 1 - best.buffer
        differing = gather_ranks(searcher.table, feature, node.rows, searcher.ranks[np.uint64(buffer)])
        if not differing:
            swap(features, drawn, n_constant)
            n_constant += 1
            continue
        end -= 1
        swap(features, drawn, end)
        candidate = _sum_buckets(searcher, node, feature, buffer, differing)
        best = _search_feature(searcher, rules, node, candidate, has_bases, best)
        if best.score >= cannot_be_beaten:
            return best, n_constant
    if best.window[1]:  # only the winner is searched inside its buckets
        best = _refine(searcher, rules, node, best)
    return best, n_constant


@inline
def swap(features: Indices, first: int, second: int) -> None:
    one, other = np.uint64(first), np.uint64(second)
    features[one], features[other] = features[other], features[one]


@inline
def _sum_buckets(searcher: Searcher, node: Node, feature: int, buffer: int, differing: int) -> _Candidate:
    """Put the rows into buckets. Slot RUNNING + i then holds all that lies left of the cut after bucket i."""
    sums, ranks = searcher.sums, searcher.ranks[np.uint64(buffer)]
    buckets = fill_buckets(sums, searcher.gathered, node, ranks, differing, searcher.bucketing)
    n_buckets = accumulate(sums, node.n_blocks, buckets.occupied, RUNNING, searcher.bucketing.order)
    add_slots(sums, node.n_blocks, POOL, RUNNING + n_buckets - 1, BOTH_BASES)
    return _Candidate(feature, buffer, buckets, n_buckets)


@inline
def _search_feature(
    searcher: Searcher, rules: Rules, node: Node, candidate: _Candidate, has_bases: bool, best: Cut
) -> Cut:
    """`best`, or a better cut of this feature. Blanks may go either way, and either side to either base."""
    for crossed in range(2 if has_bases else 1):
        for blank_right in range(2 if candidate.buckets.has_blanks else 1):
            best = _search_cuts(searcher, rules, node, candidate, bool(crossed), bool(blank_right), best)
    return best


@inline
def _search_cuts(
    searcher: Searcher,
    rules: Rules,
    node: Node,
    candidate: _Candidate,
    crossed: bool,
    blank_right: bool,
    best: Cut,
) -> Cut:
    """Score the cuts between buckets. Cuts inside them are usually left until the best feature is known."""
    sums, buckets, last = searcher.sums, candidate.buckets, candidate.n_buckets - 1
    origin = _left_origin(sums, node, crossed, blank_right)
    score = _scan(searcher, rules, node, origin, RUNNING, last)
    searcher.feature_scores[np.uint64(candidate.feature)] = score
    # If the rows crowd into so few buckets that no cut between them is allowed, one inside them may be.
    refines_all = hides_cuts(buckets) and (rules.exhaustive or score == best.score == -np.inf)
    if not (refines_all or _beats(score, best.score)):
        return best

    index, window = _first_with(searcher.scores, score, last), _NO_WINDOW
    if hides_cuts(buckets):
        first_refined, last_refined = (0, last) if refines_all else (index, index + 1)
        window = _open_window(searcher, node, buckets, origin, first_refined, last_refined)
    if not buckets.has_blanks:  # then a blank that is met in prediction follows the greater weight
        blank_right = 2 * weight_of(sums, RUNNING + index) < weight_of(sums, RUNNING + last)
    rank = last_rank(buckets, searcher.bucketing, index)
    cut = Cut(score, candidate.feature, rank, blank_right, crossed, candidate.buffer, window)
    if refines_all:
        cut = _refine(searcher, rules, node, cut)
    return cut if _beats(cut.score, best.score) else best


@inline
def _left_origin(sums: Sums, node: Node, crossed: bool, blank_right: bool) -> int:
    """The slot that is added to each running sum to make the left side of a cut."""
    base = RIGHT_BASE if crossed else LEFT_BASE
    if not blank_right:
        return base
    # Blanks fill the first bucket, so every running sum includes them. Subtracting them moves them right.
    subtract_slots(sums, node.n_blocks, BLANKS_MOVED, base, RUNNING)
    return BLANKS_MOVED


@inline
def _scan(searcher: Searcher, rules: Rules, node: Node, origin: int, first_slot: int, n_cuts: int) -> float:
    """Score the running sums from `first_slot` into `searcher.scores`, and return the best score."""
    best = eight_zeros() - np.inf
    for first in range(0, n_cuts, 8):
        scores = score_cuts(searcher.sums, node, origin, first_slot + first, n_cuts - first, rules.min_rows)
        store(searcher.scores, first, scores)
        best = larger(scores, best)
    return largest(best)


@inline
def _first_with(scores: Floats, score: float, n_cuts: int) -> int:
    """The first of the scanned cuts that has this score."""
    matches = 1 << (n_cuts - 1)  # a bit for each cut; if none was allowed, the last will do
    for first in range(0, n_cuts, 8):
        matches |= at_least(load8(scores, first), score - _ROUNDING * abs(score)) << first
    index: int = lowest_bit(matches)
    return index


@inline
def _beats(score: float, other: float) -> bool:
    """Of two equal cuts the first wins, however their sums happened to round."""
    return score - _ROUNDING * abs(score) > other


@inline
def _open_window(
    searcher: Searcher, node: Node, buckets: Buckets, origin: int, first: int, last: int
) -> tuple[int, int]:
    """The ranks in these buckets. What lies to their left is kept in slot BELOW_WINDOW, for `_refine`."""
    if buckets.has_blanks:
        first = max(first, 1)  # there is no cut among the blanks
    add_slots(searcher.sums, node.n_blocks, BELOW_WINDOW, origin, RUNNING + first - 1 if first else EMPTY)
    bucket_width = 1 << buckets.shift
    lowest = last_rank(buckets, searcher.bucketing, first) - bucket_width
    return lowest, last_rank(buckets, searcher.bucketing, last)


@inline
def _refine(searcher: Searcher, rules: Rules, node: Node, cut: Cut) -> Cut:
    """Try every cut inside the window: sort its rows, and scan their distinct values 64 at a time."""
    sums, scratch, lowest = searcher.sums, searcher.bucketing, cut.window[0] + 1
    keys = searcher.keys[: _sort_window(searcher, node, cut)]
    best_score, best_rank, n_done = cut.score, cut.rank, 0
    while n_done < len(keys):
        n_values, n_rows = _bucket_by_value(searcher, node, keys[n_done:])
        n_done += n_rows
        accumulate(sums, node.n_blocks, first_bits(n_values), REFINED, scratch.order[N_BUCKETS:])
        # The cut after the window's last value lies between buckets, and has been scored already.
        n_cuts = n_values - 1 if n_done == len(keys) else n_values
        score = _scan(searcher, rules, node, BELOW_WINDOW, REFINED, n_cuts)
        if _beats(score, best_score):
            index = _first_with(searcher.scores, score, n_cuts)
            best_score, best_rank = score, lowest + signed(scratch.rank_in[index])
        add_slots(sums, node.n_blocks, BELOW_WINDOW, BELOW_WINDOW, REFINED + n_values - 1)
    return Cut(best_score, cut.feature, best_rank, cut.blank_right, cut.crossed, cut.buffer, _NO_WINDOW)


@inline
def _sort_window(searcher: Searcher, node: Node, cut: Cut) -> int:
    """Put the window's rows in `searcher.keys`, ordered by their ranks within it, and return their number."""
    ranks, positions = searcher.ranks[np.uint64(cut.buffer)], searcher.bucketing.of_row
    lowest, span, n_rows = cut.window[0] + 1, cut.window[1] - cut.window[0], 0
    for position in range(len(node.rows)):
        positions[np.uint64(n_rows)] = position  # which the next overwrites, unless it is in the window
        n_rows += signed(np.uint64(ranks[position] - lowest) < np.uint64(span))
    keys = searcher.keys[:n_rows]
    for index in range(n_rows):
        keys[index] = make_key(ranks[positions[index]] - lowest, positions[index])
    sort_keys(keys, searcher.spare_keys, bit_length(span - 1))
    return n_rows


@inline
def _bucket_by_value(searcher: Searcher, node: Node, keys: Offsets) -> tuple[int, int]:
    """Give a bucket to each of the first 64 distinct ranks. Returns the numbers of buckets and rows used."""
    n_values, n_rows, previous = 0, 0, -1
    for key in keys:
        rank, position = split_key(key)
        is_new = rank != previous
        if is_new & (n_values == N_BUCKETS):
            break
        n_values, n_rows, previous = n_values + is_new, n_rows + 1, rank
        searcher.bucketing.rank_in[np.uint64(n_values - 1)] = rank
        add_row(searcher.sums, searcher.gathered, node.n_blocks > 0, position, n_values - 1)
    return n_values, n_rows
