"""Find the delimiter, the quoting and the header of a corpus's CSV or TSV file."""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import chain

from vocabsmith.corpus.columns import expected_names, listed
from vocabsmith.corpus.rows import CorpusFile
from vocabsmith.errors import VocabsmithError
from vocabsmith.reading.tables import NO_DELIMITER, Dialect, Row, TableHead, likely_dialects

_TITLE_ROWS = 30
_NAME = re.compile(r"([^\W\d][\w#%()/.:-]*( [\w#%()/-]+){0,2})?")
# The last alternative is a cell that goes on beyond the lines that are looked at.
_QUOTED_TSV_CELL = re.compile(r'(?<![^\t\n]) ?"(?:[^"]++|"")*+(?:"(?![^\t\n])|\Z)')


def find_dialect(lines: list[str], usual: str, file: CorpusFile) -> Dialect:
    """Work out from a file's first lines how to read it, from its header on."""
    settings = file.settings
    if (settings.header or 0) > len(lines):
        raise VocabsmithError(f"{file.label} ends before line {settings.header}. Check `header`.")
    by_position = settings.header == 0 or (settings.column or "").isdigit()
    names = set() if by_position else set(chain(*expected_names(settings)))
    tsv_quotes = _tsv_quotes(lines) if settings.quotes is None else settings.quotes
    tables = []
    for dialect in likely_dialects(lines[0], usual, settings.delimiter):
        quotes = tsv_quotes if dialect.delimiter == "\t" else settings.quotes
        start = settings.header or dialect.first_line
        dialect = replace(dialect, quotes=quotes is not False, first_line=start)
        rows = [row for row in map(Row._make, dialect.read(lines[start - 1 :])) if row.filled]
        header = _named_row(TableHead(dialect, rows), names, 1 if settings.header else _TITLE_ROWS)
        tables.append(TableHead(dialect, rows, header))
    dialect, rows, header = table = _likeliest(tables)
    if not rows:
        return dialect
    if dialect.delimiter == "\t" and tsv_quotes is None:
        raise VocabsmithError(
            f"{file.label} has quotation marks that may enclose cells, or may be text. Set "
            "`quotes: true` if a spreadsheet or pandas saved it, or else `quotes: false`."
        )
    line, cells = header or (_first_full_row(table, file) if settings.header is None else rows[0])
    if not dialect.quotes and settings.quotes is None:
        file.note("quotation marks were read as text. `quotes` settles it.")
    if rows[0].line < line:
        file.note(f"what stands above the header, line {line}, was left out.")
    spaced = len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:])
    delimiter = dialect.delimiter if len(cells) > 1 or settings.delimiter else NO_DELIMITER
    return replace(dialect, delimiter=delimiter, spaced=spaced, first_line=line)


def _tsv_quotes(lines: list[str]) -> bool | None:
    """Tell whether quotation marks enclose a TSV file's cells. None if it could be either.

    Spreadsheets and pandas quote cells. Most other programs write a row a line, as it stands.
    """
    text = "".join(lines)
    cells = _QUOTED_TSV_CELL.findall(text)
    strays = sum('"' in line for line in _QUOTED_TSV_CELL.sub("", text).split("\n"))
    is_row_a_line = len({line.count("\t") for line in lines if line.strip()}) == 1
    if strays:
        has_escapes = sum('""' in cell[1:-1] for cell in cells) > strays
        return None if has_escapes or (cells and not is_row_a_line) else False
    # Two stray marks, with the ends of whole rows between them, look like one quoted cell.
    spanning = [cell for cell in cells if "\n" in cell and "\t" in cell and cell.strip('" \t\n')]
    if not (spanning and is_row_a_line and "\t" in lines[0]):
        return True
    return None if spanning[0].endswith('"') else False


def _named_row(table: TableHead, names: Collection[str], reach: int) -> Row | None:
    """Find the first row with one of `names` that does not stand below another row of names."""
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
        if goes_on and len(row.cells) == width > 1 and all(row.cells[1:]) and _are_names(row):
            break
    return lone


def _likeliest(tables: list[TableHead]) -> TableHead:
    """Choose among the delimiters: by the widest header, or else by the evenest rows."""
    headed = [(table, table.header) for table in tables if table.header]
    top = min((header.line for _, header in headed), default=0)
    # A line that has the name between other delimiters, far down, is data.
    if not headed or any(
        t.regularity == 1 and t.rows[0].line < top and _are_names(t.rows[0]) and not t.header
        for t in tables
    ):
        return max(tables, key=lambda table: table.regularity)._replace(header=None)

    def width(table: TableHead, header: Row) -> int:
        below = [len(row.cells) for row in table.rows if row.line > header.line][:_TITLE_ROWS]
        fits = len(header.cells) > 1 and set(below) == {len(header.cells)}
        return len(header.cells) if header.line == top or fits else 0

    return max(headed, key=lambda pair: width(*pair))[0]


def _first_full_row(table: TableHead, file: CorpusFile) -> Row:
    """Take the first row below any titles as the header, where no column has a usual name."""
    width, share = table.usual_width
    full = (row for row in table.rows if len(row.cells) >= width and row.filled >= min(width, 2))
    row = next(full, table.rows[0]) if share >= 0.6 else table.rows[0]
    if not _are_names(row):
        raise VocabsmithError(
            f"{file.label} has no clear header: line {row.line} holds {listed(row.cells)}. Set "
            "`header` to the line that names the columns, or to 0 if none does, and `column` "
            "to a name or position."
        )
    file.note(f"line {row.line} was read as the header. `header` settles it.")
    return row


def _are_names(row: Row) -> bool:
    return all(_NAME.fullmatch(cell.strip()) for cell in row.cells)
