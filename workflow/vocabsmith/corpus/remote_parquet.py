"""Read one column of a remote Parquet file in few requests."""

import io
import os
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

FIRST_FETCH_BYTES = 4 << 20
"""The first request is small, since the reader may only sample a column, or stop at a limit."""
FETCH_BYTES = 32 << 20
GAP_BYTES = 1 << 20
"""Fetching this much of other columns takes about as long as another request."""


@dataclass
class _Run:
    """A range of the file that holds a column's chunks, with small gaps at most."""

    stop: int
    leaves: int
    """A nested column is stored as this many, which are read side by side."""
    is_begun: bool = False


class RemoteParquet(io.RawIOBase):
    """A remote file that reads ahead, but only as far as the current column goes on."""

    def __init__(self, fetch: Callable[[int, int], bytes], size: int) -> None:
        import pyarrow.parquet as pq

        self._fetch, self._size, self._position = fetch, size, 0
        self._blocks: list[tuple[int, bytes]] = []
        self._chunks: list[tuple[int, _Run]] = []
        # Whoever reads a damaged file explains what is wrong with it.
        with suppress(pa.ArrowException, OSError, ValueError):
            self._chunks = _chunks(pq.ParquetFile(self).metadata)
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        if origin + offset < 0:
            raise ValueError("a position lies before the start of the file")
        self._position = origin + offset
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        stop = self._size if size is None or size < 0 else min(self._position + size, self._size)
        parts = []
        while self._position < stop:
            start, block = self._block(self._position, stop)
            if not (part := block[self._position - start : stop - start]):
                break
            parts.append(part)
            self._position += len(part)
        return b"".join(parts)

    def _block(self, start: int, stop: int) -> tuple[int, bytes]:
        """Return a block that has the byte at `start`, fetching it if none is kept."""
        for number, (offset, block) in enumerate(self._blocks):
            if offset <= start < offset + len(block):
                self._blocks.append(self._blocks.pop(number))
                return offset, block
        if after := bisect_right(self._chunks, start, key=lambda chunk: chunk[0]):
            run = self._chunks[after - 1][1]
            ahead = (FETCH_BYTES if run.is_begun else FIRST_FETCH_BYTES) // run.leaves
            stop, run.is_begun = max(stop, min(start + ahead, run.stop)), True
            del self._blocks[: -run.leaves]
        stop = min(stop, self._size, *(offset for offset, _ in self._blocks if offset > start))
        self._blocks.append((start, self._fetch(start, stop)))
        return self._blocks[-1]


def _chunks(metadata: Any) -> list[tuple[int, _Run]]:
    """Where each chunk of each column starts, in order, with the run that it is part of."""
    columns = [metadata.schema.column(n).path.split(".")[0] for n in range(metadata.num_columns)]
    spans = []
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for number, column in enumerate(columns):
            chunk = group.column(number)
            start = chunk.dictionary_page_offset or chunk.data_page_offset
            spans.append((start, start + chunk.total_compressed_size, column))
    leaves = Counter(columns)
    runs: dict[str, _Run] = {}
    chunks = []
    for start, stop, column in sorted(spans):
        if column not in runs or start - runs[column].stop > GAP_BYTES:
            runs[column] = _Run(stop, leaves[column], is_begun=column in runs)
        runs[column].stop = stop
        chunks.append((start, runs[column]))
    return chunks
