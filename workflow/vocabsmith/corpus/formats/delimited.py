"""CSV and TSV. Every cell stays the text that it is."""

import csv
from collections.abc import Iterator
from itertools import chain, islice

from vocabsmith import limits
from vocabsmith.corpus.columns import choose_column, folded
from vocabsmith.corpus.formats.table_layout import Dialect, find_layout
from vocabsmith.corpus.rows import Cells, CorpusFile
from vocabsmith.errors import VocabsmithError
from vocabsmith.reading.lines import decoded, line_batches
from vocabsmith.reading.unpacking import BLOCK_BYTES, HEAD_BYTES

_SAMPLE_LINES = 1100
_SAMPLE_ROWS = 100
_SAMPLE_CHARACTERS = 1 << 20
_QUOTING_FIX = "Correct it, set `quotes: false` if quotation marks are part of the text"


def delimited_cells(blocks: Iterator[bytes], usual: str, origin: CorpusFile) -> Iterator[Cells]:
    csv.field_size_limit(limits.MAX_CELL_CHARACTERS)
    lines = (
        f"{line}\n" for _, batch in line_batches(blocks, origin.label) for line in decoded(batch)
    )
    head, size = [], 0
    for line in islice(lines, _SAMPLE_LINES):
        head.append(line)
        size += len(line)
        if size > _SAMPLE_CHARACTERS and len(head) >= (origin.settings.header or 0):
            break
    if not head:
        return
    layout = find_layout([line[:_SAMPLE_CHARACTERS] for line in head], usual, origin)
    rows = _rows(chain(head[layout.first_line - 1 :], lines), layout, origin)
    sample = list(_some(rows))
    if not sample:
        return
    has_header = origin.settings.header != 0
    header = sample.pop(0)[1] if has_header else None
    names = header or [str(position + 1) for position in range(len(sample[0][1]))]
    position = _position(names, [cells for _, cells in sample], origin)
    # A delimiter at the end of the header adds no column that rows must have.
    width = max((index + 1 for index, name in enumerate(names) if name.strip()), default=0)
    width = max(width, position + 1)
    texts, numbers, size, batch_size = [], [], 0, HEAD_BYTES
    for number, cells in chain(sample, rows):
        if len(cells) != len(names) and (
            len(cells) < width or "".join(cells[len(names) :]).strip()
        ):
            found = f"{len(cells)} cells" if len(cells) > 1 else "1 cell"
            fault = f"has {found} where the {'header' if header else 'first row'} has {len(names)}"
            origin.malformed(number, fault, "Correct its quoting, check `delimiter` and `header`")
        # Joining files repeats their header.
        elif cells[position].strip(" \t\n") and (cells != header or width == 1):
            texts.append(cells[position])
            numbers.append(number)
            size += len(cells[position])
            if size > batch_size:
                yield Cells(origin, texts, numbers)
                texts, numbers, size, batch_size = [], [], 0, BLOCK_BYTES
    if texts and position == 0 and width > 1 and folded(texts[-1]) in ("total", "totals", "sum"):
        origin.note(f"line {numbers[-1]} looks like a row of totals, but was read.")
    yield Cells(origin, texts, numbers)


def _some(rows: Iterator[tuple[int, list[str]]]) -> Iterator[tuple[int, list[str]]]:
    size = 0
    for row in islice(rows, _SAMPLE_ROWS):
        yield row
        size += sum(map(len, row[1]))
        if size > _SAMPLE_CHARACTERS:
            return


def _position(names: list[str], sample: list[list[str]], origin: CorpusFile) -> int:
    wanted = origin.settings.column or ""
    if wanted not in names and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        origin.column = names[int(wanted) - 1]
        return int(wanted) - 1
    positions = {name: position for position, name in enumerate(names)}

    def first_cells(name: str) -> list[str]:
        return [cells[positions[name]] for cells in sample if len(cells) > positions[name]]

    name, *inner = choose_column(names, first_cells, origin)
    if inner:
        raise VocabsmithError(
            f"{origin.label} has no column {wanted!r}, and CSV cells have no keys. "
            f"Set `column` to {name!r}, or save the file as JSON Lines."
        )
    return positions[name]


def _rows(
    lines: Iterator[str], layout: Dialect, origin: CorpusFile
) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with its first line."""
    reader = layout.reader(lines)
    while True:
        number = layout.first_line + reader.line_num
        try:
            cells = next(reader, None)
        except csv.Error as error:
            if "field limit" in str(error):
                raise VocabsmithError(
                    f"{origin.place(number)} has a cell that is longer than the limit of "
                    f"{limits.MAX_CELL_CHARACTERS:,} characters. Look for an unclosed quotation "
                    "mark, or save the file as JSON Lines."
                ) from None
            if layout.first_line + reader.line_num > number + 1:
                # There is no telling how many rows it swallowed, so it cannot be skipped as one.
                raise VocabsmithError(
                    f"{origin.place(number)} opens a quotation mark that is not properly closed. "
                    "Correct it, or set `quotes: false` if quotation marks are part of the text."
                ) from None
            origin.malformed(number, "has a stray quotation mark", _QUOTING_FIX)
            continue
        if cells is None:
            return
        if any(map(str.strip, cells)):
            yield number, cells
