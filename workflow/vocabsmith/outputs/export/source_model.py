"""The result's own model, held against an export's source. It gives the export's new rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64

from vocabsmith.errors import VocabsmithError
from vocabsmith.model.embeddings import Table
from vocabsmith.model.folder import ModelFolder
from vocabsmith.model.rows import RowPlan
from vocabsmith.tokenizer.id_map import NO_ID

Side: TypeAlias = Literal["input", "output", "bias"]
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
    def _tables(self) -> dict[Side, Table]:
        found: dict[Side, Table] = {}
        for table in ModelFolder(self.folder).tables.values():
            is_bias = table.tensor.elements == table.rows
            found.setdefault("input" if table.is_input else "bias" if is_bias else "output", table)
        tied = found.get("input") or found["output"]
        return {"input": tied, "output": tied, **found}

    def rows(self, side: Side, ids: Iterable[int]) -> dict[int, NDArray[np.float32]]:
        """By id; empty for a table that the model lacks."""
        if not (wanted := list(ids)) or (table := self._tables.get(side)) is None:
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
        """A fine-tuned model has its base's tokens, so only the weights tell the two apart."""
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


def require_same_layers(source: Path, model: Path) -> None:
    """An export keeps every layer of its source, so the result's model has to have kept them."""
    # By content: calibrate may put a prefix on the names.
    before = {checksum for _, checksum in _layers(source)}
    for name, checksum in _layers(model):
        if checksum not in before:
            raise VocabsmithError(
                f"it moves only the rows of tokens, but {name} of the result's model has "
                "changed too. Remove it, and convert the folder model/ with the runtime's own tool."
            )


def _layers(folder: Path) -> Iterable[tuple[str, int]]:
    """Each tensor that is not a table, with its checksum."""
    model = ModelFolder(folder)
    for tensor in (t for t in model.checkpoint.tensors if t.name not in model.tables):
        checksum = xxh3_64()
        for block in tensor.blocks():
            checksum.update(block)
        yield tensor.name, checksum.intdigest()
