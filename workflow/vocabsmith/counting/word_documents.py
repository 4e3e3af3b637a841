"""Which documents hold each word, as far as `min_documents` has to know.

A word table lists the hashes of a word's documents until there are enough of them. From then on
the list is null. A token is held by enough documents if one of its words is, or if their lists
together have enough hashes. So the lists stay short, and the answer is exact.
"""

from collections.abc import Iterable
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from vocabsmith.config.step import DEFAULT_DOCUMENTS
from vocabsmith.strings import string_hashes

SMALL_CORPUS = 100
"""With fewer distinct documents, a corpus has too little that they share to learn from."""


def first_documents(groups: Iterable[Iterable[int]]) -> list[int]:
    """Collect distinct hashes, and stop once they show that a corpus is not small."""
    found: dict[int, None] = {}
    for document in chain.from_iterable(groups):
        found[document] = None
        if len(found) == SMALL_CORPUS:
            break
    return list(found)


def document_lists(
    words: NDArray[np.integer], hashes: NDArray[np.uint64], has_enough: NDArray[np.bool_]
) -> pa.Array:
    """Build the column from distinct pairs of a word's row and a hash, in the order of the rows."""
    is_listed = ~has_enough[words]
    offsets = np.cumsum(np.bincount(words[is_listed] + 1, minlength=len(has_enough) + 1))
    return pa.ListArray.from_arrays(
        offsets.astype(np.int32), hashes[is_listed], mask=pa.array(has_enough)
    )


def merged_documents(
    lists: pa.Array, groups: NDArray[np.integer], size: int, enough: int
) -> pa.Array:
    """Unite the lists of each group. Groups are numbered from 0 to `size`, exclusive."""
    has_enough = np.zeros(size, np.bool_)
    has_enough[groups[lists.is_null().to_numpy(zero_copy_only=False)]] = True
    words, hashes = groups[pc.list_parent_indices(lists).to_numpy()], lists.flatten().to_numpy()
    # Most words are in one document or have enough, and only the others' hashes need sorting.
    (shared,) = np.nonzero(((np.bincount(words, minlength=size) > 1) & ~has_enough)[words])
    shared = shared[np.lexsort((hashes[shared], words[shared]))]
    is_copy = (np.diff(words[shared]) == 0) & (np.diff(hashes[shared]) == 0)
    words, hashes = (np.delete(values, shared[1:][is_copy]) for values in (words, hashes))
    has_enough |= np.bincount(words, minlength=size) >= enough
    order = np.argsort(words, kind="stable")
    return document_lists(words[order], hashes[order], has_enough)


def are_held(rows: pa.Table | pa.RecordBatch, least: int) -> NDArray[np.bool_]:
    """Tell for each word whether at least so many documents hold it."""
    lengths = pc.list_value_length(rows["documents"]).fill_null(min(least, 2**31 - 1))
    return np.asarray(lengths.to_numpy() >= least)


def for_learning(
    table: pa.Table, min_documents: int | None, *, phrases: bool = False
) -> tuple[pa.Table, int]:
    """Apply the default of `min_documents`. Returns the table, and the least number of documents.

    By default, each word of a small corpus is enough by itself. A phrase is too if it occurs twice
    there, and if it occurs once, it counts as a document of its own.
    """
    if min_documents or not pc.max(table["in_small_corpus"]).as_py():
        return table, min_documents or DEFAULT_DOCUMENTS

    def lists(rows: pa.RecordBatch) -> pa.Array:
        times = rows["in_small_corpus"].to_numpy()
        if not times.any():
            return rows["documents"]
        has_enough = (times > phrases) | are_held(rows, DEFAULT_DOCUMENTS)
        own = document_lists(np.arange(len(rows)), string_hashes(rows["word"]), has_enough)
        return pc.if_else(pa.array(times > 0), own, rows["documents"])

    column = pa.chunked_array([lists(rows) for rows in table.to_batches()])
    place = table.schema.get_field_index("documents")
    return table.set_column(place, "documents", column), DEFAULT_DOCUMENTS
