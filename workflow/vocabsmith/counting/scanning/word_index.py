"""Number the distinct words, and count them, in a hash table of compiled code."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vocabsmith.compiling import compiled, copy_bytes, prefetch
from vocabsmith.counting.scanning.spans import PADDING, START, STOP, TAG, TEXT, SpanBatch, Spans
from vocabsmith.counting.scanning.word_keys import SHORT, are_alike, first_slot, key, short_key
from vocabsmith.strings import Bytes, grown, strings_of

_FIRST_SLOTS = 1 << 12
_HEAD, _TAIL, _NUMBER = range(3)
_FETCHED_AT_ONCE = 64


class WordIndex:
    """Numbers and counts words. The first numbers are tags, and their words are empty."""

    def __init__(self, tags: int) -> None:
        self.size = tags
        self._slots = np.zeros((_FIRST_SLOTS, 3), np.int64)
        self._pool = np.zeros(PADDING, np.uint8)
        self._offsets, self._counts = np.zeros(tags + 1, np.int64), np.zeros(tags, np.int64)

    @property
    def counts(self) -> NDArray[np.int64]:
        return self._counts[: self.size]

    @property
    def nbytes(self) -> int:
        return self._slots.nbytes + 16 * self.size + int(self._offsets[self.size])

    def words(self, first: int) -> pa.Array:
        """Return the words from number `first` on."""
        return strings_of(self._pool, self._offsets[first : self.size + 1])

    def add(self, batch: SpanBatch) -> NDArray[np.int32]:
        """Count the spans, and return each one's number."""
        spans, done = batch.spans, 0
        numbers = _look_up(batch.data, spans, self._slots)
        self._pool = grown(self._pool, self._offsets[self.size] + len(batch.data))
        self._offsets = grown(self._offsets, self.size + len(spans) + 1)
        self._counts = grown(self._counts, self.size + len(spans))
        text = batch.data, spans, numbers
        words = self._pool, self._offsets, self._counts
        while done < len(spans):
            if 2 * self.size >= len(self._slots):
                length = len(self._slots) * (16 if len(self._slots) <= 1 << 16 else 2)
                self._slots = _rehashed(self._slots, np.zeros((length, 3), np.int64))
            done, self.size = _add(*text, *words, self._slots, done, self.size)
        return numbers


@compiled
def _look_up(data: Bytes, spans: Spans, slots: NDArray[np.int64]) -> NDArray[np.int32]:
    """Find the numbers of short words that are in their first slot. Other spans get their tags.

    It has no branch on what it reads, and asks for many slots before it waits for any.
    """
    numbers, keys = np.empty(len(spans), np.int32), np.empty((_FETCHED_AT_ONCE, 3), np.int64)
    for first in range(0, len(spans), _FETCHED_AT_ONCE):
        count = min(_FETCHED_AT_ONCE, len(spans) - first)
        for one in range(count):
            start, stop = spans[np.uint32(first + one), START], spans[np.uint32(first + one), STOP]
            head, tail = short_key(data, int(start), int(stop - start))
            slot = first_slot(len(slots), head, tail)
            keys[one, _HEAD], keys[one, _TAIL], keys[one, _NUMBER] = head, tail, slot
            # This slot and the next, which `_add` may try.
            prefetch(slots, 3 * slot)
            prefetch(slots, 3 * slot + 5)
        for one in range(count):
            row, at = np.uint32(first + one), np.uint32(keys[one, _NUMBER])
            tag = np.int64(spans[row, TAG])
            differs = (slots[at, _HEAD] ^ keys[one, _HEAD]) | (slots[at, _TAIL] ^ keys[one, _TAIL])
            numbers[row] = tag + ((differs == 0) & (tag == TEXT)) * (slots[at, _NUMBER] - tag)
    return numbers


@compiled
def _rehashed(slots: NDArray[np.int64], larger: NDArray[np.int64]) -> NDArray[np.int64]:
    for row in range(len(slots)):
        if slots[row, _TAIL]:
            slot = first_slot(len(larger), slots[row, _HEAD], slots[row, _TAIL])
            head, tail, number = slots[row, _HEAD], slots[row, _TAIL], slots[row, _NUMBER]
            while tail:
                # Words that came early tend to be common, so they get the nearer slot.
                if not larger[slot, _TAIL] or larger[slot, _NUMBER] > number:
                    head, larger[slot, _HEAD] = larger[slot, _HEAD], head
                    tail, larger[slot, _TAIL] = larger[slot, _TAIL], tail
                    number, larger[slot, _NUMBER] = larger[slot, _NUMBER], number
                slot = (slot + 1) & (len(larger) - 1)
    return larger


@compiled
def _add(
    data: Bytes,
    spans: Spans,
    numbers: NDArray[np.int32],
    pool: Bytes,
    offsets: NDArray[np.int64],
    counts: NDArray[np.int64],
    slots: NDArray[np.int64],
    first_row: int,
    size: int,
) -> tuple[int, int]:
    """Count spans and number new words, until the table is half full.

    Returns how many rows are done, and the new size.
    """
    for row in range(first_row, len(spans)):
        at = np.uint32(row)
        number = int(numbers[at])
        if number == TEXT:
            if 2 * size >= len(slots):
                return row, size
            start, length = int(spans[at, START]), int(spans[at, STOP] - spans[at, START])
            head, tail = key(data, start, length)
            slot = first_slot(len(slots), head, tail)
            while slots[slot, _TAIL]:
                if (slots[slot, _HEAD] == head) & (slots[slot, _TAIL] == tail):
                    number = slots[slot, _NUMBER]
                    if length <= SHORT or (
                        offsets[number + 1] - offsets[number] == length
                        and are_alike(data, start, pool, offsets[number], length)
                    ):
                        break
                slot = (slot + 1) & (len(slots) - 1)
            else:
                number = slots[slot, _NUMBER] = size
                slots[slot, _HEAD], slots[slot, _TAIL] = head, tail
                offsets[size + 1] = copy_bytes(data, start, start + length, pool, offsets[size])
                size += 1
        numbers[at] = number
        counts[np.uint32(number)] += 1
    return len(spans), size
