"""wordfreq's lists of words, and the spellings that those lists fold away."""

import random
import re
from collections.abc import Callable
from importlib.util import find_spec
from itertools import cycle, islice, product

import regex

from vocabsmith.errors import VocabsmithError

_ALIASES = {"no": "nb", "tl": "fil", "bs": "sh", "hr": "sh", "sr": "sh"}
_MOST_WORDS = 120_000
_SAMPLE_TEXTS, _WORDS_PER_TEXT = 300, 100
# The lists write every number of several digits as zeros.
_NUMBER = re.compile(r"\d[\d.,]")
_SERBIAN = dict(
    zip(
        "lj nj dž a b v g d đ e ž z i j k l m n o p r s t ć u f h c č š".split(),  # noqa: SIM905
        "љњџабвгдђежзијклмнопрстћуфхцчш",
        strict=True,
    )
)


def list_name(code: str) -> str:
    """Return the name of a language's list. Raise if there is none, or the extra is missing."""
    if not (find_spec("wordfreq") and find_spec("opencc")):
        raise VocabsmithError(
            "subset.languages needs word lists that are not installed. "
            'Run `pip install ".[languages]"` in the checkout.'
        )
    from wordfreq import available_languages

    language, known = re.split("[-_]", code.strip().lower())[0], available_languages()
    # Left to itself, wordfreq would take a related language's list.
    if (name := _ALIASES.get(language, language)) not in known:
        raise VocabsmithError(
            f"subset.languages: there is no word list for {code[:40]!r}. Use these ISO codes: "
            f"{', '.join(sorted([*known, *_ALIASES]))}. For another language, give the entry a "
            "corpus."
        )
    return name


def require_language(code: str, scripts: list[str]) -> None:
    """Raise if a language has no list, or if `scripts` would drop its words."""
    list_name(code)
    if not scripts:
        return
    native = regex.compile("[" + "".join(rf"\p{{scx={script}}}" for script in scripts) + "]")
    common = " ".join(islice(word_frequencies(code), 200))
    if all(len(native.findall(spell(common))) < 100 for spell, _ in spellings(code)):
        raise VocabsmithError(
            f"subset.scripts would drop the words of {code!r}, which languages asks for. Add its "
            "script, or remove scripts."
        )


def word_frequencies(code: str) -> dict[str, float]:
    """Return a language's commonest words, in lower case, each with its share of all words."""
    from wordfreq import cB_to_freq, get_frequency_list

    bands = enumerate(get_frequency_list(list_name(code)))
    words = ((word, cB_to_freq(-n)) for n, band in bands for word in band)
    return dict(islice((pair for pair in words if not _NUMBER.search(pair[0])), _MOST_WORDS))


def sample_texts(code: str) -> list[str]:
    """Return texts of a language's words, in every spelling, drawn by their frequency."""
    listed, draw = word_frequencies(code), random.Random(0)
    words = draw.choices(list(listed), list(listed.values()), k=_SAMPLE_TEXTS * _WORDS_PER_TEXT)
    space = " " * (unspaced_share(code) < 0.5)
    ways = cycle(product(spellings(code), cases(code)))
    return [
        space.join(recase(spell(word)) for word in words[start::_SAMPLE_TEXTS])
        for start, ((spell, _), (recase, _)) in zip(range(_SAMPLE_TEXTS), ways, strict=False)
    ]


def spellings(code: str) -> list[tuple[Callable[[str], str], float]]:
    """Return the ways in which a listed word is really written, each with its share."""
    match list_name(code):
        case "de":
            return [(str, 0.7), (lambda word: "ß".join(word.rsplit("ss", 1)), 0.3)]
        case "el":
            return [(lambda word: re.sub(r"σ\b", "ς", word), 1)]
        case "ro":
            return [(str, 0.7), (lambda word: word.replace("ș", "ş").replace("ț", "ţ"), 0.3)]
        case "sh" if not code.lower().startswith(("bs", "hr")):
            return [(str, 0.6), (_in_cyrillic, 0.4)]
        case "zh" if not re.search("(?i)hans|cn|sg", code):
            from opencc import OpenCC

            traditional = OpenCC("s2tw").convert
            return (
                [(traditional, 1)] if re.search("[-_]", code) else [(str, 0.7), (traditional, 0.3)]
            )
    return [(str, 0.7), (lambda word: word.replace("'", "’"), 0.3)]


def cases(code: str) -> list[tuple[Callable[[str], str], float]]:
    """Return the ways to set a word's case, each with its share."""
    dotted = "İ" if list_name(code) == "tr" else "I"

    def capitals(word: str) -> str:
        return word.replace("i", dotted).upper()

    return [(str, 0.8), (lambda word: capitals(word[:1]) + word[1:], 0.185), (capitals, 0.015)]


def unspaced_share(code: str) -> float:
    """Return the share of the listed words that follow something other than a space.

    In any language, a word can follow a hyphen, a bracket or a quotation mark. The Korean list has
    stems and endings apart.
    """
    return {"zh": 0.9, "ja": 0.9, "ko": 0.4}.get(list_name(code), 0.04)


def _in_cyrillic(word: str) -> str:
    return re.sub("|".join(_SERBIAN), lambda letter: _SERBIAN[letter[0]], word)
