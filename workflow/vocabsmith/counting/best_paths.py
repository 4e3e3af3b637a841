"""Unigram as compiled code.

It adds and compares scores in the same order as `tokenizers`, so that ties break alike. A word
with a character that has no piece of its own is left to the library.
"""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vocabsmith.compiling import EMPTY, compiled, slot_of, trie_of
from vocabsmith.strings import Bytes, string_buffers
from vocabsmith.tokenizer.tokenizer import Tokenizer

_LONGEST_WORD_BYTES = 10_000


class BestPaths:
    def __init__(self, tokenizer: Tokenizer, scores: list[float]) -> None:
        self._trie = trie_of(pa.array(tokenizer.tokens, pa.large_string()))
        self._scores = np.array(scores, np.float64)

    def __call__(self, words: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        data, offsets = string_buffers(words)
        return _encode(data.copy(), offsets, self._trie, self._scores)


@compiled
def _encode(
    data: Bytes, offsets: NDArray[np.int64], trie: NDArray[np.int64], scores: NDArray[np.float64]
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    ids, lengths, count = np.empty(len(data), np.int32), np.empty(len(offsets) - 1, np.int64), 0
    # For each position: the best path's score, and its last piece and where that starts.
    best = np.zeros(_LONGEST_WORD_BYTES + 1, np.float64)
    pieces = np.empty(_LONGEST_WORD_BYTES + 1, np.int64)
    starts = np.empty(_LONGEST_WORD_BYTES + 1, np.int64)
    for word in range(len(lengths)):
        lengths[word] = EMPTY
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
            lengths[word], end = 0, length
            while end > 0:
                lengths[word], end = lengths[word] + 1, starts[end]
            count += lengths[word]
            for back in range(lengths[word]):
                ids[count - 1 - back], length = pieces[length], starts[length]
    return ids[:count], lengths
