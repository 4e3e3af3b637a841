"""A list of tokens saved as a column of a CSV or TSV file."""

import csv
import io
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from vocabsmith.errors import VocabsmithError, suggestion
from vocabsmith.steps.vocab.entries import ListedToken, Listing, in_id_order

TOKEN_HEADINGS = (
    *("token", "tokens", "vocab", "vocabulary", "piece", "entry", "word", "words", "symbol"),
    *("kmer", "k-mer", "text"),
)
ID_HEADINGS = ("id", "token_id", "token id", "index", "idx")
_NUMBER = re.compile(r"[-+]?[\d.,' \u00a0\u202f]*\d(e[-+]?\d+)?%?", re.IGNORECASE)
_ROWS_ABOVE_HEADINGS = 10
_NO_DELIMITER = "\U0010ffff"


class _Row(NamedTuple):
    cells: list[str]
    line: int

    def cell(self, position: int) -> str:
        return self.cells[position] if position < len(self.cells) else ""

    @property
    def headings(self) -> list[str]:
        return [cell.strip().casefold() for cell in self.cells]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


def read_table(text: str, file: Path, column: str | int | None) -> Listing:
    try:
        rows = _rows(text, file)
    except csv.Error as error:
        raise VocabsmithError(
            f"{file} is not a table of tokens: {error}. Check that it is the right file."
        ) from None
    if not rows:
        return Listing([], [])
    entries, notes, _ = _read_rows(rows, file, column)
    if entries and rows[-1].filled > 1 and entries[-1].text.casefold() in ("total", "sum"):
        notes.append(
            f"{file}: line {entries[-1].line}, {entries[-1].text!r}, was taken as an entry. "
            "If it is a row of totals, remove it."
        )
    return Listing(entries, notes)


def _read_rows(rows: list[_Row], file: Path, column: str | int | None) -> Listing:
    if isinstance(column, str) and column.isdecimal() and not _find_heading(rows, [column]):
        column = int(column)
    wanted = [column.strip().casefold()] if isinstance(column, str) else list(TOKEN_HEADINGS)
    found = _find_heading(rows, wanted)
    if found is None and isinstance(column, str):
        headings = max(rows[:_ROWS_ABOVE_HEADINGS], key=lambda row: row.filled).cells
        raise VocabsmithError(
            f"{file} has no column {column!r}."
            f"{suggestion(column, headings) or f' Its first full row is: {headings}.'}"
        )
    if found is None or (isinstance(column, int) and found[0] > 0):
        return _without_known_heading(rows, file, column if isinstance(column, int) else None)
    start, position = found[0], column - 1 if isinstance(column, int) else found[1]
    header, body = rows[start], rows[start + 1 :]
    notes = [f"{file}: lines above the headings on line {header.line} were skipped."] * (start > 0)
    entries = _column(body, position, file, len(header.cells))
    ids = [i for i, name in enumerate(header.headings) if name in ID_HEADINGS and i != position]
    if ids:
        stated = [row.cell(ids[0]) for row in body]
        entries = in_id_order(list(zip(stated, entries, strict=True)), file)
    return Listing(entries, notes)


def _rows(text: str, file: Path) -> list[_Row]:
    """Rows that are not empty, cut at whichever delimiter most of them have."""
    delimiters = "\t,;|" if file.suffix.lower() != ".csv" else ",;\t|"
    skipped = 0
    # Excel's way of stating the delimiter.
    if stated := re.match(r'"?sep=(.)"?[,;\t]*(\r\n|\r|\n)', text):
        delimiters, text, skipped = stated[1], text[stated.end() :], 1
    best = max((_cut(text, delimiter, skipped) for delimiter in delimiters), key=_regularity)
    # In a single column, a comma is a token like any other.
    return best if _regularity(best) else _cut(text, _NO_DELIMITER, skipped)


def _regularity(rows: list[_Row]) -> int:
    """How well a delimiter makes a table of the rows; 0 if it does not."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    commonest = max(widths.values(), default=0)
    if rows and set(rows[0].headings) & set(TOKEN_HEADINGS):
        # A column of tokens such as "a|b" is a table only if its heading is cut as well.
        return len(rows) + commonest if len(rows[0].cells) > 1 else 0
    return commonest if 2 * commonest > len(rows) else 0


def _cut(text: str, delimiter: str, skipped: int) -> list[_Row]:
    def read(quoted: bool) -> list[_Row]:
        reader = csv.reader(
            io.StringIO(text, newline=""),
            delimiter=delimiter,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            strict=True,
        )
        rows, line = [], 1
        for cells in reader:
            rows.append(_Row(cells, line + skipped))
            line = reader.line_num + 1
        return [row for row in rows if row.filled or row.cells == [" "]]

    try:
        return read(quoted=True)
    except csv.Error:
        # Files written by hand or by print() leave the token " bare.
        return read(quoted=False)


def _find_heading(rows: list[_Row], wanted: list[str]) -> tuple[int, int] | None:
    """The row and the column of the first wanted heading. Only titles may stand above it."""
    width = Counter(row.filled for row in reversed(rows)).most_common(1)[0][0]
    for start, row in enumerate(rows[:_ROWS_ABOVE_HEADINGS]):
        is_full = row.filled >= min(width, 2)
        has_numbers = any(_NUMBER.fullmatch(cell) for cell in row.headings if cell not in wanted)
        name = next((name for name in wanted if name in row.headings), None)
        if name and not has_numbers and (is_full or start == 0):
            return start, row.headings.index(name)
        if is_full and not _is_title(row, width):
            break
    return None


def _is_title(row: _Row, width: int) -> bool:
    return row.filled < width or (row.filled == 1 and len(" ".join(row.cells).split()) > 1)


def _without_known_heading(rows: list[_Row], file: Path, column: int | None) -> Listing:
    width = max(len(row.cells) for row in rows)
    used = [i for i in range(width) if any(row.cell(i).strip() for row in rows)]
    numeric = [i for i in used if rows[1:] and all(_is_number(row.cell(i)) for row in rows[1:])]
    candidates = used if len(used) == 1 else [i for i in used if i not in numeric]
    if column is None and len(candidates) != 1:
        raise VocabsmithError(
            f"{file}: it is not clear which column holds the tokens. Head it 'token', or set "
            f"column to its heading or number. Line {rows[0].line} is: {rows[0].cells}."
        )
    position = candidates[0] if column is None else column - 1
    if position >= width:
        raise VocabsmithError(f"{file} has no column {column}: it has {width}. Correct column.")
    # Text above a column of numbers can only be a heading.
    if headed := [i for i in numeric if i != position and not _is_number(rows[0].cell(i))]:
        entries = _column(rows[1:], position, file, len(rows[0].cells))
        if ids := [i for i in headed if rows[0].cell(i).strip().casefold() in ID_HEADINGS]:
            stated = [row.cell(ids[0]) for row in rows[1:]]
            entries = in_id_order(list(zip(stated, entries, strict=True)), file)
        return Listing(entries, [])
    entries = _column(rows, position, file, width)
    note = (
        f"{file} has no heading such as 'token', so line {rows[0].line}, {entries[0].text!r}, is "
        "its first entry and ids follow its rows. If that is a heading, name it as column."
    )
    return Listing(entries, [note])


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None


def _column(rows: list[_Row], position: int, file: Path, width: int) -> list[ListedToken]:
    for row in rows:
        if any(cell.strip() for cell in row.cells[width:]):
            raise VocabsmithError(
                f"{file}, line {row.line}: this row has more cells than the headings: "
                f"{row.cells}. Put a token that holds the delimiter in double quotes."
            )
        token = row.cell(position)
        if not token:
            raise VocabsmithError(
                f"{file}, line {row.line}: column {position + 1} is empty. Fill it in or remove "
                "the row, and put a token that holds the delimiter in double quotes."
            )
        if len(token) > 1 and re.search(r"[\r\n]", token.strip()):
            raise VocabsmithError(
                f"{file}, line {row.line}: a double quote opens a token that runs over several "
                'lines. Write the token " as """", or use a JSON list.'
            )
    return [ListedToken(row.cell(position), row.line) for row in rows]
