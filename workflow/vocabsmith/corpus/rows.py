"""What every format's reader hands on: the cells of one column, and the rows that are faulty."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from vocabsmith.config.corpus import Corpus
from vocabsmith.corpus.documents import ReadLog
from vocabsmith.errors import VocabsmithError


@dataclass
class Origin:
    """One file or dataset that is being read."""

    label: str
    settings: Corpus
    log: ReadLog
    unit: str = "line"
    column: str | None = None

    def place(self, number: int) -> str:
        return f"{self.label}, {self.unit} {number}"

    def malformed(self, number: int, fault: str, fix: str = "Correct it") -> None:
        """Stop at a faulty row or, if the settings say so, count it."""
        if not self.settings.skip_malformed:
            raise VocabsmithError(
                f"{self.place(number)} {fault}. {fix}, or set `skip_malformed: true` "
                "to leave out such rows."
            ) from None
        if not self.log.skipped_rows:
            self.log.note(f"Malformed rows were skipped. The first: {self.place(number)} {fault}.")
        self.log.skipped_rows += 1


@dataclass
class Cells:
    """A batch of one column's values, as JSON would hold them. None is an empty cell."""

    origin: Origin
    values: list[Any]
    numbers: Sequence[int]
    """Each value's line or row."""
