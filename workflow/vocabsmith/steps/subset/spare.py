"""Which tokens fill the places that are left once the corpus has all that it uses."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache

import regex

from vocabsmith.tokenizer.tokenizer import Tokenizer

# Below this share of the letters, a script is a few quotations and not the corpus's own.
_LEAST_SCRIPT_SHARE = 0.01
_PLACES_PER_CHARACTER = 10
_SHARED = regex.compile(r"[\p{Script=Common}\p{Script=Inherited}]")
_RESERVED = re.compile(r"\[unused\d+\]")


def spare_order(
    base: Tokenizer, scripts: set[str] | None, unused: list[str], places: int
) -> list[str]:
    """Rank unused tokens: first those in `scripts` or in none, each group by score or else id.

    A missing word only takes more tokens, but a missing character is unknown or takes several
    bytes. So a tenth of the places go to single characters, however far down they stand.
    """

    def is_foreign(token: str) -> bool:
        if _RESERVED.fullmatch(token):
            return True
        return scripts is not None and not scripts.issuperset(_scripts(base, token))

    foreign = set(filter(is_foreign, unused))
    order = sorted(unused, key=lambda token: (token in foreign, -base.scores.get(token, 0.0)))
    characters = [t for t in order if t not in foreign and len(t.removeprefix(base.prefix)) == 1]
    return list(dict.fromkeys([*characters[: places // _PLACES_PER_CHARACTER], *order]))


def corpus_scripts(base: Tokenizer, counts: Mapping[str, int]) -> set[str]:
    """Return the scripts that the corpus is written in."""
    letters: Counter[str] = Counter()
    for token, count in counts.items():
        if count and token not in base.special_tokens:
            for script in _scripts(base, token):
                letters[script] += count
    least = letters.total() * _LEAST_SCRIPT_SHARE
    return {script for script, count in letters.items() if count >= least}


def _scripts(base: Tokenizer, token: str) -> Iterator[str]:
    """Yield the script of each letter of a token."""
    bare = base.unmarked(token)
    return filter(None, map(_script, base.token_bytes(bare).decode(errors="replace")))


@cache
def _script(character: str) -> str | None:
    """Return a character's script as Unicode's names begin, such as LATIN or CJK.

    Digits, punctuation and emoji have none. Parts of characters count as one script, which is the
    corpus's own if it is spelt in them.
    """
    if character != "\ufffd" and _SHARED.match(character):
        return None
    return unicodedata.name(character, "UNNAMED").split()[0]
