"""Count words fast: cut the text where that is safe, and split each distinct chunk once."""

import re
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from vocabsmith.counting.added_tokens import AddedTokenFinder, reaches_across_word_ends
from vocabsmith.counting.cut_rules import CutRule
from vocabsmith.counting.cutting import Cuts
from vocabsmith.counting.plain import PlainCounter
from vocabsmith.counting.stable_characters import StableSplitter
from vocabsmith.counting.tally import Tally
from vocabsmith.tokenizer.encoder import WordSplitter
from vocabsmith.tokenizer.front_end import FrontEnd

_Counted: TypeAlias = tuple[pa.Array, NDArray[np.int64]]


class ChunkedCounter(PlainCounter):
    def __init__(self, front_end: FrontEnd, rule: CutRule) -> None:
        super().__init__(front_end)
        self.method = f"fast ({rule.name})"
        self._rule = rule
        self._finder = AddedTokenFinder(front_end)
        is_blocked = reaches_across_word_ends(front_end, self._splitter)
        self._careful_cuts = Cuts() if is_blocked else rule.word_end_cuts
        self._spellings = _probe_spellings(front_end, rule)
        self._chunks, self._careful_chunks = Tally(), Tally()

    def add(self, texts: pa.Array) -> None:
        needs_care = self._finder.may_match(texts)
        if needs_care.true_count:
            self._careful_chunks.add(self._careful_cuts.apply(texts.filter(needs_care)))
            texts = texts.filter(pc.invert(needs_care))
        self._chunks.add(self._rule.cuts.apply(texts))

    def table(self) -> pa.Table:
        chunks, counts = self._careful_chunks.totals()
        careful, ordinary = _parted(chunks, counts, self._finder.may_match(chunks))
        if len(chunks):
            self._chunks.add(*ordinary)
        chunks, counts = self._chunks.totals()
        self._chunks, self._careful_chunks = Tally(), Tally()
        # Each way takes the chunks that it is sure of, and leaves the rest to a slower one.
        for lead, mark, lowers in self._spellings:
            is_word = pc.match_substring_regex(chunks, f"^{lead}[{self._rule.word_characters}]+$")
            (words, word_counts), (chunks, counts) = _parted(chunks, counts, is_word)
            words = pc.ascii_lower(words) if lowers else words
            self._add_words(pc.binary_replace_slice(words, 0, len(lead), mark), word_counts)
        if self._rule.pattern:
            splitter = StableSplitter(self._rule.pattern)
            stable, (chunks, counts) = _parted(chunks, counts, splitter.can_split(chunks))
            self._add_words(*splitter.split(*stable))
        self._split(chunks, counts)
        self._split(*careful)
        return super().table()


def _parted(
    chunks: pa.Array, counts: NDArray[np.int64], mask: pa.Array
) -> tuple[_Counted, _Counted]:
    """Those where `mask` is true, and the others."""
    chosen = mask.to_numpy(zero_copy_only=False)
    return (chunks.filter(mask), counts[chosen]), (chunks.filter(pc.invert(mask)), counts[~chosen])


def _probe_spellings(front_end: FrontEnd, rule: CutRule) -> list[tuple[str, str, bool]]:
    """How the front end spells a chunk that is one ASCII word: (the chunk's leading space, the
    mark that takes its place, whether letters are lowered)."""
    splitter = WordSplitter.without_added_tokens(front_end)
    alphabet = "".join(re.findall(f"[{rule.word_characters}]", "".join(map(chr, range(128)))))
    spellings = []
    for lead in ("", " "):
        words = splitter.words(lead + alphabet)
        for spelt, lowers in ((alphabet, False), (alphabet.lower(), True)):
            if len(words) == 1 and words[0].endswith(spelt):
                spellings.append((lead, words[0].removesuffix(spelt), lowers))
    return spellings
