"""The table of words and their counts.

A word is what a front end hands to its model. Matched added tokens have rows of their own,
flagged `added`. Rows are distinct, and their order means nothing. `documents` has the hashes of
the word's documents, or null once there are enough. `in_small_corpus` counts its occurrences in
corpora of few documents, up to two and without a mix's weights.

In a mix, `count` is weighted, and `occurrences` is not. `in_documents` counts the word once in each
document, and is weighted too.
"""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

WORD_SCHEMA = pa.schema(
    {
        "word": pa.large_string(),
        "count": pa.int64(),
        "added": pa.bool_(),
        "documents": pa.list_(pa.uint64()),
        "in_small_corpus": pa.uint8(),
        "occurrences": pa.int64(),
        "in_documents": pa.int64(),
    }
)


def word_table(words: Mapping[str, int], added: Mapping[str, int] | None = None) -> pa.Table:
    added = added or {}
    counts = [*words.values(), *added.values()]
    columns = [
        [*words, *added],
        counts,
        [False] * len(words) + [True] * len(added),
        [None] * (len(words) + len(added)),
        [0] * (len(words) + len(added)),
        counts,
        counts,
    ]
    return pa.table(columns, schema=WORD_SCHEMA)


def with_column(rows: pa.Table, name: str, values: ArrayLike) -> pa.Table:
    """Replace one column of a table or a batch."""
    field = WORD_SCHEMA.field(name)
    return rows.set_column(WORD_SCHEMA.get_field_index(name), field, pa.array(values, field.type))


def counted_by(rows: pa.Table, column: str) -> pa.Table:
    """Put `occurrences` or `in_documents` in the place of `count`."""
    return rows.set_column(WORD_SCHEMA.get_field_index("count"), "count", rows[column])


def as_small_corpus(rows: pa.Table) -> pa.Table:
    return with_column(rows, "in_small_corpus", np.minimum(rows["count"].to_numpy(), 2))


def model_words(table: pa.Table) -> pa.Table:
    """Return the rows that the model encodes: all but added tokens."""
    return table.filter(pc.invert(table["added"]))


def added_counts(table: pa.Table) -> dict[str, int]:
    rows = table.filter(table["added"])
    return dict(zip(rows["word"].to_pylist(), rows["count"].to_pylist(), strict=True))


def commonest_first(table: pa.Table) -> pa.Table:
    """Sort a table by its counts, in an order that does not depend on how it was sharded."""
    return table.sort_by([("count", "descending"), ("word", "ascending"), ("added", "ascending")])
