import gzip
import json
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.corpus_files import texts_in
from vocabsmith.config.corpus import Corpus
from vocabsmith.corpus.byte_ranges import range_settings, read_range
from vocabsmith.corpus.documents import ReadLog
from vocabsmith.errors import VocabsmithError

LINES = st.lists(st.sampled_from(["", "a", "é 語", "%PDF-1", "PK", "{", "x" * 40]), max_size=12)


def in_ranges(path, step):
    corpus, size = Corpus(files=[str(path)], document="line"), path.stat().st_size
    corpus = corpus.model_copy(update=range_settings(path, corpus))
    return [
        text
        for start, stop in pairwise([*range(0, size, step), size])
        for documents in read_range(path, start, stop, corpus, None, ReadLog())
        for text in documents.texts.to_pylist()
    ]


@settings(derandomize=True, deadline=None, database=None, max_examples=80)
@given(
    lines=LINES,
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
    as_json=st.booleans(),
    step=st.integers(1, 60),
)
def test_ranges_hold_the_files_documents(tmp_path_factory, lines, end, encoding, as_json, step):
    rows = [json.dumps({"n": 1, "body": line}) if as_json else line for line in ["first", *lines]]
    path = tmp_path_factory.mktemp("file") / ("a.jsonl" if as_json else "a.txt")
    path.write_bytes(end.join(rows).encode(encoding))
    assert in_ranges(path, step) == texts_in(path, document="line")


def test_a_later_range_keeps_the_column_and_names_the_files_line(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text('{"body": "a"}\n' * 200 + '{"text": "b"}\n')
    with pytest.raises(VocabsmithError, match=r"a\.jsonl, line 201 has no 'body'"):
        in_ranges(path, 14 * 199)


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.txt.gz", gzip.compress(b"a\nb\n", mtime=0), {"document": "line"}),
        ("a.txt", "a\nb\n".encode("utf-16"), {"document": "line"}),
        ("a.txt", b"a\nb\n", {}),
        ("a.txt", b"a\n\nb\n", {"document": "paragraph"}),
        ("a.csv", b"text\na\n", {}),
        ("a.json", b'[\n"a",\n"b"\n]', {}),
    ],
)
def test_other_files_are_not_cut(tmp_path, name, content, options):
    (tmp_path / name).write_bytes(content)
    assert range_settings(tmp_path / name, Corpus(files=[name], **options)) is None
