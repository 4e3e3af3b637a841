"""A list of tokens saved as a column of a CSV or TSV file."""

import io
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from vocabsmith.errors import VocabsmithError, suggestion
from vocabsmith.reading.tables import NO_DELIMITER, Dialect, Row, TableHead, folded, likely_dialects
from vocabsmith.steps.vocab.entries import (
    ListedToken,
    Listing,
    in_id_order,
    is_number,
    whole_number,
)

TOKEN_HEADINGS = (
    *("token", "tokens", "vocab", "vocabulary", "piece", "entry", "word", "words", "symbol"),
    *("kmer", "k-mer", "text"),
)
ID_HEADINGS = ("id", "token_id", "token id", "index", "idx")
SCORE_HEADINGS = ("score", "scores", "logprob", "log_prob", "count", "frequency", "freq")


def read_table(text: str, file: Path, column: str | int | None, *, at_spaces: bool) -> Listing:
    """Read the column of tokens, with any ids and scores. `at_spaces` lets spaces part columns."""
    names = [folded(column)] if isinstance(column, str) else list(TOKEN_HEADINGS)
    _, rows, header = _cut(text, file, names, at_spaces=at_spaces)
    if not rows:
        return Listing([], [])
    if isinstance(column, str) and header is None:
        if column.isdecimal():
            return read_table(text, file, int(column), at_spaces=at_spaces)
        headings = max(rows[:10], key=lambda row: row.filled).cells
        raise VocabsmithError(
            f"{file} has no column {column!r}."
            f"{suggestion(column, headings) or f' Its first full row is: {headings}.'}"
        )
    number = column if isinstance(column, int) else None
    if header is None or (number and header != rows[0]):
        entries, notes, _, scores = _without_known_heading(rows, file, number)
    else:
        named = next(header.names.index(name) for name in names if name in header.names)
        position = number - 1 if number else named
        ids = [i for i, name in enumerate(header.names) if name in ID_HEADINGS and i != position]
        body = rows[rows.index(header) + 1 :]
        entries = _column(body, position, ids, file, len(header.cells))
        scored = [header.names.index(name) for name in SCORE_HEADINGS if name in header.names]
        scores = _scores(body, position, scored)
        skipped = f"{file}: lines above the headings on line {header.line} were skipped."
        notes = [skipped] if header != rows[0] else []
    if entries and entries[-1].text.casefold() in ("total", "sum") and _adds_up(rows):
        raise VocabsmithError(
            f"{file}, line {entries[-1].line}: {entries[-1].text!r} has the sum of the rows above "
            "it. Remove that row. If it is a token, move it up or save the list as JSON."
        )
    return Listing(entries, notes, scores=scores)


def _adds_up(rows: list[Row]) -> bool:
    """Tell whether a cell of the last row is the sum of its column."""
    for column, cell in enumerate(rows[-1].cells):
        numbers = (whole_number(row.cell(column)) or 0 for row in rows[:-1])
        if whole_number(cell) == sum(numbers):
            return True
    return False


def _cut(text: str, file: Path, names: list[str], *, at_spaces: bool) -> TableHead:
    """Cut the text at the delimiter that makes the evenest table, or else read it as one column."""
    lines = list(io.StringIO(text, newline="")) or [""]
    dialects = likely_dialects(lines[0], "," if file.suffix.lower() == ".csv" else "\t")
    table = max((_table(lines, dialect, names) for dialect in dialects), key=_fit)
    if at_spaces and table.regularity < 1:
        # As fairseq, Kaldi and `uniq -c` write tables: nothing is quoted, and every row is full.
        bare = (line.strip(" \r\n").removesuffix(" #fairseq:overwrite") for line in lines)
        dialect = replace(dialects[0], delimiter=" ", quotes=False)
        spaced = _table([re.sub(" +", " ", line) for line in bare], dialect, names)
        if spaced.regularity == 1:
            return spaced
    # In a single column, a comma is a token like any other.
    one_column = replace(dialects[0], delimiter=NO_DELIMITER)
    return table if _fit(table) else _table(lines, one_column, names)


def _table(lines: list[str], dialect: Dialect, names: list[str]) -> TableHead:
    """Read the rows. Quotation marks that do not pair up are text, so that `"` can be a token."""
    body, faults = lines[dialect.first_line - 1 :], []
    found = list(dialect.read(body, lambda span, _: faults.append(span)))
    if faults:
        found = list(replace(dialect, quotes=False).read(body))
    rows = [r for r in map(Row._make, found) if r.filled or _is_space(r, lines[r.line - 1])]
    return TableHead(dialect, rows, _header(rows, names))


def _is_space(row: Row, line: str) -> bool:
    """Whether a blank row is a token: quoted whitespace, one space, or a rare one like U+00A0."""
    if line.startswith('"') and row.cells[0]:
        return True
    first, *others = row.cells or [""]
    return (first == " " or not first.isascii()) and not any(others)


def _header(rows: list[Row], names: list[str]) -> Row | None:
    """Find the first row with one of `names` and no number, if only titles stand above it."""
    widths = Counter(row.filled for row in reversed(rows))
    width = max(widths, key=widths.__getitem__, default=0)
    for row in rows[:10]:
        others = [name for name in row.names if name not in names]
        is_named = len(others) < len(row.cells) and not any(map(is_number, others))
        if is_named and (row.filled >= min(width, 2) or row is rows[0]):
            return row
        if row.filled >= width and (row.filled > 1 or len(" ".join(row.cells).split()) < 2):
            break
    return None


def _fit(table: TableHead) -> int:
    """Score how well a delimiter makes a table of the rows; 0 if it does not."""
    rows = table.rows
    even = max(Counter(len(r.cells) for r in rows if len(r.cells) > 1).values(), default=0)
    if rows and set(rows[0].names) & set(TOKEN_HEADINGS):
        # A column of tokens such as "a|b" is a table only if its heading is cut as well.
        return len(rows) + even if len(rows[0].cells) > 1 else 0
    return even if 2 * even > len(rows) else 0


def _without_known_heading(rows: list[Row], file: Path, column: int | None) -> Listing:
    """Read the numbered column, or else the only one that does not hold numbers."""
    width = max(len(row.cells) for row in rows)
    used = [i for i in range(width) if any(row.cell(i).strip() for row in rows)]
    numeric = [i for i in used if rows[1:] and all(is_number(row.cell(i)) for row in rows[1:])]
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
    if headed := [i for i in numeric if i != position and not is_number(rows[0].cell(i))]:
        ids = [i for i in headed if folded(rows[0].cell(i)) in ID_HEADINGS]
        entries = _column(rows[1:], position, ids, file, len(rows[0].cells))
        scores = _scores(rows[1:], position, [i for i in headed if i not in ids])
        return Listing(entries, [], scores=scores)
    entries = _column(rows, position, [], file, width)
    note = (
        f"{file} has no heading such as 'token', so line {rows[0].line}, {entries[0].text!r}, is "
        "its first entry and ids follow its rows. If that is a heading, name it as column."
    )
    scores = _scores(rows, position, [i for i in reversed(numeric) if i != position])
    return Listing(entries, [note], scores=scores)


def _scores(rows: list[Row], position: int, columns: list[int]) -> dict[str, str]:
    return {row.cell(position): row.cell(columns[0]) for row in rows} if columns else {}


def _column(
    rows: list[Row], position: int, ids: list[int], file: Path, width: int
) -> list[ListedToken]:
    """Read the tokens at `position`, ordered by the first of the columns `ids` if there is one."""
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
    entries = [ListedToken(row.cell(position), row.line) for row in rows]
    if ids:
        return in_id_order([(r.cell(ids[0]), e) for r, e in zip(rows, entries, strict=True)], file)
    return entries
