"""BPE as compiled code.

It applies the same rule as `tokenizers`: the leftmost of the best-ranked pairs merges first.
Whatever needs more than that rule is left to the library.
"""

from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from vocabsmith.compiling import EMPTY, compiled, empty_table, slot_of
from vocabsmith.strings import Bytes, string_buffers, strings_of
from vocabsmith.tokenizer.spelling import FALLBACK_ALPHABET
from vocabsmith.tokenizer.tokenizer import Tokenizer

# The search for the best pair is linear, so a long word would take quadratic time.
_LONGEST_WORD_BYTES = 4000
_NO_MERGE = np.iinfo(np.int64).max


class Merging:
    """For a BPE model without prefix or suffix marks."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        ids, merges = tokenizer.ids, tokenizer.merges
        self._character_ids = np.full(0x110000, -1, np.int32)
        for token in (token for token in ids if len(token) == 1):
            self._character_ids[ord(token)] = ids[token]
        falls_back = tokenizer.model.get("byte_fallback")
        byte_ids = [ids.get(token, -1) if falls_back else -1 for token in FALLBACK_ALPHABET]
        self._byte_ids = np.array(byte_ids, np.int32)
        tokens = pa.array(tokenizer.tokens, pa.large_string())
        sides = pa.array(list(chain.from_iterable(merges)), tokens.type)
        data, offsets = string_buffers(sides)
        joined = strings_of(data, offsets[::2].copy())
        parts, made = (
            pc.index_in(some, tokens).to_numpy().astype(np.int64) for some in (sides, joined)
        )
        self._table = empty_table(len(merges))
        _fill_table(self._table, parts[::2] << 32 | parts[1::2], np.arange(len(made)) << 32 | made)
        self._whole = tokens if tokenizer.model.get("ignore_merges") else None

    def __call__(self, words: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        whole = np.full(len(words), EMPTY, np.int32)
        if self._whole is not None:
            whole[:] = pc.index_in(words, self._whole).fill_null(EMPTY).to_numpy()
        data, offsets = string_buffers(words)
        # A copy is writable, so that one compiled version serves all callers.
        tables = self._character_ids, self._byte_ids, self._table
        return _encode(data.copy(), offsets, whole, *tables)


@compiled
def _fill_table(
    table: NDArray[np.int64], pairs: NDArray[np.int64], merges: NDArray[np.int64]
) -> None:
    for position in range(len(pairs)):
        slot = slot_of(table, pairs[position])
        table[slot, 0], table[slot, 1] = pairs[position], merges[position]


@compiled
def _merge_of(table: NDArray[np.int64], left: int, right: int) -> int:
    """The merge's rank in the high half, and the token that it makes in the low one."""
    merge = table[slot_of(table, left << 32 | right), 1]
    return _NO_MERGE if merge == EMPTY else int(merge)


@compiled
def _encode(
    data: Bytes,
    offsets: NDArray[np.int64],
    whole: NDArray[np.int32],
    character_ids: NDArray[np.int32],
    byte_ids: NDArray[np.int32],
    table: NDArray[np.int64],
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    ids, lengths, count = np.empty(len(data), np.int32), np.empty(len(whole), np.int64), 0
    symbols = np.empty(_LONGEST_WORD_BYTES, np.int64)
    merges = np.empty(_LONGEST_WORD_BYTES, np.int64)
    for word in range(len(whole)):
        at, end, lengths[word] = offsets[word], offsets[word + 1], EMPTY
        if whole[word] != EMPTY:
            ids[count], lengths[word] = whole[word], 1
            count += 1
        if whole[word] != EMPTY or end - at > _LONGEST_WORD_BYTES:
            continue
        length, is_covered = 0, True
        while at < end:
            lead = np.int64(data[at])
            width = 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)
            character = lead if width == 1 else lead & (0x7F >> width)
            for following in range(at + 1, at + width):
                character = character << 6 | (data[following] & 0x3F)
            if character_ids[character] >= 0:
                symbols[length] = character_ids[character]
                length += 1
            else:
                for byte in range(at, at + width):
                    symbols[length] = byte_ids[data[byte]]
                    is_covered = is_covered and symbols[length] >= 0
                    length += 1
            at += width
        if not is_covered:
            continue
        for left in range(length - 1):
            merges[left] = _merge_of(table, symbols[left], symbols[left + 1])
        while length > 1:
            best = 0
            for left in range(1, length - 1):
                if merges[left] < merges[best]:
                    best = left
            if merges[best] == _NO_MERGE:
                break
            symbols[best] = merges[best] & 0xFFFFFFFF
            length -= 1
            for later in range(best + 1, length):
                symbols[later], merges[later] = symbols[later + 1], merges[later + 1]
            for left in range(max(best - 1, 0), min(best + 1, length - 1)):
                merges[left] = _merge_of(table, symbols[left], symbols[left + 1])
        for position in range(length):
            ids[count + position] = symbols[position]
        count, lengths[word] = count + length, length
    return ids[:count], lengths
