"""The entries of a hand-written list, as the readers hand them over."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from vocabsmith.errors import VocabsmithError

_NUMBER = re.compile(r"[-+]?[\d.,' \u00a0\u202f]*\d(e[-+]?\d+)?%?", re.IGNORECASE)


class ListedToken(NamedTuple):
    text: str
    line: int


class Listing(NamedTuple):
    entries: list[ListedToken]
    """In id order."""
    notes: list[str]
    """Each choice that the reader made where the file left one open."""
    exact: bool = False
    """Whether the format quotes its text, so that spaces around an entry are meant."""
    scores: Mapping[str, str] = {}
    """By entry, the score or count that the file gives it, as written."""


def in_id_order(numbered: list[tuple[str, ListedToken]], file: Path) -> list[ListedToken]:
    """Sort entries by the ids that the file gives them, which must run from 0 without a gap."""
    by_id: dict[int, ListedToken] = {}
    for stated, entry in numbered:
        token_id = whole_number(stated)
        if token_id is None:
            raise VocabsmithError(
                f"{file}, line {entry.line}: the id of {entry.text!r} is {stated!r}. "
                "Give it a whole number, from 0 up."
            )
        if (other := by_id.setdefault(token_id, entry)) is not entry:
            raise VocabsmithError(
                f"{file}: {other.text!r} on line {other.line} and {entry.text!r} on line "
                f"{entry.line} both have id {token_id}. Give each token an id of its own."
            )
    if missing := [token_id for token_id in range(len(by_id)) if token_id not in by_id]:
        raise VocabsmithError(
            f"{file}: no token has id {missing[0]}, and ids must run from 0 without a gap. "
            "Give that id to a token such as [PAD], or leave the ids out to use the file's order."
        )
    return [by_id[token_id] for token_id in range(len(by_id))]


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text.strip()) is not None


def whole_number(text: str) -> int | None:
    """The value of "12", or of "12.0" as a spreadsheet may save it."""
    digits, _, decimals = text.strip().partition(".")
    is_whole = digits.isascii() and digits.isdigit() and not decimals.strip("0")
    return int(digits) if is_whole and len(digits) < 19 else None
