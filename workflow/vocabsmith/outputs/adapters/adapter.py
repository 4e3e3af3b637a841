"""A saved PEFT adapter: which of its tensors go by token, and whether it can follow an edit."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json, read_json
from vocabsmith.model.architecture import shape_of
from vocabsmith.model.checkpoint import FLOAT_TYPES, Checkpoint, Tensor
from vocabsmith.model.embeddings import OTHER_MODALITY, TABLE_NAME, Table
from vocabsmith.model.files import is_licence

CONFIG, WEIGHTS = "adapter_config.json", "adapter_model.safetensors"
CHOSEN_ROWS = "trainable_tokens_delta"
"""The tensor with a row for each id of `trainable_token_indices`, in place of the table's."""

_PREFIX = "base_model.model."
_WRAPPERS = re.compile(r"\.(base_layer|token_adapter|modules_to_save|original_module)(?=\.)")
# The axis of each of a table's tensors that runs over tokens; None if it has none.
_INPUT_AXES = {"weight": 0, "lora_embedding_A": 1, "lora_embedding_B": None, CHOSEN_ROWS: None}
_OUTPUT_AXES = {
    **dict.fromkeys(("weight", "bias", "lora_B.weight", "lora_B.bias"), 0),
    **dict.fromkeys(("lora_A.weight", CHOSEN_ROWS), None),
}
# These keep tokens or other adapters outside their tensors.
_UNFOLLOWABLE_KINDS = ("CPT", "XLORA")
# Loading such an adapter first takes a part out of the base's weights, which depends on all rows.
_DECOMPOSING = ("pissa", "olora", "corda", "loftq", "lora_ga")
_LAYER = re.compile(r"\.(?:layers?|h|blocks?)\.(\d+)\.")


def adapter_file_names(available: list[str], label: str) -> list[str]:
    """Return the files that make up an adapter, and any licence."""
    if CONFIG not in available:
        raise VocabsmithError(f"{label} has no {CONFIG}. Name the folder that PEFT saved.")
    if WEIGHTS not in available:
        raise VocabsmithError(
            f"{label} has no {WEIGHTS}, and pickled weights can run code when read. If you trust "
            "them, load the adapter and call save_pretrained, which writes safetensors."
        )
    return [CONFIG, WEIGHTS, *(name for name in available if is_licence(name))]


def read_config(folder: Path, label: str) -> Json:
    """Read an adapter's config, and refuse a kind that cannot follow an edit."""
    config = read_json(folder / CONFIG)
    if not (kind := config.get("peft_type")):
        raise VocabsmithError(f"The {CONFIG} of {label} has no peft_type. Save the adapter again.")
    if kind in _UNFOLLOWABLE_KINDS:
        raise _cannot_follow(label, f"it is of the kind {kind}")
    return config


@dataclass(frozen=True)
class Adapter:
    """An adapter that fits its base's shape, and has nothing that an edit would break."""

    config: Json
    checkpoint: Checkpoint
    tables: dict[str, Table]
    """Its tensors with a place for each token, by name."""

    @classmethod
    def open(cls, folder: Path, label: str, model_config: Json) -> Self:
        """Read the config and the tensors' shapes. `model_config` is that of the base."""
        config, checkpoint = read_config(folder, label), Checkpoint.of_file(folder / WEIGHTS, label)
        _, layers, rows = shape_of(model_config)
        names = " ".join(tensor.name for tensor in checkpoint.tensors)
        deepest = max(map(int, _LAYER.findall(names)), default=0) + 1
        is_one_stack = not model_config.keys() & {"vision_config", "decoder_layers", "decoder"}
        most = max(layers, model_config.get("num_decoder_layers") or 0)
        if is_one_stack and 0 < most < deepest and not config.get("layer_replication"):
            raise of_another_base(label, f"it has {deepest} layers, and the base {most}")
        found = (_as_table(tensor, config, label) for tensor in checkpoint.tensors)
        tables = {table.tensor.name: table for table in found if table}
        for table in (table for table in tables.values() if rows and table.rows != rows):
            raise of_another_base(
                label, f"{table.tensor.name} has {table.rows:,} rows, and the base {rows:,}"
            )
        return cls(config, checkpoint, tables)

    @property
    def has_whole_tables(self) -> bool:
        """Whether it replaces a table of the model, and does not only add to one."""
        return any("lora_" not in name for name in self.tables)


def layer_of(tensor: Tensor) -> tuple[str, str]:
    """Return the base's layer that a tensor belongs to, and the tensor's name within it."""
    name = _WRAPPERS.sub("", tensor.name.removeprefix(_PREFIX))
    parts = name.split(".")
    at = next((i for i, part in enumerate(parts) if part.startswith("lora_")), len(parts) - 1)
    return ".".join(parts[:at]), ".".join(parts[at:])


def _as_table(tensor: Tensor, config: Json, label: str) -> Table | None:
    layer, part = layer_of(tensor)
    if not (match := TABLE_NAME.search(f"{layer}.weight")) or OTHER_MODALITY.search(layer):
        return None
    axes = _INPUT_AXES if match["input"] else _OUTPUT_AXES
    if part not in axes or tensor.dtype not in FLOAT_TYPES:
        kind = "DoRA" if config.get("use_dora") else config["peft_type"]
        raise _cannot_follow(label, f"it has {kind} on {layer}, which has a row for each token")
    start = str(config.get("init_lora_weights"))
    if part.startswith("lora_") and start.startswith(_DECOMPOSING):
        raise _cannot_follow(label, f"it starts {layer} by {start}, which depends on every row")
    axis = axes[part]
    return None if axis is None else Table(tensor, axis, is_input=bool(match["input"]))


def of_another_base(label: str, evidence: str) -> VocabsmithError:
    return VocabsmithError(
        f"{label} is an adapter of another model: {evidence}. Make the model that it was trained "
        "on the base. If you added tokens first, save that model with its tokenizer, and use it."
    )


def _cannot_follow(label: str, reason: str) -> VocabsmithError:
    return VocabsmithError(
        f"{label} cannot follow a change of vocabulary: {reason}. Merge it into the base "
        "(merge_and_unload) and edit that model, or train it again on the result."
    )
