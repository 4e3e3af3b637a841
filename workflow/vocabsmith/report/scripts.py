"""Sort tokens by the writing system of their letters."""

from collections import Counter
from collections.abc import Iterable
from functools import cache

import regex

from vocabsmith.tokenizer.tokenizer import Tokenizer

_SCRIPTS = (
    *("Latin", "Cyrillic", "Greek", "Han", "Hiragana", "Katakana", "Hangul", "Arabic", "Hebrew"),
    *("Devanagari", "Bengali", "Tamil", "Telugu", "Kannada", "Malayalam", "Gujarati", "Gurmukhi"),
    *("Sinhala", "Thai", "Lao", "Khmer", "Myanmar", "Georgian", "Armenian", "Ethiopic"),
)
_LETTER = regex.compile(r"[\p{L}--\p{Script=Common}]", regex.VERSION1)
_NAMED = regex.compile("|".join(rf"(?P<{name}>\p{{Script={name}}})" for name in _SCRIPTS))


def count_by_script(tokenizer: Tokenizer, ids: Iterable[int]) -> Counter[str]:
    return Counter(_script_of(tokenizer, tokenizer.tokens[token_id]) for token_id in ids)


def _script_of(tokenizer: Tokenizer, token: str) -> str:
    if token in tokenizer.special_tokens:
        return "Special"
    text = tokenizer.token_bytes(token).decode(errors="replace")
    if letter := _LETTER.search(text):
        return _script_of_letter(letter[0])
    return "Bytes" if "\ufffd" in text else "No letters"


@cache
def _script_of_letter(letter: str) -> str:
    named = _NAMED.match(letter)
    return str(named.lastgroup) if named else "Other"
