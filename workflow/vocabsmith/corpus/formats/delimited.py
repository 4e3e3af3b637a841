"""CSV and TSV. Every cell stays the text that it is."""

import csv
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from vocabsmith import limits
from vocabsmith.corpus.columns import (
    beside_chat,
    chat_columns,
    choose_column,
    expected_names,
    listed,
)
from vocabsmith.corpus.rows import Cells, CorpusFile
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.reading.lines import decoded, line_batches
from vocabsmith.reading.tables import (
    NO_DELIMITER,
    Dialect,
    are_names,
    folded,
    likeliest,
    read_tables,
)
from vocabsmith.reading.unpacking import BLOCK_BYTES, HEAD_BYTES

_SAMPLE_LINES = 1100
_SAMPLE_ROWS = 100
_SAMPLE_CHARACTERS = 1 << 20
_QUOTING_FIX = "Correct it, set `quotes: false` if quotation marks are part of the text"


def delimited_cells(blocks: Iterator[bytes], usual: str, file: CorpusFile) -> Iterator[Cells]:
    lines = (
        f"{line}\n" for _, batch in line_batches(blocks, file.label) for line in decoded(batch)
    )
    head, size = [], 0
    for line in islice(lines, _SAMPLE_LINES):
        head.append(line)
        size += len(line)
        if size > _SAMPLE_CHARACTERS and len(head) >= (file.settings.header or 0):
            break
    if not head:
        return
    dialect = _dialect([line[:_SAMPLE_CHARACTERS] for line in head], usual, file)
    rows = dialect.read(chain(head[dialect.first_line - 1 :], lines), partial(_refuse, file))
    rows = (row for row in rows if any(map(str.strip, row[1])))
    sample = list(_some(rows))
    if not sample:
        return
    has_header = file.settings.header != 0
    header = sample.pop(0)[1] if has_header else None
    names = header or [str(position + 1) for position in range(len(sample[0][1]))]
    position = _position(names, [cells for _, cells in sample], file)
    # A delimiter at the end of the header adds no column that rows must have.
    width = max((index + 1 for index, name in enumerate(names) if name.strip()), default=0)
    width = max(width, position + 1)
    chats = (cells[position] for _, cells in sample if len(cells) > position)
    has_more = bool(chat_columns(names, chats, file))
    texts, numbers, size, batch_size = [], [], 0, HEAD_BYTES
    beside: list[Json] = []
    for number, cells in chain(sample, rows):
        if len(cells) != len(names) and (
            len(cells) < width or "".join(cells[len(names) :]).strip()
        ):
            found = f"{len(cells)} cells" if len(cells) > 1 else "1 cell"
            fault = f"has {found} where the {'header' if header else 'first row'} has {len(names)}"
            file.malformed(number, fault, "Correct its quoting, check `delimiter` and `header`")
        # Joining files repeats their header.
        elif cells[position].strip(" \t\n") and (cells != header or width == 1):
            texts.append(cells[position])
            numbers.append(number)
            if has_more:
                beside.append(beside_chat(dict(zip(names, cells, strict=False))))
            size += len(cells[position])
            if size > batch_size:
                yield Cells(file, texts, numbers, beside)
                texts, numbers, beside, size, batch_size = [], [], [], 0, BLOCK_BYTES
    if texts and position == 0 and width > 1 and folded(texts[-1]) in ("total", "totals", "sum"):
        file.note(f"line {numbers[-1]} looks like a row of totals, but was read.")
    yield Cells(file, texts, numbers, beside)


def _dialect(lines: list[str], usual: str, file: CorpusFile) -> Dialect:
    """The dialect that a file's first lines show, from its header on."""
    settings = file.settings
    if (settings.header or 0) > len(lines):
        raise VocabsmithError(f"{file.label} ends before line {settings.header}. Check `header`.")
    by_position = settings.header == 0 or (settings.column or "").isdigit()
    names = set() if by_position else set(chain(*expected_names(settings)))
    given = settings.model_dump(include={"delimiter", "quotes", "header"})
    dialect, rows, header = table = likeliest(read_tables(lines, usual, names, **given))
    if not rows:
        return dialect
    line, cells = header or rows[0]
    if header is None and settings.header is None:
        width, share = table.usual_width
        full = (row for row in rows if len(row.cells) >= width and row.filled >= min(width, 2))
        line, cells = next(full, rows[0]) if share >= 0.6 else rows[0]
        if not are_names(cells):
            raise VocabsmithError(
                f"{file.label} has no clear header: line {line} holds {listed(cells)}. Set "
                "`header` to the line that names the columns, or to 0 if none does, and `column` "
                "to a name or position."
            )
        file.note(f"line {line} was read as the header. `header` settles it.")
    if not dialect.quotes and settings.quotes is None:
        file.note("quotation marks were read as text. `quotes` settles it.")
    if rows[0].line < line:
        file.note(f"what stands above the header, line {line}, was left out.")
    spaced = len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:])
    delimiter = dialect.delimiter if len(cells) > 1 or settings.delimiter else NO_DELIMITER
    return replace(dialect, delimiter=delimiter, spaced=spaced, first_line=line)


def _some(rows: Iterator[tuple[int, list[str]]]) -> Iterator[tuple[int, list[str]]]:
    size = 0
    for row in islice(rows, _SAMPLE_ROWS):
        yield row
        size += sum(map(len, row[1]))
        if size > _SAMPLE_CHARACTERS:
            return


def _position(names: list[str], sample: list[list[str]], file: CorpusFile) -> int:
    wanted = file.settings.column or ""
    if wanted not in names and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        file.column = names[int(wanted) - 1]
        return int(wanted) - 1
    positions = {name: position for position, name in enumerate(names)}

    def first_cells(name: str) -> list[str]:
        return [cells[positions[name]] for cells in sample if len(cells) > positions[name]]

    name, *inner = choose_column(names, first_cells, file)
    if inner:
        raise VocabsmithError(
            f"{file.label} has no column {wanted!r}, and CSV cells have no keys. "
            f"Set `column` to {name!r}, or save the file as JSON Lines."
        )
    return positions[name]


def _refuse(file: CorpusFile, lines: range, error: csv.Error) -> None:
    if "field limit" in str(error):
        raise VocabsmithError(
            f"{file.place(lines[0])} has a cell that is longer than the limit of "
            f"{limits.MAX_CELL_CHARACTERS:,} characters. Look for an unclosed quotation mark, "
            "or save the file as JSON Lines."
        ) from None
    if len(lines) > 1:
        # There is no telling how many rows it swallowed, so it cannot be skipped as one.
        raise VocabsmithError(
            f"{file.place(lines[0])} opens a quotation mark that is not properly closed. "
            "Correct it, or set `quotes: false` if quotation marks are part of the text."
        ) from None
    file.malformed(lines[0], "has a stray quotation mark", _QUOTING_FIX)
