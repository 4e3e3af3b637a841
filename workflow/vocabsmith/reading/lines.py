"""Blocks of UTF-8 to lines."""

import re
from collections.abc import Iterable, Iterator

from vocabsmith import limits

_MARK = "\ufeff".encode()


def with_line_feeds(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Turn every line end into a line feed, and drop a DOS end-of-file mark."""
    held = b""
    for block in blocks:
        block = held + block
        # What these last bytes mean depends on what follows them.
        end = len(block) - 2 + len(block[-2:].rstrip(b"\r\x1a")) if len(block) > 1 else 0
        block, held = block[:end], block[end:]
        yield _line_feeds(block)
    yield _line_feeds(held.removesuffix(b"\x1a"))


def _line_feeds(block: bytes) -> bytes:
    if b"\r" not in block:
        return block
    # Python's csv module leaves \r\r\n on Windows without newline="".
    return re.sub(rb"\r(?:\r?\n)?", b"\n", block)


def line_batches(blocks: Iterable[bytes], label: str) -> Iterator[tuple[int, list[bytes]]]:
    """Cut blocks into batches of lines without their ends, each with its first line's number."""
    number, unfinished, size = 1, [], 0
    for block in blocks:
        lines = block.split(b"\n")
        unfinished.append(lines[0])
        size += len(lines[0])
        if size > limits.MAX_DOCUMENT_BYTES:
            raise limits.too_long(f"{label}, line {number}")
        if len(lines) > 1:
            lines[0] = b"".join(unfinished)
            unfinished = [lines.pop()]
            size = len(unfinished[0])
            yield number, lines
            number += len(lines)
    if size:
        yield number, [b"".join(unfinished)]


def decoded(lines: list[bytes]) -> list[str]:
    """Decode lines, dropping the byte-order marks that joining files leaves at their starts.

    Invalid bytes become lone surrogates, which no document may hold.
    """
    joined = b"\n".join(lines).removeprefix(_MARK).replace(b"\n" + _MARK, b"\n")
    return joined.decode(errors="surrogateescape").split("\n")
