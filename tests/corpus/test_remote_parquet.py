import io
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from vocabsmith.config.corpus import Corpus
from vocabsmith.corpus import remote_parquet
from vocabsmith.corpus.documents import ReadLog
from vocabsmith.corpus.formats.columnar import parquet_cells
from vocabsmith.corpus.remote_parquet import RemoteParquet
from vocabsmith.corpus.rows import CorpusFile

MB = 1 << 20


def noise(count, size, seed=0):
    numbers = random.Random(seed)
    return [numbers.randbytes(size // 2).hex() for _ in range(count)]


def saved(rows_per_group, **columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, row_group_size=rows_per_group, compression="none")
    return file.getvalue()


def remote(content):
    """The file, and the sizes that it fetches."""
    fetched = []

    def fetch(start, stop):
        fetched.append(stop - start)
        return content[start:stop]

    return RemoteParquet(fetch, len(content)), fetched


def cells(file):
    return parquet_cells(file, CorpusFile("a.parquet", Corpus(files="a"), ReadLog()))


def values(file):
    return [value for batch in cells(file) for value in batch.values]


def test_a_large_column_beside_the_text_is_not_fetched():
    texts = noise(400, 100)
    content = saved(100, text=texts, image=noise(400, 20_000))
    file, fetched = remote(content)
    assert values(file) == texts
    assert len(fetched) == 1 + 4 and sum(fetched) < len(content) / 20


def test_stopping_early_fetches_only_the_start():
    file, fetched = remote(saved(500, text=noise(10_000, 2000)))
    next(cells(file))
    assert sum(fetched) < 5 * MB


def test_the_parts_of_a_nested_column_are_each_fetched_once(monkeypatch):
    monkeypatch.setattr(remote_parquet, "FETCH_BYTES", 6 * MB)
    parts = zip(*(noise(8000, 1000, seed) for seed in range(3)), strict=True)
    rows = [dict(zip("abc", row, strict=True)) for row in parts]
    content = saved(8000, text=rows)
    file, fetched = remote(content)
    assert values(file) == rows
    assert sum(fetched) < 1.1 * len(content) and max(fetched) <= 2 * MB


@pytest.mark.parametrize("seed", range(20))
def test_any_read_gives_the_files_bytes(monkeypatch, seed):
    numbers = random.Random(seed)
    for name in ("FIRST_FETCH_BYTES", "FETCH_BYTES", "GAP_BYTES"):
        monkeypatch.setattr(remote_parquet, name, numbers.randrange(20_000))
    content = saved(50, id=range(400), text=noise(400, 300), pair=[{"a": "x", "b": "y"}] * 400)
    content = content if seed % 4 else content[: numbers.randrange(len(content))]
    file, _ = remote(content)
    for _ in range(100):
        start, size = numbers.randrange(len(content) + 10), numbers.randrange(30_000)
        file.seek(start)
        assert file.read(size) == content[start : start + size]
