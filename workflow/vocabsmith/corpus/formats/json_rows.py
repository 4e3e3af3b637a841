"""JSON Lines, JSON arrays, and JSON values that follow one another."""

import codecs
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import orjson

from vocabsmith import limits
from vocabsmith.corpus.columns import beside_chat, choose_column, content_of, expected_names, follow
from vocabsmith.corpus.rows import Cells, CorpusFile
from vocabsmith.errors import VocabsmithError
from vocabsmith.reading.lines import line_batches
from vocabsmith.reading.tables import folded
from vocabsmith.reading.unpacking import BLOCK_BYTES, HEAD_BYTES

_Rows = tuple[list[Any], Sequence[int]]
_SAMPLE_ROWS = 100
# Python's parser also takes what Python writes and the standard forbids, such as NaN.
_LENIENT = json.JSONDecoder(strict=False)
_NOT_SPACE = re.compile(r"[^ \t\r\n\ufeff]")


def json_lines_cells(blocks: Iterator[bytes], file: CorpusFile) -> Iterator[Cells]:
    return _cells(_line_rows(blocks, file), file)


def json_cells(blocks: Iterator[bytes], file: CorpusFile) -> Iterator[Cells]:
    return _cells(_streamed_rows(blocks, file), file)


def _line_rows(blocks: Iterator[bytes], file: CorpusFile) -> Iterator[_Rows]:
    for first, lines in line_batches(blocks, file.label):
        numbers = range(first, first + len(lines))
        try:
            rows = list(map(orjson.loads, lines))
        except orjson.JSONDecodeError:
            rows = [_row(line, number, file) for number, line in enumerate(lines, first)]
        yield rows, numbers


def _row(line: bytes, number: int, file: CorpusFile) -> Any:
    if not line:
        return None
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError as error:
        if "depth" in error.msg or "recursion" in error.msg:
            raise limits.too_deep(file.place(number)) from None
    text = line.decode(errors="surrogateescape").lstrip("\ufeff")
    try:
        return _LENIENT.decode(text) if text.strip() else None
    except RecursionError:
        raise limits.too_deep(file.place(number)) from None
    except ValueError as error:
        file.malformed(number, f"is not valid JSON ({_reason(error)})")
    return None


def _reason(error: ValueError) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg.removesuffix(' at')} at character {error.colno}"
    return "a number has too many digits"


class _JsonStream:
    """Parses JSON values one at a time, from text that need not fit in memory."""

    def __init__(self, blocks: Iterator[bytes], file: CorpusFile) -> None:
        self._blocks = codecs.iterdecode(blocks, "utf-8", "surrogateescape")
        self._file = file
        self._text = ""
        self._at = 0
        self.line = 1
        self.consumed = 0

    def peek(self) -> str:
        """The next character that is not white space; empty at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._move_to(len(self._text))
            if not self._extend():
                return ""
        self._move_to(found.start())
        return found.group()

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self._at += found
        return found

    def value(self) -> Any:
        while True:
            try:
                value, end = _LENIENT.raw_decode(self._text, self._at)
                # A number near the end of the text may go on in the next block.
                if end < len(self._text) - 2 or not self._extend():
                    self._move_to(end)
                    return value
            except RecursionError:
                raise limits.too_deep(self._file.place(self.line)) from None
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated") or error.pos > len(self._text) - 16
                if not (cut and self._extend()):
                    self._move_to(error.pos)
                    raise self.invalid(error.msg.removesuffix(" at")) from None
            except ValueError as error:
                raise self.invalid(_reason(error)) from None

    def invalid(self, reason: str) -> VocabsmithError:
        return VocabsmithError(
            f"{self._file.place(self.line)} is not valid JSON ({reason}). Correct it or, if "
            "the file is cut short, copy it again."
        )

    def _move_to(self, position: int) -> None:
        self.line += self._text.count("\n", self._at, position)
        self.consumed += position - self._at
        self._at = position

    def _extend(self) -> bool:
        """Double the unread text, so that parsing a long value again and again stays linear."""
        unread = len(self._text) - self._at
        if unread > limits.MAX_DOCUMENT_BYTES:
            place = f"The JSON value at {self._file.place(self.line)}"
            raise limits.too_long(place, "Save the file as JSON Lines, one document a line.")
        more, size = [], 0
        for text in self._blocks:
            more.append(text)
            size += len(text)
            if size > min(unread, limits.MAX_DOCUMENT_BYTES - unread):
                break
        if size:
            self._text, self._at = "".join([self._text[self._at :], *more]), 0
        return size > 0


def _streamed_rows(blocks: Iterator[bytes], file: CorpusFile) -> Iterator[_Rows]:
    stream = _JsonStream(blocks, file)
    rows, numbers, batch_end = [], [], HEAD_BYTES
    for number, row in _values(stream, file):
        rows.append(row)
        numbers.append(number)
        if stream.consumed > batch_end and len(rows) > 1:
            yield rows, numbers
            rows, numbers, batch_end = [], [], stream.consumed + BLOCK_BYTES
    yield rows, numbers


def _values(stream: _JsonStream, file: CorpusFile) -> Iterator[tuple[int, Any]]:
    first = True
    while stream.peek():
        if stream.take("["):
            while not stream.take("]"):
                yield stream.line, stream.value()
                if not stream.take(",") and stream.peek() != "]":
                    raise stream.invalid("Expecting ',' or ']'")
        else:
            line, value = stream.line, stream.value()
            wrapped = _unwrapped(value, file) if first and not stream.peek() else None
            if wrapped is None:
                yield line, value
            else:
                file.unit = "row"
                row_size = stream.consumed // (len(wrapped) or 1)
                for number, row in enumerate(wrapped, 1):
                    # Keeps batches to their usual size, though all is read already.
                    stream.consumed += row_size
                    yield number, row
        first = False


def _unwrapped(whole: Any, file: CorpusFile) -> list[Any] | None:
    """The rows in a file that is one object: {"data": [...]}, or a table as pandas saves it."""
    if not isinstance(whole, dict) or not whole:
        return None
    if all(isinstance(column, dict) for column in whole.values()):
        keys = list(next(iter(whole.values())))
        if all(key.isdigit() for key in keys) and all(list(c) == keys for c in whole.values()):
            return [{name: column[key] for name, column in whole.items()} for key in keys]
    wanted = {*chain(*expected_names(file.settings))}
    wanted.add(folded((file.settings.column or "text").partition(".")[0]))
    if wanted & set(map(folded, whole)):
        return None
    lists = [value for value in whole.values() if isinstance(value, list)]
    tables = [rows for rows in lists if rows and isinstance(rows[0], dict)]
    return tables[0] if len(tables) == 1 and "role" not in tables[0][0] else None


def _cells(batches: Iterator[_Rows], file: CorpusFile) -> Iterator[Cells]:
    path = None
    for rows, numbers in batches:
        if path is None:
            path = _path(rows, file)
        values = None
        if path is not None and len(path) == 1:
            with suppress(KeyError, TypeError):
                key = path[0]
                values = [row[key] for row in rows]
        if values is None:
            values = [_cell(*pair, path or [], file) for pair in zip(rows, numbers, strict=True)]
        chats = rows if path and content_of(values, file) == "messages" else []
        beside = [beside_chat(row, path or []) for row in chats]
        yield Cells(file, values, numbers, beside, rows=rows)


def _path(rows: list[Any], file: CorpusFile) -> list[str] | None:
    """Find the keys that lead to the documents: none for bare values, None if no row shows them."""
    sample = [row for row in rows if row][:_SAMPLE_ROWS]
    objects = [row for row in sample if isinstance(row, dict)]
    if not objects:
        if sample and file.settings.column:
            raise VocabsmithError(
                f"{file.label} holds bare values, not objects, so it has no column "
                f"{file.settings.column!r}. Remove `column`."
            )
        return [] if sample else None
    names = list(dict.fromkeys(chain.from_iterable(objects)))
    return choose_column(names, lambda name: [row.get(name) for row in objects], file)


def _cell(row: Any, number: int, path: list[str], file: CorpusFile) -> Any:
    if row is None or row == {}:
        return None
    try:
        return follow(row, path)
    except KeyError as error:
        if isinstance(row, dict):
            fault = f"has no {'.'.join(path)!r}; its keys are {error.args[0]}"
            file.malformed(number, fault, "Check `column`")
        else:
            file.malformed(number, "is not a JSON object, as other rows are")
    return None
