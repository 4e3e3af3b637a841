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
from vocabsmith.corpus.rows import Origin
from vocabsmith.errors import VocabsmithError

# Stands in for the delimiter of a table with one column, whose cells may hold any real one.
NO_DELIMITER = "\udfff"
_TITLE_ROWS = 30
_Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Layout:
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


def find_layout(lines: list[str], usual: str, origin: Origin) -> Layout:
    """The layout that a file's first lines show. `usual` is its extension's delimiter."""
    settings = origin.settings
    declared = re.fullmatch(r'"?sep=([^"\n])"?[,;\t]*\n', lines[0], re.IGNORECASE)
    given = settings.delimiter or (declared and declared[1])
    start = settings.header or (2 if declared else 1)
    if start > len(lines):
        raise VocabsmithError(f"{origin.label} ends before line {start}. Check `header`.")
    layouts = [
        Layout(delimiter, _is_quoted(lines, delimiter, origin), first_line=start)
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
        origin.log.note(f"{origin.label}: quotation marks were read as text. `quotes` settles it.")
    if any(row[0] < line for row in tables[layout]):
        origin.log.note(f"{origin.label}: what stands above the header, line {line}, was left out.")
    spaced = len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:])
    delimiter = layout.delimiter if len(cells) > 1 or settings.delimiter else NO_DELIMITER
    return replace(layout, delimiter=delimiter, spaced=spaced, first_line=line)


def _rows(lines: list[str], layout: Layout) -> list[_Row]:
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


def _is_quoted(lines: list[str], delimiter: str, origin: Origin) -> bool:
    """Spreadsheets and pandas quote the cells of a TSV file; most other programs do not."""
    if origin.settings.quotes is not None:
        return origin.settings.quotes
    if delimiter != "\t":
        return True
    text = "".join(lines)
    # The last alternative is a cell that goes on beyond these lines.
    quoted_cell = r'(?<![^\t\n]) ?"(?:[^"]++|"")*+(?:"(?![^\t\n])|\Z)'
    rest, quoted = re.subn(quoted_cell, "", text)
    if '"' not in rest:
        return True
    tabs = Counter(line.count("\t") for line in lines if line.strip())
    regular = max(tabs.values()) >= 0.9 * tabs.total()
    return quoted > 0 and (not regular or bool(re.search(r'[^\t\n"]""[^\t\n]', text)))


def _named_headers(tables: dict[Layout, list[_Row]], origin: Origin) -> dict[Layout, _Row]:
    """Per layout, the first row that names the wanted column."""
    wanted = set(chain(*expected_names(origin.settings)))
    if (origin.settings.column or "").isdigit():
        return {}
    found = {}
    for layout, rows in tables.items():
        reach = 1 if origin.settings.header else _TITLE_ROWS
        matches: list[_Row] = []
        for position, (line, cells) in enumerate(rows[:reach]):
            if wanted & {folded(cell).strip('"') for cell in cells}:
                matches.append((line, cells))
            if _filled(cells) > 1 and (matches or _is_data(rows, position)):
                break
        # A title can be the very word, as in "Text" above "id,text".
        if matches:
            found[layout] = max(matches, key=lambda row: _filled(row[1]) > 1)
    if not found:
        return found
    # A line that has the word between other delimiters, far down, is a document.
    top = min(line for line, _ in found.values())
    return {
        layout: (line, cells)
        for layout, (line, cells) in found.items()
        if line == top or (len(cells) > 1 and _is_table_from(tables[layout], line, len(cells)))
    }


def _is_table_from(rows: list[_Row], line: int, width: int) -> bool:
    below = [cells for number, cells in rows if number > line]
    return bool(below) and all(len(cells) == width for cells in below[:_TITLE_ROWS])


def _is_data(rows: list[_Row], position: int) -> bool:
    """Whether a row and the one above it are both full, as no title and header are."""
    pair = [cells for _, cells in rows[max(0, position - 1) : position + 1]]
    widest = max(_filled(cells) for _, cells in rows[: 2 * _TITLE_ROWS])
    return position > 0 and widest > 2 and all(_filled(cells) == widest for cells in pair)


def _usual_width(rows: list[_Row]) -> tuple[int, float]:
    widths = Counter(len(cells) for _, cells in rows)
    width = max(widths, key=lambda width: (widths[width], width))
    return width, widths[width] / len(rows)


def _regularity(rows: list[_Row]) -> float:
    if not rows:
        return 0
    width, share = _usual_width(rows)
    return share if width > 1 else 0


def _unnamed_header(rows: list[_Row], origin: Origin) -> _Row:
    """The first row of a table in which no known name marks the header."""
    settings = origin.settings
    if settings.header is not None:
        return rows[0]
    width, share = _usual_width(rows)
    full = (row for row in rows if len(row[1]) >= width and _filled(row[1]) >= min(width, 2))
    line, cells = next(full, rows[0]) if share >= 0.6 else rows[0]
    if not all(
        re.fullmatch(r"([^\W\d][\w#%()/.:-]*( [\w#%()/-]+){0,2})?", c.strip()) for c in cells
    ):
        raise VocabsmithError(
            f"{origin.label} has no clear header: line {line} holds {listed(cells)}. Set `header` "
            "to the line that names the columns, or to 0 if none does, and `column` to a name "
            "or position."
        )
    origin.log.note(f"{origin.label}: line {line} was read as the header. `header` settles it.")
    return line, cells
