"""CSV and TSV, of documents or of tokens: the delimiter, the quoting, the header and the rows."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from vocabsmith import limits

# Stands in for the delimiter of a table with one column, whose cells may hold any real one.
NO_DELIMITER = "\udfff"
_TITLE_ROWS = 30
_NAME = re.compile(r"([^\W\d][\w#%()/.:-]*( [\w#%()/-]+){0,2})?")
_NUMBER = re.compile(r"[-+]?[\d.,' \u00a0\u202f]*\d(e[-+]?\d+)?%?", re.IGNORECASE)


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
        """Each row's line and cells. `lines` start at `first_line`.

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

    def fits(self, lines: list[str]) -> bool:
        """Whether every row is quoted as it should be."""
        faults: list[range] = []
        deque(self.read(lines, lambda span, _: faults.append(span)), maxlen=0)
        return not faults


class Table(NamedTuple):
    dialect: Dialect
    rows: list[Row]
    """Those that are not blank, titles included."""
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
        width, share = self.usual_width
        return share if width > 1 else 0


def read_tables(
    lines: list[str],
    usual: str,
    names: Collection[str],
    *,
    of_tokens: bool = False,
    delimiter: str | None = None,
    quotes: bool | None = None,
    header: int | None = None,
) -> list[Table]:
    """A file's first lines, cut at each likely delimiter. A header has one of the folded `names`.

    `usual` is the extension's delimiter. In a table `of_tokens`, a lone quotation mark or a word
    such as "text" is likely to be data. The other arguments are what the user has settled.
    """
    declared = re.fullmatch(r'"?sep=([^"\n])"?[,;\t]*\r?\n?', lines[0], re.IGNORECASE)
    start, tables = header or (2 if declared else 1), []
    for mark in dict.fromkeys(delimiter or (declared[1] if declared else usual + ",;\t|")):
        dialect, body = Dialect(mark, first_line=start), lines[start - 1 :]
        if quotes is None:
            is_quoted = (
                dialect.fits(body) if of_tokens else mark != "\t" or _has_quoted_cells(lines)
            )
        dialect = replace(dialect, quotes=is_quoted if quotes is None else quotes)
        rows = map(Row._make, dialect.read(body))
        kept = [r for r in rows if r.filled or (of_tokens and _is_space(r, lines[r.line - 1]))]
        table = Table(dialect, kept)
        reach = 1 if header else _TITLE_ROWS
        found = _token_header(table.rows, names) if of_tokens else _header(table, names, reach)
        tables.append(table._replace(header=found))
    return tables


def _is_space(row: Row, line: str) -> bool:
    """Whether a blank row may be a token: whitespace in quotes, one plain space, or a rare one
    such as U+00A0."""
    if line.startswith('"') and row.cells[0]:
        return True
    first, *others = row.cells or [""]
    return (first == " " or not first.isascii()) and not any(others)


def folded(name: str) -> str:
    return name.strip("\ufeff").strip().casefold()


def are_names(cells: list[str]) -> bool:
    return all(_NAME.fullmatch(cell.strip()) for cell in cells)


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None


def likeliest(tables: list[Table]) -> Table:
    """Of one table per delimiter, that with the widest header, or else with the evenest rows."""
    headed = [(table, table.header) for table in tables if table.header]
    top = min((header.line for _, header in headed), default=0)
    # A line that has the name between other delimiters, far down, is data.
    if not headed or any(
        t.regularity == 1 and t.rows[0].line < top and are_names(t.rows[0].cells) and not t.header
        for t in tables
    ):
        return max(tables, key=lambda table: table.regularity)._replace(header=None)

    def width(table: Table, header: Row) -> int:
        below = [len(row.cells) for row in table.rows if row.line > header.line][:_TITLE_ROWS]
        fits = len(header.cells) > 1 and set(below) == {len(header.cells)}
        return len(header.cells) if header.line == top or fits else 0

    return max(headed, key=lambda pair: width(*pair))[0]


def _has_quoted_cells(lines: list[str]) -> bool:
    """Spreadsheets and pandas quote the cells of a TSV file; most other programs do not."""
    text = "".join(lines)
    # The last alternative is a cell that goes on beyond these lines.
    quoted_cell = r'(?<![^\t\n]) ?"(?:[^"]++|"")*+(?:"(?![^\t\n])|\Z)'
    cells = re.findall(quoted_cell, text)
    strays = sum('"' in line for line in re.sub(quoted_cell, "", text).split("\n"))
    tabs = Counter(line.count("\t") for line in lines if line.strip())
    if len(tabs) == 1 and any(map(_swallows_rows, cells)):
        return False
    if not strays or sum('""' in cell[1:-1] for cell in cells) > strays:
        return True
    return bool(cells) and max(tabs.values()) < 0.9 * tabs.total()


def _swallows_rows(cell: str) -> bool:
    """Whether this may be two stray marks, and the ends of the rows that lie between them."""
    has_text = bool(cell.replace('"', "").strip())
    return (
        has_text and "\n" in cell and any("\t" in line for line in cell.split("\n") if line.strip())
    )


def _header(table: Table, names: Collection[str], reach: int) -> Row | None:
    """The first row with a wanted name that does not stand below another row of names."""
    rows, width, lone = table.rows, table.usual_width[0], None
    for position, row in enumerate(rows[:reach]):
        if any(name.strip('"') in names for name in row.names):
            if row.filled > 1 and not (position and any(map(str.isdigit, row.names))):
                return row
            above = rows[position - 1]
            is_set_off = position < 2 or above.line < row.line - 1 or above.cells[0][:1] == "#"
            # A lone name may yet be a title, as in "Text" above "id,text".
            lone = lone or (row if row.filled == 1 and is_set_off else None)
        goes_on = position + 1 < len(rows) and rows[position + 1].line == row.line + 1
        if goes_on and len(row.cells) == width > 1 and all(row.cells[1:]) and are_names(row.cells):
            break
    return lone


def _token_header(rows: list[Row], names: Collection[str]) -> Row | None:
    """The first row with a wanted name and no number, if only titles stand above it."""
    widths = Counter(row.filled for row in reversed(rows))
    width = max(widths, key=widths.__getitem__, default=0)
    for row in rows[:10]:
        is_full = row.filled >= min(width, 2)
        others = [name for name in row.names if name not in names]
        is_named = len(others) < len(row.cells) and not any(map(is_number, others))
        if is_named and (is_full or row is rows[0]):
            return row
        if row.filled >= width and (row.filled > 1 or len(" ".join(row.cells).split()) < 2):
            break
    return None
