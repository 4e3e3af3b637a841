"""Which tensors have one row per token."""

import re
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.model.checkpoint import FLOAT_TYPES, Tensor
from vocabsmith.model.config_ids import extra_input_rows
from vocabsmith.model.id_fields import is_id_key

# Shape alone is ambiguous: a vocabulary can be as long as a layer is wide.
_INPUT = (
    r"embed_tokens(_per_layer)?|word_embeddings?|wte|shared|embed_in|tok_embeddings|tokens_embed"
    r"|token_embedding|embeddings?|transformer\.w"
)
_OUTPUT = (
    r"(generator_)?lm_head(\.decoder|\.out_proj)?|(lm_)?predictions(\.decoder|\.lm_head)?"
    r"|vocab_projector|embed_out|output_projection|proj_out|lm_loss|pred_layer\.proj"
    r"|shared_head\.head|^decoder|^head|^output"
)
TABLE_NAME = re.compile(rf"(^|\.)((?P<input>{_INPUT})|{_OUTPUT})\.(?P<leaf>\w+)$")
# BART's output bias and part of MobileBERT's head have a column per token.
_TOKENS_LAST = ("final_logits_bias", "cls.predictions.dense.weight")
OTHER_MODALITY = re.compile(r"vision|visual|audio|image|patch")
_BUFFER = re.compile(r"(\.attn\.bias|\.attention\.bias|masked_bias|_ids|inv_freq|causal_mask)$")
_PACKED_LEAVES = ("qweight", "weight_packed", "scales", "weight_scale", "weight_scale_inv", "SCB")


@dataclass(frozen=True)
class Table:
    """A tensor with one row for each token: embeddings, a head or an output bias."""

    tensor: Tensor
    axis: int
    """The axis that runs over tokens."""
    is_input: bool

    @property
    def rows(self) -> int:
        return self.tensor.shape[self.axis]

    def read(self) -> NDArray[Any]:
        """Return a row for each token, however the tensor lays them out."""
        return self.tensor.read().swapaxes(0, self.axis).reshape(self.rows, -1)


def find_tables(tensors: list[Tensor], config: Json, rows: int, label: str) -> dict[str, Table]:
    """Return the embeddings, heads and output biases by name. Raise if the layout is unclear."""
    named = [table for tensor in tensors if (table := _named_table(tensor, rows, label))]
    longer = rows + extra_input_rows(config)
    tables = {t.tensor.name: t for t in named if t.rows == (longer if t.is_input else rows)}
    has_input = any(table.is_input for table in tables.values())
    for table in (table for table in named if table.tensor.name not in tables):
        if table.is_input and not has_input and tables and table.rows > rows:
            raise VocabsmithError(
                f"{table.tensor.name} of {label} has {table.rows - rows:,} more rows than its "
                "head, and vocabsmith does not know what this kind of model uses them for. "
                "Remove weights: true, and move the rows yourself with id_map.arrow."
            )
        if not has_input or table.tensor.name.endswith("lm_head.weight"):
            raise VocabsmithError(
                f"The config.json of {label} says vocab_size {rows:,}, but {table.tensor.name} has "
                f"{table.rows:,} rows. Correct the config, or save the model again after "
                "resize_token_embeddings."
            )
    others = [t for t in tensors if rows in t.shape and t.name not in tables]
    if rows in _layer_widths(config):
        # Only one that could be the missing input table is then a cause for doubt.
        others = [t for t in others if not has_input and _may_be_input(t, rows, tables)]
    strangers = [tensor.name for tensor in others]
    if not tables or strangers:
        found = f"{strangers[0]} is as long as the vocabulary" if strangers else "it has no table"
        raise VocabsmithError(
            f"The weights of {label} have a layout that vocabsmith does not know: {found} "
            "under a name that is not an embedding's or a head's. Remove weights: true, and move "
            "the rows yourself with id_map.arrow."
        )
    return tables


def count_parameters(tensors: list[Tensor], tables: dict[str, Table], *, tied: bool) -> int:
    """Count the stored values, without masks and other buffers, and a tied table only once."""
    others = [t for t in tensors if t.name not in tables and not _BUFFER.search(t.name)]
    stored = [tensor for tensor in tensors if tensor.name in tables]
    if tied:
        stored = list({tensor.shape: tensor for tensor in stored}.values())
    return sum(tensor.elements for tensor in others + stored)


def _named_table(tensor: Tensor, rows: int, label: str) -> Table | None:
    if tensor.name.endswith(_TOKENS_LAST) and tensor.shape[1:] == (rows,):
        return Table(tensor, 1, is_input=False)
    match = TABLE_NAME.search(tensor.name)
    if not match or OTHER_MODALITY.search(tensor.name):
        return None
    leaf = match["leaf"]
    if leaf in _PACKED_LEAVES or (leaf == "weight" and tensor.dtype not in FLOAT_TYPES):
        raise VocabsmithError(
            f"{tensor.name} of {label} is quantised, so its rows cannot be moved one by one. "
            "Use the unquantised model as the base, and quantise the result."
        )
    if (leaf, len(tensor.shape)) not in (("weight", 2), ("bias", 1)):
        return None
    return Table(tensor, 0, is_input=match["input"] is not None)


def _may_be_input(tensor: Tensor, rows: int, tables: dict[str, Table]) -> bool:
    """Return whether an unknown tensor could be the input table.

    A file may hold a tied table as its head alone, and then no other matrix has the head's shape.
    """
    heads = [table.tensor.shape for table in tables.values() if len(table.tensor.shape) == 2]
    return tensor.shape in heads if heads else len(tensor.shape) == 2 and tensor.shape[0] == rows


def _layer_widths(config: Json) -> set[int]:
    """Return every length that a tensor could have for reasons other than the vocabulary."""
    numbers = {1, 2, 3, 4, *_numbers(config)}
    products = {first * second for first in numbers for second in numbers}
    # Some position tables have two rows more than they have positions.
    return products | {number + 2 for number in numbers}


def _numbers(value: Any) -> list[int]:
    if isinstance(value, dict):
        sizes = ("vocab_size", "decoder_vocab_size", "unpadded_vocab_size")
        value = [held for key, held in value.items() if key not in sizes and not is_id_key(key)]
    if isinstance(value, list):
        return [number for member in value for number in _numbers(member)]
    return [value] if type(value) is int else []
