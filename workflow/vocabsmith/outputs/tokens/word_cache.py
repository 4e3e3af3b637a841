"""The ids of the words that were met so far, in a hash table of compiled code.

Most of the time goes to waiting for memory. So a word's ids lie beside it, to come in one read, and
many reads are asked for before the first is needed.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vocabsmith.compiling import compiled, copy_bytes, prefetch, put_eight
from vocabsmith.counting.scanning.spans import (
    END_OF_TEXT,
    FIRST_ADDED,
    PADDING,
    START,
    STOP,
    TAG,
    TEXT,
    SpanBatch,
    Spans,
)
from vocabsmith.counting.scanning.word_keys import (
    LONG,
    SHORT,
    are_alike,
    first_slot,
    key,
    short_key,
)
from vocabsmith.counting.word_ids import Encoded
from vocabsmith.strings import Bytes, grown, strings_of

Int64s: TypeAlias = NDArray[np.int64]
_HEAD, _TAIL, _IDS, _SIZE = range(_WIDTH := 4)
"""The numbers of a slot. The first two are a word's key, but a long word's head is its place among
the kept words, above its length. Ids of up to SHORT bytes are packed into the other two like a key.
Longer ones are kept apart: the slot then has their place, and LONG with their size."""
_MOST_SLOTS, _MOST_KEPT_BYTES, _FULLEST = 1 << 22, 64 << 20, 0.6
_SPANS_AT_ONCE, _FETCHED_AT_ONCE = 1 << 19, 256


class _Missed(NamedTuple):
    """The spans whose ids could not be written at once, and the new words among them."""

    places: Int64s
    slots: Int64s
    new_slots: Int64s
    new_lengths: Int64s


class WordCache:
    """Gives each word to `encode` only once, until it is full and starts again.

    After an error it is of no more use, since it may hold words that never got their ids.
    """

    def __init__(
        self, encode: Callable[[pa.Array], Encoded], added: Sequence[int], kind: np.dtype[Any]
    ) -> None:
        """`added` has the ids of the front end's added tokens, and `kind` is the type of ids."""
        self._encode, self._kind, self._written = encode, kind, np.zeros(0, np.uint8)
        self._tags = np.zeros((FIRST_ADDED + len(added), _WIDTH), np.int64)
        self._tags[FIRST_ADDED:, _IDS], self._tags[FIRST_ADDED:, _SIZE] = added, kind.itemsize << 56
        self._clear(0)

    def _clear(self, slots: int) -> None:
        """Start with an empty table. The tags have their slots after it."""
        numbers = np.zeros(_WIDTH * (slots + len(self._tags)) + 8, np.int64)
        # Each pair of slots has to lie in one line of the processor's cache.
        aligned = numbers[-numbers.ctypes.data // 8 % 8 :][: len(numbers) - 8]
        self._slots = aligned.reshape(-1, _WIDTH)
        self._table, self._slots[slots:] = self._slots[:slots], self._tags
        self._words, self._ids = np.zeros((2, PADDING), np.uint8)
        self._count = self._word_bytes = self._id_bytes = 0

    def runs(self, batches: Iterable[SpanBatch]) -> Iterator[tuple[NDArray[Any], Int64s]]:
        """Yield the batches' ids, in as few runs as can be, each with where texts end in it."""
        size, parts = 0, list[_Missed]()
        for batch in batches:
            for first in range(0, len(batch.spans), _SPANS_AT_ONCE):
                data, spans = batch.data, batch.spans[first : first + _SPANS_AT_ONCE]
                is_full = (most := self._count + len(spans)) > _FULLEST * len(self._table)
                if is_full or self._word_bytes + self._id_bytes > _MOST_KEPT_BYTES:
                    if parts:
                        yield self._completed(size, parts)
                    size, parts = 0, []
                    # Each clearing loses all words, so a small table grows in a few large steps.
                    self._clear(min(1 << (16 * most).bit_length(), _MOST_SLOTS))
                self._written = grown(self._written, size + SHORT * len(spans) + PADDING)
                self._words = grown(self._words, self._word_bytes + len(data))
                size, rows, places = _write_known(data, spans, self._table, self._written, size)
                slots, new, bounds = _find(
                    data, spans, rows, self._table, self._words, self._word_bytes
                )
                self._count, self._word_bytes = self._count + len(new), int(bounds[-1])
                parts.append(_Missed(places, slots, new, np.diff(bounds)))
        yield self._completed(size, parts)

    def _completed(self, size: int, parts: list[_Missed]) -> tuple[NDArray[Any], Int64s]:
        """Encode the new words, and put the ids of all that were missed among those written."""
        places, slots, new, lengths = map(np.concatenate, zip(*parts, strict=True))
        if len(new):
            offsets = np.append(0, lengths.cumsum()) + self._word_bytes - lengths.sum()
            ids, counts = self._encode(strings_of(self._words, offsets))
            data, first = ids.astype(self._kind).view(np.uint8), self._id_bytes
            self._id_bytes += len(data)
            self._ids = grown(self._ids, self._id_bytes + PADDING)
            self._ids[first : self._id_bytes] = data
            _fill(self._table, new, counts * self._kind.itemsize, self._ids, first)
        found, ends = _inserted(self._written[:size], places, slots, self._slots, self._ids)
        ends = ends[slots == len(self._table) + END_OF_TEXT]
        return found.view(self._kind), ends // self._kind.itemsize


@compiled
def _write_known(
    data: Bytes, spans: Spans, table: Int64s, written: Bytes, size: int
) -> tuple[int, Int64s, Int64s]:
    """From `size` on, write the ids of the short words that have them in their first slot.

    Returns the new size, the rows of the other spans, and where each of those belongs.
    """
    rows, places, missed = np.empty(len(spans), np.int64), np.empty(len(spans), np.int64), 0
    keys, numbers = np.empty((2, _FETCHED_AT_ONCE), np.int64), table.reshape(-1)
    slots = np.empty(_FETCHED_AT_ONCE, np.int64)
    for first in range(0, len(spans), _FETCHED_AT_ONCE):
        some = min(_FETCHED_AT_ONCE, len(spans) - first)
        for one in range(some):
            start, stop = spans[np.uint64(first + one), START], spans[np.uint64(first + one), STOP]
            head, tail = short_key(data, int(start), int(stop - start))
            at = _WIDTH * (first_slot(len(table), head, tail) & ~1)
            keys[_HEAD, one], keys[_TAIL, one], slots[one] = head, tail, at
            prefetch(numbers, at)
        for one in range(some):
            at = slots[one]
            differs = numbers[np.uint64(at + _HEAD)] ^ keys[_HEAD, one]
            differs |= numbers[np.uint64(at + _TAIL)] ^ keys[_TAIL, one]
            # A tag's span is empty. Like a word that has no ids yet, it finds a size of 0.
            packed = numbers[np.uint64(at + _SIZE)]
            if differs or packed <= 0:
                rows[np.uint64(missed)], places[np.uint64(missed)] = first + one, size
                missed += 1
            else:
                put_eight(written, size, numbers[np.uint64(at + _IDS)])
                put_eight(written, size + 8, packed)
                size += packed >> 56
    return size, rows[:missed], places[:missed].copy()


@compiled
def _find(
    data: Bytes, spans: Spans, rows: Int64s, table: Int64s, words: Bytes, used: int
) -> tuple[Int64s, Int64s, Int64s]:
    """Return the slots of these rows, those of them that are new, and the new words' bounds.

    They are kept in `words`, from `used` on.
    """
    slots, keys = np.empty(len(rows), np.int64), np.empty((2, _FETCHED_AT_ONCE), np.int64)
    new, bounds, count = np.empty(len(rows), np.int64), np.full(len(rows) + 1, used), 0
    for first in range(0, len(rows), _FETCHED_AT_ONCE):
        some = rows[first : first + _FETCHED_AT_ONCE]
        for one, row in enumerate(some):
            start, length = int(spans[row, START]), int(spans[row, STOP] - spans[row, START])
            head, tail = key(data, start, length)
            slot = first_slot(len(table), head, tail) & ~1
            keys[_HEAD, one], keys[_TAIL, one], slots[first + one] = head, tail, slot
            prefetch(table, _WIDTH * slot)
            prefetch(table, _WIDTH * (slot + 2))
        for one, row in enumerate(some):
            if spans[row, TAG] != TEXT:
                slots[first + one] = len(table) + spans[row, TAG]
                continue
            start, length = int(spans[row, START]), int(spans[row, STOP] - spans[row, START])
            head, tail, slot = keys[_HEAD, one], keys[_TAIL, one], slots[first + one]
            while table[slot, _TAIL]:
                held = table[slot, _HEAD]
                if table[slot, _TAIL] == tail and (
                    held == head
                    if length <= SHORT
                    else np.uint32(held) == length
                    and are_alike(data, start, words, held >> 32, length)
                ):
                    break
                slot = (slot + 1) & (len(table) - 1)
            else:
                table[slot, _HEAD] = head if length <= SHORT else bounds[count] << 32 | length
                table[slot, _TAIL], new[count] = tail, slot
                bounds[count + 1] = copy_bytes(data, start, start + length, words, bounds[count])
                count += 1
            slots[first + one] = slot
    return slots, new[:count], bounds[: count + 1]


@compiled
def _fill(table: Int64s, slots: Int64s, sizes: Int64s, kept: Bytes, place: int) -> None:
    """Give each slot its ids. They lie in `kept` from `place` on, and have these sizes."""
    for one, size in enumerate(sizes):
        packed = short_key(kept, place, size) if size <= SHORT else (place, LONG | size)
        table[slots[one], _IDS], table[slots[one], _SIZE] = packed
        place += size


@compiled
def _inserted(
    written: Bytes, places: Int64s, slots: Int64s, table: Int64s, kept: Bytes
) -> tuple[Bytes, Int64s]:
    """Insert each slot's ids at its place. Returns the result, and where each ends in it."""
    held, total = np.empty((len(slots), 2), np.int64), len(written)
    for one, slot in enumerate(slots):
        held[one, 0], held[one, 1] = table[slot, _IDS], table[slot, _SIZE]
        total += held[one, 1] & ~LONG if held[one, 1] < 0 else held[one, 1] >> 56
    ids, ends, size, done = np.empty(total + PADDING, np.uint8), np.empty_like(slots), 0, 0
    for one, place in enumerate(places):
        ahead = min(one + 16, len(slots) - 1)
        prefetch(kept, held[ahead, 0] if held[ahead, 1] < 0 else 0)
        size, done = copy_bytes(written, done, place, ids, size), place
        if held[one, 1] < 0:
            size = copy_bytes(kept, held[one, 0], held[one, 0] + (held[one, 1] & ~LONG), ids, size)
        else:
            put_eight(ids, size, held[one, 0])
            put_eight(ids, size + 8, held[one, 1])
            size += held[one, 1] >> 56
        ends[one] = size
    copy_bytes(written, done, len(written), ids, size)
    return ids[:total], ends
