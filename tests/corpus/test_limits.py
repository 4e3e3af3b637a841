"""The real limits, in a process that is killed if it takes too much memory or CPU time."""

import gzip
import json
import os
import random
import subprocess
import sys
import zipfile

import pyarrow as pa
import pytest

from helpers.corpus_files import as_parquet, saved, texts_in
from vocabsmith.errors import VocabsmithError
from vocabsmith.reading.decoding import read_text

MB = 10**6
CAPPED_READER = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1500 * 10**6,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from pathlib import Path
from vocabsmith.config.corpus import Corpus
from vocabsmith.corpus.documents import ReadLog
from vocabsmith.corpus.file_reader import read_documents
from vocabsmith.errors import VocabsmithError

for name, settings in json.loads(sys.argv[1]):
    corpus = Corpus(files=[name], skip_malformed=True, **settings)
    try:
        batches = read_documents(Path(name), corpus, None, ReadLog())
        print([text.as_buffer().size for batch in batches for text in batch.texts])
    except VocabsmithError as error:
        print(error)
"""


def capped(*cases):
    listed = json.dumps([(str(path), settings) for path, settings in cases])
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "ARROW_DEFAULT_MEMORY_POOL": "system"}
    command = [sys.executable, "-c", CAPPED_READER, listed]
    answers = subprocess.check_output(command, text=True, env=environment).splitlines()
    assert len(answers) == len(cases)
    return answers


def endless(folder, name, start, filler):
    """4 GB of `filler` after `start`, padded so that it packs no better than the limit allows."""
    noise = random.Random(0).randbytes(3000).hex().encode()
    part = gzip.compress(noise + filler * (MB // len(filler)))
    return saved(folder, name, gzip.compress(start) + part * 4000)


def test_a_50_mb_document_and_a_1_mb_word_are_read(tmp_path):
    texts = ["word " * (10 * MB), "w" * MB]
    rows = [f'{{"text": "{text}"}}' for text in texts]
    files = {
        "a.txt": "\n".join(texts),
        "a.jsonl": "\n".join(rows),
        "a.json": f"[{','.join(rows)}]",
        "a.csv": f'id,text\n1,"{texts[0]}"\n2,{texts[1]}',
        "a.parquet": as_parquet({"text": texts}),
    }
    cases = [(saved(tmp_path, name, content), {}) for name, content in files.items()]
    assert capped(*cases) == ["[50000001, 1000000]"] + ["[50000000, 1000000]"] * (len(cases) - 1)
    for path, _ in cases:
        path.unlink()


def test_an_endless_document_is_refused(tmp_path):
    lines = endless(tmp_path, "lines.txt.gz", b"", b"word " * 200 + b"\n")
    answers = capped(
        (endless(tmp_path, "a.txt.gz", b"first\n", b"word "), {}),
        (endless(tmp_path, "a.json.gz", b'[\n"a",\n"', b"word "), {}),
        (endless(tmp_path, "a.csv.gz", b'id,text\n1,"', b"word " * 200 + b"\n"), {}),
        (lines, {"document": "paragraph"}),
        (lines, {"document": "file"}),
    )
    assert all("longer than the limit" in answer for answer in answers), answers
    assert "a.txt.gz, line 2" in answers[0] and "a.json.gz, line 3" in answers[1]


def test_a_file_that_unpacks_without_end_is_refused(tmp_path):
    megabyte = b"a\n" * (MB // 2)
    once = gzip.compress(megabyte) * 20_000
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.txt.gz", once)
    repeats = pa.DictionaryArray.from_arrays([0] * 100_000, ["w" * 100_000])
    paths = [
        saved(tmp_path, "a.txt.gz", once),
        saved(tmp_path, "a.txt.gz.gz", gzip.compress(once)),
        tmp_path / "a.zip",
        saved(tmp_path, "a.parquet", as_parquet({"text": repeats}, store_schema=False)),
        saved(tmp_path, "b.parquet", as_parquet({"text": repeats})),
    ]
    answers = capped(*((path, {}) for path in paths))
    assert all("unpacks to over 500 times its size" in answer for answer in answers), answers


def test_json_is_read_500_levels_deep_and_refused_far_deeper(tmp_path):
    def row(depth):
        return f'{{"text": "a", "x": {"[" * depth}{"]" * depth}}}'

    answers = capped(
        *(
            (saved(tmp_path, f"{depth}.{kind}", layout.format(row(depth))), {})
            for depth in (500, MB)
            for kind, layout in (("jsonl", "{}\n"), ("json", "[{}]"))
        )
    )
    assert answers[:2] == ["[1]", "[1]"]
    assert all("line 1 nests JSON past the limit" in answer for answer in answers[2:]), answers


def test_four_layers_of_packing_are_read_and_five_are_refused(tmp_path):
    content = b"a"
    for _ in range(4):
        content = gzip.compress(content)
    assert texts_in(saved(tmp_path, "a.gz", content)) == ["a"]
    with pytest.raises(VocabsmithError, match="limit of 4 layers"):
        texts_in(saved(tmp_path, "a.gz", gzip.compress(content)))


def test_a_huge_file_is_not_read_whole(tmp_path):
    with (tmp_path / "vocab.txt").open("wb") as file:
        file.truncate(300 * MB)
    with pytest.raises(VocabsmithError, match="longer than the limit"):
        read_text(tmp_path / "vocab.txt")
