"""What every format's reader hands on: the cells of one column, and the rows that are faulty."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from vocabsmith.config.corpus import Corpus, Format
from vocabsmith.corpus.documents import ReadLog
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json


@dataclass
class CorpusFile:
    """One file or dataset that is being read."""

    label: str
    settings: Corpus
    log: ReadLog
    unit: str = "line"
    column: str | None = None
    format: Format | None = None
    encoding: str | None = None
    """As its byte-order mark or the settings name it."""
    lines_before: Callable[[], int] | None = None
    """For a range of a file: counts the lines before it, if a message needs them."""
    ends: Sequence[str] = ()
    """End-of-text tokens. In plain text, a line with only one of these ends a document."""
    filtered: dict[str, list[str]] = field(default_factory=dict)
    """By each column that `where` names: the keys that lead to it."""
    _noted: tuple[int, int] | None = None
    """The malformed row that the log names, if it is here, and that note's position."""

    def place(self, number: int) -> str:
        number += self.lines_before() if self.lines_before else 0
        return f"{self.label}, {self.unit} {number}"

    def note(self, remark: str) -> None:
        self.log.note(self.label, remark)

    def malformed(self, number: int, fault: str, fix: str = "Correct it") -> None:
        """Stop at a faulty row or, if the settings say so, count it."""
        if not self.settings.skip_malformed:
            raise VocabsmithError(
                f"{self.place(number)} {fault}. {fix}, or set `skip_malformed: true` "
                "to leave out such rows."
            ) from None
        note = f"Malformed rows were skipped. The first: {self.place(number)} {fault}."
        if not self.log.skipped_rows:
            self._noted = (number, len(self.log.notes))
            self.log.notes.append(note)
        # Within a batch, faults of syntax are found before those of content.
        elif self._noted and number < self._noted[0]:
            self._noted = (number, self._noted[1])
            self.log.notes[self._noted[1]] = note
        self.log.skipped_rows += 1


@dataclass
class Cells:
    """A batch of one column's values, as JSON would hold them. None is an empty cell."""

    file: CorpusFile
    values: list[Any]
    numbers: Sequence[int]
    """Each value's line or row."""
    beside: Sequence[Json] = ()
    """For chat messages: each row's `tools`, `system` and `documents`, where it has them."""
    continues: Sequence[bool] = ()
    """For passages: whether each goes on from the one before it."""
    rows: Sequence[Any] = ()
    """With `where`: each value's row, or as much of it as that asks about."""
