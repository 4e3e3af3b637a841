"""What settings prescribe of learnt tokens: how many there are, and that none is rare."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc
import regex

from vocabsmith.checks.reloaded import ReloadedTokenizer
from vocabsmith.checks.request import Between, Request
from vocabsmith.config.learning import Learning
from vocabsmith.counting.substrings import rare_texts
from vocabsmith.counting.words import counted_by
from vocabsmith.learning.training_words import TrainingWords
from vocabsmith.learning.word_sample import MAX_CHARACTERS, commonest_words
from vocabsmith.tokenizer.spelling import FALLBACK_BYTES

_WORDS_TRIED, _LONGEST_WORD, _EXCEPTIONS = 20_000, 16, 20


@dataclass(frozen=True)
class LearntTokens:
    """Holds a result against the words that it was learnt from, and the limits on learning."""

    result: ReloadedTokenizer
    settings: Learning
    read_words: Callable[[], pa.Table] | None
    are_phrases: bool = False

    def amount(self, setting: str, asked: int, found: int) -> Request:
        """State how many tokens there are. Fewer are right if the corpus has no more to give."""
        least = 0 if found < asked and self.is_exhausted() else asked
        return Request(setting, "the number of tokens", Between(least, asked), found)

    def limits(self, learnt: Iterable[str]) -> Iterator[Request]:
        """State that none of these tokens is too long or, beyond a character, excluded or rare."""
        tokenizer, asked = self.result.tokenizer, self.settings
        lengths = {text: len(text) for text in map(tokenizer.unmarked, learnt)}
        if longest := getattr(asked, "max_token_length", None):
            wanted = dict.fromkeys(lengths, Between(most=longest))
            yield Request("max_token_length", "the length of {!r}", wanted, lengths)
        texts = sorted(text for text in lengths if len(text) > 1)
        for pattern in asked.exclude:
            shown = (tokenizer.token_bytes(text).decode(errors="ignore") for text in texts)
            matching = list(filter(regex.compile(pattern).search, shown))
            yield Request("exclude", f"the list of tokens that match {pattern!r}", [], matching)
        if not (texts and (words := self.words)):
            return
        least, min_count = words.limits.min_documents, words.limits.min_count
        if least == min_count == 1:
            return
        # A text that is not among the rare ones has reached both limits.
        counts, documents = dict.fromkeys(texts, min_count), dict.fromkeys(texts, least)
        table = counted_by(words.table, "occurrences")
        for text, (count, held) in rare_texts(texts, table, least, min_count).items():
            counts[text], documents[text] = count, held
        wanted = dict.fromkeys(texts, Between(least))
        yield Request("min_documents", "the number of documents with {!r}", wanted, documents)
        if min_count > 1:
            wanted = dict.fromkeys(texts, Between(min_count))
            yield Request("min_count", "the count of {!r}", wanted, counts)

    def by_document(self, learnt: list[str]) -> Iterator[Request]:
        """State `count: documents`: no token is in fewer than the words that are still in pieces.

        BPE takes the commonest pair each time, so this holds for whatever it counts.
        """
        asked, tokenizer = self.settings, self.result.tokenizer
        if asked.count != "documents" or asked.fair or tokenizer.family != "BPE":
            return
        if not (words := self.words) or _is_sampled(words.table):
            return
        # The few that a limit or a special token keeps in pieces must not decide.
        for count in self._split_words(_WORDS_TRIED + len(tokenizer))[0][_EXCEPTIONS:][:1]:
            texts = [text for text in map(tokenizer.unmarked, learnt) if len(text) > 1]
            rare = rare_texts(texts, words.table, 0, count)
            what = f"the list of tokens in fewer documents than {count:,}, as a split word is"
            yield Request("count", what, [], sorted(rare))

    def is_exhausted(self) -> bool:
        """Return whether nearly every common word that could be a token is one."""
        if self.words is None:
            return False
        split, tried = self._split_words(_WORDS_TRIED)
        # A few words cannot be tokens, such as those spelt like a special one.
        return len(split) <= 3 + tried // 10

    @cached_property
    def words(self) -> TrainingWords | None:
        """The words as the learner had them."""
        if self.read_words is None:
            return None
        return TrainingWords.of(self.settings, self.read_words(), are_phrases=self.are_phrases)

    def _split_words(self, most: int) -> tuple[list[int], int]:
        """Try the commonest words that could be tokens. Return the counts of those that are not,
        and how many were tried."""
        assert self.words is not None
        limits, tokenizer = self.words.limits, self.result.tokenizer
        limits = replace(limits, longest=min(limits.longest or _LONGEST_WORD, _LONGEST_WORD))
        rows = commonest_words(self.words.table, most, limits, tokenizer)
        words, counts = rows["word"].to_pylist(), rows["count"].to_pylist()
        # No merge reaches across a byte that stands in for a character, or across an unknown.
        apart = {*FALLBACK_BYTES, *([] if tokenizer.family == "WordLevel" else [tokenizer.unknown])}
        found = zip(words, counts, self.result.word_tokens(words), strict=True)
        return [
            count
            for word, count, tokens in found
            if word + tokenizer.suffix not in tokenizer.ids and apart.isdisjoint(tokens)
        ], len(words)


def _is_sampled(words: pa.Table) -> bool:
    return bool(pc.sum(pc.utf8_length(words["word"])).as_py() + len(words) > MAX_CHARACTERS)
