"""Measure words as people read them, and not as one tokenizer cuts them."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

import regex

from vocabsmith.checks.auto_tokenizer import leading_texts
from vocabsmith.checks.reloaded import ReloadedTokenizer
from vocabsmith.jsonfiles import Json

_CHARACTERS, _SHOWN, _LONGEST_WORD = 200_000, 30, 60
# Chinese and Japanese mark no words, so each of their characters counts as one.
_ALONE = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
_LETTERS = rf"[[\p{{L}}\p{{M}}]--{_ALONE}]+"
_WORD = regex.compile(rf"{_ALONE}|{_LETTERS}(?:['’]{_LETTERS})*", regex.VERSION1)


def single_token_share(reloaded: ReloadedTokenizer, texts: Sequence[str]) -> float | None:
    """Return the share of the first texts' words that one known token covers."""
    unknown = reloaded.tokenizer.unknown_id
    whole = [len(ids) == 1 and ids[0] != unknown for _, ids in _words(reloaded, texts)]
    return sum(whole) / len(whole) if whole else None


def damaged_words(
    base: ReloadedTokenizer, result: ReloadedTokenizer, texts: Sequence[str]
) -> list[Json]:
    """Return the commonest words that now take more tokens, or are now unknown or deleted."""
    old_unknown, new_unknown = base.tokenizer.unknown_id, result.tokenizer.unknown_id
    counts: Counter[str] = Counter()
    forms: dict[str, Json] = {}
    for (word, old), (_, new) in zip(_words(base, texts), _words(result, texts), strict=True):
        is_lost = old and old_unknown not in old and (not new or new_unknown in new)
        if len(new) > len(old) > 0 or is_lost:
            before, after = _pieces(base, old), _pieces(result, new)
            if before != after and len(word) <= _LONGEST_WORD:
                counts[word] += 1
                forms.setdefault(word, {"before": before, "after": after})
    return [{"word": word, "count": n, **forms[word]} for word, n in counts.most_common(_SHOWN)]


def _words(reloaded: ReloadedTokenizer, texts: Sequence[str]) -> Iterator[tuple[str, list[int]]]:
    """Yield each word with the ids that cover it, where it stands."""
    some = leading_texts(texts, _CHARACTERS)
    for text, ids, offsets in zip(some, reloaded.ids(some), reloaded.offsets(some), strict=True):
        if text not in reloaded.words:
            starts, ends = [start for start, _ in offsets], [end for _, end in offsets]
            reloaded.words[text] = [
                (text[start:end], ids[bisect_right(ends, start) : bisect_left(starts, end)])
                for start, end in _spans(text)
            ]
        yield from reloaded.words[text]


@lru_cache(maxsize=4096)
def _spans(text: str) -> list[tuple[int, int]]:
    return [word.span() for word in _WORD.finditer(text)]


def _pieces(reloaded: ReloadedTokenizer, ids: list[int]) -> list[str]:
    return [reloaded.tokenizer.readable_at(i) for i in ids]
