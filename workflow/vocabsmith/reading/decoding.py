"""Bytes in any encoding to text."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from vocabsmith import limits
from vocabsmith.errors import VocabsmithError
from vocabsmith.reading.guessing import (
    SAMPLE_BYTES,
    UNMISTAKABLE_UTF8,
    guess_encoding,
    is_binary,
    wide_encoding,
)

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_NOT_TEXT = {
    b"%PDF-": "a PDF file. Extract its text first",
    b"{\\rtf1": "rich text. Save it as plain text",
    b"\xd0\xcf\x11\xe0": "a spreadsheet or office document. Save it as CSV or text",
    b"7z\xbc\xaf\x27\x1c": "a 7z archive. Unpack it first",
    b"Rar!\x1a\x07": "a RAR archive. Unpack it first",
    b"\x04\x22\x4d\x18": "compressed with LZ4. Unpack it first",
    b"version https://git-lfs": "a Git LFS pointer, not the file itself. Run `git lfs pull`",
}
# Bytes that do not decode stay invalid, so that a reader can refuse just the row that has them.
_KEEP_INVALID = "vocabsmith-keep-invalid"
codecs.register_error(_KEEP_INVALID, lambda error: ("\udcff", getattr(error, "end", 0)))


@dataclass(frozen=True)
class DecodedText:
    text: str
    encoding: str
    guessed: bool


def read_text(path: Path, encoding: str | None = None) -> DecodedText:
    """A small file's whole text, without its byte-order mark and with line ends as they are."""
    try:
        with path.open("rb") as file:
            if path.stat().st_size > limits.MAX_DOCUMENT_BYTES:
                raise limits.too_long(str(path), "Check that it is the right file.")
            data = file.read()
    except OSError as error:
        raise VocabsmithError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    decoder = Decoder(str(path), encoding)
    data = b"".join(decoder.to_utf8(iter([data])))
    try:
        return DecodedText(data.decode(), decoder.encoding, decoder.guessed)
    except UnicodeDecodeError as error:
        line = len(data[: error.start + 1].splitlines())
        raise VocabsmithError(
            f"{path}, line {line} has bytes that are not {decoder.encoding}. "
            "Correct that line, and save the file as UTF-8."
        ) from None


class Decoder:
    """Recodes one file. A byte-order mark decides its encoding, else `encoding`, else its bytes."""

    def __init__(self, label: str, encoding: str | None = None) -> None:
        self._label = label
        self._given = encoding is not None
        self.guessed = False
        try:
            "a".encode(encoding or "utf-8")
            self.encoding = codecs.lookup(encoding or "utf-8").name
        except LookupError:
            raise VocabsmithError(
                f"{label}: {encoding!r} is not an encoding. Use a name such as utf-8 or cp1252."
            ) from None

    def to_utf8(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        """The same text as UTF-8, in which bytes that did not decode are still invalid."""
        head = next(blocks, b"")
        for signature, what in _NOT_TEXT.items():
            if head.startswith(signature):
                raise VocabsmithError(f"{self._label} is {what}.")
        mark = next((mark for mark in _BYTE_ORDER_MARKS if head.startswith(mark)), b"")
        if mark:
            self.encoding = _BYTE_ORDER_MARKS[mark]
        elif self._given:
            if self.encoding in ("utf-16", "utf-32"):
                order = wide_encoding(head) or "-le"
                self.encoding += order[-3:]
        elif wide := wide_encoding(head):
            self.encoding, self.guessed = wide, True
        elif is_binary(head[:SAMPLE_BYTES]):
            raise VocabsmithError(
                f"{self._label} holds binary data, not text. Check that it is the right file; "
                "if it is text, name its `encoding`."
            )
        else:
            return self._guess_when_needed(chain([head], blocks))
        return self._recode(chain([head[len(mark) :]], blocks))

    def _guess_when_needed(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        # ASCII reads the same in every encoding that is left, so the guess can wait.
        for block in blocks:
            if block.isascii():
                yield block
                continue
            first = re.search(rb"[\x80-\xff]", block)
            start = max(0, first.start() - 40) if first else 0
            while len(block) - start < SAMPLE_BYTES and (more := next(blocks, None)) is not None:
                block += more
            if not _is_utf8(sample := _sample(block, start)):
                self.encoding = guess_encoding(sample, self._label)
                self.guessed = self.encoding != "utf-8"
            rest: Iterator[bytes] = chain([block], blocks)
            yield from self._recode(self._unmixed(rest) if self.encoding == "cp1252" else rest)

    def _unmixed(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        """Any bytes pass for Windows-1252, so UTF-8 among them would be garbled in silence."""
        for block in blocks:
            if found := UNMISTAKABLE_UTF8.search(block):
                raise VocabsmithError(
                    f"{self._label} mixes UTF-8, as in {found[0].decode(errors='replace')!r}, with "
                    "another encoding. Save it as UTF-8 throughout, or name one in `encoding`."
                )
            yield block

    def _recode(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        if self.encoding == "utf-8":
            yield from blocks
            return
        decoder = codecs.getincrementaldecoder(self.encoding)(_KEEP_INVALID)
        for block in blocks:
            yield decoder.decode(block).encode(errors="surrogatepass")
        yield decoder.decode(b"", final=True).encode(errors="surrogatepass")


def _sample(block: bytes, start: int) -> bytes:
    sample = block[start : start + SAMPLE_BYTES]
    if len(sample) < SAMPLE_BYTES:
        return sample
    # No encoding has a byte below "0" inside a character, so a cut after one splits none.
    return sample.rstrip(bytes(range(ord("0"), 256))) or sample


def _is_utf8(sample: bytes) -> bool:
    try:
        sample.decode()
    except UnicodeDecodeError:
        return False
    return True
