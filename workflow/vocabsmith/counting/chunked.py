"""Count words fast: cut the text where that is safe, and split each distinct chunk once."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from vocabsmith.counting.added_tokens import AddedTokenFinder, reaches_across_word_ends
from vocabsmith.counting.cut_rules import CutRule
from vocabsmith.counting.cutting import Cuts
from vocabsmith.counting.plain import PlainCounter
from vocabsmith.counting.tally import Tally
from vocabsmith.vocabulary.encoder import WordSplitter
from vocabsmith.vocabulary.front_end import FrontEnd


class ChunkedCounter(PlainCounter):
    def __init__(self, front_end: FrontEnd, rule: CutRule) -> None:
        super().__init__(front_end)
        self.method = f"fast ({rule.name})"
        self._rule = rule
        self._finder = AddedTokenFinder(front_end)
        is_blocked = reaches_across_word_ends(front_end, self._splitter)
        self._careful_cuts = Cuts() if is_blocked else rule.word_end_cuts
        self._spellings = _probe_spellings(front_end, rule)
        self._chunks = Tally()

    def add(self, texts: pa.Array) -> None:
        needs_care = self._finder.may_match(texts)
        if needs_care.true_count:
            self._chunks.add(self._careful_cuts.apply(texts.filter(needs_care)))
            texts = texts.filter(pc.invert(needs_care))
        self._chunks.add(self._rule.cuts.apply(texts))

    def table(self) -> pa.Table:
        chunks, counts = self._chunks.totals()
        self._chunks = Tally()
        is_ordinary = pc.invert(self._finder.may_match(chunks))
        is_left = pa.repeat(True, len(chunks))
        for lead, mark, lowers in self._spellings:
            pattern = f"^{lead}[{self._rule.word_characters}]+$"
            is_word = pc.and_(is_ordinary, pc.match_substring_regex(chunks, pattern))
            words = chunks.filter(is_word)
            words = pc.ascii_lower(words) if lowers else words
            words = pc.binary_replace_slice(words, 0, len(lead), mark)
            self._add_words(words, counts[is_word.to_numpy(zero_copy_only=False)])
            is_left = pc.and_not(is_left, is_word)
        self._split(chunks.filter(is_left), counts[is_left.to_numpy(zero_copy_only=False)])
        return super().table()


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
