"""A base model's folder, rewritten for another vocabulary."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from vocabsmith.jsonfiles import Json, read_json
from vocabsmith.model.architecture import auto_class
from vocabsmith.model.card import card_metadata, front_matter
from vocabsmith.model.checkpoint import Tensor
from vocabsmith.model.config_ids import refuse_unsupported
from vocabsmith.model.configs import renumbered
from vocabsmith.model.files import CARD, CONFIG
from vocabsmith.model.folder import ModelFolder
from vocabsmith.model.rows import RowPlan
from vocabsmith.model.side_files import carry_side_files
from vocabsmith.model.tables import Table, count_parameters
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.named_classes import class_defaults, forced_class
from vocabsmith.tokenizer.roles import role_tokens
from vocabsmith.tokenizer.tokenizer import Tokenizer

_ROWS_PER_BLOCK = 1024


def write_model(
    source: Path,
    base: Tokenizer,
    result: Tokenizer,
    target: Path,
    label: str,
    repository: str | None = None,
) -> Json:
    """Write the model at `source` and the tokenizer `result` to `target`, and say what changed.

    `repository` is the base's id on the Hub, for the card.
    """
    model = ModelFolder(source, label)
    checkpoint = model.checkpoint
    refuse_unsupported(read_json(source / CONFIG), label)
    configs, tables = model.configs, model.tables
    plan = RowPlan.of(base, result, configs.rows(label), label)
    edited_configs, notes = renumbered(configs, base, result, plan.rows, label)
    tensors = [
        _gathered(tables[t.name], plan) if t.name in tables else t for t in checkpoint.tensors
    ]
    parameters = count_parameters(tensors, tables, tied=configs.tied)
    save_tokenizer(_beside(configs.model, result), target)
    edited_configs.write(target)
    card = card_metadata(source, repository)
    (target / CARD).write_bytes(front_matter(card).encode())
    notes += carry_side_files(source, target, base, result)
    replace(checkpoint, tensors=tensors).write(target, parameters)
    ordinary = (
        found for i, found in plan.pieces.items() if result.tokens[i] not in result.added_tokens
    )
    if unspelt := sum(not found for found in ordinary):
        notes.append(
            f"The base cannot spell {unspelt:,} of the new tokens; each starts as the mean of "
            "all rows."
        )
    return {
        **model_sizes(source, target),
        "new_rows": len(plan.pieces),
        "auto_class": auto_class(configs.model),
        "loader": _loader(target),
        "card": card,
        "notes": notes,
    }


def model_sizes(source: Path, model: Path) -> Json:
    """The `parameters` and `file_bytes` of a base and of its edited copy."""
    sizes: Json = {"parameters": {}, "file_bytes": {}}
    for side, folder in (("base", source), ("result", model)):
        saved = ModelFolder(folder)
        tensors, tied = saved.checkpoint.tensors, saved.configs.tied
        sizes["parameters"][side] = count_parameters(tensors, saved.tables, tied=tied)
        sizes["file_bytes"][side] = saved.checkpoint.file_bytes(folder)
    return sizes


def _loader(model: Path) -> str:
    """The class that users hand text to."""
    if (model / "modules.json").is_file():
        return "SentenceTransformer"
    return "AutoProcessor" if any(model.glob("*processor_config.json")) else "AutoTokenizer"


def _beside(model_config: Json, result: Tokenizer) -> Tokenizer:
    """A forced class would add its default tokens past the last row, unless told not to."""
    forced = forced_class(model_config.get("model_type"))
    defaults = role_tokens(class_defaults(forced)) if forced else {}
    unset = {role: None for role, token in defaults.items() if token not in result.ids}
    return replace(result, config=unset | result.config, renamings=())


def _gathered(table: Table, plan: RowPlan) -> Tensor:
    tensor, base_rows = table.tensor, table.rows
    origins, pieces = plan.for_table(base_rows)

    def blocks() -> Iterator[bytes]:
        values = table.read()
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
