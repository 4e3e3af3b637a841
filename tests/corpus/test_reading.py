"""The same documents, however they were saved."""

import bz2
import gzip
import io
import json
import lzma
import sys
import tarfile
import zipfile

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from helpers.corpus_files import (
    as_arrow,
    as_jsonl,
    as_parquet,
    as_table,
    batches_in,
    saved,
    texts_in,
)
from vocabsmith.config.corpus import Corpus
from vocabsmith.corpus.documents import ReadLog
from vocabsmith.corpus.file_reader import probe
from vocabsmith.errors import VocabsmithError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

TEXTS = [
    "The café, at nine.",
    "NA",
    "007",
    "2024-01-02T03:04:05",
    ' He said "no"; it’s\tfine ',
    "null",
]
PROPERTY = settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def text_forms(texts):
    rows = [{"id": number, "text": text} for number, text in enumerate(texts)]
    table = [("id", "text"), *enumerate(texts)]
    return {
        "a.txt": "\n".join(texts) + "\n",
        "a.jsonl": as_jsonl(rows),
        "a.json": json.dumps(rows, ensure_ascii=False, indent=2),
        "a.csv": as_table(table),
        "a.tsv": as_table(table, delimiter="\t"),
    }


def all_forms(texts):
    columns = {"id": range(len(texts)), "text": pa.array(texts, pa.string())}
    return {name: text.encode() for name, text in text_forms(texts).items()} | {
        "a.parquet": as_parquet(columns),
        "a.feather": as_arrow(columns),
        "a.arrow": as_arrow(columns, stream=True),
    }


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
        for name, content in files.items():
            writer.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return archive.getvalue()


def tarred(files):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as writer:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            writer.addfile(entry, io.BytesIO(content))
    return gzip.compress(archive.getvalue(), mtime=0)


COMPRESSORS = {
    "gz": lambda content: gzip.compress(content, mtime=0),
    "zst": lambda content: zstd.compress(
        content, options={zstd.CompressionParameter.checksum_flag: 1}
    ),
    "bz2": bz2.compress,
    "xz": lzma.compress,
}
FORMS = all_forms(TEXTS)


def expected_in(name, texts=TEXTS):
    """A plain file keeps its line ends."""
    return ["\n".join(texts) + "\n"] if name == "a.txt" else texts


def packed(kind, name, content):
    if kind in COMPRESSORS:
        return COMPRESSORS[kind](content)
    return {"zip": zipped, "tgz": tarred}[kind]({name: content})


@pytest.mark.parametrize("name", FORMS)
def test_every_format_is_read_however_it_is_packed(tmp_path, name):
    assert texts_in(saved(tmp_path, name, FORMS[name])) == expected_in(name)
    for kind in [*COMPRESSORS, "zip", "tgz"]:
        path = saved(tmp_path, f"my [1] {name}.{kind}".upper(), packed(kind, name, FORMS[name]))
        assert texts_in(path) == expected_in(name), kind
        assert probe(path, Corpus(files=["a"])) == "text"


@pytest.mark.parametrize("name", text_forms([]))
def test_every_encoding_and_line_end_gives_the_same_texts(tmp_path, name):
    for encoding in ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"]:
        for end in ["\n", "\r\n", "\r", "\r\r\n"]:
            content = text_forms(TEXTS)[name].replace("\n", end).encode(encoding)
            named = {"encoding": encoding} if encoding in ("utf-16-be", "cp1252") else {}
            found = texts_in(saved(tmp_path, name, content), **named)
            assert found == expected_in(name), (encoding, end)


@pytest.mark.parametrize("name", FORMS)
def test_an_empty_file_has_no_documents(tmp_path, name):
    for content in (b"", gzip.compress(b""), all_forms([])[name]):
        path = saved(tmp_path, name, content)
        assert (texts_in(path), probe(path, Corpus(files=["a"]))) == ([], "text")


def test_a_note_on_many_files_stays_short(tmp_path):
    log = ReadLog()
    for number in range(50):
        texts_in(saved(tmp_path, f"{number}.txt", b""), log=log)
    names = ["0.txt", "1.txt", "2.txt", "47 more files"]
    assert log.notes == [f"{name}: no documents were found." for name in names]


@pytest.fixture(scope="module")
def large():
    texts = [f'{number} é"世\\ {"word " * (number % 400)}' for number in range(5000)]
    return texts, all_forms(texts)


@pytest.mark.parametrize("name", FORMS)
def test_a_large_file_comes_in_batches(tmp_path, large, name):
    texts, forms = large
    batches = batches_in(saved(tmp_path, name, forms[name]), document="line")
    assert [text for batch in batches for text in batch.texts.to_pylist()] == texts
    assert len(batches) > 1 and max(batch.texts.nbytes for batch in batches) < 4_200_000


def test_probing_reads_only_the_start(tmp_path, large):
    path = saved(tmp_path, "a.jsonl", large[1]["a.jsonl"] + b"broken")
    assert probe(path, Corpus(files=["a"])) == "text"
    with pytest.raises(VocabsmithError, match="line 5001 is not valid JSON"):
        texts_in(path)


@pytest.mark.parametrize("kind", COMPRESSORS)
def test_joined_files_are_read_to_the_end(tmp_path, kind):
    content = b"".join(COMPRESSORS[kind](part.encode("utf-8-sig")) for part in ("a\n", "b\n"))
    assert texts_in(saved(tmp_path, "a.txt", content)) == ["a\nb\n"]


@pytest.mark.parametrize("kind", [*COMPRESSORS, "zip", "tgz"])
def test_a_cut_or_spoilt_download_is_refused(tmp_path, kind):
    content = packed(kind, "a.txt", "\n".join(map(str, range(5000))).encode())
    middle = len(content) // 2
    for damaged in (
        content[:middle],
        content[:-3],
        content[:middle] + b"??" + content[middle + 2 :],
    ):
        with pytest.raises(VocabsmithError, match="damaged"):
            texts_in(saved(tmp_path, "a.txt", damaged))


@pytest.mark.parametrize("kind", COMPRESSORS)
def test_a_spoilt_later_part_is_not_taken_for_the_end(tmp_path, kind):
    part = COMPRESSORS[kind](b"a\n")
    with pytest.raises(VocabsmithError, match="damaged"):
        texts_in(saved(tmp_path, "a.txt", part + b"?" + part[1:] + part))


@pytest.mark.parametrize("archive", [zipped, tarred])
def test_an_archive_is_read_like_a_folder(tmp_path, archive):
    files = {"README.md": b"About", "__MACOSX/._a.txt": b"\0\5", "logo.png": b"\x89PNG"}
    with pytest.raises(VocabsmithError, match="holds no file with a corpus's extension"):
        texts_in(saved(tmp_path, "all", archive(files)))
    files |= {"d/a.txt": b"one", "d/b.jsonl.gz": gzip.compress(b'{"text": "two"}')}
    assert texts_in(saved(tmp_path, "all", archive(files))) == ["one", "two"]
    with pytest.raises(VocabsmithError, match=r"d/c\.jsonl in all, line 1"):
        texts_in(saved(tmp_path, "all", archive(files | {"d/c.jsonl": b"{oops}"})))


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ("line", ["one", "  two", "three\u2028four\x0cfive"]),
        ("paragraph", ["one\n  two", "three\u2028four\x0cfive"]),
        (None, ["\none\n  two\n \n\nthree\u2028four\x0cfive\n"]),
        ("file", ["\none\n  two\n \n\nthree\u2028four\x0cfive\n"]),
    ],
)
def test_document_decides_where_plain_text_is_cut(tmp_path, document, expected):
    content = "\ufeff\r\none\r\n  two\r\n \r\n\r\nthree\u2028four\x0cfive\r\n\x1a"
    assert texts_in(saved(tmp_path, "a.txt", content), document=document) == expected


@PROPERTY
@given(st.lists(st.sampled_from(["\n", "\n\n", " ", "é", "word " * 90, "x" * 2500]), max_size=60))
def test_passages_are_whole_lines_that_join_to_the_file(tmp_path, monkeypatch, parts):
    monkeypatch.setattr("vocabsmith.reading.unpacking.HEAD_BYTES", 700)
    monkeypatch.setattr("vocabsmith.reading.unpacking.BLOCK_BYTES", 700)
    monkeypatch.setattr("vocabsmith.corpus.file_reader._SNIFF_BYTES", 1)
    passages = texts_in(saved(tmp_path, "a.txt", text := "".join(parts)))
    assert "".join(passages) == (text if text.strip() else "")
    assert all(
        passage.endswith("\n") and len(passage.encode()) >= 2000 for passage in passages[:-1]
    )
    for passage in passages:
        before_last_line = passage.rstrip().rpartition("\n")[0]
        assert passage.strip() and (len(before_last_line) < 2000 or not before_last_line.strip())


def test_paragraphs_span_blocks(tmp_path):
    paragraphs = ["\n".join(["a line"] * lines) for lines in (3, 700_000, 1, 20_000)]
    path = saved(tmp_path, "a.txt", "\n\n".join(paragraphs))
    assert texts_in(path, document="paragraph") == paragraphs


def test_content_decides_where_the_name_does_not(tmp_path):
    for name in ("a.jsonl", "a.json", "a.parquet", "a.arrow", "a.txt"):
        assert texts_in(saved(tmp_path, "download", FORMS[name])) == expected_in(name)
    assert texts_in(saved(tmp_path, "a.json", FORMS["a.jsonl"])) == TEXTS
    assert texts_in(saved(tmp_path, "a.jsonl", FORMS["a.json"])) == TEXTS
    assert texts_in(saved(tmp_path, "a.txt.gz", FORMS["a.txt"])) == expected_in("a.txt")
    assert texts_in(saved(tmp_path, "a.txt", FORMS["a.tsv"]), column="text") == TEXTS
    assert texts_in(saved(tmp_path, "a.txt", FORMS["a.jsonl"]), format="jsonl") == TEXTS
    assert texts_in(saved(tmp_path, "a.jsonl", '{"a": 1}'), format="text") == ['{"a": 1}']


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.txt", FORMS["a.jsonl"], "looks like JSON Lines. Set `format"),
        ("a.csv", b"<!DOCTYPE html>\n<html>Sign in</html>", "is a web page"),
        ("a.csv", b"```csv\ntext\na\n```\n", "code fence"),
        ("a.xlsx", zipped({"[Content_Types].xml": b""}), "Save it as CSV"),
        ("a.parquet", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("a.parquet", b"text\n", "not a Parquet file"),
        ("a.parquet", FORMS["a.parquet"][:-9], "cut short"),
        ("a.arrow", FORMS["a.arrow"][:-30], "cut short"),
        ("a.txt", "é é\nü\n".encode() + b"caf\xe9\n", "a.txt, line 3 has bytes that are not"),
    ],
)
def test_a_file_that_is_something_else_is_named_as_that(tmp_path, name, content, words):
    with pytest.raises(VocabsmithError, match=words):
        texts_in(saved(tmp_path, name, content))


@pytest.mark.parametrize("texts", [["a", "b"], [["a"], ["b", "c"]]])
def test_no_spoilt_byte_of_an_arrow_file_crashes_the_process(tmp_path, texts):
    content, refused = as_arrow({"text": texts}, stream=True), 0
    for position in range(len(content)):
        for byte in (b"\0", b"\x7f"):
            try:
                texts_in(
                    saved(tmp_path, "a.arrow", content[:position] + byte + content[position + 1 :])
                )
            except VocabsmithError:
                refused += 1
    assert refused > 100


@PROPERTY
@given(st.lists(st.text(st.sampled_from('a, ;\t|"\n\\é世🙂[{') | st.characters(codec="utf-8"))))
def test_any_texts_come_back(tmp_path, texts):
    for name, content in all_forms(texts).items():
        if name in ("a.txt", "a.csv", "a.tsv"):
            continue
        assert texts_in(saved(tmp_path, name, content)) == list(filter(None, texts)), name


@PROPERTY
@given(st.sampled_from(list(FORMS)), st.booleans(), st.data())
def test_any_damage_gives_documents_or_a_message(tmp_path, name, skip, data):
    content = bytearray(FORMS[name])
    for _ in range(data.draw(st.integers(1, 4))):
        start = data.draw(st.integers(0, len(content)))
        patch = data.draw(st.binary(max_size=3) | st.sampled_from([b'"', b"\n", b"[", b"{", b","]))
        content[start : start + data.draw(st.sampled_from([0, len(patch), 50]))] = patch
    try:
        assert all(texts_in(saved(tmp_path, name, content), skip_malformed=skip))
    except VocabsmithError as error:
        assert name in str(error)
