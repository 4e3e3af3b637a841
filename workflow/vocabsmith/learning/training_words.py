"""Word counts as a step's settings have them learnt from."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vocabsmith.config.learning import Learning
from vocabsmith.corpus.parallel import ParallelRows
from vocabsmith.counting.count import count_texts
from vocabsmith.counting.word_documents import for_learning
from vocabsmith.counting.word_files import WordCounts, in_slices
from vocabsmith.counting.words import counted_by, with_column
from vocabsmith.jsonfiles import read_record
from vocabsmith.learning.limits import Limits
from vocabsmith.learning.word_sample import sample_words
from vocabsmith.tokenizer.front_end import FrontEnd

if TYPE_CHECKING:
    from vocabsmith.learning.sequences import Sequences

# The weight of the largest member. Whole numbers then give the others' weights closely enough.
_LEAST_WEIGHT = 32


@dataclass(frozen=True)
class Members:
    """The members of a mix, in order."""

    words: Sequence[pa.Table]
    parallel: Sequence[Sequence[str]]
    """The same content, in the language of each."""


def read_members(words: WordCounts | None, parallel: Path | None) -> Members | None:
    """Return the members of a mix, if a step is given both its counts and its parallel texts."""
    if not (words and parallel):
        return None
    return Members(words.members(), read_record(parallel, ParallelRows).texts)


@dataclass(frozen=True)
class TrainingWords:
    """The words to learn from, and the limits on learning."""

    tables: Sequence[pa.Table]
    """One for the corpus, or with `fair` one for each language."""
    limits: Limits
    parallel: Sequence[pa.Table] = ()
    """With `fair`: the words of each member's parallel text."""
    unit: str = "word"

    @classmethod
    def of(
        cls,
        settings: Learning,
        words: pa.Table,
        members: Members | None = None,
        front_end: FrontEnd | None = None,
        *,
        are_phrases: bool = False,
    ) -> Self:
        """Apply the settings. The `members` of a fair step come with their front end."""
        tables, parallel = [], []
        for table in members.words if members else [words]:
            table, least = for_learning(table, settings.min_documents, phrases=are_phrases)
            by_document = settings.count == "documents"
            tables.append(counted_by(table, "in_documents") if by_document else table)
        if members and front_end:
            parallel = [count_texts(texts, front_end) for texts in members.parallel]
            tables = _by_content(tables, parallel)
            # Members with the same parallel text are one language. Apart, the first would get all.
            languages = defaultdict(list)
            for table, texts in zip(tables, members.parallel, strict=True):
                languages[members.parallel.index(texts)].append(table)
            tables = list(map(pa.concat_tables, languages.values()))
            parallel = [parallel[first] for first in languages]
        limits = Limits(
            least,
            getattr(settings, "min_count", 1),
            getattr(settings, "max_token_length", None),
            settings.exclude,
        )
        return cls(tables, limits, parallel, "phrase" if are_phrases else "word")

    @property
    def table(self) -> pa.Table:
        """All the words. With `fair`, one that several members have has a row for each."""
        return pa.concat_tables(self.tables)

    def sampled(self) -> tuple[Self, list[str]]:
        """Return as much of the words as a learner can hold, and notes on that."""
        samples = [sample_words(table, self.unit, len(self.tables)) for table in self.tables]
        notes = [note for sample in samples for note in sample.notes]
        return replace(self, tables=[sample.words for sample in samples]), notes

    def spelt(self, spell: Callable[[pa.Table], "Sequences"]) -> "Sequences":
        """Spell the words for a learner. Parallel texts follow the members, and hold no token."""
        from vocabsmith.learning.sequences import in_parts

        if not self.parallel:
            return spell(self.table)
        return in_parts([*map(spell, self.tables), *(spell(_unheld(t)) for t in self.parallel)])


def _by_content(tables: list[pa.Table], parallel: list[pa.Table]) -> list[pa.Table]:
    """Weight the members so that each has as much content. Languages differ in its length."""
    amounts = [
        _characters(own) / _characters(same) for own, same in zip(tables, parallel, strict=True)
    ]
    weights = (round(_LEAST_WEIGHT * max(amounts) / amount) for amount in amounts)
    return [
        with_column(table, "count", pc.multiply(table["count"], weight).to_numpy())
        for table, weight in zip(tables, weights, strict=True)
    ]


def _characters(table: pa.Table) -> int:
    sums = (
        pc.utf8_length(rows["word"]).to_numpy() @ rows["count"].to_numpy()
        for rows in in_slices(table)
    )
    return max(int(sum(sums)), 1)


def _unheld(table: pa.Table) -> pa.Table:
    table = with_column(table, "occurrences", np.zeros(len(table), np.int64))
    return with_column(table, "documents", [[]] * len(table))
