"""Every way to spell the words from a set of pieces, and the cheapest one.

The pieces that start at a position are the longest one and its prefixes. So one number for each
position, and one link for each piece, hold the whole lattice.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vocabsmith.compiling import compiled
from vocabsmith.learning.sequences import GAP, Int32s, Int64s, Sequences

_NONE = -1


class Detours(NamedTuple):
    """For each piece, the cheapest way to spell it without itself."""

    costs: Int64s
    lengths: Int64s


class Lattice:
    """All spellings of some words. `pieces` must start with the words' own characters."""

    def __init__(self, sequences: Sequences, pieces: Sequence[str]) -> None:
        symbol_of = {name: symbol for symbol, name in enumerate(sequences.names)}
        spellings = [[symbol_of[character] for character in piece] for piece in pieces]
        trie = _trie(spellings)
        self._lengths = np.array([len(piece) for piece in pieces], np.int32)
        self._weights = sequences.weights
        self._longest = _longest_pieces(sequences.symbols, *trie)
        # The pieces' own text is a second lattice, for the detours.
        text = np.array([symbol for row in spellings for symbol in (*row, GAP)], np.int32)
        self._own_longest = _longest_pieces(text, *trie)
        self._own_starts = np.cumsum(self._lengths + 1) - self._lengths - 1
        text[self._own_starts + self._lengths - 1] = GAP
        self._shorter = _longest_pieces(text, *trie)[self._own_starts]

    def counts(self, usable: NDArray[np.bool_], costs: Int64s) -> Int64s:
        """How often the cheapest spelling of the words uses each piece."""
        nearest = self._nearest(usable)
        chosen, _ = _cheapest(self._longest, nearest, self._shorter, self._lengths, costs)
        return _tally(chosen, self._lengths, self._weights)

    def detours(self, usable: NDArray[np.bool_], costs: Int64s) -> Detours:
        longest = self._own_longest.copy()
        longest[self._own_starts] = self._shorter
        chosen, totals = _cheapest(
            longest, self._nearest(usable), self._shorter, self._lengths, costs
        )
        steps = np.zeros(len(self._lengths), np.int64)
        at = self._own_starts.copy()
        while len(moving := np.flatnonzero(chosen[at] != _NONE)):
            steps[moving] += 1
            at[moving] += self._lengths[chosen[at[moving]]]
        return Detours(totals[self._own_starts], steps)

    def _nearest(self, usable: NDArray[np.bool_]) -> Int32s:
        """For each piece, its longest usable prefix. A last element takes _NONE to itself."""
        nearest = np.append(np.arange(len(usable)), _NONE).astype(np.int32)
        while len(stuck := np.flatnonzero(~usable[nearest[:-1]])):
            nearest[stuck] = self._shorter[nearest[stuck]]
        return nearest


def _trie(spellings: list[list[int]]) -> tuple[Int32s, Int32s, Int32s, Int32s]:
    """Build a trie: each node's first edge, each edge's symbol and target, each node's piece."""
    edges: dict[tuple[int, int], int] = {}
    ends = []
    for spelling in spellings:
        node = 0
        for symbol in spelling:
            node = edges.setdefault((node, symbol), len(edges) + 1)
        ends.append(node)
    piece_at = np.full(len(edges) + 1, _NONE, np.int32)
    piece_at[ends] = np.arange(len(ends))
    parents, symbols = np.array(list(edges), np.int32).reshape(-1, 2).T
    order = np.lexsort((symbols, parents))
    firsts = np.searchsorted(parents[order], np.arange(len(piece_at) + 1))
    return firsts.astype(np.int32), symbols[order], (order + 1).astype(np.int32), piece_at


@compiled
def _longest_pieces(
    symbols: Int32s, firsts: Int32s, labels: Int32s, targets: Int32s, piece_at: Int32s
) -> Int32s:
    longest = np.empty(len(symbols), np.int32)
    for start in range(len(symbols)):
        longest[start] = _NONE
        node, position = 0, start
        while symbols[position] != GAP:
            low, high = int(firsts[node]), int(firsts[node + 1])
            while low < high:
                middle = (low + high) >> 1
                if labels[middle] < symbols[position]:
                    low = middle + 1
                else:
                    high = middle
            if low == firsts[node + 1] or labels[low] != symbols[position]:
                break
            node, position = targets[low], position + 1
            if piece_at[node] != _NONE:
                longest[start] = piece_at[node]
    return longest


@compiled
def _cheapest(
    longest: Int32s, nearest: Int32s, shorter: Int32s, lengths: Int32s, costs: Int64s
) -> tuple[Int32s, Int64s]:
    """At each position: the first piece of the cheapest way to the word's end, and its cost."""
    chosen, totals = np.empty(len(longest), np.int32), np.empty(len(longest), np.int64)
    for start in range(len(longest) - 1, -1, -1):
        best, least = _NONE, 0
        piece = nearest[longest[start]]
        while piece != _NONE:
            total = costs[piece] + totals[start + lengths[piece]]
            if best == _NONE or total < least:
                best, least = piece, total
            piece = nearest[shorter[piece]]
        chosen[start], totals[start] = best, least
    return chosen, totals


@compiled
def _tally(chosen: Int32s, lengths: Int32s, weights: Int64s) -> Int64s:
    counts = np.zeros(len(lengths), np.int64)
    position = 0
    while position < len(chosen):
        piece = chosen[position]
        if piece == _NONE:
            position += 1
        else:
            counts[piece] += weights[position]
            position += lengths[piece]
    return counts
