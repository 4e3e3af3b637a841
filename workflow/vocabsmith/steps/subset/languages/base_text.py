"""What a base's own vocabulary says of the text that it was made from.

Word lists have no punctuation, no numbers and few names. The base has tokens for them, and its
scores or its order tell how common each was.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import regex
from numpy.typing import NDArray

from vocabsmith.counting.word_ids import WordIds
from vocabsmith.steps.subset.spare import RESERVED, bare_text, letter_scripts
from vocabsmith.tokenizer.spelling import is_placeholder
from vocabsmith.tokenizer.tokenizer import Tokenizer

Words: TypeAlias = tuple[pa.Array, NDArray[np.float64]]
"""Tokens as words for the model, and the share of the text that each makes up."""

_LETTER = regex.compile(r"\p{L}")
# By Zipf's law, the token at rank n makes up about this share, divided by n.
_ZIPF = 0.1


class _Token(NamedTuple):
    word: str
    text: str
    chance: float


class BaseText:
    """Sorts a base's ordinary tokens by their letters."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer, self.word_ids = tokenizer, WordIds(tokenizer)
        excluded = {*tokenizer.added_tokens, *tokenizer.byte_alphabet, tokenizer.unknown}
        self._lettered: list[_Token] = []
        self._symbols: list[_Token] = []
        rank = 0
        for token in tokenizer.tokens:
            if token in excluded or is_placeholder(token) or RESERVED.fullmatch(token):
                continue
            bare = tokenizer.unmarked(token)
            if tokenizer.family == "Unigram":
                chance = math.exp(min(tokenizer.scores[token], 0))
            else:
                # Other vocabularies list their characters first, and then go by frequency.
                rank += len(bare) > 1
                chance = _ZIPF / (rank if len(bare) > 1 else len(tokenizer) / 2)
            text = bare_text(tokenizer, token)
            group = self._lettered if _LETTER.search(text) else self._symbols
            group.append(_Token(token.removesuffix(tokenizer.suffix), text, chance))

    def written_in(self, alphabet: set[str], scripts: set[str]) -> Words:
        """Return the tokens that have only these characters, and a letter of these scripts."""
        allowed, own = alphabet | {" "}, {c for c in alphabet if scripts & set(letter_scripts(c))}
        spelt = (token for token in self._lettered if allowed.issuperset(token.text))
        return _words([token for token in spelt if not own.isdisjoint(token.text)])

    def symbols(self, scripts: set[str]) -> Words:
        """Return the tokens without a letter, but for the digits and marks of other scripts."""
        return _words([t for t in self._symbols if scripts.issuperset(letter_scripts(t.text))])


def _words(tokens: list[_Token]) -> Words:
    words = pa.array([token.word for token in tokens], pa.large_string())
    return words, np.array([token.chance for token in tokens])
