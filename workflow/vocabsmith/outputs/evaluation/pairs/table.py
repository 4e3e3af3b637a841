"""Read a table of pairs: two texts a row, with a score or without."""

import csv
import io
import json
import math
import re
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from statistics import multimode
from typing import Any, TypeAlias

from vocabsmith.errors import VocabsmithError, one_line
from vocabsmith.reading.decoding import decode_text
from vocabsmith.reading.names import named_format
from vocabsmith.reading.tables import folded, likely_dialects
from vocabsmith.reading.unpacking import unpack_file

Rows: TypeAlias = list[tuple[str, list[Any]]]
"""Each row's place, for messages, and its cells."""

_SHAPE = "Each row needs two texts, and may have a score."
_FEWEST_ROWS = 3
_NAME = re.compile(r"([a-z][\w.:-]{0,30}( \w{1,12})?)?", re.ASCII)
_USUAL_NAME = re.compile(r"(sentence|text|query|question|anchor|source)[ _]?[1a]?")
_ANSWER_NAME = re.compile(r"answer|positive|passage|document|response|target")
_ID_NAME = re.compile(
    r"|unnamed: 0|__index_level_0__|no\.?|nr|row|(.*[ _.-]|[qpu]|doc|pair|row|query)?(idx?|index)"
)


@dataclass(frozen=True)
class Pairs:
    """Without scores, each second text answers its first."""

    firsts: list[str]
    seconds: list[str]
    scores: list[float] | None


def read_pairs(path: Path) -> Pairs:
    """Read CSV, TSV, JSON Lines or Parquet. Raise for anything but a table of pairs."""
    contents = [(one.name, b"".join(one.blocks())) for one in unpack_file(path, str(path))]
    if len(contents) != 1:
        raise VocabsmithError(f"{path} holds {len(contents)} files. Name one table.")
    ((name, data),) = contents
    names: list[str] | None
    if (kind := named_format(name)) in ("parquet", "jsonl", "json"):
        names, rows = _records(data, kind, path)
    else:
        names, rows = _split_header(_delimited(decode_text(data, str(path)), kind, path))
    if len(rows) < _FEWEST_ROWS:
        raise VocabsmithError(f"{path} has {len(rows)} pairs, too few to rank. Add more.")
    columns = [list(column) for column in zip(*(cells for _, cells in rows), strict=True)]
    named = list(zip_longest(names or (), columns))
    # Sorted by name, the answer would come before its query.
    named.sort(key=lambda pair: bool(_ANSWER_NAME.fullmatch(folded(pair[0] or ""))))
    columns = [cells for name, cells in named if len(named) < 3 or not _is_numbering(name, cells)]
    numeric = [c for c in columns if sum(_number(cell) is not None for cell in c) > len(c) / 2]
    texts = [column for column in columns if all(column is not other for other in numeric)]
    if len(texts) != 2 or len(numeric) > 1:
        raise VocabsmithError(
            f"{path} has {len(texts)} columns of text and {len(numeric)} of numbers. {_SHAPE}"
        )
    for (place, _), *cells in zip(rows, *texts, *numeric, strict=True):
        if not all(isinstance(cell, str) and cell.strip() for cell in cells[:2]):
            raise VocabsmithError(f"{path}, {place} lacks a text. Fill it in, or remove the row.")
        if numeric and _number(cells[2]) is None:
            shown = str(cells[2])[:40]
            raise VocabsmithError(f"{path}, {place} has the score {shown!r}. Write a number.")
    scores = [_number(cell) or 0.0 for cell in numeric[0]] if numeric else None
    if len(set(scores or texts[1])) < 2:
        what = "score. Remove that column" if scores else "answer. Add others"
        raise VocabsmithError(f"{path} leaves nothing to rank: every row has the same {what}.")
    firsts, seconds = ([text.strip().replace("\r\n", "\n") for text in some] for some in texts)
    return Pairs(firsts, seconds, scores)


def _records(data: bytes, kind: str, path: Path) -> tuple[list[str], Rows]:
    """Return the names and rows of a format whose rows are objects."""
    try:
        if kind == "parquet":
            import pyarrow.parquet as pq

            records = pq.read_table(io.BytesIO(data)).to_pylist()
        elif (text := decode_text(data, str(path))).lstrip().startswith("["):
            records = json.loads(text)
        else:
            records = [json.loads(line) for line in text.split("\n") if line.strip()]
        names = list(dict.fromkeys(name for record in records for name in record.keys()))  # noqa: SIM118
    except (ValueError, OSError, AttributeError) as error:
        reason = one_line(error)[:200]
        raise VocabsmithError(f"{path} is not a table in {kind} ({reason}). {_SHAPE}") from None
    return names, [(f"row {n}", list(map(one.get, names))) for n, one in enumerate(records, 1)]


def _delimited(text: str, kind: str | None, path: Path) -> Rows:
    """Cut a file with the first delimiter that gives every row as many cells, and several."""
    lines, faults = io.StringIO(text, newline="").readlines(), []
    dialects = likely_dialects("".join(lines[:1]), "\t" if kind == "tsv" else ",")
    # Most programs write tab-separated text without quoting it.
    dialects += [replace(one, quotes=False) for one in dialects if one.delimiter == "\t"]
    for dialect in dialects:
        broken: list[tuple[int, str]] = []

        def note(place: range, _: csv.Error, broken: list[tuple[int, str]] = broken) -> None:
            broken.append((place[0], "has a stray quotation mark"))

        read = dialect.read(lines[dialect.first_line - 1 :], note)
        rows = [(line, cells) for line, cells in read if any(map(str.strip, cells))]
        width = max(multimode([len(cells) for _, cells in rows]), default=2)
        broken += [(n, f"has {len(c)} cells, not {width}") for n, c in rows if len(c) != width]
        if width > 1 and not broken:
            return [(f"line {line}", cells) for line, cells in rows]
        faults += [(len(broken), *min(broken))] if width > 1 else []
    if not faults:
        raise VocabsmithError(f"{path} has only one column. {_SHAPE}")
    _, line, fault = min(faults)
    raise VocabsmithError(f"{path}, line {line} {fault}. Correct its quoting. {_SHAPE}")


def _split_header(rows: Rows) -> tuple[list[str] | None, Rows]:
    """Take the first row for a header if it has only names, as the other rows do not."""

    def has_names(cells: list[str]) -> bool:
        return all(_NAME.fullmatch(folded(cell)) for cell in cells)

    if not rows or not has_names(first := rows[0][1]):
        return None, rows
    is_usual = any(_USUAL_NAME.fullmatch(folded(cell)) for cell in first)
    is_apart = sum(has_names(cells) for _, cells in rows) < len(rows) / 2
    return (first, rows[1:]) if is_usual or is_apart else (None, rows)


def _is_numbering(name: str | None, column: list[Any]) -> bool:
    """Return whether a column only names the rows, or is empty. It would pass for the score."""
    if name is not None and _ID_NAME.fullmatch(folded(name)):
        return True
    numbers = list(map(_number, column))
    is_running = any(numbers == list(range(first, first + len(column))) for first in (0, 1))
    return (is_running and len(column) > 10) or all(cell in ("", None) for cell in column)


def _number(cell: Any) -> float | None:
    try:
        number = float(cell.replace(",", ".") if isinstance(cell, str) else cell)
    except (TypeError, ValueError):
        return None
    return number if math.isfinite(number) else None
