"""Rows encoded again, with every per-token column kept in step.

A row is cut wherever a column changes value and around each special token. Each stretch is split
anew on its own, so every new token lies under exactly one value of each column.
"""

from itertools import pairwise
from typing import Any, TypeAlias

from vocabsmith.errors import VocabsmithError
from vocabsmith.outputs.convert.columns import IdColumn
from vocabsmith.outputs.convert.resplitting import Resplitter

Row: TypeAlias = dict[str, Any]


def realigned(
    rows: list[Row], sequence: IdColumn, resplitter: Resplitter, pad_id: int | None, label: str
) -> list[Row]:
    """Return the rows with new values in the columns of `sequence`. `pad_id` is the base's."""
    spans = [_spans(row, sequence, resplitter, label) for row in rows]
    stretches = [
        row[sequence.ids][start:end]
        for row, found in zip(rows, spans, strict=True)
        for start, end in found
    ]
    is_text = [ids[0] >= 0 and ids[0] not in resplitter.special_ids for ids in stretches]
    texts = iter(
        resplitter.resplit([ids for ids, text in zip(stretches, is_text, strict=True) if text])
    )
    new = iter(
        next(texts) if text else resplitter.spelt(ids[0]) * len(ids)
        for ids, text in zip(stretches, is_text, strict=True)
    )
    return [
        _assembled(row, sequence, found, [next(new) for _ in found], pad_id)
        for row, found in zip(rows, spans, strict=True)
    ]


def _spans(
    row: Row, sequence: IdColumn, resplitter: Resplitter, label: str
) -> list[tuple[int, int]]:
    ids, specials = row[sequence.ids], resplitter.special_ids
    for name in sequence.per_token:
        if (
            row[name] is None
            or len(row[name]) != len(ids)
            or (name == sequence.ids and None in ids)
        ):
            raise VocabsmithError(
                f"In {label}, {name} does not have one value for each token of {sequence.ids} in "
                "every row. Correct or remove the rows where it does not."
            )
    tracks: list[list[Any]] = [[i if i < 0 or i in specials else None for i in ids]]
    for name in sequence.copies:
        values = [-1 if value is None else value for value in row[name]]
        if any(value >= 0 and value != i for value, i in zip(values, ids, strict=True)):
            raise VocabsmithError(
                f"In {label}, {name} repeats {sequence.ids} in the first rows but not in all, so "
                "it cannot follow a new split. Tokenize the dataset again from its text."
            )
        tracks.append([min(value, 0) for value in values])
    for name in sequence.alongside:
        counting = _is_positions(name)
        tracks.append([value - at for at, value in enumerate(row[name])] if counting else row[name])
    cuts = {0, len(ids)}
    for track in tracks:
        if ids and track.count(track[0]) != len(track):
            cuts.update(at for at, (left, right) in enumerate(pairwise(track), 1) if left != right)
    return list(pairwise(sorted(cuts)))


def _assembled(
    row: Row,
    sequence: IdColumn,
    spans: list[tuple[int, int]],
    parts: list[list[int]],
    pad_id: int | None,
) -> Row:
    _absorb_in_padding(row, sequence, spans, parts, pad_id)
    new: Row = {name: [] for name in sequence.per_token}
    for (start, _), ids in zip(spans, parts, strict=True):
        new[sequence.ids] += ids
        for name in sequence.copies:
            value = row[name][start]
            new[name] += ids if value is not None and value >= 0 else [value] * len(ids)
        for name in sequence.alongside:
            new[name] += [row[name][start]] * len(ids)
    for name in filter(_is_positions, sequence.alongside):
        padding = [_is_padding(row, sequence, start, pad_id) for start, _ in spans]
        new[name] = _recounted(row[name], spans, [len(ids) for ids in parts], padding)
    mask = sequence.attention_mask
    for name, with_padding in sequence.counts.items():
        new[name] = len(new[sequence.ids]) if with_padding or not mask else sum(new[mask])
    return new


def _absorb_in_padding(
    row: Row,
    sequence: IdColumn,
    spans: list[tuple[int, int]],
    parts: list[list[int]],
    pad_id: int | None,
) -> None:
    """Give a padded row its old width again, as far as its padding allows. No text is cut."""
    surplus = sum(map(len, parts)) - len(row[sequence.ids])
    for order in (reversed(range(len(parts))), range(len(parts))):
        for at in order:
            if not surplus or not _is_padding(row, sequence, spans[at][0], pad_id):
                break
            width = max(0, len(parts[at]) - surplus)
            surplus += width - len(parts[at])
            parts[at] = parts[at][:1] * width


def _recounted(
    old: list[int], spans: list[tuple[int, int]], sizes: list[int], padding: list[bool]
) -> list[int]:
    """Return positions that start again where the old ones did, and stand still where those did."""
    new: list[int] = []
    upcoming = 0
    for (start, _), size, is_padding in zip(spans, sizes, padding, strict=True):
        continues = start > 0 and old[start] == old[start - 1] + 1
        upcoming = upcoming if continues else old[start]
        if is_padding and not continues and old[start + 1 : start + 2] != [old[start] + 1]:
            new += [upcoming] * size
        else:
            new += range(upcoming, upcoming + size)
            upcoming += size
    return new


def _is_padding(row: Row, sequence: IdColumn, at: int, pad_id: int | None) -> bool:
    token_id, mask = row[sequence.ids][at], sequence.attention_mask
    return not row[mask][at] if mask else bool(token_id < 0 or token_id == pad_id)


def _is_positions(name: str) -> bool:
    return "position_ids" in name
