"""Arrow columns of lists, however they are stored and however deeply they nest."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


def is_list(kind: pa.DataType) -> bool:
    types = pa.types
    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))


def is_flat_list(kind: pa.DataType) -> bool:
    return is_list(kind) and not pa.types.is_nested(kind.value_type)


def leaf_type(kind: pa.DataType) -> pa.DataType:
    return leaf_type(kind.value_type) if is_list(kind) else kind


def leaves(column: pa.Array) -> pa.Array:
    return leaves(column.flatten()) if is_list(column.type) else column


def integers(values: pa.Array) -> NDArray[np.int64]:
    """Return the values as int64, with -1 for a missing one."""
    wide = values.cast(pa.int64())
    return np.asarray((wide.fill_null(-1) if wide.null_count else wide).to_numpy())


def lengths(column: pa.Array) -> NDArray[np.int64]:
    return integers(pc.list_value_length(column)).clip(min=0)


def retyped(kind: pa.DataType, leaf: pa.DataType, *, ragged: bool) -> pa.DataType:
    """Return the same nesting around `leaf`; with `ragged`, without fixed lengths."""
    if not is_list(kind):
        return leaf
    member = kind.value_field.with_type(retyped(kind.value_type, leaf, ragged=ragged))
    if pa.types.is_large_list(kind):
        return pa.large_list(member)
    fixed = pa.types.is_fixed_size_list(kind) and not ragged
    return pa.list_(member, kind.list_size if fixed else -1)


def with_leaves(column: pa.Array, values: pa.Array) -> pa.Array:
    """Return lists shaped like `column`, with `values` in the place of its leaves."""
    if not is_list(column.type):
        return values
    offsets = pa.array(np.concatenate([[0], lengths(column).cumsum()]))
    missing = column.is_null() if column.null_count else None
    return pa.LargeListArray.from_arrays(
        offsets, with_leaves(column.flatten(), values), mask=missing
    )


def row_of_each_leaf(column: pa.Array) -> NDArray[np.int64]:
    rows = np.arange(len(column), dtype=np.int64)
    while is_list(column.type):
        rows, column = np.repeat(rows, lengths(column)), column.flatten()
    return rows
