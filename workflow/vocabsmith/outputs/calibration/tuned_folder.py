"""A model folder with tuned weights written into it."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vocabsmith.jsonfiles import write_json
from vocabsmith.model.architecture import text_sections
from vocabsmith.model.checkpoint import Tensor
from vocabsmith.model.embeddings import Table, count_parameters
from vocabsmith.model.files import CONFIG
from vocabsmith.model.folder import ModelFolder

_ROWS_PER_BLOCK = 1024


@dataclass(frozen=True)
class LowRank:
    """An update of a weight: the product of two thin matrices."""

    left: NDArray[np.float32]
    right: NDArray[np.float32]


@dataclass(frozen=True)
class Tuned:
    """What tuning found: the rows of the tokens `ids`, and updates of the layers."""

    ids: list[int]
    inputs: NDArray[np.float32]
    outputs: NDArray[np.float32]
    biases: NDArray[np.float32] | None
    updates: dict[str, LowRank]
    """By the name of a layer's weight."""
    head: str
    """The name of the head's module."""
    body: str
    """The name of the module that holds everything but the head."""
    unties: bool
    """Whether the head stops sharing the embeddings' weights."""
    tokens: int
    """How many tokens of text they were tuned on."""
    replayed_texts: int


def write_tuned(model: Path, tuned: Tuned, target: Path) -> None:
    """Write `model` to `target` with these rows and updates."""
    saved = ModelFolder(model)
    checkpoint, configs = saved.checkpoint, saved.configs
    tables = _untied(saved.tables, tuned) if tuned.unties else saved.tables
    stored = {tensor.name: tensor for tensor in checkpoint.tensors}
    stored |= {name: _with_rows(table, tuned) for name, table in tables.items()}
    stored |= {name: _updated(stored[name], update) for name, update in tuned.updates.items()}
    tensors = list(stored.values())
    parameters = count_parameters(tensors, tables, tied=configs.tied and not tuned.unties)
    if tuned.unties and not any(name.startswith(f"{tuned.body}.") for name in stored):
        # Saved without its head, as GPT-2 was. A file that has a head must name the body too.
        tensors = [
            tensor
            if tensor.name.startswith(f"{tuned.head}.")
            else replace(tensor, name=f"{tuned.body}.{tensor.name}")
            for tensor in tensors
        ]
    shutil.copytree(
        model,
        target,
        dirs_exist_ok=True,
        ignore=lambda folder, _: list(checkpoint.metadata) if Path(folder) == model else [],
    )
    replace(checkpoint, tensors=tensors).write(target, parameters)
    if tuned.unties:
        for _, section in text_sections(configs.model):
            section["tie_word_embeddings"] = False
        write_json(target / CONFIG, configs.model)


def _untied(tables: dict[str, Table], tuned: Tuned) -> dict[str, Table]:
    width = tuned.inputs.shape[1:]
    shared = next(t for t in tables.values() if t.is_input and t.tensor.shape[1:] == width)
    head = replace(shared.tensor, name=f"{tuned.head}.weight")
    return {**tables, head.name: Table(head, 0, is_input=False)}


def _with_rows(table: Table, tuned: Tuned) -> Tensor:
    tensor = table.tensor
    rows = tuned.inputs if table.is_input else tuned.outputs
    if len(tensor.shape) == 1 and tuned.biases is not None:
        rows = tuned.biases
    if table.axis != 0 or tensor.shape[1:] != rows.shape[1:]:
        return tensor

    def blocks() -> Iterator[bytes]:
        values = tensor.read()
        # A special token may lack a row.
        has_row = np.array(tuned.ids, np.int64) < len(values)
        values[np.array(tuned.ids, np.int64)[has_row]] = rows[has_row]
        for start in range(0, len(values), _ROWS_PER_BLOCK):
            yield values[start : start + _ROWS_PER_BLOCK].tobytes()

    return replace(tensor, blocks=blocks)


def _updated(tensor: Tensor, update: LowRank) -> Tensor:
    def blocks() -> Iterator[bytes]:
        values = tensor.read()
        yield (values + update.left @ update.right).astype(values.dtype).tobytes()

    return replace(tensor, blocks=blocks)
