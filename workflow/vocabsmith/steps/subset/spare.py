"""Which tokens fill the places that are left once the corpus has all that it uses."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cache

import regex

from vocabsmith.tokenizer.tokenizer import Tokenizer

# Below this share of the letters, a script is a few quotations and not the corpus's own.
_LEAST_SCRIPT_SHARE = 0.01
_PLACES_PER_CHARACTER = 10
_SHARED = regex.compile(r"[\p{Script=Common}\p{Script=Inherited}]")
RESERVED = re.compile(r"\[unused\d+\]")


def spare_order(
    base: Tokenizer, scripts: set[str] | None, unused: list[str], places: int
) -> list[str]:
    """Rank unused tokens: first those in `scripts` or in none, each group by score or else id.

    A missing word only takes more tokens, but a missing character is unknown or takes several
    bytes. So a tenth of the places go to single characters, however far down they stand.
    """

    def is_foreign(token: str) -> bool:
        if RESERVED.fullmatch(token):
            return True
        return scripts is not None and not scripts.issuperset(
            letter_scripts(bare_text(base, token))
        )

    foreign = set(filter(is_foreign, unused))
    order = sorted(unused, key=lambda token: (token in foreign, -base.scores.get(token, 0.0)))
    characters = [t for t in order if t not in foreign and len(t.removeprefix(base.prefix)) == 1]
    return list(dict.fromkeys([*characters[: places // _PLACES_PER_CHARACTER], *order]))


def corpus_scripts(base: Tokenizer, counts: Mapping[str, int]) -> set[str]:
    """Return the scripts that the corpus is written in."""
    texts: Counter[str] = Counter()
    for token, count in counts.items():
        if count and token not in base.special_tokens:
            texts[bare_text(base, token)] += count
    return main_scripts(texts, _LEAST_SCRIPT_SHARE)


def main_scripts(counts: Mapping[str, float], least_share: float) -> set[str]:
    """Return the scripts that have this share of the letters of some counted texts."""
    letters: defaultdict[str, float] = defaultdict(float)
    for text, count in counts.items():
        for script in letter_scripts(text):
            letters[script] += count
    least = sum(letters.values()) * least_share
    return {script for script, count in letters.items() if count >= least}


def bare_text(base: Tokenizer, token: str) -> str:
    """Return a token's text, without any mark of its place in a word."""
    return base.token_bytes(base.unmarked(token)).decode(errors="replace")


def letter_scripts(text: str) -> Iterator[str]:
    """Yield the script of each character that has one."""
    return filter(None, map(_script, text))


@cache
def _script(character: str) -> str | None:
    """Return a character's script as Unicode's names begin, such as LATIN or CJK.

    Digits, punctuation and emoji have none. Parts of characters count as one script, which is the
    corpus's own if it is spelt in them.
    """
    if character != "\ufffd" and _SHARED.match(character):
        return None
    return unicodedata.name(character, "UNNAMED").split()[0]
