"""Unigram as compiled code.

It adds and compares scores in the same order as `tokenizers`, so that ties break alike. A word
that would fall back to bytes is left to the library.
"""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vocabsmith.compiling import EMPTY, compiled, slot_of, trie_of
from vocabsmith.strings import Bytes, string_buffers
from vocabsmith.tokenizer.encoder import scores_as_parsed
from vocabsmith.tokenizer.tokenizer import Tokenizer

_LONGEST_WORD_BYTES = 10_000
_UNKNOWN_PENALTY = 10.0


class UnigramEncoder:
    """Encodes words along the best path of a Unigram model."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._trie = trie_of(pa.array(tokenizer.tokens, pa.large_string()))
        model = tokenizer.model_spec()
        self._scores = np.array(scores_as_parsed([score for _, score in model["vocab"]]), float)
        # With positive scores, a run of unknowns could outscore a piece that spells it.
        is_plain = model["unk_id"] is not None and not model.get("byte_fallback")
        self._unknown = model["unk_id"] if is_plain and self._scores.min() <= 0 else EMPTY

    def __call__(self, words: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        data, offsets = string_buffers(words)
        return _encode(data.copy(), offsets, self._trie, self._scores, self._unknown)


@compiled
def _encode(
    data: Bytes,
    offsets: NDArray[np.int64],
    trie: NDArray[np.int64],
    scores: NDArray[np.float64],
    unknown: int,
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    ids, lengths, count = np.empty(len(data), np.int32), np.empty(len(offsets) - 1, np.int64), 0
    unknown_score = scores.min() - _UNKNOWN_PENALTY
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
            if not is_covered and unknown != EMPTY:
                is_covered, score = True, unknown_score + best[start]
                if starts[following] == EMPTY or score > best[following]:
                    best[following], pieces[following], starts[following] = score, unknown, start
            start = following
        if is_covered:
            # Backwards. Unknowns in a row are one.
            first_id = count
            while length > 0:
                if count == first_id or not pieces[length] == ids[count - 1] == unknown:
                    ids[count] = pieces[length]
                    count += 1
                length = starts[length]
            lengths[word] = count - first_id
            for step in range(lengths[word] // 2):
                left, right = first_id + step, count - 1 - step
                ids[left], ids[right] = ids[right], ids[left]
    return ids[:count], lengths
