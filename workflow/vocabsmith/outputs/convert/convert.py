"""A dataset that was tokenized with the base, rewritten to the result's ids."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json, write_json
from vocabsmith.model.id_fields import Declared
from vocabsmith.outputs.convert.batches import read_batches, write_split
from vocabsmith.outputs.convert.columns import IdColumn, TokenColumns, token_columns, undecided
from vocabsmith.outputs.convert.dataset_files import DatasetSplit, dataset_splits
from vocabsmith.outputs.convert.list_columns import (
    integers,
    leaf_type,
    leaves,
    lengths,
    retyped,
    row_of_each_leaf,
    with_leaves,
)
from vocabsmith.outputs.convert.realigning import realigned
from vocabsmith.outputs.convert.resplitting import Resplitter, survivors_split_alike
from vocabsmith.outputs.saved_datasets import SPLITS_FILE
from vocabsmith.progress import progress_bar
from vocabsmith.tokenizer.id_map import NO_ID, result_ids
from vocabsmith.tokenizer.tokenizer import Tokenizer


def convert_dataset(
    source: Path,
    base: Tokenizer,
    result: Tokenizer,
    target: Path,
    *,
    same_split: bool,
    declared: Declared | None = None,
) -> Json:
    """Write what `datasets.load_from_disk` opens. `same_split` says that only ids moved."""
    splits = dataset_splits(source)
    converter = _Converter(base, result, same_split=same_split)
    layouts = [(split, token_columns(split, base, declared)) for split in splits]
    for split, layout in layouts:
        if layout.doubtful and converter.moves_ids:
            raise undecided(layout.doubtful[0], split.label)
    rows, notes = 0, []
    for split, layout in layouts:
        rows += write_split(converter.batches(split, layout), split, target / split.name)
        notes += layout.notes
    if splits[0].name:
        write_json(target / SPLITS_FILE, {"splits": [split.name for split in splits]})
    if converter.resized_rows:
        notes.append(
            f"{converter.resized_rows:,} rows changed length; the longest of them now has "
            f"{converter.longest:,} tokens. No text is cut off: pad or pack again if you need "
            "one length."
        )
    notes = list(dict.fromkeys(notes))
    return {"rows": rows, "reencoded_rows": converter.reencoded_rows, "notes": notes}


class _Converter:
    def __init__(self, base: Tokenizer, result: Tokenizer, *, same_split: bool) -> None:
        self._size, self._new_ids = len(result), result_ids(base, result)
        self._unused = np.zeros(len(base), bool)
        self._unused[base.dropped_ids] = True
        self.moves_ids = bool((self._new_ids != np.arange(len(base)))[~self._unused].any())
        self._base = base
        self._every_row = not (same_split or survivors_split_alike(base, result))
        self._ragged = self._every_row or bool(((self._new_ids == NO_ID) & ~self._unused).any())
        self._resplitter = Resplitter(base, result)
        self._pad_id = base.role_id("pad_token")
        if base.config.get("pad_token") == base.config.get("eos_token"):
            self._pad_id = None  # Without a mask, such a token may well end a text.
        self.reencoded_rows = self.resized_rows = self.longest = 0

    def batches(self, split: DatasetSplit, layout: TokenColumns) -> Iterator[pa.RecordBatch]:
        with progress_bar(f"Converting {split.label}", unit="row") as bar:
            for batch in read_batches(split):
                yield self._converted(batch, layout, split.label)
                bar.update(len(batch))

    def _converted(self, batch: pa.RecordBatch, layout: TokenColumns, label: str) -> pa.RecordBatch:
        schema = self._schema(batch.schema, layout)
        columns = dict(zip(batch.schema.names, batch.columns, strict=True))
        reencoded, resized = np.zeros((2, len(batch)), bool)
        for sequence in layout.sequences:
            stale = (lengths(batch[sequence.ids]) > 0) & self._every_row
            for name in (sequence.ids, *sequence.copies):
                columns[name], lost = self._renumbered(batch[name], f"In {label}, {name}")
                stale[lost] = True
            if stale.any():
                for name, new in self._reencoded(batch, stale, sequence, schema, label).items():
                    columns[name] = _merged(columns[name].cast(new.type), new, stale)
                sizes = lengths(columns[sequence.ids])
                changed = sizes != lengths(batch[sequence.ids])
                self.longest = max(self.longest, int(sizes[changed].max(initial=0)))
                reencoded, resized = reencoded | stale, resized | changed
        for name in layout.single_ids:
            columns[name], lost = self._renumbered(batch[name], f"In {label}, {name}")
            if len(lost):
                token = self._base.readable_at(batch[name][int(lost[0])].as_py())
                raise VocabsmithError(
                    f"In {label}, {name} holds the token {token!r}, which the result does not "
                    "have, and one id has no room for its pieces. Keep every token of that column "
                    "with keep_tokens, or remove the column."
                )
        self.reencoded_rows += int(reencoded.sum())
        self.resized_rows += int(resized.sum())
        arrays = [columns[field.name].cast(field.type) for field in schema]
        return pa.RecordBatch.from_arrays(arrays, schema=schema)

    def _schema(self, schema: pa.Schema, layout: TokenColumns) -> pa.Schema:
        """Return the old schema, with room for the new ids and for rows that change length."""
        per_token = [name for sequence in layout.sequences for name in sequence.per_token]
        for name in (*per_token, *layout.single_ids):
            field = schema.field(name)
            leaf = leaf_type(field.type)
            if name in (*layout.id_columns, *layout.single_ids):
                bits = leaf.bit_width - pa.types.is_signed_integer(leaf)
                leaf = leaf if self._size <= 1 << bits else pa.int32()
            widened = field.with_type(retyped(field.type, leaf, ragged=self._ragged))
            schema = schema.set(schema.get_field_index(name), widened)
        return schema

    def _renumbered(self, column: pa.Array, where: str) -> tuple[pa.Array, NDArray[np.int64]]:
        """Return the column in new ids, and the rows that have a token without one."""
        values = leaves(column)
        old = integers(values)
        is_id = old >= 0
        places = old.clip(0, len(self._new_ids) - 1)
        if (foreign := is_id & ((old != places) | self._unused[places])).any():
            raise VocabsmithError(
                f"{where} has the id {old[foreign][0]:,}, which is not one of the base's "
                f"{len(self._new_ids):,} tokens. Was the dataset made with another tokenizer?"
            )
        new = self._new_ids[places]
        lost = is_id & (new == NO_ID)
        missing = values.is_null().to_numpy(zero_copy_only=False) if values.null_count else None
        renumbered = pa.array(np.where(is_id, new.clip(min=0), old), mask=missing)
        rows = row_of_each_leaf(column)[lost] if lost.any() else np.zeros(0, np.int64)
        return with_leaves(column, renumbered), rows

    def _reencoded(
        self,
        batch: pa.RecordBatch,
        stale: NDArray[np.bool_],
        sequence: IdColumn,
        schema: pa.Schema,
        label: str,
    ) -> dict[str, pa.Array]:
        for name, reason in sequence.obstacles.items():
            raise VocabsmithError(
                f"{label} cannot be converted: the steps change how its text splits, and {name} "
                f"{reason}. Remove that column, or tokenize the dataset again from its text."
            )
        rows = batch.select(sequence.per_token).filter(pa.array(stale)).to_pylist()
        new = realigned(rows, sequence, self._resplitter, self._pad_id, label)
        return {
            name: pa.array([row[name] for row in new], schema.field(name).type) for name in new[0]
        }


def _merged(old: pa.Array, new: pa.Array, stale: NDArray[np.bool_]) -> pa.Array:
    """Return `old`, with the rows of `new` in turn where `stale` is true."""
    positions = np.where(stale, len(old) + stale.cumsum() - 1, np.arange(len(old)))
    return pa.concat_arrays([old, new]).take(positions)
