"""Positions that no token of a vocabulary spans.

A BPE model without a pre-tokenizer sees a whole document as one word. It still never merges
across a seam, so the text on the two sides can be counted apart. A seam is two of the kinds of
character below, such as "a0" for a letter followed by a digit.
"""

import string
from collections.abc import Iterable
from itertools import pairwise, product

LETTER, DIGIT, PUNCTUATION, SPACE, LINE_FEED, OTHER = KINDS = "a0. n?"
_ASCII_KINDS = {
    **dict.fromkeys(string.ascii_letters, LETTER),
    **dict.fromkeys(string.digits, DIGIT),
    **dict.fromkeys(string.punctuation, PUNCTUATION),
    "\n": LINE_FEED,
}


def find_seams(merged_tokens: Iterable[str], space_mark: str) -> tuple[str, ...]:
    kinds = {**_ASCII_KINDS, space_mark: SPACE}
    neighbours = {pair for token in merged_tokens for pair in pairwise(token)}
    spanned = {kinds.get(left, OTHER) + kinds.get(right, OTHER) for left, right in neighbours}
    # Cutting inside a word or a run of spaces would leave a later step nothing to learn there.
    candidates = {left + right for left, right in product(KINDS, KINDS) if left != right}
    candidates -= {SPACE + kind for kind in KINDS} | {LETTER + OTHER, OTHER + LETTER}
    candidates |= {DIGIT + DIGIT, SPACE + DIGIT}
    return tuple(sorted(candidates - spanned))
