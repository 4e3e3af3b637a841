"""The tensors of a GGUF file that have a row per token, gathered without being unpacked."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from gguf import GGML_QUANT_SIZES, GGMLQuantizationType, dequantize, quantize
from numpy.typing import NDArray

from vocabsmith.errors import VocabsmithError
from vocabsmith.model.rows import ROWS_PER_BLOCK, ReadRows, RowPlan
from vocabsmith.outputs.export.gguf.gguf_file import ARCHITECTURE, Gguf, GgufTensor
from vocabsmith.outputs.export.gguf.vocabulary import TOKENS
from vocabsmith.outputs.export.source_model import ResultModel, TableKind, export_plan
from vocabsmith.tokenizer.tokenizer import Tokenizer

EMBEDDINGS, HEAD = "token_embd.weight", "output.weight"
TABLES: dict[str, TableKind] = {EMBEDDINGS: "input", HEAD: "output", "output.bias": "bias"}
_HASHES_IDS = re.compile(r"n_?gram|engram|\.ple\.|hash_layer|tid2eid|token_map")
# llama.cpp refuses a head of their own in these, as it always uses the embeddings.
_ALWAYS_TIED = ("command-r", "cohere2", "gemma", "gemma2", "openelm")


def find_tables(source: Gguf, label: str) -> dict[str, GgufTensor]:
    rows = len(source.get(TOKENS))
    found = {tensor.name: tensor for tensor in source.tensors if tensor.name in TABLES}
    if EMBEDDINGS not in found:
        raise VocabsmithError(
            f"{label} has no {EMBEDDINGS}, so it holds no model. For the vocabulary alone, write "
            "gguf: true."
        )
    names = [*source.values, *(tensor.name for tensor in source.tensors)]
    if hashing := next(filter(_HASHES_IDS.search, names), None):
        raise VocabsmithError(
            f"{label} has {hashing}: its model computes with the ids themselves, to find rows in "
            "further tables. No edit can follow that. Export it without a source, as gguf: true."
        )
    numbers = [value for key, value in source.values.items() if "vocab" not in key]
    for tensor in source.tensors:
        # A layer can be as wide as the vocabulary is long.
        is_layer = rows in numbers and not any(word in tensor.name for word in ("embd", "nextn"))
        is_stranger = tensor.name not in found and rows in tensor.shape and not is_layer
        if is_stranger or (tensor.name in found and tensor.shape[0] != rows):
            raise VocabsmithError(
                f"{label} has {rows:,} tokens and a tensor {tensor.name} of shape {tensor.shape}, "
                "whose rows vocabsmith does not know how to move. Set weights: true, and convert "
                "the model that it writes."
            )
    return found


def values_of(rows: NDArray[np.uint8], kind: GGMLQuantizationType) -> NDArray[np.float32]:
    try:
        return np.asarray(dequantize(np.ascontiguousarray(rows), kind), np.float32)
    except NotImplementedError:
        raise VocabsmithError(
            f"The gguf library cannot unpack {kind.name} rows. Use a source whose embeddings and "
            "head have another type, such as Q8_0."
        ) from None


def rounding_error(kind: GGMLQuantizationType) -> float:
    """Bound how far rows of this type are from the real ones, as a share of their size."""
    values, size = GGML_QUANT_SIZES[kind]
    return float(max(2 ** (2.5 - 8 * size / values), 0.005))


def row_plan(
    source: Gguf, base: Tokenizer, result: Tokenizer, model: ResultModel | None, label: str
) -> RowPlan:
    matrices = (tensor for tensor in source.tensors if tensor.name in (EMBEDDINGS, HEAD))
    tables = (_reader(table) for table in matrices)
    return export_plan(base, result, len(source.get(TOKENS)), tables, model, label)


def _reader(table: GgufTensor) -> ReadRows:
    rows = cache(table.rows)
    return lambda ids: values_of(rows()[ids], table.type)


def edited_tensors(
    source: Gguf, plan: RowPlan, model: ResultModel | None, label: str
) -> tuple[list[GgufTensor], list[str]]:
    """Return all the tensors in order, and notes on what changed beside the rows."""
    tables, tensors, notes = find_tables(source, label), list(source.tensors), []
    if model:
        embeddings = tables[EMBEDDINGS]
        rows, error = embeddings.rows(), rounding_error(embeddings.type)
        model.require_same_rows(
            plan, lambda ids: values_of(rows[ids], embeddings.type), error, label
        )
    if model and HEAD not in tables and model.has_tuned_head(plan):
        if (architecture := source.get(ARCHITECTURE)) in _ALWAYS_TIED:
            raise VocabsmithError(
                f"calibrate gave the model a head of its own, which llama.cpp's {architecture} "
                "cannot load. Remove calibrate."
            )
        tensors.append(replace(tables[EMBEDDINGS], name=HEAD))
        notes.append(
            "calibrate gave the model a head of its own, so the GGUF file has one more table."
        )
    edited = [_gathered(t, plan, model) if t.name in TABLES else t for t in tensors]
    notes += [
        f"{new.name} in the GGUF file is now {new.type.name}, as the gguf library cannot write new "
        f"rows as {old.type.name}. It takes {new.nbytes / 1e6:,.1f} MB."
        for old, new in zip(tensors, edited, strict=True)
        if old.type != new.type
    ]
    return edited, notes


def _gathered(table: GgufTensor, plan: RowPlan, model: ResultModel | None) -> GgufTensor:
    origins, fresh = plan.for_table(plan.base_rows)
    kind = table.type if not fresh or _is_writable(table.type) else GGMLQuantizationType.Q8_0

    def blocks() -> Iterator[bytes]:
        rows = table.rows()
        new = model.rows(TABLES[table.name], plan.pieces) if model else {}
        starts = starts_in(rows, table.type, plan)
        for start in range(0, len(origins), ROWS_PER_BLOCK):
            block = rows[origins[start : start + ROWS_PER_BLOCK]]
            if kind != table.type:
                block = _packed(values_of(block, table.type), kind)
            for row in fresh.intersection(range(start, start + len(block))):
                values = new[row] if row in new else starts(row)
                block[row - start] = _packed(values.reshape(1, -1), kind)
            yield block.tobytes()

    values, size = GGML_QUANT_SIZES[kind]
    shape = (plan.rows, *table.shape[1:])
    return GgufTensor(table.name, kind, shape, math.prod(shape) // values * size, blocks)


def starts_in(
    rows: NDArray[np.uint8], kind: GGMLQuantizationType, plan: RowPlan
) -> Callable[[int], NDArray[Any]]:
    """Return a function that gives the first values of a new row of this table."""
    return plan.starts(lambda ids: values_of(rows[ids], kind))


def _packed(values: NDArray[np.float32], kind: GGMLQuantizationType) -> NDArray[np.uint8]:
    return np.asarray(quantize(values.astype(np.float32), kind)).view(np.uint8)


def _is_writable(kind: GGMLQuantizationType) -> bool:
    try:
        _packed(np.ones((1, GGML_QUANT_SIZES[kind][0]), np.float32), kind)
    except NotImplementedError:
        return False
    return True
