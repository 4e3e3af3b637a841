"""CSV and TSV. Every cell stays the text that it is."""

import csv
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from typing import TypeVar

from vocabsmith import limits
from vocabsmith.corpus.columns import beside_chat, chat_columns, choose_column, find_filtered
from vocabsmith.corpus.formats.csv_header import find_dialect
from vocabsmith.corpus.rows import Cells, CorpusFile
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.reading.lines import decoded, line_batches
from vocabsmith.reading.tables import folded
from vocabsmith.reading.unpacking import BLOCK_BYTES, HEAD_BYTES

Item = TypeVar("Item")
_SAMPLE_LINES = 1100
_SAMPLE_ROWS = 100
_SAMPLE_CHARACTERS = 1 << 20
_QUOTING_FIX = "Correct it, set `quotes: false` if quotation marks are part of the text"


def delimited_cells(blocks: Iterator[bytes], usual: str, file: CorpusFile) -> Iterator[Cells]:
    """Read the chosen column of a table. `usual` is the delimiter that its extension suggests."""
    lines = (
        f"{line}\n" for _, batch in line_batches(blocks, file.label) for line in decoded(batch)
    )
    head = [*islice(lines, file.settings.header or 0), *_first(lines, _SAMPLE_LINES, len)]
    if not head:
        return
    dialect = find_dialect([line[:_SAMPLE_CHARACTERS] for line in head], usual, file)
    rows = dialect.read(chain(head[dialect.first_line - 1 :], lines), partial(_refuse, file))
    rows = (row for row in rows if any(map(str.strip, row[1])))
    sample = list(_first(rows, _SAMPLE_ROWS, lambda row: sum(map(len, row[1]))))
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
    whole: list[Json] = []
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
            if has_more or file.filtered:
                whole.append(dict(zip(names, cells, strict=False)))
            size += len(cells[position])
            if size > batch_size:
                yield Cells(file, texts, numbers, list(map(beside_chat, whole)), rows=whole)
                texts, numbers, whole, size, batch_size = [], [], [], 0, BLOCK_BYTES
    if texts and position == 0 and width > 1 and folded(texts[-1]) in ("total", "totals", "sum"):
        file.note(f"line {numbers[-1]} looks like a row of totals, but was read.")
    yield Cells(file, texts, numbers, list(map(beside_chat, whole)), rows=whole)


def _first(items: Iterator[Item], most: int, size_of: Callable[[Item], int]) -> Iterator[Item]:
    """Yield up to `most` items, and stop early once they hold a megabyte."""
    size = 0
    for item in islice(items, most):
        yield item
        if (size := size + size_of(item)) > _SAMPLE_CHARACTERS:
            return


def _position(names: list[str], sample: list[list[str]], file: CorpusFile) -> int:
    wanted = file.settings.column or ""
    if wanted not in names and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        file.column = names[int(wanted) - 1]
        find_filtered(names, file)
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
