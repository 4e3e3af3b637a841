"""Write documents in each corpus format, and read a file back through the product."""

import csv
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq

from vocabsmith.config.corpus import Corpus
from vocabsmith.corpus.documents import ReadLog
from vocabsmith.corpus.file_reader import read_documents


def as_table(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return file.getvalue()


def as_jsonl(rows, **options):
    return "".join(json.dumps(row, **{"ensure_ascii": False} | options) + "\n" for row in rows)


def as_parquet(columns, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, **options)
    return file.getvalue()


def as_arrow(columns, *, stream=False):
    file, table = io.BytesIO(), pa.table(columns)
    with (pa.ipc.new_stream if stream else pa.ipc.new_file)(file, table.schema) as writer:
        writer.write_table(table)
    return file.getvalue()


def saved(folder, name, content):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def batches_in(path, *, base=None, log=None, **settings):
    corpus = Corpus(files=[str(path)], **settings)
    batches = list(read_documents(path, corpus, base, log or ReadLog(), path.name))
    for batch in batches:
        batch.texts.validate(full=True)
        assert len(batch) and batch.texts.type == pa.large_string()
    return batches


def texts_in(path, **options):
    return [text for batch in batches_in(path, **options) for text in batch.texts.to_pylist()]
