"""A second, plain reader of a list's ids, for the check `request_met`.

The step's readers cope with whatever people save, and so have much room for error. This one knows
only tidy files, and says nothing of the rest.
"""

import csv
import json
import re
from collections.abc import Iterator, Set
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from vocabsmith.steps.vocab.table import ID_HEADINGS

_ID, _ID_LIKE = re.compile("[0-9]{1,9}"), re.compile(r"id(\b|x)|index", re.IGNORECASE)
_Table: TypeAlias = tuple[list[str], list[list[str]]]
"""Headings, if there are any, and rows."""


def stated_ids(file: Path, listed: Set[str]) -> Iterator[dict[str, int]]:
    """Yield the ids that the file gives the listed tokens, for each plain way of reading it."""
    try:
        text = file.read_bytes().decode("utf-8-sig")
    except (OSError, UnicodeDecodeError):
        return
    for table in _tables(text):
        yield from _ids_in(table, listed)


def _tables(text: str) -> Iterator[_Table]:
    """Yield each table that the text could be."""
    with suppress(ValueError, RecursionError):
        yield from _json_tables(json.loads(text, parse_int=str, parse_float=str))
    lines = [line for line in re.split(r"\r\n|\r|\n", text) if line]
    yield [], [[line] for line in lines]
    for delimiter in "\t,; ":
        if lines and delimiter in lines[0]:
            yield from _headed_or_not([line.split(delimiter) for line in lines])
            with suppress(csv.Error):
                yield from _headed_or_not(list(csv.reader(lines, delimiter=delimiter)))


def _headed_or_not(rows: list[list[str]]) -> list[_Table]:
    return [([], rows), (rows[0], rows[1:])]


def _json_tables(content: Any) -> Iterator[_Table]:
    if isinstance(content, dict):
        yield ["token", "id"], [[key, str(value)] for key, value in content.items()]
    elif isinstance(content, list) and content and all(isinstance(i, dict) for i in content):
        yield list(content[0]), [[str(item.get(key)) for key in content[0]] for item in content]
    elif isinstance(content, list):
        yield [], [list(map(str, item if isinstance(item, list) else [item])) for item in content]


def _ids_in(table: _Table, listed: Set[str]) -> Iterator[dict[str, int]]:
    """For each column of the listed tokens, yield the ids beside them, or else their rows."""
    headings, rows = table
    if len(rows) != len(listed) or len({len(row) for row in [*rows, headings or rows[0]]}) > 1:
        return
    columns = list(zip(*rows, strict=True))
    # Such as "Token-ID", which the step may or may not take for ids.
    names = {i: h.strip().casefold() for i, h in enumerate(headings) if _ID_LIKE.search(h)}
    for position, tokens in enumerate(columns):
        if set(tokens) != listed:
            continue
        if not (others := [i for i in names if i != position]):
            yield {token: row for row, token in enumerate(tokens)}
        elif all(names[i] in ID_HEADINGS and all(map(_ID.fullmatch, columns[i])) for i in others):
            yield from (dict(zip(tokens, map(int, columns[i]), strict=True)) for i in others)
