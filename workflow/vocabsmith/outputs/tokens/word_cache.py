"""The ids of short words that were met lately. Each lies beside its word, one read from memory."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from vocabsmith.compiling import compiled, prefetch
from vocabsmith.counting.scanning.spans import END_OF_TEXT, START, STOP, TAG, TEXT, Spans
from vocabsmith.counting.scanning.word_index import SHORT, first_slot, short_key

Ids: TypeAlias = NDArray[np.int32]
Int64s: TypeAlias = NDArray[np.int64]
# A slot has a word's key in two numbers. As four halves, the other two are its ids and their count.
_SLOTS, _WIDTH, _MOST_IDS = 1 << 19, 4, 3
_FETCHED_AT_ONCE = 64


def empty_cache() -> Int64s:
    numbers = np.zeros((_SLOTS + 1) * _WIDTH, np.int64)
    # No slot may lie across two lines of the processor's cache.
    skipped = -numbers.ctypes.data // 8 % _WIDTH
    return numbers[skipped : skipped + _SLOTS * _WIDTH].reshape(_SLOTS, _WIDTH)


@compiled
def cached_ids(cache: Int64s, eights: Int64s, spans: Spans) -> tuple[Ids, Ids, Ids]:
    """Return the ids of the spans that the cache has, the other spans' rows, and where among those
    ids each of them belongs. It has no branch on what it reads."""
    halves, ids = cache.reshape(-1).view(np.int32), np.empty(_MOST_IDS * len(spans) + 1, np.int32)
    missed, places = np.empty(len(spans), np.int32), np.empty(len(spans), np.int32)
    keys, count, misses = np.empty((_FETCHED_AT_ONCE, 3), np.int64), 0, 0
    for first in range(0, len(spans), _FETCHED_AT_ONCE):
        some = min(_FETCHED_AT_ONCE, len(spans) - first)
        for key in range(some):
            start, stop = spans[np.uint32(first + key), START], spans[np.uint32(first + key), STOP]
            head, tail = short_key(eights, int(start), int(stop - start))
            slot = first_slot(cache, head, tail)
            keys[key, 0], keys[key, 1], keys[key, 2] = head, tail, slot
            prefetch(cache, _WIDTH * int(slot))
        for key in range(some):
            row, slot = np.uint32(first + key), np.uint32(keys[key, 2])
            differs = (cache[slot, 0] ^ keys[key, 0]) | (cache[slot, 1] ^ keys[key, 1])
            is_found, at = (differs == 0) & (spans[row, TAG] == TEXT), 2 * _WIDTH * slot + _WIDTH
            for step in range(_MOST_IDS):
                ids[np.uint32(count + step)] = halves[np.uint32(at + step)]
            missed[np.uint32(misses)], places[np.uint32(misses)] = row, count
            count += is_found * halves[np.uint32(at + _MOST_IDS)]
            misses += 1 - is_found
    return ids[:count], missed[:misses], places[:misses]


@compiled
def with_missed(
    cache: Int64s,
    eights: Int64s,
    spans: Spans,
    numbers: Ids,
    places: Ids,
    cached: Ids,
    known: Ids,
    bounds: Int64s,
) -> tuple[Ids, Int64s]:
    """Put the ids of the missed `spans` among the `cached` ones, and into the cache. Return all the
    ids, and where each text ends in them. A word's ids lie in `known`, between its `bounds`."""
    halves, total, texts = cache.reshape(-1).view(np.int32), len(cached), 0
    for number in numbers:
        total += bounds[number + 1] - bounds[number]
        texts += number == END_OF_TEXT
        prefetch(known, int(bounds[number]))
    ids, ends, count, done, texts = np.empty(total, np.int32), np.empty(texts, np.int64), 0, 0, 0
    for row, number in enumerate(numbers):
        for place in range(done, places[row]):
            ids[np.uint32(count + place - done)] = cached[np.uint32(place)]
        count, done = count + places[row] - done, places[row]
        first, own = bounds[number], bounds[number + 1] - bounds[number]
        for step in range(own):
            ids[count + step] = known[first + step]
        count += own
        start, length = int(spans[row, START]), int(spans[row, STOP] - spans[row, START])
        if number == END_OF_TEXT:
            ends[texts], texts = count, texts + 1
        elif spans[row, TAG] == TEXT and length <= SHORT and own <= _MOST_IDS:
            head, tail = short_key(eights, start, length)
            slot = first_slot(cache, head, tail)
            cache[slot, 0], cache[slot, 1], at = head, tail, 2 * _WIDTH * slot + _WIDTH
            for step in range(own):
                halves[at + step] = known[first + step]
            halves[at + _MOST_IDS] = own
    ids[count:] = cached[done:]
    return ids, ends
