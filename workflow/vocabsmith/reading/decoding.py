"""Bytes in any encoding to text."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from vocabsmith import limits
from vocabsmith.errors import VocabsmithError, unreadable

_SAMPLE_BYTES = 1 << 16
_WIDE = ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
# Each further candidate is one more way to misread Windows-1252, so rare ones are left out.
_CODE_PAGES = (
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("cp866", "koi8-r", "cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949"),
)
# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_BYTE_ORDER_MARKS = {"\ufeff".encode(name): name for name in ("utf-8", *reversed(_WIDE))}
_UNMISTAKABLE_UTF8 = re.compile(
    rb"[a-z][\xc3-\xc5][\x80-\xbf]|\xe2\x80[\x90-\xa6]"
    rb"|(?:[\xce-\xd9][\x80-\xbf]){2}|(?:[\xe0-\xed][\x80-\xbf]{2}){2}"
)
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
        if path.stat().st_size > limits.MAX_DOCUMENT_BYTES:
            raise limits.too_long(str(path), "Check that it is the right file.")
        data = path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from None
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
        blocks = chain([head[len(mark) :]], blocks)
        if mark:
            self.encoding = _BYTE_ORDER_MARKS[mark]
        elif self.encoding in ("utf-16", "utf-32"):
            self.encoding += "-be" if str(_detected(head[:4096])).endswith("-be") else "-le"
        elif not self._given:
            # Zero bytes show UTF-16, UTF-32 or binary data, but one or two are strays.
            if head[:4096].count(0) <= 2 or (found := self._guess(head[:4096])) not in _WIDE:
                return self._guess_when_needed(blocks)
            self.encoding, self.guessed = found, True
        return self._recode(blocks)

    def _guess_when_needed(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        # ASCII reads the same in every encoding that is left, so the guess can wait.
        for block in blocks:
            if block.isascii():
                yield block
                continue
            start = max(0, len(block) - len(block.lstrip(bytes(range(128)))) - 40)
            while len(block) - start < _SAMPLE_BYTES and (more := next(blocks, None)) is not None:
                block += more
            if not _is_mostly_utf8(sample := block[start : start + _SAMPLE_BYTES]):
                # To chardet, control bytes or a start such as "BM" would mean binary data, and
                # an indent of no-break spaces Cyrillic.
                sample = re.sub(rb"[\0-\x08\x0e-\x1f]|\s\xa0[\s\xa0]+", b" ", b"\n" + sample)
                self.encoding, self.guessed = self._guess(sample), True
            yield from self._recode(chain([block], blocks))

    def _guess(self, sample: bytes) -> str:
        found = _detected(sample)
        # An array of small numbers, such as token ids, can pass for UTF-16 or UTF-32.
        is_array = found in _WIDE and min(sample.decode(found, "ignore"), default="") < "\t"
        if found and not is_array:
            return found
        raise VocabsmithError(
            f"{self._label} holds binary data, not text. Check that it is the right file; "
            "if it is text, name its `encoding`."
        )

    def _recode(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        if self.encoding == "utf-8":
            yield from blocks
            return
        # Any bytes pass for Windows-1252, so UTF-8 among them would be garbled in silence.
        may_be_mixed = self.guessed and self.encoding == "cp1252"
        decoder = codecs.getincrementaldecoder(self.encoding)(_KEEP_INVALID)
        for block in blocks:
            if may_be_mixed and (found := _UNMISTAKABLE_UTF8.search(block)):
                raise VocabsmithError(
                    f"{self._label} mixes UTF-8, as in {found[0].decode(errors='replace')!r}, with "
                    "another encoding. Save it as UTF-8 throughout, or name one in `encoding`."
                )
            yield decoder.decode(block).encode(errors="surrogatepass")
        yield decoder.decode(b"", final=True).encode(errors="surrogatepass")


def _is_mostly_utf8(sample: bytes) -> bool:
    """chardet rules UTF-8 out at one invalid byte, though that spoils only one row."""
    text, used = codecs.utf_8_decode(sample, "ignore", len(sample) < _SAMPLE_BYTES)
    return len(text) - len(text.encode("ascii", "ignore")) >= used - len(text.encode())


def _detected(sample: bytes) -> str | None:
    import chardet

    found = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=_WIDE + _CODE_PAGES, compat_names=False
    )
    # A few accents fit many code pages about as well. Then the commonest is the best bet.
    best = max(found, key=lambda one: one["confidence"] + 0.02 * (one["encoding"] == "cp1252"))
    return best["encoding"]
