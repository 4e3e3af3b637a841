"""A split's rows, read and written a batch at a time."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from vocabsmith.errors import VocabsmithError
from vocabsmith.outputs.convert.dataset_files import DatasetSplit
from vocabsmith.outputs.saved_datasets import describe_split

_ROWS_PER_BATCH = 1000
_DATA_FILE = "data-00000-of-00001.arrow"


def read_batches(split: DatasetSplit) -> Iterator[pa.RecordBatch]:
    """Yield a split's rows. Each file gives at least one batch, to show its columns."""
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


def write_split(batches: Iterable[pa.RecordBatch], split: DatasetSplit, folder: Path) -> int:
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
