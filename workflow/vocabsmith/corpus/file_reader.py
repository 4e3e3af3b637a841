"""One file, however it was saved, as a stream of documents."""

import json
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path

from vocabsmith.config.corpus import Content, Corpus, Format
from vocabsmith.corpus.columns import content_of, fallback_content
from vocabsmith.corpus.contents import documents_of
from vocabsmith.corpus.documents import Documents, ReadLog
from vocabsmith.corpus.formats.columnar import arrow_cells, parquet_cells
from vocabsmith.corpus.formats.delimited import delimited_cells
from vocabsmith.corpus.formats.json_rows import json_cells, json_lines_cells
from vocabsmith.corpus.formats.plain import text_cells
from vocabsmith.corpus.rows import Cells, CorpusFile
from vocabsmith.errors import VocabsmithError
from vocabsmith.reading.decoding import as_utf8, encoding_of, unless_garbled
from vocabsmith.reading.lines import with_line_feeds
from vocabsmith.reading.names import named_format
from vocabsmith.reading.unpacking import BLOCK_BYTES, UnpackedFile, unpack_file
from vocabsmith.tokenizer.tokenizer import Tokenizer

_SNIFF_BYTES = 1 << 15


def probe(path: Path, settings: Corpus) -> Content:
    """Tell what a file holds from its start, and raise the errors that this shows."""
    file = CorpusFile(str(path), settings, ReadLog())
    with closing(file_cells(unpack_file(path, file.label), settings, file.log)) as batches:
        for cells in batches:
            file = cells.file
            if content := content_of(cells.values, file):
                return content
            # Cells that show no content are empty, or of a kind that no corpus holds.
            list(documents_of([cells], None))
    return fallback_content(file)


def read_documents(
    path: Path,
    settings: Corpus,
    base: Tokenizer | None,
    log: ReadLog,
    label: str | None = None,
    ends: Sequence[str] = (),
) -> Iterator[Documents]:
    """Yield all of a file's documents in order, whatever `limit` says.

    `label` names the file in messages. In plain text, a line with only one of `ends`, the
    end-of-text tokens, ends a document.
    """
    label = label or str(path)
    found = False
    with closing(file_cells(unpack_file(path, label), settings, log, ends)) as batches:
        for documents in documents_of(batches, base):
            found = True
            yield documents
    if not found:
        log.note(label, "no documents were found.")


def file_cells(
    found: Generator[UnpackedFile], settings: Corpus, log: ReadLog, ends: Sequence[str] = ()
) -> Generator[Cells]:
    """Read the cells of each file that unpacking has found."""
    with closing(found):
        for unpacked in found:
            if unpacked.head:
                yield from unpacked_cells(
                    unpacked, CorpusFile(unpacked.label, settings, log, ends=ends)
                )


def unpacked_cells(unpacked: UnpackedFile, file: CorpusFile) -> Iterator[Cells]:
    """Find a file's format and encoding, and read its cells."""
    named = file.settings.format or named_format(unpacked.name)
    if binary := _binary_format(unpacked.head, named):
        with unpacked.seekable() as stream:
            yield from (parquet_cells if binary == "parquet" else arrow_cells)(stream, file)
        return
    file.encoding, start = encoding_of(unpacked.head, file.label, file.settings.encoding)
    blocks: Iterator[bytes] = chain([start], unpacked.rest)
    if [Path(item).name for item in file.settings.files] != [Path(file.label).name]:
        blocks = unless_garbled(blocks, file.encoding, file.label)
    blocks = with_line_feeds(as_utf8(blocks, file.encoding, file.place))
    head = b""
    for block in blocks:
        head += block
        if len(head) >= (_SNIFF_BYTES if b"\n" in head else BLOCK_BYTES):
            break
    readers: dict[Format, Callable[[Iterator[bytes], CorpusFile], Iterator[Cells]]] = {
        "text": text_cells,
        "jsonl": json_lines_cells,
        "json": json_cells,
        "csv": lambda blocks, file: delimited_cells(blocks, ",", file),
        "tsv": lambda blocks, file: delimited_cells(blocks, "\t", file),
    }
    file.format = _text_format(head, named, file)
    yield from readers[file.format](chain([head], blocks), file)


def _binary_format(head: bytes, named: Format | None) -> Format | None:
    if re.match(rb"PAR1[\x00-\x08\x15\x19]", head):
        return "parquet"
    if head.startswith((b"ARROW1\0\0", b"\xff\xff\xff\xff")):
        return "arrow"
    if head.startswith(b"version https://git-lfs"):
        return None
    return named if named in ("parquet", "arrow") else None


def _text_format(head: bytes, named: Format | None, file: CorpusFile) -> Format:
    """Tell a text file's format, by its name unless its first lines know better."""
    settings = file.settings
    if settings.format and (file.lines_before or settings.format not in ("json", "jsonl")):
        return settings.format
    start = head.lstrip()
    first, _, rest = start.partition(b"\n")
    if named != "text" and named and re.match(rb"<(!doctype html|html)", first, re.IGNORECASE):
        raise VocabsmithError(
            f"{file.label} is a web page, not a {named} file. Download the raw file itself."
        )
    if named != "text" and named and first.startswith(b"```"):
        raise VocabsmithError(f"{file.label} was copied with its code fence. Remove the ``` lines.")
    if named in ("json", "jsonl"):
        if rest.strip() and _json_kind(first):
            return "jsonl"
        spread = first.strip() == b"{" or first.startswith(b"[")
        return "json" if spread else named
    if named in ("csv", "tsv"):
        return named
    looks_like_json = _json_kind(first) is dict or (
        not rest and len(head) >= _SNIFF_BYTES and re.match(rb'\{"\w+": ?', first)
    )
    if named is None and looks_like_json:
        return "jsonl"
    if named is None and re.match(rb'\[\s*\{\s*"', start):
        return "json"
    if settings.document in (None, "line") and looks_like_json:
        raise VocabsmithError(
            f"{file.label} is named as plain text but looks like JSON Lines. "
            "Set `format: jsonl`, or `format: text` to read it as it stands."
        )
    if settings.delimiter or (settings.column and _names_column(first, settings.column)):
        return "tsv" if b"\t" in first else "csv"
    if settings.content == "messages":
        return "jsonl"
    return "text"


def _names_column(line: bytes, column: str) -> bool:
    cells = re.split("[,;\t|]", line.decode(errors="replace").casefold())
    return len(cells) > 1 and column.casefold() in (cell.strip(' "') for cell in cells)


def _json_kind(line: bytes) -> type | None:
    """The type of the one JSON value that a line holds; None if it holds anything else."""
    try:
        return type(json.loads(line.decode(errors="replace"), strict=False))
    except (ValueError, RecursionError):
        return None
