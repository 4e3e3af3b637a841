"""Unigram over many distinct words, as compiled code that only counts.

It adds and compares scores in the same order as `tokenizers`, so that ties break alike. A word
with a character that has no piece of its own is left to the library.
"""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vocabsmith.compiling import EMPTY, compiled, empty_table, slot_of
from vocabsmith.counting.cutting import string_buffers
from vocabsmith.tokenizer.encoder import WordEncoder
from vocabsmith.tokenizer.tokenizer import Tokenizer

_LONGEST_WORD_BYTES = 10_000


class PathCounter:
    """The pieces form a trie: a row of the table is a node, keyed by its parent and its byte."""

    def __init__(self, tokenizer: Tokenizer, library: WordEncoder) -> None:
        data, offsets = string_buffers(pa.array(tokenizer.tokens, pa.large_string()))
        self._trie = empty_table(len(data))
        _fill_trie(self._trie, data.copy(), offsets)
        self._scores = np.array(library.scores(), np.float64)

    def add(
        self, words: pa.Array, counts: NDArray[np.int64], frequencies: NDArray[np.int64]
    ) -> NDArray[np.bool_]:
        """Add the words' tokens to `frequencies`. Returns which words are still to be counted."""
        is_left = np.ones(len(words), np.bool_)
        data, offsets = string_buffers(words)
        _count(data.copy(), offsets, counts.copy(), is_left, frequencies, self._trie, self._scores)
        return is_left


@compiled
def _fill_trie(
    trie: NDArray[np.int64], data: NDArray[np.uint8], offsets: NDArray[np.int64]
) -> None:
    for piece in range(len(offsets) - 1):
        node = len(trie)
        for at in range(offsets[piece], offsets[piece + 1]):
            key = node << 8 | data[at]
            node = slot_of(trie, key)
            trie[node, 0] = key
        if node < len(trie):
            trie[node, 1] = piece


@compiled
def _count(
    data: NDArray[np.uint8],
    offsets: NDArray[np.int64],
    counts: NDArray[np.int64],
    is_left: NDArray[np.bool_],
    frequencies: NDArray[np.int64],
    trie: NDArray[np.int64],
    scores: NDArray[np.float64],
) -> None:
    # For each position: the best path's score, and its last piece and where that starts.
    best = np.zeros(_LONGEST_WORD_BYTES + 1, np.float64)
    pieces = np.empty(_LONGEST_WORD_BYTES + 1, np.int64)
    starts = np.empty(_LONGEST_WORD_BYTES + 1, np.int64)
    for word in range(len(counts)):
        first, length = offsets[word], offsets[word + 1] - offsets[word]
        if length > _LONGEST_WORD_BYTES:
            continue
        for end in range(length + 1):
            starts[end] = EMPTY
        start, is_covered = 0, True
        while start < length and is_covered:
            lead = data[first + start]
            following = start + 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)
            node, is_covered = len(trie), False
            for end in range(start + 1, length + 1):
                node = slot_of(trie, node << 8 | data[first + end - 1])
                if trie[node, 0] == EMPTY:
                    break
                if trie[node, 1] != EMPTY:
                    is_covered = is_covered or end == following
                    score = scores[trie[node, 1]] + best[start]
                    if starts[end] == EMPTY or score > best[end]:
                        best[end], pieces[end], starts[end] = score, trie[node, 1], start
            start = following
        if is_covered:
            while length > 0:
                frequencies[pieces[length]] += counts[word]
                length = starts[length]
            is_left[word] = False
