"""Read one range of bytes of a large file, so that several jobs can share it.

A line belongs to the range in which it starts. That works for uncompressed files with one
document per line.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import IO

from vocabsmith.config.corpus import Corpus
from vocabsmith.corpus.columns import content_of
from vocabsmith.corpus.contents import documents_of
from vocabsmith.corpus.documents import Documents, ReadLog
from vocabsmith.corpus.file_reader import unpacked_cells
from vocabsmith.corpus.rows import CorpusFile
from vocabsmith.jsonfiles import Json
from vocabsmith.reading.unpacking import BLOCK_BYTES, UnpackedFile, unpack_file
from vocabsmith.tokenizer.tokenizer import Tokenizer


def range_settings(path: Path, settings: Corpus) -> Json | None:
    """Find the settings that make every range read as the file's start does.

    Returns None if the file cannot be read in ranges.
    """
    file = CorpusFile(str(path), settings, ReadLog())
    with closing(unpack_file(path, file.label)) as found:
        unpacked = next(found, None)
        if unpacked is None or unpacked.file is None or not unpacked.head:
            return None
        cells = next(unpacked_cells(unpacked, file), None)
    by_line = file.format == "jsonl" or (file.format, settings.document) == ("text", "line")
    content = content_of(cells.values, file) if cells else None
    if not (by_line and content and file.encoding in (None, "utf-8")):
        return None
    return {
        "format": file.format,
        "column": settings.column or file.column,
        "content": content,
        "encoding": file.encoding,
    }


def read_range(
    path: Path,
    start: int,
    stop: int,
    settings: Corpus,
    base: Tokenizer | None,
    log: ReadLog,
    ends: Sequence[str] = (),
) -> Iterator[Documents]:
    """Yield the documents whose lines start from `start` to just before `stop`."""
    with path.open("rb") as stream:
        start, stop = _line_start(stream, start), _line_start(stream, stop)

        @cache
        def lines_before() -> int:
            with path.open("rb") as again:
                return sum(block.count(b"\n") for block in _blocks(again, 0, start)) - len(lead)

        # After a blank line, no text can be taken for the signature of a kind of file.
        lead, blocks = b"\n" if start else b"", _blocks(stream, start, stop)
        unpacked = UnpackedFile(path.name, str(path), lead + next(blocks, b""), blocks)
        file = CorpusFile(unpacked.label, settings, log, lines_before=lines_before, ends=ends)
        if start < stop:
            yield from documents_of(unpacked_cells(unpacked, file), base)


def _line_start(stream: IO[bytes], position: int) -> int:
    """Find the first start of a line at or after `position`, or else the file's end."""
    if position == 0:
        return 0
    stream.seek(position - 1)
    while (piece := stream.readline(BLOCK_BYTES)) and not piece.endswith(b"\n"):
        pass
    return stream.tell()


def _blocks(stream: IO[bytes], start: int, stop: int) -> Iterator[bytes]:
    stream.seek(start)
    while block := stream.read(min(BLOCK_BYTES, stop - stream.tell())):
        yield block
