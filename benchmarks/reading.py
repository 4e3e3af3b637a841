"""How fast each corpus format is read, beside a plain loop over the standard library's reader.

    python benchmarks/reading.py CORPUS...

The documents of the given files are saved again in each format. Both readers must return the same
number of bytes. Figures are megabytes of text per CPU-second.
"""

import csv
import gzip
import json
import re
import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from vocabsmith.config.corpus import Corpus
from vocabsmith.corpus.documents import ReadLog
from vocabsmith.corpus.file_reader import read_documents

SETTINGS = Corpus(files=["any"], document="line")


def batches(path):
    return (batch.texts for batch in read_documents(path, SETTINGS, None, ReadLog()))


def save(texts, folder):
    rows = [{"text": text} for text in texts]
    lines = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()
    (folder / "a.jsonl.gz").write_bytes(gzip.compress(lines, 6))
    (folder / "a.json").write_text(json.dumps(rows, ensure_ascii=False), encoding="utf-8")
    (folder / "a.txt").write_text("\n".join(texts), encoding="utf-8")
    with (folder / "a.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([("id", "text"), *enumerate(texts)])
    pq.write_table(pa.table({"text": texts}), folder / "a.parquet")


def plain_texts(path):
    if path.suffix == ".parquet":
        yield from pq.read_table(path, use_threads=False)["text"].to_pylist()
        return
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        if path.suffix == ".gz":
            yield from (json.loads(line)["text"] for line in file)
        elif path.suffix == ".txt":
            yield from (line.rstrip("\n") for line in file if line.strip(" \t\f\v\n"))
        else:
            rows = json.load(file) if path.suffix == ".json" else csv.DictReader(file)
            yield from (row["text"] for row in rows)


def measured(sizes):
    start = time.process_time()
    total = sum(sizes)
    return total, total / 1e6 / (time.process_time() - start)


def main():
    csv.field_size_limit(2**30)
    found = (batch for name in sys.argv[1:] for batch in batches(Path(name)))
    texts = [re.sub("[\r\ufeff]", "", text) for batch in found for text in batch.to_pylist()]
    with tempfile.TemporaryDirectory() as folder:
        save(texts, Path(folder))
        print(f"{'file':12}{'vocabsmith':>12}{'plain':>8}{'ratio':>8}")
        for path in sorted(Path(folder).iterdir()):
            size, speed = measured(batch.buffers()[2].size for batch in batches(path))
            plain_size, plain = measured(len(text.encode()) for text in plain_texts(path))
            if size != plain_size:
                sys.exit(f"{path.name}: read {size} bytes, not {plain_size}")
            print(f"{path.name:12}{speed:12.0f}{plain:8.0f}{speed / plain:8.1f}")


if __name__ == "__main__":
    main()
