"""Sets of characters. `tokenizers` is asked what is in each, so its version of Unicode holds."""

import unicodedata
from collections.abc import Callable
from functools import cache
from typing import TypeAlias

from vocabsmith.tokenizer.encoder import WordSplitter
from vocabsmith.tokenizer.front_end import FrontEnd

CharacterSet: TypeAlias = Callable[[str], set[str]]
"""Given some characters, it returns those that it has."""

# Hangul's separate letters, the few other letters that attach as marks do, and what BERT deletes.
_ATTACHING = (
    *((0x1100, 0x11FF), (0x3130, 0x318F), (0xA960, 0xA97F), (0xD7B0, 0xD7FF), (0xFF9E, 0xFFDC)),
    *((code, code) for code in (0x0D4E, 0x0E33, 0x0EB3, 0xFFFD)),
    (0x10000, 0x10FFFF),
)


def anything(characters: str) -> set[str]:
    return set(characters)


@cache
def listed(members: str) -> CharacterSet:
    return lambda characters: set(members).intersection(characters)


@cache
def other_than(*sets: CharacterSet) -> CharacterSet:
    return lambda characters: set(characters).difference(*(one(characters) for one in sets))


@cache
def matching(atom: str) -> CharacterSet:
    """Return the set that a regex for one character matches, such as [^a-z]."""
    removing = {"type": "Replace", "pattern": {"Regex": atom}, "content": ""}
    remove = WordSplitter(FrontEnd(normalizer=removing)).normalize
    return lambda characters: set(characters).difference(remove(characters))


@cache
def set_apart_by(kind: str) -> CharacterSet:
    """Return the set that a pre-tokenizer of this type cuts out from between two letters."""
    spec = {"type": kind, "individual_digits": True, "behavior": "Isolated"}
    split = WordSplitter(FrontEnd(pre_tokenizer=spec)).words
    return lambda characters: set(split(f"a{'a'.join(characters)}a")) & set(characters) - {"a"}


def whitespace(characters: str) -> set[str]:
    splitter = WordSplitter(FrontEnd(pre_tokenizer={"type": "WhitespaceSplit"}))
    return set(characters).difference(*splitter.words(characters))


def word_characters(characters: str) -> set[str]:
    """The word characters of Whitespace and of `single_word`, which differ from a regex's."""
    return other_than(whitespace, set_apart_by("Whitespace"))(characters)


def attaching(characters: str) -> set[str]:
    """The characters that a normalizer may have to see together with a neighbour.

    These are at least all that can compose, be reordered or form a grapheme, or that are deleted
    from between two that can. Between two other characters, a normalizer's work on one side does
    not depend on the other.
    """
    return {
        character
        for character in set(characters) - {"\t", "\n"}
        if unicodedata.category(character)[0] in "MC"
        or any(first <= ord(character) <= last for first, last in _ATTACHING)
    }
