"""Read one stretch of a large file, so that several jobs can share it.

A line belongs to the stretch in which it starts. That works for uncompressed files with one
document per line.
"""

from collections.abc import Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import IO, TYPE_CHECKING

from vocabsmith.config.corpus import Corpus
from vocabsmith.corpus.columns import content_of
from vocabsmith.corpus.contents import documents_of
from vocabsmith.corpus.documents import Documents, ReadLog
from vocabsmith.corpus.reading import member_cells
from vocabsmith.corpus.rows import CorpusFile
from vocabsmith.jsonfiles import Json
from vocabsmith.reading.unpacking import BLOCK_BYTES, Member, members

if TYPE_CHECKING:
    from vocabsmith.tokenizer.tokenizer import Tokenizer


def settled_reading(path: Path, settings: Corpus) -> Json | None:
    """Settings that make every stretch read as the file's start does; None if it cannot be cut."""
    origin = CorpusFile(str(path), settings, ReadLog())
    with closing(members(path, origin.label)) as found:
        member = next(found, None)
        if member is None or member.file is None or not member.head:
            return None
        cells = next(member_cells(member, origin), None)
    by_line = origin.format == "jsonl" or (origin.format, settings.document) == ("text", "line")
    content = content_of(cells.values, origin) if cells else None
    if not (by_line and content and origin.encoding == "utf-8"):
        return None
    return {
        "format": origin.format,
        "column": settings.column or origin.column,
        "content": content,
        # Plain ASCII shows nothing yet, so each stretch is left to look for itself.
        "encoding": settings.encoding if member.head.isascii() else "utf-8",
    }


def read_stretch(
    path: Path, start: int, stop: int, settings: Corpus, base: "Tokenizer | None", log: ReadLog
) -> Iterator[Documents]:
    with path.open("rb") as file:
        start, stop = _line_start(file, start), _line_start(file, stop)

        @cache
        def lines_before() -> int:
            with path.open("rb") as again:
                return sum(block.count(b"\n") for block in _blocks(again, 0, start)) - len(lead)

        # After a blank line, no text can be taken for the signature of a kind of file.
        lead, blocks = b"\n" if start else b"", _blocks(file, start, stop)
        member = Member(path.name, str(path), lead + next(blocks, b""), blocks)
        origin = CorpusFile(member.label, settings, log, lines_before=lines_before)
        if start < stop:
            yield from documents_of(member_cells(member, origin), base)


def _line_start(file: IO[bytes], position: int) -> int:
    """Where the first line starts that does so at or after `position`; or the file's end."""
    if position == 0:
        return 0
    file.seek(position - 1)
    while (piece := file.readline(BLOCK_BYTES)) and not piece.endswith(b"\n"):
        pass
    return file.tell()


def _blocks(file: IO[bytes], start: int, stop: int) -> Iterator[bytes]:
    file.seek(start)
    while block := file.read(min(BLOCK_BYTES, stop - file.tell())):
        yield block
