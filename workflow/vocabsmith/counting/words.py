"""The table of words and their counts.

A word is what a front end hands to its model. Matched added tokens have rows of their own,
flagged `added`. Rows are distinct, and their order means nothing.
"""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

WORD_SCHEMA = pa.schema([("word", pa.large_string()), ("count", pa.int64()), ("added", pa.bool_())])


def word_table(words: Mapping[str, int], added: Mapping[str, int] | None = None) -> pa.Table:
    added = added or {}
    columns = [
        [*words, *added],
        [*words.values(), *added.values()],
        [False] * len(words) + [True] * len(added),
    ]
    return pa.table(columns, schema=WORD_SCHEMA)


def model_words(table: pa.Table) -> pa.Table:
    """The rows that the model encodes."""
    return table.filter(pc.invert(table["added"]))


def added_counts(table: pa.Table) -> dict[str, int]:
    rows = table.filter(table["added"])
    return dict(zip(rows["word"].to_pylist(), rows["count"].to_pylist(), strict=True))


def commonest_first(table: pa.Table) -> pa.Table:
    """An order that depends on the counts alone, however the text was sharded."""
    return table.sort_by([("count", "descending"), ("word", "ascending"), ("added", "ascending")])
