"""The words that an extension encodes differently."""

from collections.abc import Iterator
from itertools import islice

import pyarrow as pa

from vocabsmith.jsonfiles import Json
from vocabsmith.learning.limits import Limits
from vocabsmith.learning.word_sample import commonest_words
from vocabsmith.tokenizer.encoder import WordEncoder
from vocabsmith.tokenizer.tokenizer import Tokenizer

_SHOWN = 30
_MOST_TRIED = 200_000
_LONGEST_WORD = 100
_ENCODED_AT_ONCE = 2_000


def changed_words(before: Tokenizer, after: Tokenizer, words: pa.Table | None) -> list[Json]:
    """Return the commonest words whose tokens changed.

    Without a corpus, the candidates are the old tokens that read as words, each with a count of 0.
    """
    if words is None:
        counts = dict.fromkeys(_word_like(before), 0)
    else:
        rows = commonest_words(words, _MOST_TRIED, Limits(longest=_LONGEST_WORD), before)
        counts = dict(zip(rows["word"].to_pylist(), rows["count"].to_pylist(), strict=True))
    return list(islice(_changes(before, after, counts), _SHOWN))


def _word_like(tokenizer: Tokenizer) -> Iterator[str]:
    """Yield each token that reads as a word, also without its leading space.

    That form follows a quote or starts a line, and often has no token of its own.
    """
    for token in islice(tokenizer.tokens, _MOST_TRIED // 2):
        word = token.removesuffix(tokenizer.suffix)
        text = tokenizer.readable(word)
        if token not in tokenizer.added_tokens and text.removeprefix(" ").isalpha():
            yield word
            if text.startswith(" "):
                yield word[1:]


def _changes(before: Tokenizer, after: Tokenizer, counts: dict[str, int]) -> Iterator[Json]:
    old_model, new_model, words = WordEncoder(before), WordEncoder(after), list(counts)
    for start in range(0, len(words), _ENCODED_AT_ONCE):
        batch = words[start : start + _ENCODED_AT_ONCE]
        # Old ids stay, so equal ids are equal tokens.
        if old_model.encode_groups([batch]) == new_model.encode_groups([batch]):
            continue
        rows = zip(batch, old_model.encode(batch), new_model.encode(batch), strict=True)
        for word, old, new in rows:
            if old != new:
                yield {
                    "word": before.readable(word),
                    "count": counts[word],
                    "before": [before.readable_at(token_id) for token_id in old],
                    "after": [after.readable_at(token_id) for token_id in new],
                }
