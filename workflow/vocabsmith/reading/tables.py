"""Cut CSV and TSV files into rows. Corpora and lists of tokens each find their own header."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from vocabsmith import limits

# Stands in for the delimiter of a table with one column, whose cells may hold any real one.
NO_DELIMITER = "\udfff"
_EXCEL_DELIMITER = re.compile(r'"?sep=([^"\n])"?[,;\t]*\r?\n?', re.IGNORECASE)


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, position: int) -> str:
        return self.cells[position] if position < len(self.cells) else ""

    @property
    def names(self) -> list[str]:
        return list(map(folded, self.cells))

    @property
    def filled(self) -> int:
        return sum(map(bool, map(str.strip, self.cells)))


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quotes: bool = True
    spaced: bool = False
    """Whether a space follows each delimiter."""
    first_line: int = 1

    def read(
        self, lines: Iterable[str], on_fault: Callable[[range, csv.Error], None] | None = None
    ) -> Iterator[tuple[int, list[str]]]:
        """Yield each row's line and cells. `lines` start at `first_line`.

        `on_fault` is given the lines of a row whose quoting is wrong; without it, such rows pass.
        """
        csv.field_size_limit(limits.MAX_CELL_CHARACTERS)
        reader = csv.reader(
            lines,
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
            skipinitialspace=self.spaced,
            strict=on_fault is not None,
        )
        while True:
            line = self.first_line + reader.line_num
            try:
                yield line, next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                if on_fault:
                    on_fault(range(line, self.first_line + reader.line_num), error)


class TableHead(NamedTuple):
    """A file's first rows, as one dialect cuts them."""

    dialect: Dialect
    rows: list[Row]
    """The rows that are not blank, titles included."""
    header: Row | None = None
    """The row that has one of the wanted names."""

    @property
    def usual_width(self) -> tuple[int, float]:
        """The commonest number of cells, and the share of the rows that have it."""
        widths = Counter(len(row.cells) for row in self.rows)
        width = max(widths, key=lambda width: (widths[width], width), default=0)
        return width, widths[width] / (len(self.rows) or 1)

    @property
    def regularity(self) -> float:
        """The share of the rows that have the usual width, or 0 for a single column."""
        width, share = self.usual_width
        return share if width > 1 else 0


def likely_dialects(first_line: str, usual: str, given: str | None = None) -> list[Dialect]:
    """List the dialects to try: that of the `given` delimiter, or of Excel's `sep=` line, or else
    one for each common delimiter. `usual` is the extension's, and comes first."""
    declared = _EXCEL_DELIMITER.fullmatch(first_line)
    delimiters = given or (declared[1] if declared else usual + ",;\t|")
    return [Dialect(one, first_line=2 if declared else 1) for one in dict.fromkeys(delimiters)]


def folded(name: str) -> str:
    """Normalize a column's name for comparing."""
    return name.strip("\ufeff").strip().casefold()
