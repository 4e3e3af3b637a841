"""Machine code for the few loops that numpy cannot express, with a hash table and a trie."""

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
from xxhash import xxh3_64_hexdigest

from vocabsmith.strings import Bytes, string_buffers

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
EMPTY = -1
MIX = 0x2545F4914F6CDD1D
_OWN_IMPORT = re.compile(r"from vocabsmith\.([\w.]+)")


def compiled(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Compile on first call, and keep the code beside the package or in the user's cache."""
    # numba watches only a function's own file, though it builds in the code and the constants of
    # others. It names the cache after the function, so the name has to change with them.
    function.__qualname__ += f"_{_source_hash()}"
    try:
        kernel = numba.njit(cache=True, nogil=True)(function)
    except RuntimeError:
        # Neither place is writable, so each process compiles for itself.
        kernel = numba.njit(nogil=True)(function)
    return cast(Callable[Arguments, Result], kernel)


@cache
def _source_hash() -> str:
    """Hash the modules that have compiled code, and the modules that they import."""
    package = Path(__file__).parent
    sources = {
        ".".join(file.relative_to(package).with_suffix("").parts): file.read_text("utf-8")
        for file in package.rglob("*.py")
    }
    kernels = {name for name, source in sources.items() if "\n@compiled\n" in source}
    imported = {found for name in kernels for found in _OWN_IMPORT.findall(sources[name])}
    watched = "".join(sources.get(name, "") for name in sorted(kernels | imported))
    return xxh3_64_hexdigest(watched.encode())


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, arguments[1:2]), ir.IntType(64).as_pointer())


def _prefetch(_: Any, array: Any, place: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        options = [cgutils.int32_t(option) for option in (0, 3, 1)]  # To read; keep near; data.
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        llvm = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(llvm, [address, *options])

    return numba.void(array, numba.int64), emit


prefetch: Callable[[NDArray[Any], int], None] = intrinsic(_prefetch)
"""In compiled code: start to fetch an array's item, by its flat index, and do not wait for it."""


def _eight_at(_: Any, data: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=1)

    return numba.int64(data, numba.int64), emit


def _put_eight(_: Any, data: Any, at: Any, eight: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=1)

    return numba.void(data, numba.int64, numba.int64), emit


def _lowest_bit(_: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return numba.int64(numba.int64), emit


lowest_bit: Callable[[int], int] = intrinsic(_lowest_bit)
"""In compiled code: the position of the lowest bit that is set. There has to be one."""
eight_at: Callable[[NDArray[Any], int], int] = intrinsic(_eight_at)
"""In compiled code: read the eight bytes from an array's flat index on, as one number."""
put_eight: Callable[[NDArray[Any], int, int], None] = intrinsic(_put_eight)
"""In compiled code: write them."""


@compiled
def copy_bytes(source: Bytes, start: int, stop: int, target: Bytes, at: int) -> int:
    """Copy a stretch of `source` to `target` at `at`, and return where it ends there."""
    for step in range(stop - start):
        target[np.uint64(at + step)] = source[np.uint64(start + step)]
    return at + stop - start


def empty_table(most_keys: int) -> NDArray[np.int64]:
    """Make a hash table from integers to integers. Its rows are (key, value)."""
    return np.full((1 << (most_keys * 3 // 2 + 1).bit_length(), 2), EMPTY, np.int64)


@compiled
def _first_row(table: NDArray[np.int64], key: int) -> int:
    return (key * MIX >> 32) & (len(table) - 1)


@compiled
def slot_of(table: NDArray[np.int64], key: int) -> int:
    """Find the row that has `key`, or the empty one where it would go."""
    mask, slot = len(table) - 1, _first_row(table, key)
    while table[slot, 0] != key and table[slot, 0] != EMPTY:
        slot = (slot + 1) & mask
    return slot


@compiled
def prefetch_slot(table: NDArray[np.int64], key: int) -> None:
    prefetch(table, 2 * _first_row(table, key))


def trie_of(strings: pa.Array) -> NDArray[np.int64]:
    """Build a trie of the strings, as a hash table.

    A row is a node, keyed by `parent << 8 | byte`. Its value is the index of the string that ends
    there, or EMPTY. The root is `len(trie)`.
    """
    data, offsets = string_buffers(strings)
    _fill_trie(trie := empty_table(len(data)), data.copy(), offsets)
    return trie


@compiled
def longest_at(trie: NDArray[np.int64], data: Bytes, start: int, stop: int) -> tuple[int, int]:
    """Find the longest string that `data` has at `start`: its index or EMPTY, and its end."""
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
