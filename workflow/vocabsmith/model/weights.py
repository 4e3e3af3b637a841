"""A base model's folder, rewritten for another vocabulary."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json, read_json
from vocabsmith.model.architecture import auto_class
from vocabsmith.model.checkpoint import Checkpoint, Tensor
from vocabsmith.model.config_ids import refuse_unsupported
from vocabsmith.model.configs import Configs, renumbered
from vocabsmith.model.files import CONFIG, companion_names, names_in
from vocabsmith.model.pieces import new_token_pieces
from vocabsmith.model.tables import Table, count_parameters, find_tables
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.id_map import NO_ID, base_ids
from vocabsmith.tokenizer.tokenizer import Tokenizer

_ROWS_PER_BLOCK = 1024


def write_model(source: Path, base: Tokenizer, result: Tokenizer, target: Path, label: str) -> Json:
    """Write the model at `source` and the tokenizer `result` to `target`, and say what changed."""
    checkpoint = Checkpoint.open(source, label)
    refuse_unsupported(read_json(source / CONFIG), label)
    configs = Configs.read(source, label)
    base_rows = configs.rows(label)
    tables = find_tables(checkpoint.tensors, configs.model, base_rows, label)
    _require_rows(base, result, base_rows, label)
    # Spare rows stay, and take new tokens first, unless the point is a smaller model.
    rows = base_rows if min(len(base), base_rows) <= len(result) <= base_rows else len(result)
    edited_configs, notes = renumbered(configs, base, result, rows, label)
    origins, pieces = _origins(base, result, rows, base_rows), new_token_pieces(base, result)
    pieces = {i: [piece for piece in found if piece < base_rows] for i, found in pieces.items()}
    tensors = [
        _gathered(tables[tensor.name], origins, pieces) if tensor.name in tables else tensor
        for tensor in checkpoint.tensors
    ]
    parameters = count_parameters(tensors, tables, tied=configs.tied)
    save_tokenizer(result, target)
    edited_configs.write(target)
    _copy_companions(source, target)
    replace(checkpoint, tensors=tensors).write(target, parameters)
    if unspelt := sum(not found for found in pieces.values()):
        notes.append(
            f"The base cannot spell {unspelt:,} of the new tokens; each starts as the mean of "
            "all rows."
        )
    return {
        **model_sizes(source, target),
        "new_rows": len(pieces),
        "auto_class": auto_class(configs.model),
        "notes": notes,
    }


def model_sizes(source: Path, model: Path) -> Json:
    """The `parameters` and `file_bytes` of a base and of its edited copy."""
    sizes: Json = {"parameters": {}, "file_bytes": {}}
    for side, folder in (("base", source), ("result", model)):
        label = str(folder)
        checkpoint, configs = Checkpoint.open(folder, label), Configs.read(folder, label)
        tables = find_tables(checkpoint.tensors, configs.model, configs.rows(label), label)
        sizes["parameters"][side] = count_parameters(checkpoint.tensors, tables, tied=configs.tied)
        sizes["file_bytes"][side] = checkpoint.file_bytes(folder)
    return sizes


def _copy_companions(source: Path, target: Path) -> None:
    for name in companion_names(names_in(source)):
        (target / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(source / name, target / name)


def _require_rows(base: Tokenizer, result: Tokenizer, rows: int, label: str) -> None:
    """A token without a row is a fault, unless it is a special one that the result drops."""
    for token in base.tokens[rows:]:
        if token in result.ids or token not in base.special_tokens:
            raise VocabsmithError(
                f"The tokenizer of {label} has {len(base):,} tokens but the model has {rows:,} "
                f"rows: {base.readable(token)!r} (id {base.ids[token]:,}) has none. Check that the "
                "two belong together, and call resize_token_embeddings after adding tokens."
            )


def _origins(base: Tokenizer, result: Tokenizer, rows: int, base_rows: int) -> NDArray[np.int64]:
    """The base row that each row starts as. Spare rows and dropped ids stay where they were."""
    origins = np.minimum(np.arange(rows, dtype=np.int64), base_rows - 1)
    known = base_ids(base, result)
    np.copyto(origins[: len(result)], known, where=known != NO_ID)
    return origins


def _gathered(table: Table, origins: NDArray[np.int64], pieces: dict[int, list[int]]) -> Tensor:
    tensor = table.tensor
    base_rows = tensor.shape[table.axis]

    def blocks() -> Iterator[bytes]:
        values = tensor.read().swapaxes(0, table.axis).reshape(base_rows, -1)
        step = len(origins) if table.axis else _ROWS_PER_BLOCK
        centre = None if all(pieces.values()) else values.mean(axis=0, dtype=np.float64)
        for start in range(0, len(origins), step):
            block = values[origins[start : start + step]]
            for row in pieces.keys() & range(start, start + len(block)):
                found = values[pieces[row]].astype(np.float64)
                block[row - start] = found.mean(axis=0) if len(found) else centre
            yield block.swapaxes(0, table.axis).tobytes()

    shape = (*tensor.shape[: table.axis], len(origins), *tensor.shape[table.axis + 1 :])
    return replace(tensor, shape=shape, size=tensor.size // base_rows * len(origins), blocks=blocks)
