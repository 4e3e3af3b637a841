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

_NO_MERGE = np.iinfo(np.int64).max


class BpeEncoder:
    """Encodes words with a BPE model that has no prefix or suffix marks."""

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
        _fill_table(self._table, parts[::2] << 32 | parts[1::2])
        self._made = made
        self._whole = tokens if tokenizer.model.get("ignore_merges") else None

    def __call__(self, words: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        whole = np.full(len(words), EMPTY, np.int32)
        if self._whole is not None:
            whole[:] = pc.index_in(words, self._whole).fill_null(EMPTY).to_numpy()
        data, offsets = string_buffers(words)
        # A copy is writable, so that one compiled version serves all callers.
        tables = self._character_ids, self._byte_ids, self._table, self._made
        return _encode(data.copy(), offsets, whole, *tables)


@compiled
def _fill_table(table: NDArray[np.int64], pairs: NDArray[np.int64]) -> None:
    for rank in range(len(pairs)):
        slot = slot_of(table, pairs[rank])
        table[slot, 0], table[slot, 1] = pairs[rank], rank


@compiled
def _merge_at(table: NDArray[np.int64], left: int, right: int, place: int) -> int:
    """Look up a pair's merge, as its rank above its position, so that the least comes next."""
    rank = table[slot_of(table, left << 32 | right), 1]
    return _NO_MERGE if rank == EMPTY else int(rank << 32 | place)


@compiled
def _put(tree: NDArray[np.int64], leaf: int, merge: int) -> None:
    """Set a leaf of the tree of merges, and update the minima above it."""
    tree[np.uint64(leaf)] = merge
    while leaf > 1:
        merge = min(merge, tree[np.uint64(leaf ^ 1)])
        leaf >>= 1
        tree[np.uint64(leaf)] = merge


@compiled
def _encode(
    data: Bytes,
    offsets: NDArray[np.int64],
    whole: NDArray[np.int32],
    character_ids: NDArray[np.int32],
    byte_ids: NDArray[np.int32],
    table: NDArray[np.int64],
    made: NDArray[np.int64],
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    ids, lengths, count = np.empty(len(data), np.int32), np.empty(len(whole), np.int64), 0
    longest = np.diff(offsets).max() + 1 if len(whole) else 0
    # A merged symbol stays at its first place, and is linked to its neighbours. The leaves of
    # `tree` are the merges at each place, and each node above has the least of its two children.
    symbols, tree = np.empty(longest, np.int64), np.empty(2 * longest, np.int64)
    before, after = np.empty(longest, np.int64), np.empty(longest, np.int64)
    for word in range(len(whole)):
        at, end, lengths[word] = offsets[word], offsets[word + 1], EMPTY
        if whole[word] != EMPTY:
            ids[count], lengths[word] = whole[word], 1
            count += 1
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
        for place in range(length):
            before[place], after[place], tree[length + place] = place - 1, place + 1, _NO_MERGE
            if place + 1 < length:
                tree[length + place] = _merge_at(table, symbols[place], symbols[place + 1], place)
        for node in range(length - 1, 0, -1):
            tree[node] = min(tree[2 * node], tree[2 * node + 1])
        while length and tree[1] != _NO_MERGE:
            place, symbol = tree[1] & 0xFFFFFFFF, made[tree[1] >> 32]
            _put(tree, length + after[place], _NO_MERGE)
            left, right, merge = before[place], after[after[place]], _NO_MERGE
            symbols[place], after[place], before[right] = symbol, right, place
            if right < length:
                merge = _merge_at(table, symbol, symbols[right], place)
            _put(tree, length + place, merge)
            if left >= 0:
                _put(tree, length + left, _merge_at(table, symbols[left], symbol, left))
        first, place = count, 0
        while place < length:
            ids[count], count, place = symbols[place], count + 1, after[place]
        lengths[word] = count - first
    return ids[:count], lengths
