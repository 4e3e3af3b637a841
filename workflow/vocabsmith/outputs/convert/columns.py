"""Which columns of a tokenized dataset hold token ids, and which depend on how text was split."""

import json
import re
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pyarrow as pa

from vocabsmith.errors import VocabsmithError
from vocabsmith.model.id_fields import Declared
from vocabsmith.outputs.convert.batches import read_batches
from vocabsmith.outputs.convert.dataset_files import DatasetSplit
from vocabsmith.outputs.convert.labels import LabelKind, label_kind
from vocabsmith.outputs.convert.list_columns import (
    integers,
    is_flat_list,
    is_list,
    leaf_type,
    leaves,
    lengths,
)
from vocabsmith.outputs.convert.other_columns import ONE_ID, doubtful_columns
from vocabsmith.tokenizer.tokenizer import Tokenizer

_IDS = re.compile(
    r"(.+[_.])?(input|token)_ids(_\w+)?"
    r"|(prompt|completion|response|chosen|rejected|source|target|output)_ids"
)
_LABELS = re.compile(r"(.+[_.])?(labels?|targets?)(_\w+)?")
_FOLLOWS_TEXT = re.compile(r".*(mask(?!ed)|token_type_ids|position_ids|word_ids)\w*")
_POSITIONS = re.compile(r"(start|end)_positions?|(prompt|prefix|seq)_?len(gth)?s?|cu_seq_?lens")
_COUNTS = re.compile(r".*(len|length|tokens|token_count)")
_ROWS_JUDGED = 1000


@dataclass
class IdColumn:
    """A column of token ids, with the columns that must change when its tokens do."""

    ids: str
    copies: list[str] = field(default_factory=list)
    """Labels that repeat the ids, or are -100."""
    alongside: list[str] = field(default_factory=list)
    """Masks and the like: one value per token, which belongs to the text under that token."""
    counts: dict[str, bool] = field(default_factory=dict)
    """Numbers of tokens, each with whether it includes padding."""
    obstacles: dict[str, str] = field(default_factory=dict)
    """Columns that cannot follow a new split, each with the reason."""

    @property
    def per_token(self) -> list[str]:
        return [self.ids, *self.copies, *self.alongside]

    @property
    def attention_mask(self) -> str | None:
        return next((name for name in self.alongside if "attention_mask" in name), None)


@dataclass
class TokenColumns:
    """What each column of a split is, as far as token ids go."""

    sequences: list[IdColumn]
    notes: list[str]
    single_ids: list[str] = field(default_factory=list)
    """Columns of one token id a row."""
    doubtful: list[str] = field(default_factory=list)
    """Columns that could hold token ids, and of which the user has not said."""

    @property
    def id_columns(self) -> list[str]:
        return [name for each in self.sequences for name in (each.ids, *each.copies)]


def token_columns(
    split: DatasetSplit, base: Tokenizer, declared: Declared | None = None
) -> TokenColumns:
    """Sort a split's columns by their names and first rows, unless the user has said."""
    columns, features = _first_rows(split)
    said, label = declared or {}, split.label
    numbers = [n for n, c in columns.items() if is_list(c.type) and _has_integers(c.type)]
    inputs = [name for name in numbers if _IDS.fullmatch(name) and said.get(name, True)]
    inputs = inputs or [n for n in numbers if n in ("ids", "tokens") and said.get(n, True)]
    # Declared labels may still repeat the inputs.
    inputs += [n for n in numbers if said.get(n) and n not in inputs and not _LABELS.fullmatch(n)]
    if not inputs:
        raise VocabsmithError(
            f"{label} has no column of token ids; its columns are {', '.join(columns)[:500]}. "
            "Store them as lists of integers, and name the column input_ids or in id_fields."
        )
    sequences = [IdColumn(name) for name in inputs]
    layout, placed = TokenColumns(sequences, []), set(inputs)
    for name in numbers:
        if name not in placed and _LABELS.fullmatch(name) and not _FOLLOWS_TEXT.fullmatch(name):
            owner = _owner(name, [each for each in sequences if each.ids in inputs], columns)
            holds_ids = False if "ClassLabel" in features.get(name, "") else said.get(name)
            _place_labels(name, owner, layout, columns, holds_ids, base, label)
            placed.add(name)
    for name, column in columns.items():
        if name in placed:
            continue
        if pa.types.is_integer(column.type) and said.get(name, bool(ONE_ID.fullmatch(name))):
            layout.single_ids.append(name)
            continue
        if any(is_id and (n == name or n.startswith(f"{name}.")) for n, is_id in said.items()):
            raise VocabsmithError(
                f"id_fields names {name} of {label}, which is {str(column.type)[:200]}. Token ids "
                "must be integers in a column of their own; Dataset.flatten() unpacks a nested one."
            )
        _place_other(name, column, layout, columns)
        if "ClassLabel" not in features.get(name, ""):
            layout.doubtful += doubtful_columns(name, column, base, said)
    for each in sequences:
        if not is_flat_list(columns[each.ids].type):
            each.obstacles[each.ids] = "holds several texts in each row"
        if each.ids == "decoder_input_ids":
            each.obstacles[each.ids] = "must stay the labels, shifted (the model can derive it)"
    return layout


def undecided(name: str, label: str, what: str = "token ids") -> VocabsmithError:
    """Return the error that asks whether a column holds token ids."""
    return VocabsmithError(
        f"In {label}, {name} could hold {what}. If they are token ids, give the entry "
        f"id_fields: {{{name}: true}}; if not, {{{name}: false}}."
    )


def _first_rows(split: DatasetSplit) -> tuple[dict[str, pa.Array], dict[str, str]]:
    """Return each column's first values, and its `datasets` feature as text."""
    batches, label = [], split.label
    for batch in read_batches(split):
        batches.append(batch)
        if sum(map(len, batches)) >= _ROWS_JUDGED:
            break
    if not batches:
        raise VocabsmithError(f"{label} has no data files. Save the dataset again, with its rows.")
    table = pa.Table.from_batches(batches)
    for column in table.schema:
        is_plain = is_list(column.type) and not pa.types.is_nested(leaf_type(column.type))
        if not is_plain and (column.name == "input_ids" or "input_ids" in str(column.type)):
            raise VocabsmithError(
                f"In {label}, {column.name} is {column.type}. Token ids must be lists of "
                "integers in a column of their own; Dataset.flatten() unpacks a nested one."
            )
    described = json.loads((table.schema.metadata or {}).get(b"huggingface", b"{}"))
    features = described.get("info", {}).get("features") or {}
    columns = {name: table[name].combine_chunks() for name in table.column_names}
    return columns, {name: str(feature) for name, feature in features.items()}


def _has_integers(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(leaf_type(kind)))


def _owner(name: str, sequences: list[IdColumn], columns: dict[str, pa.Array]) -> IdColumn | None:
    """Return the id column that is as long as this one in every row; of several, the best named."""

    def kinship(sequence: IdColumn) -> tuple[int, int]:
        words = set(re.split("[_.]", sequence.ids)) - {"input", "ids"}
        own = set(re.split("[_.]", name)) | ({"labels"} if name.startswith("decoder_") else set())
        return len(words & own), -len(words - own)

    sizes = lengths(columns[name])
    aligned = [each for each in sequences if np.array_equal(lengths(columns[each.ids]), sizes)]
    return max(aligned, key=kinship, default=None)


def _place_labels(
    name: str,
    owner: IdColumn | None,
    layout: TokenColumns,
    columns: dict[str, pa.Array],
    holds_ids: bool | None,
    base: Tokenizer,
    label: str,
) -> None:
    values = integers(leaves(columns[name]))
    ids = integers(leaves(columns[owner.ids])) if owner else None
    ids = ids if ids is not None and len(ids) == len(values) else None
    kind = LabelKind.CLASSES if holds_ids is False else label_kind(values, ids, base)
    if holds_ids and kind in (LabelKind.CLASSES, LabelKind.UNCLEAR):
        kind = LabelKind.TARGET if ids is None else LabelKind.DERIVED
    if kind is LabelKind.UNCLEAR:
        raise undecided(name, label, "classes or token ids")
    if kind is LabelKind.COPY and owner:
        owner.copies.append(name)
    elif kind is LabelKind.CLASSES:
        layout.notes.append(f"{name} holds classes, not token ids, and is left as it was.")
        if owner:
            owner.obstacles[name] = "gives each token a class"
    else:
        layout.sequences.append(own := IdColumn(name))
        if kind is LabelKind.DERIVED and owner:
            own.obstacles[name] = owner.obstacles[name] = f"is {owner.ids}, shifted or masked"


def _place_other(
    name: str, column: pa.Array, layout: TokenColumns, columns: dict[str, pa.Array]
) -> None:
    if is_list(column.type) and (owner := _owner(name, layout.sequences, columns)):
        if not is_flat_list(column.type) or _varies_by_token(name, column):
            owner.obstacles[name] = "has a value of its own for each token"
        else:
            owner.alongside.append(name)
    elif not _has_integers(column.type) or (
        not is_list(column.type) and _COUNTS.fullmatch(name) and _place_count(name, layout, columns)
    ):
        return
    elif _POSITIONS.fullmatch(name):
        layout.sequences[0].obstacles[name] = "holds positions among the tokens"


def _varies_by_token(name: str, column: pa.Array) -> bool:
    if _FOLLOWS_TEXT.fullmatch(name):
        return False
    rows = [row for row in column.to_pylist() if row]
    changes = sum(left != right for row in rows for left, right in pairwise(row))
    return name.endswith("tags") or changes > sum(map(len, rows)) / 2


def _place_count(name: str, layout: TokenColumns, columns: dict[str, pa.Array]) -> bool:
    values = integers(columns[name])
    for each in layout.sequences:
        masks = [n for n in columns if "attention_mask" in n and is_flat_list(columns[n].type)]
        masks = [mask for mask in masks if _owner(mask, layout.sequences, columns) is each]
        attended = [sum(row or ()) for row in columns[masks[0]].to_pylist()] if masks else None
        for with_padding, sizes in ((True, lengths(columns[each.ids])), (False, attended)):
            if sizes is not None and np.array_equal(values, sizes):
                each.counts[name] = with_padding
                return True
    return False
