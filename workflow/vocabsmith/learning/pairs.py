"""Every pair of neighbouring symbols: how often it occurs, and where.

A token covers `spans[symbol]` positions and is written at its first and its last, so both of its
neighbours are one step away. A merge always makes a new symbol, and so only new pairs. These are
filed once, side by side, and their counts can only fall afterwards. No hash table is needed.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from vocabsmith.compiling import compiled
from vocabsmith.learning.limits import Limits
from vocabsmith.learning.sequences import GAP, Int32s, Int64s, Sequences

_NO_PAIR = 0


class Pairs:
    """The pairs of some sequences, numbered from 1 up to `size`, exclusive."""

    def __init__(self, sequences: Sequences) -> None:
        self._symbols, self._weights = sequences.symbols.copy(), sequences.weights
        lists = sequences.documents
        documents = lists.values.dictionary_encode()
        self._words = (
            sequences.ends,
            sequences.occurrences,
            lists.is_null().to_numpy(zero_copy_only=False),
            lists.offsets.to_numpy(),
            documents.indices.to_numpy(),
        )
        self._latest_pair: Int32s = np.zeros(len(documents.dictionary), np.int32)
        self._next_symbol = len(sequences.names)
        length = len(self._symbols)
        # Each merged occurrence files two pairs at most. Pages never touched take no memory.
        most_pairs, most_symbols = 3 * length + 2, self._next_symbol + length
        self.size = 1
        self.counts = np.zeros(most_pairs, np.int64)
        self.lefts, self.rights = np.zeros(most_pairs, np.int32), np.zeros(most_pairs, np.int32)
        self._places, self._bounds = np.zeros(most_pairs, np.int32), np.zeros(most_pairs, np.int32)
        self._pair_at = np.zeros(length, np.int32)
        self._pair_with = np.zeros(most_symbols, np.int32)
        self._spans = np.zeros(most_symbols, np.int32)
        self._spans[: self._next_symbol] = 1
        narrowest = np.int16 if self._next_symbol < 1 << 15 else np.int32
        order = np.argsort(self._symbols.astype(narrowest), kind="stable").astype(np.int32)
        for start, end in pairwise(np.cumsum(np.bincount(self._symbols - GAP)).tolist()):
            if start < end:
                self._file(order[start:end], leftward=False)

    def is_common(self, pair: int, limits: Limits) -> bool:
        """Tell whether a pair occurs often enough, and in enough documents. Ask only once."""
        places = self._places[self._bounds[pair] : self._bounds[pair + 1]]
        arrays = places, self._pair_at, *self._words, self._latest_pair
        return _is_common(pair, limits.min_count, limits.min_documents, *arrays)

    def counts_within(self, first: int, last: int, start: int, stop: int, end: int) -> Int64s:
        """Count the pairs from `first` up to `last`: at the positions from `start` up to `stop` in
        one row, and at the other positions up to `end` in a second."""
        arrays = self.counts, self._bounds, self._places, self._pair_at, self._weights
        return _counts_within(first, last, start, stop, end, *arrays)

    def merge(self, pair: int) -> Int32s:
        """Turn each occurrence of `pair` into the next free symbol, from left to right. Return
        their positions."""
        symbol, self._next_symbol = self._next_symbol, self._next_symbol + 1
        self._spans[symbol] = self._spans[self.lefts[pair]] + self._spans[self.rights[pair]]
        places = self._places[self._bounds[pair] : self._bounds[pair + 1]]
        merged = _merge(
            pair, symbol, places, self._symbols, self._spans, self._weights, self._pair_at,
            self.counts,
        )  # fmt: skip
        self._file(places[:merged], leftward=True)
        self._file(places[:merged], leftward=False)
        return places[:merged]

    def _file(self, positions: Int32s, *, leftward: bool) -> None:
        self.size = _file_pairs(
            positions, leftward, self.size, self._symbols, self._spans, self._weights,
            self._pair_at, self._pair_with, self.counts, self.lefts, self.rights, self._bounds,
            self._places,
        )  # fmt: skip


@compiled
def _is_common(
    pair: int,
    min_count: int,
    min_documents: int,
    places: Int32s,
    pair_at: Int32s,
    ends: Int64s,
    occurrences: Int64s,
    has_enough: NDArray[np.bool_],
    offsets: Int32s,
    documents: Int32s,
    latest_pair: Int32s,
) -> bool:
    count = held = 0
    for start in places:
        if pair_at[start] != pair:
            continue
        word = np.searchsorted(ends, start)
        count += occurrences[word]
        if has_enough[word]:
            held = min_documents
        for document in documents[offsets[word] : offsets[word + 1]]:
            held += latest_pair[document] != pair
            latest_pair[document] = pair
        if count >= min_count and held >= min_documents:
            return True
    return False


@compiled
def _counts_within(
    first: int,
    last: int,
    start: int,
    stop: int,
    end: int,
    counts: Int64s,
    bounds: Int32s,
    places: Int32s,
    pair_at: Int32s,
    weights: Int64s,
) -> Int64s:
    found = np.zeros((2, last - first), np.int64)
    for pair in range(first, last):
        if counts[pair] <= 0:
            continue
        for place in places[bounds[pair] : bounds[pair + 1]]:
            if place < end and pair_at[place] == pair:
                found[0 if start <= place < stop else 1, pair - first] += weights[place]
    return found


@compiled
def _merge(
    pair: int,
    symbol: int,
    places: Int32s,
    symbols: Int32s,
    spans: Int32s,
    weights: Int64s,
    pair_at: Int32s,
    counts: Int64s,
) -> int:
    """Merge at the `places` that still hold the pair, and move those to the front."""
    merged = 0
    for start in places:
        if pair_at[start] != pair:
            continue
        middle = start + spans[symbols[start]]
        if symbols[start - 1] != GAP:
            before = start - spans[symbols[start - 1]]
            counts[pair_at[before]] -= weights[start]
            pair_at[before] = _NO_PAIR
        counts[pair_at[middle]] -= weights[start]
        pair_at[start] = pair_at[middle] = _NO_PAIR
        symbols[start] = symbols[start + spans[symbol] - 1] = symbol
        places[merged] = start
        merged += 1
    counts[pair] = counts[_NO_PAIR] = 0
    return merged


@compiled
def _file_pairs(
    positions: Int32s,
    leftward: bool,
    first: int,
    symbols: Int32s,
    spans: Int32s,
    weights: Int64s,
    pair_at: Int32s,
    pair_with: Int32s,
    counts: Int64s,
    lefts: Int32s,
    rights: Int32s,
    bounds: Int32s,
    places: Int32s,
) -> int:
    """Number, count and locate the pairs that one symbol, at `positions`, forms with its
    neighbours on one side. Numbers start at `first`; the next free one is returned."""
    size = first
    starts = np.empty(len(positions), np.int32)
    found = 0
    for position in positions:
        symbol = symbols[position]
        other = symbols[position - 1 if leftward else position + spans[symbol]]
        # A pair of two equal symbols is filed from its left one.
        if other == GAP or (leftward and other == symbol):
            continue
        if pair_with[other] < first:
            pair_with[other] = size
            lefts[size] = other if leftward else symbol
            rights[size] = symbol if leftward else other
            size += 1
        pair = pair_with[other]
        starts[found] = position - spans[other] if leftward else position
        pair_at[starts[found]] = pair
        counts[pair] += weights[position]
        bounds[pair + 1] += 1
        found += 1
    # A counting sort: each pair's upper bound starts at its lower one, and rises as it fills.
    filled = bounds[first]
    for new_pair in range(first, size):
        filled, bounds[new_pair + 1] = filled + bounds[new_pair + 1], filled
    for index in range(found):
        upper = pair_at[starts[index]] + 1
        places[bounds[upper]] = starts[index]
        bounds[upper] += 1
    return size
