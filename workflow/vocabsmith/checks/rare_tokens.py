"""Read `min_documents` and `min_count` back, by searching the counted words for each token."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from vocabsmith.checks.request import Reading
from vocabsmith.compiling import EMPTY, compiled, slot_of, trie_of
from vocabsmith.counting.word_documents import for_learning, merged_documents
from vocabsmith.counting.word_files import in_slices
from vocabsmith.learning.word_sample import MAX_CHARACTERS
from vocabsmith.strings import Bytes, string_buffers
from vocabsmith.tokenizer.tokenizer import Tokenizer

_SLICE_BYTES = 1 << 18


def rarity_readings(
    result: Tokenizer,
    learnt: Iterable[str],
    words: pa.Table,
    min_documents: int | None,
    min_count: int = 1,
    *,
    phrases: bool = False,
) -> Iterator[Reading]:
    """Test every learnt token but single characters."""
    words, least = for_learning(words, min_documents, phrases=phrases)
    if min_count > 1 and _is_sampled(words):
        min_count = 1  # The learner had only estimates of the counts.
    texts = sorted({text for text in map(result.unmarked, learnt) if len(text) > 1})
    if not texts or least == min_count == 1:
        return
    rare = _rare(pa.array(texts, pa.large_string()), words, least, min_count)
    for text, count, documents in zip(*(column.to_pylist() for column in rare), strict=True):
        token = result.readable(text)
        yield "min_count", count >= min_count, f"{token!r} occurs {count:,} times"
        if documents is not None:
            yield "min_documents", False, f"{token!r} is in too few documents: {len(documents):,}"
    yield "min_documents", True, ""
    if min_count > 1:
        yield "min_count", True, ""


def _is_sampled(words: pa.Table) -> bool:
    return bool(pc.sum(pc.utf8_length(words["word"])).as_py() + len(words) > MAX_CHARACTERS)


def _rare(texts: pa.Array, words: pa.Table, least: int, min_count: int) -> list[pa.Array]:
    """The texts that fall short, their counts and their documents. A text is searched for only
    until it has met both limits."""
    counts = np.zeros(len(texts), np.int64)
    documents = pa.array([[]] * len(texts), words["documents"].type)
    for rows in in_slices(words, _SLICE_BYTES):
        data, offsets = string_buffers(rows["word"])
        found, places = _occurrences(trie_of(texts), data.copy(), offsets)
        np.add.at(counts, found, rows["count"].to_numpy()[places])
        lists = pa.concat_arrays([documents, rows["documents"].take(places)])
        groups = np.concatenate([np.arange(len(texts)), found])
        documents = merged_documents(lists, groups, len(texts), least)
        is_rare = documents.is_valid().to_numpy(zero_copy_only=False) | (counts < min_count)
        texts, counts, documents = texts.filter(is_rare), counts[is_rare], documents.filter(is_rare)
        if not len(texts):
            break
    return [texts, pa.array(counts), documents]


@compiled
def _occurrences(
    trie: NDArray[np.int64], data: Bytes, offsets: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For each occurrence of one of the trie's strings in a word: that string, and that word."""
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
