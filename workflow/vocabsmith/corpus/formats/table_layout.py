"""How a CSV or TSV file is laid out: its delimiter, its quoting and where its header is."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from vocabsmith.corpus.columns import expected_names, folded, listed
from vocabsmith.corpus.rows import CorpusFile
from vocabsmith.errors import VocabsmithError

# Stands in for the delimiter of a table with one column, whose cells may hold any real one.
NO_DELIMITER = "\udfff"
_TITLE_ROWS = 30
_NAME = re.compile(r"([^\W\d][\w#%()/.:-]*( [\w#%()/-]+){0,2})?")
_Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quotes: bool = True
    spaced: bool = False
    """Whether a space follows each delimiter."""
    first_line: int = 1
    """The line of the header or, without one, of the first row."""

    def reader(self, lines: Iterable[str], *, strict: bool = True) -> Any:
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
            skipinitialspace=self.spaced,
            strict=strict,
        )


def find_layout(lines: list[str], usual: str, origin: CorpusFile) -> Dialect:
    """The layout that a file's first lines show. `usual` is its extension's delimiter."""
    settings = origin.settings
    declared = re.fullmatch(r'"?sep=([^"\n])"?[,;\t]*\n', lines[0], re.IGNORECASE)
    given = settings.delimiter or (declared and declared[1])
    start = settings.header or (2 if declared else 1)
    if start > len(lines):
        raise VocabsmithError(f"{origin.label} ends before line {start}. Check `header`.")
    layouts = [
        Dialect(delimiter, _is_quoted(lines, delimiter, origin), first_line=start)
        for delimiter in ([given] if given else dict.fromkeys(usual + ",;\t|"))
    ]
    tables = {layout: _rows(lines, layout) for layout in layouts}
    named = {} if settings.header == 0 else _named_headers(tables, origin)
    if named:
        layout = max(named, key=lambda layout: len(named[layout][1]))
        line, cells = named[layout]
    else:
        layout = max(tables, key=lambda layout: _regularity(tables[layout]))
        if not tables[layout]:
            return layout
        line, cells = _unnamed_header(tables[layout], origin)
    if not layout.quotes and settings.quotes is None:
        origin.note("quotation marks were read as text. `quotes` settles it.")
    if any(row[0] < line for row in tables[layout]):
        origin.note(f"what stands above the header, line {line}, was left out.")
    spaced = len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:])
    delimiter = layout.delimiter if len(cells) > 1 or settings.delimiter else NO_DELIMITER
    return replace(layout, delimiter=delimiter, spaced=spaced, first_line=line)


def _rows(lines: list[str], layout: Dialect) -> list[_Row]:
    """The rows that are not blank, each with its first line."""
    reader = layout.reader(lines[layout.first_line - 1 :], strict=False)
    rows, line = [], layout.first_line
    with suppress(csv.Error):
        for cells in reader:
            if _filled(cells):
                rows.append((line, cells))
            line = layout.first_line + reader.line_num
    return rows


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _is_quoted(lines: list[str], delimiter: str, origin: CorpusFile) -> bool:
    """Spreadsheets and pandas quote the cells of a TSV file; most other programs do not."""
    if origin.settings.quotes is not None:
        return origin.settings.quotes
    if delimiter != "\t":
        return True
    text = "".join(lines)
    # The last alternative is a cell that goes on beyond these lines.
    quoted_cell = r'(?<![^\t\n]) ?"(?:[^"]++|"")*+(?:"(?![^\t\n])|\Z)'
    cells = re.findall(quoted_cell, text)
    strays = sum('"' in line for line in re.sub(quoted_cell, "", text).split("\n"))
    tabs = Counter(line.count("\t") for line in lines if line.strip())
    # Two stray marks can pair up, and swallow the whole rows that lie between them.
    if len(tabs) == 1 and any("\n" in cell and "\t" in cell for cell in cells):
        return False
    if not strays or sum('""' in cell[1:-1] for cell in cells) > strays:
        return True
    return bool(cells) and max(tabs.values()) < 0.9 * tabs.total()


def _named_headers(tables: dict[Dialect, list[_Row]], origin: CorpusFile) -> dict[Dialect, _Row]:
    """Per layout, the first row that names the wanted column."""
    wanted = set(chain(*expected_names(origin.settings)))
    if (origin.settings.column or "").isdigit():
        return {}
    reach = 1 if origin.settings.header else _TITLE_ROWS
    headers = {layout: _named_header(rows, wanted, reach) for layout, rows in tables.items()}
    found = {layout: header for layout, header in headers.items() if header}
    if not found:
        return found
    # A line that has the word between other delimiters, far down, is a document.
    top = min(line for line, _ in found.values())
    for layout, rows in tables.items():
        is_table = layout not in found and _regularity(rows) == 1 and _are_names(rows[0][1])
        if is_table and rows[0][0] < top:
            return {}
    return {
        layout: (line, cells)
        for layout, (line, cells) in found.items()
        if line == top or (len(cells) > 1 and _is_table_from(tables[layout], line, len(cells)))
    }


def _is_table_from(rows: list[_Row], line: int, width: int) -> bool:
    below = [cells for number, cells in rows if number > line]
    return bool(below) and all(len(cells) == width for cells in below[:_TITLE_ROWS])


def _named_header(rows: list[_Row], wanted: set[str], reach: int) -> _Row | None:
    """Below the first row, a wanted name counts only if all above it can pass for a title."""
    width = _usual_width(rows)[0] if rows else 0
    found = None
    for position, (line, cells) in enumerate(rows[:reach]):
        is_named = bool(wanted & {folded(cell).strip('"') for cell in cells})
        if is_named and _filled(cells) > 1:
            if position == 0 or not any(cell.strip().isdigit() for cell in cells):
                return line, cells
        # A lone name may yet be a title, as in "Text" above "id,text".
        elif is_named and not found and _follows_title(rows, position):
            found = line, cells
        goes_on = position + 1 < len(rows) and rows[position + 1][0] == line + 1
        if goes_on and len(cells) == width > 1 and all(cells[1:]) and _are_names(cells):
            break
    return found


def _follows_title(rows: list[_Row], position: int) -> bool:
    if position < 2:
        return True
    line, cells = rows[position - 1]
    return line < rows[position][0] - 1 or cells[0].startswith("#")


def _are_names(cells: list[str]) -> bool:
    return all(_NAME.fullmatch(cell.strip()) for cell in cells)


def _usual_width(rows: list[_Row]) -> tuple[int, float]:
    widths = Counter(len(cells) for _, cells in rows)
    width = max(widths, key=lambda width: (widths[width], width))
    return width, widths[width] / len(rows)


def _regularity(rows: list[_Row]) -> float:
    if not rows:
        return 0
    width, share = _usual_width(rows)
    return share if width > 1 else 0


def _unnamed_header(rows: list[_Row], origin: CorpusFile) -> _Row:
    """The first row of a table in which no known name marks the header."""
    settings = origin.settings
    if settings.header is not None:
        return rows[0]
    width, share = _usual_width(rows)
    full = (row for row in rows if len(row[1]) >= width and _filled(row[1]) >= min(width, 2))
    line, cells = next(full, rows[0]) if share >= 0.6 else rows[0]
    if not _are_names(cells):
        raise VocabsmithError(
            f"{origin.label} has no clear header: line {line} holds {listed(cells)}. Set `header` "
            "to the line that names the columns, or to 0 if none does, and `column` to a name "
            "or position."
        )
    origin.note(f"line {line} was read as the header. `header` settles it.")
    return line, cells
