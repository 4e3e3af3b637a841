"""A split's rows, read and written a batch at a time."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json, read_json, write_json
from vocabsmith.outputs.convert.dataset_files import INFO_FILE, STATE_FILE, Split

_ROWS_PER_BATCH = 1000
_DATA_FILE = "data-00000-of-00001.arrow"
_DEFAULT_STATE: Json = {
    "_format_columns": None,
    "_format_kwargs": {},
    "_format_type": None,
    "_output_all_columns": False,
    "_split": None,
}
# These describe the old files.
_STALE_INFO = ("features", "dataset_size", "size_in_bytes", "splits")


def read_batches(split: Split) -> Iterator[pa.RecordBatch]:
    """Each file gives at least one batch, so that an empty one still shows its columns."""
    first = None
    for path in split.files:
        try:
            for batch in _saved_batches(path) if split.saved_in else _parquet_batches(path):
                first = first or batch.schema
                if set(batch.schema.names) != set(first.names):
                    raise VocabsmithError(
                        f"{path} has the columns {', '.join(batch.schema.names)}, unlike "
                        f"{split.files[0]}. Convert them as separate datasets."
                    )
                yield batch if batch.schema == first else batch.select(first.names).cast(first)
        except (pa.ArrowException, OSError) as error:
            raise VocabsmithError(f"{path} cannot be read: {error} Save it again.") from None


def write_split(batches: Iterable[pa.RecordBatch], split: Split, folder: Path) -> int:
    """Write what `datasets.load_from_disk` opens. Returns the number of rows."""
    folder.mkdir(parents=True, exist_ok=True)
    rows, writer = 0, None
    with pa.OSFile(str(folder / _DATA_FILE), "wb") as file:
        for batch in batches:
            writer = writer or pa.ipc.new_stream(file, batch.schema)
            if batch.num_rows:
                writer.write_batch(batch)
            rows += batch.num_rows
        (writer or pa.ipc.new_stream(file, pa.schema([]))).close()
    describe_split(folder, [folder / _DATA_FILE], split.saved_in)
    return rows


def describe_split(folder: Path, files: list[Path], like: Path | None = None) -> None:
    """Write what `datasets` needs beside Arrow files. `like` is a saved split to take after."""
    state, info = _DEFAULT_STATE, {}
    if like:
        state, info = read_json(like / STATE_FILE), read_json(like / INFO_FILE)
    # `datasets` keys its cache of `map` results by the fingerprint, so the old one must not stay.
    identity = {
        "_data_files": [{"filename": file.name} for file in files],
        "_fingerprint": _digest(files),
    }
    write_json(folder / STATE_FILE, {**state, **identity})
    write_json(folder / INFO_FILE, {k: v for k, v in info.items() if k not in _STALE_INFO})


def _saved_batches(path: Path) -> Iterator[pa.RecordBatch]:
    with pa.OSFile(str(path)) as file, pa.ipc.open_stream(file) as reader:
        yield _empty(reader.schema)
        for batch in reader:
            for start in range(0, batch.num_rows, _ROWS_PER_BATCH):
                yield batch.slice(start, _ROWS_PER_BATCH)


def _parquet_batches(path: Path) -> Iterator[pa.RecordBatch]:
    with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
        yield _empty(file.schema_arrow)
        yield from file.iter_batches(_ROWS_PER_BATCH, use_threads=False)


def _empty(schema: pa.Schema) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([pa.nulls(0, field.type) for field in schema], schema=schema)


def _digest(files: list[Path]) -> str:
    digest = xxhash.xxh64()
    for path in files:
        with path.open("rb") as stream:
            while block := stream.read(1 << 22):
                digest.update(block)
    return digest.hexdigest()
