"""Machine code for the few loops that numpy cannot express, with a hash table and a trie."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba
import numpy as np
import pyarrow as pa
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from vocabsmith.strings import Bytes, string_buffers

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
EMPTY = -1
MIX = 0x2545F4914F6CDD1D


def compiled(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Compile on first call, and keep the code beside the package or in the user's cache."""
    # numba watches only a function's own file, though it builds in the code and the constants of
    # others. It names the cache after the function, so the name has to change with them.
    function.__qualname__ += f"_{_version()}"
    try:
        kernel = numba.njit(cache=True, nogil=True)(function)
    except RuntimeError:
        # Neither place is writable, so each process compiles for itself.
        kernel = numba.njit(nogil=True)(function)
    return cast(Callable[Arguments, Result], kernel)


@cache
def _version() -> str:
    """Hash the modules that have compiled code, and those that they import."""
    package = Path(__file__).parent
    sources = {file: file.read_bytes() for file in package.rglob("*.py")}
    files = {file for file, source in sources.items() if b"\n@compiled\n" in source}
    for name in re.findall(
        rb"from vocabsmith\.([\w.]+)", b"".join(map(sources.__getitem__, files))
    ):
        files.add(package / f"{name.decode().replace('.', '/')}.py")
    return hashlib.sha256(b"".join(sources.get(file, b"") for file in sorted(files))).hexdigest()[
        :12
    ]


def _prefetch(_: Any, array: Any, place: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, arguments[1:]), cgutils.voidptr_t)
        options = [cgutils.int32_t(option) for option in (0, 3, 1)]  # To read; keep near; data.
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        llvm = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(llvm, [address, *options])

    return numba.void(array, numba.int64), emit


prefetch: Callable[[NDArray[Any], int], None] = intrinsic(_prefetch)
"""In compiled code: start to fetch an array's item, by its flat index, and do not wait for it."""


def empty_table(most_keys: int) -> NDArray[np.int64]:
    """From whole numbers to whole numbers. Its rows are (key, value)."""
    return np.full((1 << (most_keys * 3 // 2 + 1).bit_length(), 2), EMPTY, np.int64)


@compiled
def slot_of(table: NDArray[np.int64], key: int) -> int:
    """The row that has `key`, or the empty one where it would go."""
    mask = len(table) - 1
    slot = (key * MIX >> 32) & mask
    while table[slot, 0] != key and table[slot, 0] != EMPTY:
        slot = (slot + 1) & mask
    return slot


def trie_of(strings: pa.Array) -> NDArray[np.int64]:
    """A row is a node, keyed by `parent << 8 | byte`. Its value is the place of the string that
    ends there, or EMPTY. The root is `len(trie)`."""
    data, offsets = string_buffers(strings)
    _fill_trie(trie := empty_table(len(data)), data.copy(), offsets)
    return trie


@compiled
def longest_at(trie: NDArray[np.int64], data: Bytes, start: int, stop: int) -> tuple[int, int]:
    """The place of the longest string that `data` has at `start`, or EMPTY, and where it ends."""
    node, place, end = len(trie), EMPTY, start + 1
    for at in range(start, stop):
        node = slot_of(trie, node << 8 | data[at])
        if trie[node, 0] == EMPTY:
            break
        if trie[node, 1] != EMPTY:
            place, end = trie[node, 1], at + 1
    return place, end


@compiled
def _fill_trie(trie: NDArray[np.int64], data: Bytes, offsets: NDArray[np.int64]) -> None:
    for place in range(len(offsets) - 1):
        node = len(trie)
        for at in range(offsets[place], offsets[place + 1]):
            key = node << 8 | data[at]
            node = slot_of(trie, key)
            trie[node, 0] = key
        if node < len(trie):
            trie[node, 1] = place
