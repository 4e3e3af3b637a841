"""Hand work to libraries in bulk: weighted strings in groups, and batches on several threads."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_CALL_BYTES = 1 << 19
_GROUP_STRINGS = 512
Item = TypeVar("Item")
Result = TypeVar("Result")


def equal_count_groups(
    strings: pa.Array, counts: NDArray[np.int64]
) -> Iterator[tuple[list[list[str]], NDArray[np.int64]]]:
    """Bounded batches of (groups of strings, each group's count).

    The strings of a group occur equally often, so their results need not be told apart, and the
    library is spared one object per string.
    """
    order = np.argsort(counts, kind="stable")
    strings, counts = strings.take(pa.array(order)), counts[order]
    batch_of = np.cumsum(pc.binary_length(strings).to_numpy() + 1) // _CALL_BYTES
    starts = np.flatnonzero(np.diff(batch_of, prepend=-1)).tolist()
    for start, stop in zip(starts, [*starts[1:], len(strings)], strict=False):
        texts, weights = strings[start:stop].to_pylist(), counts[start:stop]
        is_first = np.diff(weights, prepend=-1) != 0
        is_first[::_GROUP_STRINGS] = True
        firsts = np.flatnonzero(is_first).tolist()
        ends = [*firsts[1:], len(texts)]
        yield [texts[first:end] for first, end in zip(firsts, ends, strict=True)], weights[firsts]


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """For work that releases the GIL. The results come in order.
    Only as many items are held as there are threads."""
    given = os.environ.get("OMP_NUM_THREADS", "")
    threads = max(int(given), 1) if given.isdecimal() else 1
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
