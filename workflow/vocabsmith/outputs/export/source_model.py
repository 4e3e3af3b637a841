"""What the exports that edit a source share: the result's own model gives their new rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.model.embeddings import Table
from vocabsmith.model.folder import ModelFolder
from vocabsmith.model.rows import ReadRows, RowPlan
from vocabsmith.model.spare_tokens import blank_rows, put_to_use
from vocabsmith.tokenizer.id_map import NO_ID, base_ids
from vocabsmith.tokenizer.tokenizer import Tokenizer

TableKind: TypeAlias = Literal["input", "output", "bias"]
_COMPARED_ROWS = 2000


def not_the_base(label: str, cause: str) -> VocabsmithError:
    return VocabsmithError(
        f"{label} is not the base's model: {cause}. The source has to be the model that the first "
        "base came from, before any edit."
    )


@dataclass(frozen=True)
class ResultModel:
    folder: Path

    @cached_property
    def _tables(self) -> dict[TableKind, Table]:
        found: dict[TableKind, Table] = {}
        for table in ModelFolder(self.folder).tables.values():
            is_bias = table.tensor.elements == table.rows
            found.setdefault("input" if table.is_input else "bias" if is_bias else "output", table)
        tied = found.get("input") or found["output"]
        return {"input": tied, "output": tied, **found}

    def rows(self, kind: TableKind, ids: Iterable[int]) -> dict[int, NDArray[np.float32]]:
        """Return these rows by their ids; none if the model has no such table."""
        if not (wanted := list(ids)) or (table := self._tables.get(kind)) is None:
            return {}
        values = table.read()
        return {row: values[row].astype(np.float32) for row in wanted if row < table.rows}

    def has_tuned_head(self, plan: RowPlan) -> bool:
        inputs, outputs = self.rows("input", plan.pieces), self.rows("output", plan.pieces)
        return any(not np.array_equal(inputs[row], outputs[row]) for row in inputs)

    def require_same_rows(
        self,
        plan: RowPlan,
        source_rows: Callable[[NDArray[np.int64]], NDArray[np.float32]],
        rounding: float,
        label: str,
    ) -> None:
        """Raise unless the source has this model's embeddings. Tokens do not show fine-tuning."""
        kept = np.flatnonzero((plan.known != NO_ID) & (plan.known < plan.base_rows))
        rows = self.rows("input", kept[:: len(kept) // _COMPARED_ROWS + 1].tolist())
        ours, theirs = np.array(list(rows.values())), source_rows(plan.known[list(rows)])
        if ours.shape != theirs.shape:
            raise not_the_base(
                label, f"its rows have {theirs.shape[1]} values, not {ours.shape[1]}"
            )
        # The median passes over tokens that one entry dropped and a later one learnt again.
        errors = np.linalg.norm(ours - theirs, axis=1) / (np.linalg.norm(ours, axis=1) + 1e-12)
        if (error := np.median(errors)) > rounding:
            cause = (
                f"its embeddings differ from the base's by {error:.1%}, more than rounding would"
            )
            raise not_the_base(label, cause)


def export_plan(
    base: Tokenizer,
    result: Tokenizer,
    rows: int,
    tables: Iterable[ReadRows],
    model: ResultModel | None,
    label: str,
) -> RowPlan:
    """Plan the rows of a source that has this many, in its `tables`. An export is never padded.

    It resets the rows that the result's `model` has reset. Without one, it finds the blank rows
    that were put to use.
    """
    if model:
        origins = base_ids(base, result)[ModelFolder(model.folder).new_ids or []].tolist()
        reset = [row for row in origins if row != NO_ID and row < rows]
    else:
        used = list(put_to_use(base, result).values())
        reset = [row for read in tables for row in blank_rows(read, rows, used)]
    return RowPlan.of(base, result, rows, label, reset)


def file_sizes(source: Iterable[Path], export: Iterable[Path]) -> Json:
    sizes = (sum(file.stat().st_size for file in files) for files in (source, export))
    return {"file_bytes": dict(zip(("base", "result"), sizes, strict=True))}
