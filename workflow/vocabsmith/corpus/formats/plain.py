"""Plain text: a document per line, paragraph or file."""

from collections.abc import Iterator

from vocabsmith import limits
from vocabsmith.corpus.rows import Cells, CorpusFile
from vocabsmith.reading.lines import decoded, line_batches

_BLANK = " \t\f\v"


def text_cells(blocks: Iterator[bytes], file: CorpusFile) -> Iterator[Cells]:
    readers = {"line": _lines, "paragraph": _paragraphs, "file": _whole_file}
    return readers[file.settings.document](blocks, file)


def _lines(blocks: Iterator[bytes], file: CorpusFile) -> Iterator[Cells]:
    for first, lines in line_batches(blocks, file.label):
        texts = [line if line.strip(_BLANK) else None for line in decoded(lines)]
        yield Cells(file, texts, range(first, first + len(texts)))


def _paragraphs(blocks: Iterator[bytes], file: CorpusFile) -> Iterator[Cells]:
    # Text of the open paragraph from earlier batches is kept joined: lines cost far more memory.
    parts: list[str] = []
    start = size = 0
    for first, lines in line_batches(blocks, file.label):
        texts, numbers, joined = [], [], len(parts)
        for number, line in enumerate(decoded(lines), first):
            if line.strip(_BLANK):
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


def _whole_file(blocks: Iterator[bytes], file: CorpusFile) -> Iterator[Cells]:
    data = bytearray()
    for block in blocks:
        data += block
        if len(data) > limits.MAX_DOCUMENT_BYTES:
            raise limits.too_long(file.label, "Use `document: line` or `document: paragraph`.")
    if not data.isspace():
        yield Cells(file, [data.decode(errors="surrogateescape")], [1])
