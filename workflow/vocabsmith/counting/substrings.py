"""Find texts within counted words: how often they occur there, and in how many documents."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from vocabsmith.compiling import EMPTY, compiled, slot_of, trie_of
from vocabsmith.counting.word_documents import are_held, merged_documents
from vocabsmith.counting.word_files import in_slices
from vocabsmith.strings import Bytes, string_buffers

_SLICE_BYTES = 1 << 18


def rare_texts(
    wanted: Iterable[str], words: pa.Table, least: int, min_count: int = 1
) -> dict[str, tuple[int, int]]:
    """Return the texts that fewer than `least` documents hold, or that occur under `min_count`
    times. Each comes with its count, and with its documents up to `least`.

    A text is searched for only until it has met both limits.
    """
    texts = pa.array(list(dict.fromkeys(wanted)), pa.large_string())
    # Most tokens are common words themselves, which is far quicker to find out.
    for rows in in_slices(words):
        is_common = are_held(rows, least) & (rows["count"].to_numpy() >= min_count)
        texts = texts.filter(pc.invert(pc.is_in(texts, rows["word"].filter(pa.array(is_common)))))
    counts = np.zeros(len(texts), np.int64)
    documents = pa.array([[]] * len(texts), words["documents"].type)
    for rows in in_slices(words, _SLICE_BYTES):
        if not len(texts):
            break
        data, offsets = string_buffers(rows["word"])
        found, places = _occurrences(trie_of(texts), data.copy(), offsets)
        np.add.at(counts, found, rows["count"].to_numpy()[places])
        lists = pa.concat_arrays([documents, rows["documents"].take(places)])
        groups = np.concatenate([np.arange(len(texts)), found])
        documents = merged_documents(lists, groups, len(texts), least)
        is_rare = documents.is_valid().to_numpy(zero_copy_only=False) | (counts < min_count)
        texts, counts, documents = texts.filter(is_rare), counts[is_rare], documents.filter(is_rare)
    held = pc.list_value_length(documents).fill_null(least).to_pylist()
    return dict(zip(texts.to_pylist(), zip(counts.tolist(), held, strict=True), strict=True))


@compiled
def _occurrences(
    trie: NDArray[np.int64], data: Bytes, offsets: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Find the trie's strings in the words. Return each occurrence's string, and its word."""
    strings, words = [], []
    for word in range(len(offsets) - 1):
        for start in range(offsets[word], offsets[word + 1]):
            node = len(trie)
            for at in range(start, offsets[word + 1]):
                node = slot_of(trie, node << 8 | data[at])
                if trie[node, 0] == EMPTY:
                    break
                if trie[node, 1] != EMPTY:
                    strings.append(trie[node, 1])
                    words.append(word)
    return np.array(strings, np.int64), np.array(words, np.int64)
