"""Arrow strings as numpy buffers, and back."""

from collections.abc import Iterator
from itertools import pairwise
from typing import TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

Bytes: TypeAlias = NDArray[np.uint8]
Scalar = TypeVar("Scalar", bound=np.generic)


def string_buffers(texts: pa.Array) -> tuple[Bytes, NDArray[np.int64]]:
    """Return the bytes of `texts` end to end, and the offsets that part them."""
    if len(texts) == 0:
        return np.zeros(0, np.uint8), np.zeros(1, np.int64)
    texts = texts.cast(pa.large_binary())
    _, offset_buffer, data_buffer = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(texts) + 1, 8 * texts.offset)
    data = np.frombuffer(data_buffer or b"", np.uint8)[offsets[0] : offsets[-1]]
    return data, offsets - offsets[0]


def strings_of(data: Bytes, offsets: NDArray[np.int64]) -> pa.Array:
    """Make an Arrow array of strings that shares the memory of these buffers."""
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)


def string_hashes(texts: pa.Array) -> NDArray[np.uint64]:
    """Hash each text, in the same way on every machine."""
    data, offsets = string_buffers(texts)
    view, bounds = data.data, offsets.tolist()
    return np.array([xxh3_64_intdigest(view[a:b]) for a, b in pairwise(bounds)], np.uint64)


def in_batches(texts: pa.Array, size: int) -> Iterator[pa.Array]:
    """Cut `texts` into batches of about `size` bytes. A longer text ends its batch."""
    starts = string_buffers(texts)[1][:-1]
    firsts = np.flatnonzero(np.diff(starts // size, prepend=-1)).tolist()
    return (texts[first:last] for first, last in pairwise([*firsts, len(texts)]))


def grown(buffer: NDArray[Scalar], length: int) -> NDArray[Scalar]:
    """Return `buffer`, or a copy padded with zeros if it is shorter than `length`."""
    if len(buffer) >= length:
        return buffer
    larger = np.zeros(2 * length, buffer.dtype)
    larger[: len(buffer)] = buffer
    return larger
