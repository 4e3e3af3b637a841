"""Plain text: passages of whole lines, or a document per line, paragraph or file."""

import math
from collections.abc import Iterator
from itertools import chain

from vocabsmith import limits
from vocabsmith.corpus.rows import Cells, CorpusFile
from vocabsmith.corpus.text_cells import CellFault, checked_text
from vocabsmith.reading.lines import decoded, line_batches

_BLANK = " \t\f\v"
PASSAGE_BYTES = 2000


def text_cells(blocks: Iterator[bytes], file: CorpusFile) -> Iterator[Cells]:
    match file.settings.document:
        case "line":
            return _lines(blocks, file)
        case "paragraph":
            return _paragraphs(blocks, file)
        case "file":
            return (Cells(file, c.values, c.numbers) for c in _passages(blocks, file, math.inf))
    return _passages(blocks, file, PASSAGE_BYTES)


def _lines(blocks: Iterator[bytes], file: CorpusFile) -> Iterator[Cells]:
    skipped = {"", *file.ends}
    for first, lines in line_batches(blocks, file.label):
        texts = [None if line.strip(_BLANK) in skipped else line for line in decoded(lines)]
        yield Cells(file, texts, range(first, first + len(texts)))


def _paragraphs(blocks: Iterator[bytes], file: CorpusFile) -> Iterator[Cells]:
    # Text of the open paragraph from earlier batches is kept joined: lines cost far more memory.
    parts: list[str] = []
    start = size = 0
    endings = {"", *file.ends}
    for first, lines in line_batches(blocks, file.label):
        texts, numbers, joined = [], [], len(parts)
        for number, line in enumerate(decoded(lines), first):
            if line.strip(_BLANK) not in endings:
                if not parts:
                    start = number
                parts.append(line)
            elif parts:
                texts.append("\n".join(parts))
                numbers.append(start)
                parts, joined, size = [], 0, 0
        if parts[joined:]:
            parts[joined:] = ["\n".join(parts[joined:])]
            size += len(parts[-1])
        if size > limits.MAX_DOCUMENT_BYTES:
            raise limits.too_long(f"The paragraph at {file.place(start)}", "Use `document: line`.")
        yield Cells(file, texts, numbers)
    yield Cells(file, ["\n".join(parts)], [start])


def _passages(blocks: Iterator[bytes], file: CorpusFile, least: float) -> Iterator[Cells]:
    """Cut text into passages. Each ends before a line that is not blank, once it has `least`
    bytes."""
    parts: list[str] = []
    start, size, has_text, goes_on = 1, 0, False, False
    separators = set(file.ends)
    # One more line feed gives the file a last line without a line end, which may be empty.
    for first, lines in line_batches(chain(blocks, [b"\n"]), file.label):
        texts, numbers, continues, joined = [], [], [], len(parts)
        for number, line, length in _valid_lines(lines, first, file):
            if said := line.strip(_BLANK):
                if (is_separator := said in separators) or (has_text and size >= least):
                    if has_text:
                        texts.append("\n".join([*parts, ""]))
                        numbers.append(start)
                        continues.append(goes_on)
                    parts, joined, start, size, goes_on = [], 0, number, 0, not is_separator
                has_text = not is_separator
                if is_separator:
                    continue
            parts.append(line)
            size += length + 1
        if parts[joined:]:
            parts[joined:] = ["\n".join(parts[joined:])]
        if size > limits.MAX_DOCUMENT_BYTES + 1:
            raise limits.too_long(
                file.place(start), "Use `document: line` or `document: paragraph`."
            )
        yield Cells(file, texts, numbers, continues=continues)
    if has_text:
        yield Cells(file, ["\n".join(parts)], [start], continues=[goes_on])


def _valid_lines(
    lines: list[bytes], first: int, file: CorpusFile
) -> Iterator[tuple[int, str, int]]:
    """Yield each line's number, text and size. Invalid bytes make only their own line malformed."""
    texts = decoded(lines)
    found = zip(range(first, first + len(lines)), texts, map(len, lines), strict=True)

    def is_valid(number: int, text: str) -> bool:
        try:
            checked_text(text)
        except CellFault as fault:
            file.malformed(number, *fault.args)
            return False
        return True

    try:
        "".join(texts).encode()
    except UnicodeEncodeError:
        return (line for line in found if is_valid(*line[:2]))
    return found
