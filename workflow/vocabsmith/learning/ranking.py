"""Find the best pair again and again, while merges lower the scores and add new pairs."""

import heapq
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from vocabsmith.learning.pairs import Pairs
from vocabsmith.learning.sequences import Int64s

_CANDIDATES = 20_000
Entry: TypeAlias = tuple[int, int, int, int]
"""Negated score, left symbol, right symbol, pair. The least entry is the next merge."""
Scores: TypeAlias = Callable[[int, int], Int64s]
"""Gives the scores of the pairs from one number up to another. A score never rises."""


def best_pairs(pairs: Pairs, scores: Scores, least: int = 1) -> Iterator[Entry]:
    """Yield the best pair, each time that the caller has merged or zeroed the last one.

    Most pairs never come near the top, so the heap holds only some candidates. A pair that is worse
    than the last of those stays out until they are used up.
    """
    while heap := _candidates(pairs, scores(0, pairs.size), least):
        last = heap[-1]
        while 0 < len(heap) < 4 * _CANDIDATES:
            entry = heapq.heappop(heap)
            score = int(scores(entry[3], entry[3] + 1)[0])
            if score != -entry[0]:
                if (entry := (-score, *entry[1:])) <= last:
                    heapq.heappush(heap, entry)
                continue
            known = pairs.size
            yield entry
            new = scores(known, pairs.size)
            (contenders,) = (new >= -last[0]).nonzero()
            if len(contenders):
                for entry in _entries(pairs, contenders + known, new[contenders]):
                    if entry <= last:
                        heapq.heappush(heap, entry)


def _candidates(pairs: Pairs, scores: Int64s, least: int) -> list[Entry]:
    if len(scores) > _CANDIDATES:
        least = max(least, int(np.partition(scores, -_CANDIDATES)[-_CANDIDATES]))
    chosen = np.flatnonzero(scores >= least)
    order = np.lexsort((pairs.rights[chosen], pairs.lefts[chosen], -scores[chosen]))
    chosen = chosen[order[:_CANDIDATES]]
    return list(_entries(pairs, chosen, scores[chosen]))


def _entries(pairs: Pairs, chosen: NDArray[np.intp], scores: Int64s) -> Iterator[Entry]:
    return zip(
        (-scores).tolist(),
        pairs.lefts[chosen].tolist(),
        pairs.rights[chosen].tolist(),
        chosen.tolist(),
        strict=True,
    )
