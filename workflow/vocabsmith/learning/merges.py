"""Byte-pair encoding: merge the commonest pair of neighbours, again and again."""

import heapq
from collections import deque
from collections.abc import Generator, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vocabsmith.learning.pairs import Pairs
from vocabsmith.learning.sequences import Sequences
from vocabsmith.progress import progress_bar
from vocabsmith.tokenizer.spelling import FALLBACK_BYTES, is_placeholder
from vocabsmith.tokenizer.tokenizer import Tokenizer

_SHORTLIST = 20_000
_Entry = tuple[int, int, int, int]
"""Negated count, left symbol, right symbol, pair. The least entry is the next merge."""


class Merge(NamedTuple):
    left: str
    right: str
    occurrences: int


def learn_merges(
    sequences: Sequences,
    tokenizer: Tokenizer,
    *,
    min_count: int = 1,
    min_documents: int = 1,
    longest: int | None = None,
) -> Generator[Merge, None, None]:
    """Yield merges in the order of `tokenizers`' trainer, for as long as they are asked for. Each
    makes one token that `tokenizer` lacks."""
    pairs, names = Pairs(sequences), list(sequences.names)
    taken = {*tokenizer.tokens, *names}
    if tokenizer.model.get("byte_fallback"):
        taken |= FALLBACK_BYTES.keys()
    prefix = tokenizer.prefix
    for negated_count, left, right, pair in _commonest_pairs(pairs, min_count):
        token = tokenizer.merged(names[left], names[right])
        too_long = longest and len(tokenizer.unmarked(token)) > longest
        # The start of the word "##x" would read as a piece that continues a word.
        mimics_prefix = token.startswith(prefix) and not names[left].startswith(prefix)
        is_barred = too_long or mimics_prefix or token in taken or is_placeholder(token)
        if is_barred or not pairs.is_held(pair, min_documents):
            pairs.counts[pair] = 0
            continue
        yield Merge(names[left], names[right], -negated_count)
        names.append(token)
        taken.add(token)
        pairs.merge(pair)


def best_additions(
    merges: Iterator[Merge], characters: Mapping[str, int], limit: int
) -> list[list[str]]:
    """Up to `limit` new tokens, best first, each as [left, right] or [character].

    `characters` are those without a token so far, with their counts. One comes in when a merge
    needs it, or when it saves as many byte tokens as that merge saves tokens. So any start of the
    list is a working vocabulary, and one list serves every size.
    """
    additions = []
    with progress_bar("Learning", total=limit, unit=" tokens") as bar:
        for addition in islice(_interleaved(merges, characters), limit):
            additions.append(addition)
            bar.update()
    return additions


def _interleaved(merges: Iterator[Merge], characters: Mapping[str, int]) -> Iterator[list[str]]:
    savings = {name: count * max(1, len(name.encode()) - 1) for name, count in characters.items()}
    waiting = deque(sorted(savings, key=lambda name: (-savings[name], name)))
    missing = set(savings)
    for left, right, occurrences in merges:
        due = []
        while waiting and savings[waiting[0]] >= occurrences:
            due.append(waiting.popleft())
        for name in (*due, left, right):
            if name in missing:
                missing.remove(name)
                yield [name]
        yield [left, right]
    yield from ([name] for name in waiting if name in missing)


def _commonest_pairs(pairs: Pairs, min_count: int) -> Iterator[_Entry]:
    """The best pair, each time that the caller has merged or zeroed the last one.

    Most pairs never come near the top, so the heap holds only a shortlist. Counts never rise:
    a pair that is worse than the shortlist's last stays out until the shortlist is used up.
    """
    counts = pairs.counts
    while heap := _shortlist(pairs, min_count):
        last = heap[-1]
        while 0 < len(heap) < 4 * _SHORTLIST:
            entry = heapq.heappop(heap)
            count = int(counts[entry[3]])
            if count != -entry[0]:
                if (entry := (-count, *entry[1:])) <= last:
                    heapq.heappush(heap, entry)
                continue
            known = pairs.size
            yield entry
            (contenders,) = (counts[known : pairs.size] >= -last[0]).nonzero()
            if len(contenders):
                for entry in _entries(pairs, contenders + known):
                    if entry <= last:
                        heapq.heappush(heap, entry)


def _shortlist(pairs: Pairs, min_count: int) -> list[_Entry]:
    counts = pairs.counts[: pairs.size]
    if len(counts) > _SHORTLIST:
        min_count = max(min_count, int(np.partition(counts, -_SHORTLIST)[-_SHORTLIST]))
    chosen = np.flatnonzero(counts >= min_count)
    order = np.lexsort((pairs.rights[chosen], pairs.lefts[chosen], -counts[chosen]))
    return list(_entries(pairs, chosen[order[:_SHORTLIST]]))


def _entries(pairs: Pairs, chosen: NDArray[np.intp]) -> Iterator[_Entry]:
    return zip(
        (-pairs.counts[chosen]).tolist(),
        pairs.lefts[chosen].tolist(),
        pairs.rights[chosen].tolist(),
        chosen.tolist(),
        strict=True,
    )
