"""A base model's folder, rewritten for another vocabulary."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from vocabsmith.jsonfiles import Json, read_json
from vocabsmith.limits import padded
from vocabsmith.model.architecture import auto_class, generates
from vocabsmith.model.checkpoint import Tensor
from vocabsmith.model.config_ids import refuse_unsupported
from vocabsmith.model.configs import renumbered, suppress
from vocabsmith.model.embeddings import Table, count_parameters
from vocabsmith.model.files import CARD, CONFIG, is_licence, names_in
from vocabsmith.model.folder import ModelFolder
from vocabsmith.model.id_fields import Declared
from vocabsmith.model.rows import ROWS_PER_BLOCK, RowPlan
from vocabsmith.outputs.model.card import card_metadata, front_matter
from vocabsmith.outputs.model.modules import embedder_class, refuse_unfollowable
from vocabsmith.outputs.model.new_ids import write_new_ids
from vocabsmith.outputs.model.resetting import Reset, rows_to_reset
from vocabsmith.outputs.model.side_files import (
    edited_side_files,
    left_behind_notes,
    private_notes,
    write_side_files,
)
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.id_map import base_ids
from vocabsmith.tokenizer.named_classes import class_defaults, forced_class
from vocabsmith.tokenizer.roles import role_tokens
from vocabsmith.tokenizer.tokenizer import Tokenizer


def write_model(
    source: Path,
    base: Tokenizer,
    result: Tokenizer,
    target: Path,
    label: str,
    repository: str | None = None,
    declared: Declared | None = None,
    unfetched: Sequence[str] = (),
    reset: Reset = (),
    multiple: int | None = None,
) -> Json:
    """Write the model at `source` and the tokenizer `result` to `target`, and say what changed.

    `repository` is the base's id on the Hub, for the card. `unfetched` are its other files there.
    `multiple` is the entry's `pad_to_multiple_of`.
    """
    model = ModelFolder(source, label, declared)
    checkpoint = model.checkpoint
    refuse_unsupported(read_json(source / CONFIG), label)
    available = [*names_in(source), *unfetched]
    refuse_unfollowable(source, available, label)
    configs, tables = model.configs, model.tables
    afresh, reset_notes = rows_to_reset(model, base, result, reset)
    rows = padded(len(result), multiple) if multiple else None
    plan = RowPlan.of(base, result, configs.rows(label), label, afresh, rows)
    edited_configs, notes = renumbered(configs, base, result, plan.rows, label)
    notes += reset_notes
    if rows and rows > len(result) and generates(configs.model):
        suppress(edited_configs, list(range(len(result), rows)))
    side_files = edited_side_files(source, base, result, plan.rows, configs.declared)
    tensors = [
        gathered(tables[t.name], plan) if t.name in tables else t for t in checkpoint.tensors
    ]
    parameters = count_parameters(tensors, tables, tied=configs.tied)
    save_tokenizer(_beside(configs.model, result), target)
    edited_configs.write(target)
    card = card_metadata(source, repository)
    (target / CARD).write_bytes(front_matter(card).encode())
    write_side_files(side_files, target)
    write_new_ids(model, plan, target)
    notes += [*left_behind_notes(source, available), *private_notes(source)]
    replace(checkpoint, tensors=tensors).with_reset_rows(plan.reset).write(target, parameters)
    reset_ids = np.flatnonzero(np.isin(base_ids(base, result), list(afresh))).tolist()
    new = plan.pieces.keys() - set(reset_ids)
    ordinary = (plan.pieces[i] for i in new if result.tokens[i] not in result.added_tokens)
    if unspelt := sum(not found for found in ordinary):
        notes.append(
            f"The base cannot spell {unspelt:,} of the new tokens; each starts near the mean "
            "of all rows."
        )
    return {
        **model_sizes(source, target),
        "new_rows": len(new),
        "reset_rows": len(reset_ids),
        "spare_rows": max(plan.rows - len(result), 0),
        "auto_class": auto_class(configs.model),
        "loader": _loader(target),
        "card": card,
        "licence_files": list(filter(is_licence, side_files)),
        "notes": notes,
    }


def model_sizes(source: Path, model: Path) -> Json:
    """Return the `parameters` and `file_bytes` of a base and of its edited copy."""
    sizes: Json = {"parameters": {}, "file_bytes": {}}
    for side, folder in (("base", source), ("result", model)):
        saved = ModelFolder(folder)
        tensors, tied = saved.checkpoint.tensors, saved.configs.tied
        sizes["parameters"][side] = count_parameters(tensors, saved.tables, tied=tied)
        sizes["file_bytes"][side] = saved.checkpoint.file_bytes(folder)
    return sizes


def _loader(model: Path) -> str:
    """Return the class that users hand text to."""
    if (model / "modules.json").is_file():
        return embedder_class(model)
    return "AutoProcessor" if any(model.glob("*processor_config.json")) else "AutoTokenizer"


def _beside(model_config: Json, result: Tokenizer) -> Tokenizer:
    """Return the tokenizer as it has to be saved beside this model.

    A class that transformers forces on it would add its default tokens past the last row, unless
    their roles are set to none.
    """
    forced = forced_class(model_config.get("model_type"))
    defaults = role_tokens(class_defaults(forced)) if forced else {}
    unset = {role: None for role, token in defaults.items() if token not in result.ids}
    return replace(result, config=unset | result.config, renamings=())


def gathered(table: Table, plan: RowPlan) -> Tensor:
    """Return a table with the result's rows. They are worked out as the file is written."""
    tensor, base_rows = table.tensor, table.rows
    origins, fresh = plan.for_table(base_rows)

    def blocks() -> Iterator[bytes]:
        values = table.read()
        step = len(origins) if table.axis else ROWS_PER_BLOCK
        starts = plan.starts(values.__getitem__)
        for start in range(0, len(origins), step):
            block = values[origins[start : start + step]]
            for row in fresh.intersection(range(start, start + len(block))):
                block[row - start] = starts(row)
            yield block.swapaxes(0, table.axis).tobytes()

    shape = (*tensor.shape[: table.axis], len(origins), *tensor.shape[table.axis + 1 :])
    return replace(tensor, shape=shape, size=tensor.size // base_rows * len(origins), blocks=blocks)
