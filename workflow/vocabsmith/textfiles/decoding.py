"""Bytes to text."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class DecodedText:
    text: str
    encoding: str
    guessed: bool


def read_text(path: Path, encoding: str | None = None) -> DecodedText:
    """A small file's whole text, without its byte-order mark and with line ends as they are."""
    return DecodedText(path.read_bytes().decode(encoding or "utf-8-sig"), "utf-8", guessed=False)
