"""The check that a converted dataset still says what it said."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vocabsmith.checks.check import Check
from vocabsmith.corpus.documents import id_sample
from vocabsmith.errors import VocabsmithError
from vocabsmith.model.id_fields import Declared
from vocabsmith.outputs.convert.batches import read_batches
from vocabsmith.outputs.convert.columns import IdColumn, token_columns
from vocabsmith.outputs.convert.dataset_files import DatasetSplit, dataset_splits
from vocabsmith.tokenizer.control_tokens import control_names
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.tokenizer import Tokenizer

_NAME = "dataset_text"
_ROWS_PER_SPLIT = 200
_LOSSY = "have words that the result replaces or does not know."


def dataset_check(
    source: Path, target: Path, base: Tokenizer, result: Tokenizer, declared: Declared | None = None
) -> Check:
    """Check that sampled rows decode to the same text, with their columns still aligned."""
    before, after = _RowDecoder(base), _RowDecoder(result)
    samples = lossy = 0
    try:
        written = {split.name: split for split in dataset_splits(target)}
        for split in dataset_splits(source):
            label, count = split.label, sum(map(len, read_batches(split)))
            twin = written.get(split.name)
            if twin is None or sum(map(len, read_batches(twin))) != count:
                return Check.failure(
                    _NAME, samples, f"Not all {count:,} rows of {label} are there."
                )
            layout = token_columns(split, base, declared)
            sequences, singles = layout.sequences, layout.single_ids
            names = [*(name for sequence in sequences for name in sequence.per_token), *singles]
            step = count // _ROWS_PER_SPLIT + 1
            pairs = zip(_rows(split, names, step), _rows(twin, names, step), strict=True)
            for position, (old, new) in enumerate(pairs):
                verdicts = [_compare(old, new, each, before, after) for each in sequences]
                verdicts += [
                    f"{name} names another token"
                    for name in singles
                    if before.token(old[name]) != after.token(new[name])
                ]
                if problem := next(filter(None, verdicts), None):
                    detail = f"In row {position * step:,} of {label}, {problem}."
                    example = before.text(before.ids(old, sequences[0], sequences[0].ids))[:200]
                    return Check.failure(_NAME, samples + 1, detail, example)
                samples += None not in verdicts
                lossy += None in verdicts
    except VocabsmithError as error:
        return Check.failure(_NAME, samples, str(error))
    if lossy and not samples:
        return Check.not_run(_NAME, f"no text can be compared. All {lossy:,} sampled rows {_LOSSY}")
    detail = f"{samples:,} sampled rows decode to the same text."
    if lossy:
        detail += f" {lossy:,} more {_LOSSY}"
    return Check.success(_NAME, samples, detail)


def first_ids(source: Path, base: Tokenizer, declared: Declared) -> list[list[int]]:
    """Return some of the dataset's ids, to tell which tokenizer made them."""
    rows = (
        _flat(row[name])
        for split in dataset_splits(source)
        for name in token_columns(split, base, declared).id_columns[:1]
        for row in _rows(split, [name], 1)
    )
    return id_sample((i for i in row if i is not None and i >= 0) for row in rows)


class _RowDecoder:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer, self.encoder = tokenizer, Encoder.of(tokenizer)
        self._pad_id = tokenizer.role_id("pad_token")
        self.controls = control_names(tokenizer)

    def ids(self, row: dict[str, Any], sequence: IdColumn, name: str) -> list[int]:
        """Return a column's ids without padding, whose amount may change."""
        ids, mask = _flat(row[name]), sequence.attention_mask
        attended = _flat(row[mask]) if mask else [token_id != self._pad_id for token_id in ids]
        return [i for i, on in zip(ids, attended, strict=False) if on and i is not None and i >= 0]

    def token(self, value: int | None) -> str | int | None:
        """Return an id's token. A value that is no id, such as -100, stands for itself."""
        is_id = value is not None and 0 <= value < len(self.tokenizer)
        return self.tokenizer.tokens[value] if value is not None and is_id else value

    def text(self, ids: list[int]) -> str:
        return self.encoder.decode([ids])[0]

    def spelling(self, ids: list[int]) -> bytes:
        """Return the ids' bytes, which show even a character that the row's edge cuts."""
        return b"".join(self.tokenizer.token_bytes(self.tokenizer.tokens[i]) for i in ids)


def _compare(
    old: dict[str, Any],
    new: dict[str, Any],
    sequence: IdColumn,
    before: _RowDecoder,
    after: _RowDecoder,
) -> str | None:
    """Return what is wrong with a row: "" if nothing, None if the result cannot hold its text."""
    size = len(new[sequence.ids] or ())
    for name in sequence.per_token:
        if len(old[name] or ()) == len(old[sequence.ids] or ()) and len(new[name] or ()) != size:
            return f"{name} is not as long as {sequence.ids}"
    for name in (sequence.ids, *sequence.copies):
        old_ids, new_ids = before.ids(old, sequence, name), after.ids(new, sequence, name)
        if max(new_ids, default=0) >= len(after.tokenizer):
            return f"{name} has an id that the result lacks"
        gained = Counter(map(after.token, new_ids)) - Counter(map(before.token, old_ids))
        if not after.controls.isdisjoint(gained):
            return f"{name} has text that became a control token"
        if before.tokenizer.byte_alphabet and before.spelling(old_ids) == after.spelling(new_ids):
            continue
        if before.text(old_ids) == after.text(new_ids):
            continue
        fresh = after.encoder.encode([before.text(old_ids)])[0]
        if (unknown := after.tokenizer.unknown_id) not in new_ids or unknown not in fresh:
            return f"{name} decodes to other text"
        return None
    return ""


def _rows(split: DatasetSplit, names: list[str], step: int) -> Iterator[dict[str, Any]]:
    passed = 0
    for batch in read_batches(split):
        for position in range(-passed % step, len(batch), step):
            yield batch.select(names).slice(position, 1).to_pylist()[0]
        passed += len(batch)


def _flat(values: list[Any] | None) -> list[Any]:
    if values and isinstance(values[0], list):
        return [leaf for member in values for leaf in _flat(member)]
    return values or []
