"""BPE as compiled code.

It applies the same rule as `tokenizers`: the leftmost of the best-ranked pairs merges first.
Whatever needs more than that rule is left to the library.

Each merge has to wait for memory before the next is known. So words of like length take turns, and
the processor works on one while it waits for another.
"""

from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from vocabsmith.compiling import EMPTY, compiled, empty_table, prefetch, prefetch_slot, slot_of
from vocabsmith.counting.scanning.spans import character_at
from vocabsmith.strings import Bytes, string_buffers, strings_of
from vocabsmith.tokenizer.spelling import FALLBACK_ALPHABET
from vocabsmith.tokenizer.tokenizer import Tokenizer

_NO_MERGE = np.iinfo(np.int64).max
_PLACES_AT_ONCE = 512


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
        self._table, self._made = empty_table(len(merges)), made.astype(np.int32)
        _fill_table(self._table, parts[::2] << 32 | parts[1::2])
        self._unreached, self._unreached_ids = tokens[:0], np.array([EMPTY], np.int32)
        if tokenizer.model.get("ignore_merges"):
            # `index_in` hashes its tokens at each call, so it gets only those that merging misses.
            found, lengths = self(tokens)
            lasts = np.append(EMPTY, found)[lengths.clip(0).cumsum()]
            unreached = np.flatnonzero((lengths != 1) | (lasts != np.arange(len(tokens))))
            self._unreached = tokens.take(unreached)
            self._unreached_ids = np.append(unreached, EMPTY).astype(np.int32)

    def __call__(self, words: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        whole = self._unreached_ids[pc.index_in(words, self._unreached).fill_null(-1).to_numpy()]
        data, offsets = string_buffers(words)
        # A copy is writable, so that one compiled version serves all callers.
        ids, lengths = _unmerged(data.copy(), offsets, whole, self._character_ids, self._byte_ids)
        starts, bit_lengths = lengths.clip(0).cumsum() - lengths, np.frexp(lengths)[1]
        for bits in range(2, bit_lengths.max(initial=0) + 1):
            if len(some := np.flatnonzero(bit_lengths == bits)):
                # Only words that share a tree need a power of two.
                width = 1 << bits if 1 << bits < _PLACES_AT_ONCE else int(lengths[some].max()) + 1
                _merge(ids, starts, lengths, some, width, self._table, self._made)
        return ids[ids != EMPTY], lengths


@compiled
def _fill_table(table: NDArray[np.int64], pairs: NDArray[np.int64]) -> None:
    for rank in range(len(pairs)):
        slot = slot_of(table, pairs[rank])
        table[slot, 0], table[slot, 1] = pairs[rank], rank


@compiled
def _unmerged(
    data: Bytes,
    offsets: NDArray[np.int64],
    whole: NDArray[np.int32],
    character_ids: NDArray[np.int32],
    byte_ids: NDArray[np.int32],
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Return the words' ids before any merge, and how many each has."""
    ids, lengths, count = np.empty(len(data), np.int32), np.empty(len(whole), np.int64), 0
    for word in range(len(whole)):
        at, end, first, is_covered = offsets[word], offsets[word + 1], count, True
        if whole[word] != EMPTY and at < end:
            ids[count], count, at = whole[word], count + 1, end
        while at < end:
            character, following = character_at(data, at)
            if character_ids[character] >= 0:
                ids[np.uint64(count)], count = character_ids[character], count + 1
            else:
                for byte in range(at, following):
                    ids[count] = byte_ids[data[byte]]
                    is_covered, count = is_covered and ids[count] >= 0, count + 1
            at = following
        lengths[word], count = (count - first, count) if is_covered else (EMPTY, first)
    return ids[:count], lengths


@compiled
def _put(tree: NDArray[np.int64], roots: int, leaf: int, merge: int) -> None:
    """Set a leaf of the tree of merges, and update the minima above it, up to its word's root."""
    tree[np.uint64(leaf)] = merge
    while leaf >= 2 * roots:
        merge = min(merge, tree[np.uint64(leaf ^ 1)])
        leaf >>= 1
        tree[np.uint64(leaf)] = merge


@compiled
def _merge(
    ids: NDArray[np.int32],
    starts: NDArray[np.int64],
    lengths: NDArray[np.int64],
    words: NDArray[np.int64],
    width: int,
    table: NDArray[np.int64],
    made: NDArray[np.int32],
) -> None:
    """Merge these words, each of fewer than `width` ids, in place. What is merged away is EMPTY."""
    rows = max(_PLACES_AT_ONCE // width, 1)
    room = rows * width
    # Each word has a row of places, of which the first is EMPTY. A merged symbol stays at its first
    # place, and is linked to its neighbours. The leaves of `tree` are the merges at each place, as
    # a rank above that place, and each node has the least of its two children.
    symbols, tree = np.empty(room + 1, np.int32), np.empty(2 * room, np.int64)
    before, after = np.empty(room + 1, np.uint32), np.empty(room + 1, np.uint32)
    changed, pairs = np.empty(room, np.uint32), np.empty(room, np.int64)
    for first in range(0, len(words), rows):
        some, count, symbols[:], tree[:] = words[first : first + rows], 0, EMPTY, _NO_MERGE
        for place in range(room + 1):
            before[place], after[place] = place - 1, place + 1
        for row, word in enumerate(some):
            for step in range(lengths[word]):
                changed[np.uint64(count + step)] = at = np.uint32(row * width + 1 + step)
                symbols[at] = ids[np.uint64(starts[word] + step)]
            count += lengths[word] - 1
        while count:
            for one in range(count):
                at = changed[one]
                pairs[one] = np.int64(symbols[at]) << 32 | symbols[after[at]]
                prefetch_slot(table, pairs[one])
            for one in range(count):
                at, rank = changed[one], table[np.uint64(slot_of(table, pairs[one])), 1]
                prefetch(made, rank)
                _put(tree, rows, room + at, _NO_MERGE if rank == EMPTY else rank << 32 | at)
            count = 0
            for best in tree[rows : rows + len(some)]:
                if best != _NO_MERGE:
                    at = np.uint32(best)
                    gone = after[at]
                    symbols[at], symbols[gone] = made[np.uint64(best >> 32)], EMPTY
                    after[at], before[after[gone]] = after[gone], at
                    _put(tree, rows, room + gone, _NO_MERGE)
                    changed[count], changed[count + 1], count = before[at], at, count + 2
        for row, word in enumerate(some):
            for step in range(lengths[word]):
                symbol = symbols[np.uint64(row * width + 1 + step)]
                ids[np.uint64(starts[word] + step)] = symbol
                lengths[word] -= symbol == EMPTY
