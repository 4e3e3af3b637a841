"""A list of tokens saved as JSON."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vocabsmith.errors import VocabsmithError
from vocabsmith.steps.vocab.entries import ListedToken, Listing, in_id_order, is_number
from vocabsmith.steps.vocab.table import ID_HEADINGS, SCORE_HEADINGS, TOKEN_HEADINGS

_SCALAR_OR_LINE_END = re.compile(r'"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*|\r\n|\r|\n')
_SHAPES = 'Write a list, ["a", "b"], or an object from token to id, {"a": 0, "b": 1}.'


class _Object(list[tuple[Any, Any]]):
    """An object's members, repeated keys included."""


def read_json_list(text: str, file: Path, column: str | int | None) -> Listing:
    """Read an object from token to id, or a list of tokens, scored pairs or records."""
    content = _located(_parsed(text, file), _scalar_lines(text), file)
    if isinstance(content, _Object):
        if any(key.text == "model" and isinstance(value, _Object) for key, value in content):
            raise VocabsmithError(
                f"{file} is a whole tokenizer, not a list. Give it as the entry's base instead."
            )
        return Listing(_from_ids(content, file), [], exact=True)
    if not isinstance(content, list):
        raise VocabsmithError(f"{file} holds a single value. {_SHAPES}")
    if content and all(isinstance(item, _Object) for item in content):
        return _from_records(content, file, column)
    if content and all(map(_is_scored, content)):
        scores = {piece.text: score.text for piece, score in content}
        return Listing([piece for piece, _ in content], [], exact=True, scores=scores)
    for position, item in enumerate(content, 1):
        if not isinstance(item, ListedToken):
            raise VocabsmithError(f"{file}: item {position} of the list is not text. {_SHAPES}")
    return Listing(content, [], exact=True)


def _is_scored(item: Any) -> bool:
    """Whether an item is a piece and its score, such as ["▁the", -3.2] in a tokenizer.json."""
    is_pair = isinstance(item, list) and [type(part) for part in item] == [ListedToken] * 2
    return is_pair and is_number(item[1].text)


def _parsed(text: str, file: Path) -> Any:
    # A number is kept as it is written: 0.50 and 0.5 are different tokens.
    try:
        return json.loads(text, object_pairs_hook=_Object, parse_int=str, parse_float=str)
    except json.JSONDecodeError as error:
        raise VocabsmithError(
            f"{file}, line {error.lineno}: this is not valid JSON ({error.msg}). {_SHAPES}"
        ) from None
    except RecursionError:
        raise VocabsmithError(f"{file} is nested too deeply to be a list. {_SHAPES}") from None


def _scalar_lines(text: str) -> Iterator[int]:
    """Yield the line of each string and number, which the json module does not keep."""
    line = 1
    for match in _SCALAR_OR_LINE_END.finditer(text):
        if match[0][0] in "\r\n":
            line += 1
        else:
            yield line


def _located(value: Any, lines: Iterator[int], file: Path, depth: int = 0) -> Any:
    """Turn every string and number in `value` into a `ListedToken`, with its line."""
    if depth > 20:
        raise VocabsmithError(f"{file} is nested too deeply to be a list. {_SHAPES}")
    if isinstance(value, _Object):
        return _Object(
            (ListedToken(key, next(lines)), _located(member, lines, file, depth + 1))
            for key, member in value
        )
    if isinstance(value, list):
        return [_located(item, lines, file, depth + 1) for item in value]
    return ListedToken(value, next(lines)) if isinstance(value, str) else value


def _from_ids(members: _Object, file: Path) -> list[ListedToken]:
    for key, value in members:
        if not (isinstance(value, ListedToken) and is_number(value.text)):
            raise VocabsmithError(f"{file}, line {key.line}: {key.text!r} has no id. {_SHAPES}")
    return in_id_order([(value.text, key) for key, value in members], file)


def _from_records(records: list[_Object], file: Path, column: str | int | None) -> Listing:
    rows = [{key.text.casefold(): value for key, value in record} for record in records]
    wanted = [str(column).casefold()] if column else TOKEN_HEADINGS
    token_key = next((name for name in wanted if name in rows[0]), None)
    if token_key is None:
        raise VocabsmithError(
            f"{file}: set column to the key that holds the token. "
            f"The keys are: {', '.join(key.text for key, _ in records[0])}."
        )
    id_key = next((name for name in ID_HEADINGS if name in rows[0] and name != token_key), None)
    for position, row in enumerate(rows, 1):
        for key in filter(None, (token_key, id_key)):
            if not isinstance(row.get(key), ListedToken):
                raise VocabsmithError(f"{file}: item {position} has no {key}. Give it one.")
    entries = [row[token_key] for row in rows]
    if id_key:
        entries = in_id_order([(row[id_key].text, row[token_key]) for row in rows], file)
    score_key = next((name for name in SCORE_HEADINGS if name in rows[0]), None)
    scores = {r[token_key].text: getattr(r.get(score_key), "text", "") for r in rows if score_key}
    return Listing(entries, [], exact=True, scores=scores)
