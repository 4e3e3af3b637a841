import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import vocabsmith
from helpers.corpus_files import saved, texts_in
from helpers.jobs import last_built, planned
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import read_record
from vocabsmith.reading.decoding import as_utf8, read_text
from vocabsmith.reading.lines import line_batches, with_line_feeds

PROPERTY = settings(derandomize=True, deadline=None, database=None)
LINES = {
    "mac_roman": "Le café a été fermé.",
    "cp1252": "It’s “quoted” – and costs €5…",
    "cp1251": "Вечером мы долго сидели у реки.",
    "shift_jis": "夕方、私たちは川のそばに座った。",
    "utf-16-le": "a b c",
    "utf-32-be": "añ 世界",
}


@pytest.fixture
def read(tmp_path):
    return lambda content: read_text(saved(tmp_path, "a.txt", content))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_mark_names_the_encoding_and_outranks_the_setting(read, tmp_path, encoding):
    assert read("\ufeffañ 世界 🙂\r\nb".encode(encoding)) == "añ 世界 🙂\r\nb"
    assert texts_in(tmp_path / "a.txt", encoding="cp1252") == ["añ 世界 🙂\nb"]


@pytest.mark.parametrize("encoding", LINES)
def test_another_encoding_stops_the_reading_until_it_is_named(tmp_path, encoding):
    path = saved(tmp_path, "a.txt", (text := f"Title\n{LINES[encoding]}\n").encode(encoding))
    for skip in (False, True):
        with pytest.raises(
            VocabsmithError, match=r"a\.txt.* not UTF-8\. Set `encoding`.*mac_roman"
        ):
            texts_in(path, skip_malformed=skip)
    assert texts_in(path, encoding=encoding) == [text]
    with pytest.raises(VocabsmithError, match="Save it in the encoding UTF-8"):
        read_text(path)


def test_the_encoding_of_one_file_does_not_garble_another_in_utf8(tmp_path, monkeypatch):
    def read(files):
        plan = planned(
            {"c": {"files": files, "encoding": "cp1252", "holdout": 0}},
            t={"corpus": "c", "steps": [{"train": {"size": 300}}]},
        )
        return read_record(last_built(plan, "draw_sample") / "sample.json", list[str])

    monkeypatch.chdir(tmp_path)
    for name, encoding in (("a.txt", "cp1252"), ("b.txt", "utf-8")):
        saved(tmp_path, name, "un café".encode(encoding))
    saved(tmp_path, "c.txt", "ASCII")
    saved(tmp_path, "late.txt", "ASCII\n" * 20_000 + "é")
    for name in ("b.txt", "late.txt"):
        with pytest.raises(VocabsmithError, match=f"{name} is valid UTF-8"):
            read(["a.txt", name])
    assert sorted(read(["a.txt", "c.txt"])) == ["ASCII", "un café"]
    assert read("b.txt") == ["un cafÃ©"]
    assert vocabsmith.train(vocabsmith.read("b.txt", encoding="cp1252"), size=300)
    with pytest.raises(VocabsmithError, match=r"b\.txt is valid UTF-8"):
        vocabsmith.train(vocabsmith.read("*.txt", encoding="cp1252"), size=300)


def test_an_invalid_byte_is_named_by_its_line_and_spoils_only_that(read, tmp_path):
    start = "é\n" * 50_000
    for reader in (read, lambda content: texts_in(saved(tmp_path, "a.txt", content))):
        for end in (b"\xe9\nb\n", b"\xe9"):
            with pytest.raises(VocabsmithError, match="line 50001 has bytes that are not UTF-8"):
                reader(start.encode() + end)
    path = saved(tmp_path, "a.txt", b"a\n\xe9\nb\n")
    assert texts_in(path, encoding="utf-8", skip_malformed=True) == ["a\nb\n"]
    with pytest.raises(VocabsmithError, match="line 2 has an invalid byte"):
        texts_in(path, encoding="utf-8")


def test_utf16_without_a_mark_needs_its_byte_order(tmp_path):
    with pytest.raises(VocabsmithError, match="Set `encoding` to utf-16-le or utf-16-be"):
        texts_in(saved(tmp_path, "a.txt", "un café".encode("utf-16-be")), encoding="UTF16")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\1\0", "binary data"),
        (b"\0" * 100, "binary data"),
        (struct.pack("<600I", *range(0, 3000, 5)), "binary data"),
        (b"%PDF-1.7\n", "a PDF"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_what_is_not_text_is_named(read, content, words):
    with pytest.raises(VocabsmithError, match=words):
        read(content)


def test_an_empty_file_and_a_stray_zero_are_text_and_a_folder_is_not(read, tmp_path):
    assert read(b"") == ""
    for text in ("one\0\ntwo\n", "id,token\n0,café\0\n1,Bar\n"):
        assert read(text.encode()) == text
    with pytest.raises(VocabsmithError, match="cannot be read"):
        read_text(tmp_path)


def cut(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


@PROPERTY
@given(st.text(), st.sampled_from([None, "utf-16-le", "utf-16-be", "utf-32-be"]), st.integers(1, 5))
def test_blocks_may_end_inside_a_character(text, encoding, size):
    blocks = cut(text.encode(encoding or "utf-8"), size)
    assert b"".join(as_utf8(iter(blocks), encoding, str)).decode() == text


@PROPERTY
@given(st.text("ab\r\n"), st.integers(1, 5))
def test_lines_do_not_depend_on_blocks(text, size):
    batches = list(line_batches(with_line_feeds(cut(text.encode(), size)), "a"))
    numbered = [pair for first, lines in batches for pair in enumerate(lines, first)]
    assert numbered == list(enumerate(text.encode().replace(b"\r\r\n", b"\r\n").splitlines(), 1))
