"""Give each merge to the language that needs most tokens for the same content.

This is parity-aware BPE (arXiv 2508.04796), but for one thing: among the pairs that the language
has, one that other languages have too gets a bonus. All of them then come out shorter.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from vocabsmith.learning.pairs import Pairs
from vocabsmith.learning.ranking import Entry, best_pairs
from vocabsmith.learning.sequences import Int32s, Int64s, Sequences

# An occurrence in another language counts this much, and at most doubles a pair's score.
_OTHERS_SHARE = 0.75


class Balance:
    """The length of each parallel text, as merging goes on."""

    def __init__(self, sequences: Sequences, pairs: Pairs) -> None:
        self._pairs, self._weights = pairs, sequences.weights
        members = len(sequences.part_ends) // 2
        self._starts = np.array([0, *sequences.part_ends[:members]])
        """Those of the members, and then where the last one ends."""
        self._text_ends = np.array(sequences.part_ends[members:])
        self._lengths = np.zeros(members, np.int64)
        symbols = np.arange(self._starts[-1] + 1, len(self._weights))
        self._count(np.setdiff1d(symbols, sequences.ends, assume_unique=True), 1)

    def neediest_pairs(self) -> Iterator[Entry]:
        """Yield the best pair of the language that is worst off, and has any left."""
        members = range(len(self._lengths))
        queues = {one: best_pairs(self._pairs, partial(self._scores, one)) for one in members}
        while queues:
            worst = max(queues, key=self._lengths.__getitem__)
            if entry := next(queues[worst], None):
                yield entry
            else:
                del queues[worst]

    def merged(self, places: Int32s) -> None:
        """Take note that a merge saved a token at each of these positions."""
        self._count(places[places > self._starts[-1]], -1)

    def _count(self, places: Int32s | Int64s, sign: int) -> None:
        texts = np.searchsorted(self._text_ends, places)
        np.add.at(self._lengths, texts, sign * self._weights[places])

    def _scores(self, member: int, first: int, last: int) -> Int64s:
        start, stop = self._starts[member : member + 2]
        own, others = self._pairs.counts_within(first, last, start, stop, self._starts[-1])
        return np.asarray(own + np.minimum((others * _OTHERS_SHARE).astype(np.int64), own))
