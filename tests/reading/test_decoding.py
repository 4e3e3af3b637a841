import struct
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vocabsmith.errors import VocabsmithError
from vocabsmith.reading.decoding import DecodedText, Decoder, read_text
from vocabsmith.reading.lines import line_batches, with_line_feeds

PROPERTY = settings(derandomize=True, deadline=None, database=None)
WESTERN = [
    "café",
    "It costs £5",
    "  \xa0\xa0 \xa0\xa0 indented",
    "BMI,café\r\n\x1b[1m\x1a",
    "Über die Brücke gehen fünf Mädchen. Größe: 5 m², 20 °C",
    "¿Qué pasó, señor? ¡Mañana!",
    "A ação não é só dele: «coração», AÇÃO, 1º",
    "Hyvää päivää, sanoi äiti. Pääsääntöisesti",
    "Þýðingin á bókinni er góð, og það þykir öllum nýtt",
    "It’s “quoted” – and costs €5…",
    "naïve Müller, señor Åberg, façade, crème brûlée, São Tomé",
]
RUSSIAN = "Вечером мы долго сидели у реки и говорили о том, как быстро прошло это лето.\n"
OTHER_SCRIPTS = [
    ("cp1251", RUSSIAN),
    ("koi8_r", RUSSIAN),
    ("cp1253", "Το βράδυ καθίσαμε δίπλα στο ποτάμι και μιλήσαμε για το καλοκαίρι που πέρασε.\n"),
    ("cp932", "夕方、私たちは川のそばに座って、この夏がどれほど早く過ぎたかを話しました。\n"),
    ("gb18030", "傍晚我们在河边坐了很久，谈到这个夏天过得有多快，大家都不想回家。\n"),
    ("big5", "傍晚我們在河邊坐了很久，談到這個夏天過得有多快，大家都不想回家。\n"),
    ("cp949", "저녁에 우리는 강가에 앉아서 이번 여름이 얼마나 빨리 지나갔는지 이야기했다.\n"),
]
LOOKALIKES = [
    ("cp1250", "Večer jsme dlouho seděli u řeky a říkali si, že léto uteklo příliš rychle.\n"),
    ("cp1250", "Wieczorem długo siedzieliśmy nad rzeką i mówiliśmy, że lato minęło.\n"),
    ("cp1254", "Akşam ırmağın kıyısında oturduk ve yazın nasıl geçtiğini konuştuk.\n"),
    ("cp1251", "Привет\n"),
    ("cp932", "こんにちは\n"),
]


@pytest.fixture
def read(tmp_path):
    def read(content, encoding=None):
        (tmp_path / "a.txt").write_bytes(content)
        return read_text(tmp_path / "a.txt", encoding)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("text", ["añ 世界 🙂\r\nb\n", RUSSIAN, "a b c"])
def test_unicode_with_and_without_a_mark(read, encoding, text):
    assert read(f"\ufeff{text}".encode(encoding)) == DecodedText(text, encoding, guessed=False)
    assert read(text.encode(encoding)) == DecodedText(text, encoding, encoding != "utf-8")


@pytest.mark.parametrize("text", WESTERN)
@pytest.mark.parametrize("repeats", [1, 50])
def test_windows_1252_is_a_reported_guess(read, text, repeats):
    text = f"{text}\n" * repeats
    assert read(text.encode("cp1252")) == DecodedText(text, "cp1252", guessed=True)


@pytest.mark.parametrize(
    ("encoding", "line"), OTHER_SCRIPTS, ids=[name for name, _ in OTHER_SCRIPTS]
)
def test_other_scripts_are_guessed_from_enough_text(read, encoding, line):
    found = read((line * 10).encode(encoding))
    assert (found.text, found.guessed) == (line * 10, True)


@pytest.mark.parametrize(("encoding", "text"), LOOKALIKES, ids=[name for name, _ in LOOKALIKES])
def test_little_text_and_lookalikes_of_windows_1252_are_guessed(read, encoding, text):
    assert read(text.encode(encoding)) == DecodedText(text, encoding, guessed=True)


@pytest.mark.parametrize("encoding", ["mac-roman", "cp850", "cp1250"])
def test_the_setting_replaces_the_guess(read, encoding):
    text = "Le café a été fermé.\n"
    assert read(text.encode(encoding)).guessed
    assert read(text.encode(encoding), encoding) == DecodedText(text, encoding, guessed=False)


def test_utf8_needs_no_detector(tmp_path):
    (tmp_path / "a.txt").write_bytes("añ 世界\n".encode())
    program = (
        "import pathlib, sys; from vocabsmith.reading.decoding import read_text; "
        "read_text(pathlib.Path('a.txt')); print('chardet' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path) == b"False\n"


def test_a_sample_that_ends_inside_a_character_is_still_utf8(read):
    for filler in range((1 << 16) - 6, 1 << 16):
        text = "é" + "a" * filler + "🙂"
        assert read(text.encode()) == DecodedText(text, "utf-8", guessed=False)


def test_a_mark_outranks_the_setting(read):
    assert read("é".encode("utf-8-sig"), "cp1252").text == "é"
    assert read("un café".encode("utf-16-be"), "utf-16").text == "un café"


def test_damaged_utf8_is_not_taken_for_another_encoding(read):
    with pytest.raises(VocabsmithError, match="line 3 has bytes that are not utf-8"):
        read("é\r\nü\r\n".encode() + b"\xe9\n")


def test_utf8_far_into_a_windows_file_is_not_garbled(read):
    with pytest.raises(VocabsmithError, match="mixes UTF-8, as in 'fé'"):
        read("café\n".encode("cp1252") * 20_000 + "café".encode())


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


def test_small_cases(read, tmp_path):
    assert read(b"").text == ""
    for text in ("one\0\ntwo\n", "id,token\n0,café\0\n1,Bar\n"):
        assert read(text.encode()).text == text
    with pytest.raises(VocabsmithError, match="'rot13' is not an encoding"):
        read(b"a", "rot13")
    with pytest.raises(VocabsmithError, match="cannot be read"):
        read_text(tmp_path)


def cut(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


@PROPERTY
@given(
    st.text(), st.sampled_from(["utf-8", "utf-16-le", "utf-16-be", "utf-32-be"]), st.integers(1, 5)
)
def test_blocks_may_end_inside_a_character(text, encoding, size):
    blocks = ["\ufeffa".encode(encoding), *cut(text.encode(encoding), size)]
    assert b"".join(Decoder("a").to_utf8(iter(blocks))).decode() == "a" + text


@PROPERTY
@given(st.text("ab\r\n"), st.integers(1, 5))
def test_lines_do_not_depend_on_blocks(text, size):
    batches = list(line_batches(with_line_feeds(cut(text.encode(), size)), "a"))
    numbered = [pair for first, lines in batches for pair in enumerate(lines, first)]
    assert numbered == list(enumerate(text.encode().replace(b"\r\r\n", b"\r\n").splitlines(), 1))
