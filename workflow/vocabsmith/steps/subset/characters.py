"""The single-character tokens that stand in for bytes where a vocabulary has none."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from vocabsmith.counting.cutting import string_buffers
from vocabsmith.counting.words import model_words
from vocabsmith.tokenizer.encoder import WordSplitter
from vocabsmith.tokenizer.tokenizer import Tokenizer

EVERYDAY_CHARACTERS = "".join(map(chr, range(256))) + "‐‑‒–—―‘’‚“”„†‡•…‰′″‹›€™−"


def characters_of(words: pa.Table) -> set[str]:
    seen = np.zeros(0x110000, np.bool_)
    for batch in words.to_batches(1 << 18):
        text = string_buffers(model_words(batch)["word"])[0].tobytes().decode()
        seen[np.frombuffer(text.encode("utf-32-le"), np.uint32)] = True
    return set(map(chr, np.flatnonzero(seen).tolist()))


class CharacterTokens:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._splitter = WordSplitter.without_added_tokens(tokenizer.front_end)

    def everyday(self) -> list[str]:
        words = self._splitter.split_groups([[f"a {c}" for c in EVERYDAY_CHARACTERS]])[0][0]
        return self.spelling("".join(words))

    def spelling(self, characters: Iterable[str]) -> list[str]:
        """The tokens that spell these normalised characters, wherever in a word they can be."""
        prefix, suffix = self._tokenizer.prefix, self._tokenizer.suffix
        forms = []
        for character in sorted(set(characters)):
            # BERT makes a word of each mark and ideograph, so those never continue one.
            continues = prefix and self._splitter.words(f"a{character}")[-1:] != [character]
            for start in ("", prefix) if continues else ("",):
                forms += [start + character, start + character + suffix]
        return [form for form in dict.fromkeys(forms) if form in self._tokenizer.ids]
