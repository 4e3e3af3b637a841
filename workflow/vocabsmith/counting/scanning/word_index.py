"""Number the distinct words, and count them, in a hash table of compiled code."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vocabsmith.compiling import MIX, compiled, prefetch
from vocabsmith.counting.scanning.spans import PADDING, START, STOP, TAG, TEXT, SpanBatch, Spans
from vocabsmith.strings import Bytes, grown, strings_of

_FIRST_SLOTS = 1 << 12
_HEAD, _TAIL, _NUMBER = range(3)
_FETCHED_AT_ONCE = 64
SHORT = 15
"""A word of up to this many bytes is its own key, with its length in the last byte. A longer
one's tail is a hash, with the top bit set."""
_LONG = np.iinfo(np.int64).min
_MASKS = (np.tri(SHORT + 2, 16, -1, np.uint8) * np.uint8(255)).view("<i8")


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
        spans, eights, done = batch.spans, eights_of(batch.data), 0
        numbers = _look_up(eights, spans, self._slots)
        self._pool = grown(self._pool, self._offsets[self.size] + len(batch.data))
        self._offsets = grown(self._offsets, self.size + len(spans) + 1)
        self._counts = grown(self._counts, self.size + len(spans))
        text = batch.data, eights, spans, numbers
        words = self._pool, eights_of(self._pool), self._offsets, self._counts
        while done < len(spans):
            if 2 * self.size >= len(self._slots):
                length = len(self._slots) * (16 if len(self._slots) <= 1 << 16 else 2)
                self._slots = _rehashed(self._slots, np.zeros((length, 3), np.int64))
            done, self.size = _add(*text, *words, self._slots, done, self.size)
        return numbers


def eights_of(data: Bytes) -> NDArray[np.int64]:
    """View the eight bytes from each position as one number."""
    return np.ndarray((len(data) - 7,), "<i8", data, strides=(1,))


@compiled
def first_slot(slots: NDArray[np.int64], head: int, tail: int) -> np.uint32:
    key = head * MIX + tail
    return np.uint32(((key ^ key >> 32) * MIX >> 32) & (len(slots) - 1))


@compiled
def short_key(eights: NDArray[np.int64], start: int, length: int) -> tuple[int, int]:
    """Return a short word's key, as its head and tail. For a long word only the head is right."""
    kept = np.uint32(min(length, SHORT + 1))
    tail = eights[np.uint32(start + 8)] & _MASKS[kept, _TAIL] | np.int64(kept) << 56
    return eights[np.uint32(start)] & _MASKS[kept, _HEAD], tail


@compiled
def _look_up(
    eights: NDArray[np.int64], spans: Spans, slots: NDArray[np.int64]
) -> NDArray[np.int32]:
    """Find the numbers of short words that are in their first slot. Other spans get their tags.

    It has no branch on what it reads, and asks for many slots before it waits for any.
    """
    numbers, keys = np.empty(len(spans), np.int32), np.empty((_FETCHED_AT_ONCE, 3), np.int64)
    for first in range(0, len(spans), _FETCHED_AT_ONCE):
        count = min(_FETCHED_AT_ONCE, len(spans) - first)
        for key in range(count):
            start, stop = spans[np.uint32(first + key), START], spans[np.uint32(first + key), STOP]
            head, tail = short_key(eights, int(start), int(stop - start))
            slot = first_slot(slots, head, tail)
            keys[key, _HEAD], keys[key, _TAIL], keys[key, _NUMBER] = head, tail, slot
            # This slot and the next, which `_add` may try.
            prefetch(slots, 3 * int(slot))
            prefetch(slots, 3 * int(slot) + 5)
        for key in range(count):
            row, slot = np.uint32(first + key), np.uint32(keys[key, _NUMBER])
            tag = np.int64(spans[row, TAG])
            differs = (slots[slot, _HEAD] ^ keys[key, _HEAD]) | (
                slots[slot, _TAIL] ^ keys[key, _TAIL]
            )
            numbers[row] = tag + ((differs == 0) & (tag == TEXT)) * (slots[slot, _NUMBER] - tag)
    return numbers


@compiled
def _rehashed(slots: NDArray[np.int64], larger: NDArray[np.int64]) -> NDArray[np.int64]:
    for row in range(len(slots)):
        if slots[row, _TAIL]:
            slot = first_slot(larger, slots[row, _HEAD], slots[row, _TAIL])
            head, tail, number = slots[row, _HEAD], slots[row, _TAIL], slots[row, _NUMBER]
            while tail:
                # Words that came early tend to be common, so they get the nearer slot.
                if not larger[slot, _TAIL] or larger[slot, _NUMBER] > number:
                    head, larger[slot, _HEAD] = larger[slot, _HEAD], head
                    tail, larger[slot, _TAIL] = larger[slot, _TAIL], tail
                    number, larger[slot, _NUMBER] = larger[slot, _NUMBER], number
                slot = np.uint32((slot + 1) & (len(larger) - 1))
    return larger


@compiled
def _add(
    data: Bytes,
    eights: NDArray[np.int64],
    spans: Spans,
    numbers: NDArray[np.int32],
    pool: Bytes,
    pool_eights: NDArray[np.int64],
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
            head, tail = short_key(eights, start, length)
            if length > SHORT:
                tail = eights[start + length - 8] + length
                for position in range(start + 8, start + length - 8, 8):
                    tail = (tail ^ tail >> 32) * MIX + eights[position]
                tail |= _LONG
            slot = first_slot(slots, head, tail)
            while slots[slot, _TAIL]:
                if (slots[slot, _HEAD] == head) & (slots[slot, _TAIL] == tail):
                    number, differs = slots[slot, _NUMBER], 0
                    if length > SHORT:
                        held = offsets[number]
                        differs = offsets[number + 1] - held - length
                        for step in range(8, 0 if differs else length, 8):
                            place = min(step, length - 8)
                            differs |= eights[start + place] ^ pool_eights[held + place]
                    if not differs:
                        break
                slot = np.uint32((slot + 1) & (len(slots) - 1))
            else:
                number = slots[slot, _NUMBER] = size
                slots[slot, _HEAD], slots[slot, _TAIL] = head, tail
                for step in range(length):
                    pool[offsets[size] + step] = data[start + step]
                offsets[size + 1] = offsets[size] + length
                size += 1
        numbers[at] = number
        counts[np.uint32(number)] += 1
    return len(spans), size
