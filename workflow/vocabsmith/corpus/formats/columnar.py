"""Parquet and Arrow. Only the chosen column is read, with those of chats and of `where`."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO, Any

import pyarrow as pa

from vocabsmith import limits
from vocabsmith.corpus.columns import beside_chat, chat_columns, choose_column, follow
from vocabsmith.corpus.rows import Cells, CorpusFile
from vocabsmith.errors import VocabsmithError
from vocabsmith.reading.unpacking import BLOCK_BYTES

_SAMPLE_ROWS = 32
_MOST_ROWS = 1024


def parquet_cells(stream: IO[bytes], file: CorpusFile) -> Iterator[Cells]:
    import pyarrow.parquet as pq

    with _damage_explained(file, "Parquet"):
        parquet = pq.ParquetFile(stream, buffer_size=BLOCK_BYTES, pre_buffer=False)
        if not parquet.metadata.num_rows:
            return
        groups = range(parquet.num_row_groups)
        unpacked = sum(parquet.metadata.row_group(group).total_byte_size for group in groups)
        limits.check_expansion(file.label, _size(stream), unpacked)

        def batches(names: list[str], rows: int) -> Iterator[pa.RecordBatch]:
            for batch in parquet.iter_batches(rows, columns=names, use_threads=False):
                yield pa.record_batch([_plain(batch.column(name)) for name in names], names=names)

        path, names = _chosen(
            parquet.schema_arrow.names, lambda name: next(batches([name], _SAMPLE_ROWS))[0], file
        )
        # Repeated values are stored once, so the stored size alone can be far too low.
        row_bytes = max(unpacked // parquet.metadata.num_rows, next(batches(names, 1)).nbytes, 1)
        rows = max(1, min(BLOCK_BYTES // row_bytes, _MOST_ROWS))
        yield from _cells(_watched(batches(names, rows), stream, file), path, file)


def arrow_cells(stream: IO[bytes], file: CorpusFile) -> Iterator[Cells]:
    with _damage_explained(file, "Arrow"):
        is_stream = stream.read(6) != b"ARROW1"
        stream.seek(0)
        if is_stream:
            batches = pa.ipc.open_stream(stream)
        else:
            reader = pa.ipc.open_file(stream)
            batches = map(reader.get_batch, range(reader.num_record_batches))
        yield from table_cells(_watched(batches, stream, file), file)


def table_cells(tables: Iterable[Any], file: CorpusFile) -> Iterator[Cells]:
    """The cells of Arrow tables or record batches that follow one another."""
    tables = (table for table in tables if table.num_rows)
    first = next(tables, None)
    if first is None:
        return
    path, names = _chosen(first.schema.names, first.column, file)
    yield from _cells((table.select(names) for table in chain([first], tables)), path, file)


def _chosen(
    names: list[str], start_of: Callable[[str], Any], file: CorpusFile
) -> tuple[list[str], list[str]]:
    """The path to the documents, and the columns to read: theirs first."""
    path = choose_column(names, lambda name: _sample(start_of(name)), file)

    def first_cells() -> Iterator[Any]:
        yield from _inner(_sample(start_of(path[0])), path, file)

    beside = chat_columns(names, first_cells(), file) if len(path) == 1 else ()
    return path, list(dict.fromkeys([path[0], *beside, *(p[0] for p in file.filtered.values())]))


def _cells(tables: Iterable[Any], path: list[str], file: CorpusFile) -> Iterator[Cells]:
    file.unit = "row"
    values: list[Any] = []
    rows: list[Any] = []
    first, size = 1, 0

    def batch() -> Cells:
        beside = [beside_chat(row, path) for row in rows]
        return Cells(file, values, range(first, first + len(values)), beside, rows=rows)

    for table in tables:
        column, *others = map(_validated, table.columns)
        step = max(1, len(column) * BLOCK_BYTES // max(column.nbytes, 1))
        step = min(step, _MOST_ROWS) if pa.types.is_dictionary(column.type) else step
        for start in range(0, len(column), step):
            part = column.slice(start, step)
            if len(part) == 1 and part.nbytes > limits.MAX_DOCUMENT_BYTES + 64:
                raise limits.too_long(file.place(first + len(values)))
            outer = _values(part)
            values += _inner(outer, path, file)
            if others or len(path) > 1 or file.filtered:
                cells = zip(outer, *(_values(o.slice(start, step)) for o in others), strict=True)
                rows += (dict(zip(table.schema.names, row, strict=True)) for row in cells)
            size += part.nbytes
            if size >= BLOCK_BYTES // 2 or first == 1:
                yield batch()
                first, values, rows, size = first + len(values), [], [], 0
    yield batch()


def _validated(column: Any) -> Any:
    """Validate a column before it is touched: on damaged offsets, even `nbytes` can crash."""
    try:
        column.validate(full=True)
    except pa.ArrowInvalid as error:
        if "UTF8" not in str(error) or pa.types.is_nested(column.type):
            raise
        # As bytes, so that only the rows with invalid text are refused.
        column = column.cast(pa.large_binary())
        column.validate(full=True)
    return column


def _sample(column: Any) -> list[Any]:
    return _values(_validated(column).slice(0, _SAMPLE_ROWS))


def _values(column: Any) -> list[Any]:
    values: list[Any] = column.to_pylist()
    if "binary" in str(column.type) and not pa.types.is_nested(column.type):
        return [(value or b"").decode(errors="surrogateescape") for value in values]
    if re.match(r"\w*list<\w+: (struct|extension<arrow.json)", str(column.type)):
        return [_as_written(value, column.type) for value in values]
    return values


def _as_written(value: Any, kind: pa.DataType) -> Any:
    """Undo what saving did to messages or tools.

    Arrow gives every object every key, and `datasets` saves values of mixed types as JSON.
    """
    if isinstance(value, list) and hasattr(kind, "value_type"):
        return [_as_written(item, kind.value_type) for item in value]
    if isinstance(value, dict) and pa.types.is_struct(kind):
        return {k: _as_written(v, kind[k].type) for k, v in value.items() if v is not None}
    return json.loads(value) if value and isinstance(kind, pa.JsonType) else value


def _inner(values: list[Any], path: list[str], file: CorpusFile) -> list[Any]:
    if len(path) == 1:
        return values
    try:
        return [follow(value, path[1:]) for value in values]
    except KeyError as error:
        raise VocabsmithError(
            f"{file.label} has no column {'.'.join(path)!r}. "
            f"Check `column`; the keys there are {error.args[0]}."
        ) from None


def _plain(column: pa.Array) -> pa.Array:
    """Decode a dictionary column, so that its size counts every repeat of a value."""
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def _size(stream: IO[bytes]) -> int:
    position = stream.tell()
    size = stream.seek(0, os.SEEK_END)
    stream.seek(position)
    return size


def _watched(batches: Iterable[Any], stream: IO[bytes], file: CorpusFile) -> Iterator[Any]:
    """Pass batches on, and stop if they unpack to too many times the file's size."""
    packed, unpacked = _size(stream), 0
    for batch in batches:
        unpacked += batch.get_total_buffer_size()
        limits.check_expansion(file.label, packed, unpacked)
        yield batch


@contextmanager
def _damage_explained(file: CorpusFile, kind: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise VocabsmithError(
            f"{file.label} has a part that does not fit in memory. It is damaged, or was saved "
            "in one piece: copy it again, or save it in smaller batches."
        ) from None
    except (pa.ArrowException, OSError, ValueError, OverflowError, StopIteration) as error:
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise VocabsmithError(
            f"{file.label} is damaged, cut short or not a {kind} file ({reason}). "
            "Copy or download it again."
        ) from None
