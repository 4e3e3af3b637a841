"""The part of a tokenizer that turns text into words.

A BPE model without a pre-tokenizer sees a whole document as one word. It still never merges
across a seam, so the text on the two sides can be counted apart. A seam is two of the kinds of
character below, such as "a0" for a letter followed by a digit.
"""

import re
import string
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise, product

from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.components import parts

LETTER, DIGIT, PUNCTUATION, SPACE, LINE_FEED, OTHER = KINDS = "a0. n?"
_ASCII_KINDS = {
    **dict.fromkeys(string.ascii_letters, LETTER),
    **dict.fromkeys(string.digits, DIGIT),
    **dict.fromkeys(string.punctuation, PUNCTUATION),
    "\n": LINE_FEED,
}
# Control characters, and the ranges around rare whitespace and signs that attach to what follows.
_NO_SEAM_BESIDE = re.compile(
    r"[\0-\x7f\x85\xa0\u0600-\u0605\u06dd\u070f\u0880-\u08ff\u0d40-\u0d7f\u1680-\u16bf"
    r"\u2000-\u207f\u3000-\u303f\U00011000-\U00011fff]"
)


@dataclass(frozen=True)
class AddedToken:
    """A token that is matched in the text before the model sees it."""

    content: str
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False
    normalized: bool = False
    special: bool = True


@dataclass(frozen=True)
class FrontEnd:
    """The added tokens, normalizer and pre-tokenizer, which cut text into words.

    Tokenizers with equal front ends hand their models the same words, so they share counts.
    """

    added: tuple[AddedToken, ...] = ()
    normalizer: Json | None = None
    pre_tokenizer: Json | None = None
    seams: tuple[str, ...] = ()
    """Where nothing splits text into words: the kinds of position that no token spans. Words are
    cut there instead."""

    @property
    def splits_words(self) -> bool:
        """Whether it cuts text at all. Llama 2's hands its model whole documents."""
        return not all(
            (part["type"] == "Metaspace" and not part.get("split", True))
            or (part["type"] == "ByteLevel" and not part.get("use_regex", True))
            # Gemma splits at spaces, after its normalizer has replaced them all.
            or (part.get("pattern") == {"String": " "} and self._normalizes_spaces_away)
            for part in parts(self.pre_tokenizer)
        )

    @property
    def _normalizes_spaces_away(self) -> bool:
        return FrontEnd(normalizer=self.normalizer).space_mark not in (None, " ")

    @property
    def space_mark(self) -> str | None:
        """The character that stands for a space in SentencePiece-style words."""
        for part in parts(self.normalizer) + parts(self.pre_tokenizer):
            if part["type"] == "Metaspace":
                return str(part["replacement"])
            is_space = part["type"] == "Replace" and part["pattern"] == {"String": " "}
            if is_space and len(part["content"]) == 1:
                return str(part["content"])
        return None


def seam_kind(character: str, space_mark: str | None) -> str | None:
    """Classify a character for seams. None means that text is never cut beside it."""
    if character in (" ", space_mark):
        return SPACE
    return _ASCII_KINDS.get(character, None if _NO_SEAM_BESIDE.match(character) else OTHER)


def find_seams(merged_tokens: Iterable[str], space_mark: str) -> tuple[str, ...]:
    """List the pairs of kinds of character that no merged token spans."""
    kinds = {**_ASCII_KINDS, space_mark: SPACE}
    neighbours = {pair for token in merged_tokens for pair in pairwise(token)}
    spanned = {kinds.get(left, OTHER) + kinds.get(right, OTHER) for left, right in neighbours}
    # Cutting inside a word or a run of spaces would leave a later step nothing to learn there.
    candidates = {left + right for left, right in product(KINDS, KINDS) if left != right}
    candidates -= {SPACE + kind for kind in KINDS} | {LETTER + OTHER, OTHER + LETTER}
    candidates |= {DIGIT + DIGIT, SPACE + DIGIT}
    return tuple(sorted(candidates - spanned))
