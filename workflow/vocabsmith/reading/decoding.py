"""Bytes to text: by their byte-order mark, else in the encoding that is given, else as UTF-8."""

import codecs
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from vocabsmith import limits
from vocabsmith.errors import VocabsmithError, unreadable

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKED = ("utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_BYTE_ORDER_MARKS = {"\ufeff".encode(name): name for name in _MARKED}
_NOT_TEXT = {
    b"%PDF-": "a PDF file. Extract its text first",
    b"{\\rtf1": "rich text. Save it as plain text",
    b"\xd0\xcf\x11\xe0": "a spreadsheet or office document. Save it as CSV or text",
    b"7z\xbc\xaf\x27\x1c": "a 7z archive. Unpack it first",
    b"Rar!\x1a\x07": "a RAR archive. Unpack it first",
    b"\x04\x22\x4d\x18": "compressed with LZ4. Unpack it first",
    b"version https://git-lfs": "a Git LFS pointer, not the file itself. Run `git lfs pull`",
}
_NAME_THE_ENCODING = (
    "Set `encoding` to the file's, such as cp1252 (Windows, Western Europe), cp1250, cp1251, "
    "mac_roman, shift_jis, gb18030 or utf-16-le. If it is damaged UTF-8, set `encoding: utf-8` "
    "and `skip_malformed: true`."
)
# Bytes that do not decode stay invalid, so that a reader can refuse just the row that has them.
_KEEP_INVALID = "vocabsmith-keep-invalid"
codecs.register_error(_KEEP_INVALID, lambda error: ("\udcff", getattr(error, "end", 0)))


def read_text(path: Path) -> str:
    """Read a small file whole, without its byte-order mark and with line ends as they are."""
    try:
        if path.stat().st_size > limits.MAX_DOCUMENT_BYTES:
            raise limits.too_long(str(path), "Check that it is the right file.")
        data = path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from None
    return decode_text(data, str(path))


def decode_text(data: bytes, label: str) -> str:
    """Decode a whole file's bytes, for which no setting names an encoding."""
    fix = "Save it in the encoding UTF-8."
    encoding, data = encoding_of(data, label, None, fix)
    try:
        return data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        line = len(data[: error.start + 1].splitlines())
        raise _invalid(f"{label}, line {line}", encoding, fix) from None


def encoding_of(
    head: bytes, label: str, given: str | None, fix: str = _NAME_THE_ENCODING
) -> tuple[str | None, bytes]:
    """Return the encoding that a file's mark or else the user names, and `head` without a mark.

    A file that is not text is refused.
    """
    for signature, what in _NOT_TEXT.items():
        if head.startswith(signature):
            raise VocabsmithError(f"{label} is {what}.")
    for mark, name in _BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return name, head.removeprefix(mark)
    # Zero bytes are valid UTF-8, but text has no more than a stray one or two.
    if given is None and head[:4096].count(0) > 2:
        raise VocabsmithError(f"{label} holds binary data, or text that is not UTF-8. {fix}")
    if (encoding := given and codecs.lookup(given).name) in ("utf-16", "utf-32"):
        raise VocabsmithError(
            f"{label} has no byte-order mark. Set `encoding` to {encoding}-le or {encoding}-be."
        )
    return encoding, head


def unless_garbled(blocks: Iterator[bytes], encoding: str | None, label: str) -> Iterator[bytes]:
    """Pass a file's blocks on, but stop if they are UTF-8 and `encoding` is another.

    In a corpus of several files, `encoding` may have been set for the others. The first block that
    is not ASCII decides.
    """
    for block in blocks if encoding and not encoding.startswith("utf-8") else ():
        with suppress(UnicodeDecodeError):
            if not codecs.getincrementaldecoder("utf-8")().decode(block).isascii():
                raise VocabsmithError(
                    f"{label} is valid UTF-8, which `encoding: {encoding}` would garble. Convert "
                    "the other files to UTF-8 and remove `encoding`, or give each encoding its "
                    f"own corpus in a `mix`. If it is {encoding} too, name it alone in a corpus."
                )
        yield block
        if not block.isascii():
            break
    yield from blocks


def as_utf8(
    blocks: Iterator[bytes], encoding: str | None, place: Callable[[int], str]
) -> Iterator[bytes]:
    """Convert blocks of text to UTF-8. `place` names a line for messages.

    Where the encoding is known, bytes that do not decode stay invalid, and spoil only their row.
    Where it is not, they stop the reading, since they may show that it is another.
    """
    if encoding == "utf-8":
        yield from blocks
        return
    errors = _KEEP_INVALID if encoding else "strict"
    decoder, line = codecs.getincrementaldecoder(encoding or "utf-8")(errors), 1
    for block, is_last in chain(((block, False) for block in blocks), [(b"", True)]):
        try:
            text = decoder.decode(block, is_last)
        except UnicodeDecodeError as error:
            line += error.object.count(b"\n", 0, error.start)
            raise _invalid(place(line), encoding, _NAME_THE_ENCODING) from None
        line += block.count(b"\n")
        yield text.encode(errors="surrogatepass") if encoding else block


def _invalid(place: str, encoding: str | None, fix: str) -> VocabsmithError:
    return VocabsmithError(f"{place} has bytes that are not {(encoding or 'utf-8').upper()}. {fix}")
