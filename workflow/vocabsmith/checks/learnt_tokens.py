"""What settings prescribe of learnt tokens: how many there are, and that none is rare."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from vocabsmith.checks.reloaded import ReloadedTokenizer
from vocabsmith.checks.request import Between, Request
from vocabsmith.compiling import EMPTY, compiled, slot_of, trie_of
from vocabsmith.counting.word_documents import for_learning, merged_documents
from vocabsmith.counting.word_files import in_slices
from vocabsmith.learning.word_sample import MAX_CHARACTERS, commonest_words
from vocabsmith.strings import Bytes, string_buffers
from vocabsmith.tokenizer.spelling import FALLBACK_BYTES

_SLICE_BYTES = 1 << 18
_WORDS_TRIED, _LONGEST_WORD = 20_000, 16


@dataclass(frozen=True)
class LearntTokens:
    """Holds a result against the words that it was learnt from, and the limits on learning."""

    result: ReloadedTokenizer
    read_words: Callable[[], pa.Table] | None
    are_phrases: bool
    min_documents: int | None
    min_count: int = 1
    longest: int | None = None

    def amount(self, setting: str, asked: int, found: int) -> Request:
        """State how many tokens there are. Fewer are right if the corpus has no more to give."""
        least = 0 if found < asked and self._is_exhausted() else asked
        return Request(setting, "the number of tokens", Between(least, asked), found)

    def limits(self, learnt: Iterable[str]) -> Iterator[Request]:
        """State that none of these tokens is too long or, beyond one character, too rare."""
        lengths = {text: len(text) for text in map(self.result.tokenizer.unmarked, learnt)}
        if self.longest:
            wanted = dict.fromkeys(lengths, Between(most=self.longest))
            yield Request("max_token_length", "the length of {!r}", wanted, lengths)
        texts = sorted(text for text in lengths if len(text) > 1)
        if not (texts and self.read_words):
            return
        words, least = for_learning(self.read_words(), self.min_documents, phrases=self.are_phrases)
        # From a sample, the learner had only estimates of the counts.
        min_count = 1 if self.min_count == 1 or _is_sampled(words) else self.min_count
        if least == min_count == 1:
            return
        # A text that is not among the rare ones has reached both limits.
        counts, documents = dict.fromkeys(texts, min_count), dict.fromkeys(texts, least)
        rare = _rare(pa.array(texts, pa.large_string()), words, least, min_count)
        for text, count, holders in zip(*(column.to_pylist() for column in rare), strict=True):
            counts[text], documents[text] = count, least if holders is None else len(holders)
        wanted = dict.fromkeys(texts, Between(least))
        yield Request("min_documents", "the number of documents with {!r}", wanted, documents)
        if min_count > 1:
            wanted = dict.fromkeys(texts, Between(min_count))
            yield Request("min_count", "the count of {!r}", wanted, counts)

    def _is_exhausted(self) -> bool:
        """Return whether nearly every common word that could be a token is one."""
        if self.read_words is None:
            return False
        table, least = for_learning(self.read_words(), self.min_documents, phrases=self.are_phrases)
        longest, tokenizer = (
            min(self.longest or _LONGEST_WORD, _LONGEST_WORD),
            self.result.tokenizer,
        )
        rows = commonest_words(table, _WORDS_TRIED, longest, least).to_pylist()
        words = [row["word"] for row in rows if row["count"] >= self.min_count]
        # No merge reaches across a byte that stands in for a character, or across an unknown.
        apart = {*FALLBACK_BYTES, *([] if tokenizer.family == "WordLevel" else [tokenizer.unknown])}
        left = sum(
            word + tokenizer.suffix not in tokenizer.ids and apart.isdisjoint(tokens)
            for word, tokens in zip(words, self.result.word_tokens(words), strict=True)
        )
        # A few words cannot be tokens, such as those spelt like a special one.
        return left <= 3 + len(words) // 10


def _is_sampled(words: pa.Table) -> bool:
    return bool(pc.sum(pc.utf8_length(words["word"])).as_py() + len(words) > MAX_CHARACTERS)


def _rare(texts: pa.Array, words: pa.Table, least: int, min_count: int) -> list[pa.Array]:
    """Return the texts that fall short of a limit, with their counts and their documents.

    A text is searched for only until it has met both limits.
    """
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
