"""An encoder's ONNX file, with the rows of its embeddings gathered for another vocabulary."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import numpy_helper

from vocabsmith.errors import VocabsmithError
from vocabsmith.model.architecture import pooling_of
from vocabsmith.model.config_ids import refuse_unsupported
from vocabsmith.model.configs import Configs
from vocabsmith.model.rows import RowPlan
from vocabsmith.outputs.export.source_model import ResultModel, export_plan, not_the_base
from vocabsmith.tokenizer.loading import load_tokenizer
from vocabsmith.tokenizer.tokenizer import Tokenizer

INPUTS = ("input_ids", "attention_mask", "token_type_ids", "position_ids")
# Nodes that hand ids on as they are, and nodes that look them up.
_RESHAPING = ("Cast", "Identity", "Reshape", "Squeeze", "Unsqueeze")
_TABLE_PLACE = {"Gather": (0, 1), "EmbedLayerNormalization": (2, 0)}
_ROUNDING = 0.005
_WIDTHS = ("embedding_size", "hidden_size", "d_model", "dim", "n_embd")


def require_base(path: Path, base: Tokenizer, original: Path, label: str) -> None:
    """Raise unless this is an encoder of the base, whose configs are in `original`."""
    # An ONNX file has no tokens, but the tokenizer that came with it does.
    folders = [path.parent, *[path.parent.parent] * (path.parent.name == "onnx")]
    if file := next(filter(Path.is_file, (one / "tokenizer.json" for one in folders)), None):
        pairs = zip(load_tokenizer(file).tokens, base.tokens, strict=False)
        for i, (theirs, ours) in enumerate(pairs):
            if theirs != ours:
                cause = f"token {i:,} is {theirs!r}, where the base has {ours!r}"
                raise not_the_base(label, f"in the tokenizer beside it, {cause}")
    configs = Configs.read(original, "the base")
    refuse_unsupported(configs.model, "the base")
    if pooling_of(configs.model):
        raise _unsupported(label, "CLIP's graph finds the end of a text by its id")
    model = _load(path, label, with_data=False)
    width = _embeddings(model, configs.rows("the base"), label).dims[1]
    stated = [configs.model[key] for key in _WIDTHS if configs.model.get(key)]
    if stated and width not in stated:
        raise not_the_base(label, f"its rows have {width:,} values, not {stated[0]:,}")


def _load(path: Path, label: str, *, with_data: bool = True) -> onnx.ModelProto:
    try:
        return onnx.load(path, format="protobuf", load_external_data=with_data)
    except (DecodeError, OSError, ValueError, onnx.checker.ValidationError) as error:
        raise VocabsmithError(
            f"{label} cannot be read as an ONNX file ({str(error)[:200]}). Check that it is whole "
            "and not a Git LFS pointer, and that any data file lies beside it."
        ) from None


def _embeddings(model: onnx.ModelProto, rows: int, label: str) -> onnx.TensorProto:
    """Return the table in which input_ids are looked up. Any other use of ids is refused."""
    graph = model.graph
    stored: dict[str, onnx.TensorProto] = {tensor.name: tensor for tensor in graph.initializer}
    given = [value.name for value in graph.input if value.name not in stored]
    if "input_ids" not in given or set(given) - set(INPUTS):
        other = next((name for name in given if name not in INPUTS), "no input_ids")
        raise _unsupported(label, f"it takes {other}, so it is not a text encoder")
    tables = [stored[name] for name in _looked_up(graph) if name in stored]
    if len(tables) != 1 or len(tables[0].dims) != 2:
        raise _unsupported(label, "it has no one table of float or 8-bit rows that ids look up")
    (table,) = tables
    if table.dims[0] != rows:
        raise not_the_base(label, f"it has {table.dims[0]:,} rows, where the base has {rows:,}")
    others = [name for name, tensor in stored.items() if name != table.name and rows in tensor.dims]
    if others or sum(table.name in node.input for node in graph.node) > 1:
        name = next(iter(others), table.name)
        raise _unsupported(label, f"it has a head or a scale with a place for each token ({name})")
    return table


def _looked_up(graph: onnx.GraphProto) -> Iterator[str]:
    ids = {"input_ids"}
    for node in graph.node:
        if node.op_type in _RESHAPING and node.input[0] in ids:
            ids.add(node.output[0])
        elif (places := _TABLE_PLACE.get(node.op_type)) and node.input[places[1]] in ids:
            yield node.input[places[0]]


def edit(
    source: Path,
    base: Tokenizer,
    result: Tokenizer,
    base_rows: int,
    own: ResultModel | None,
    target: Path,
    label: str,
) -> RowPlan:
    """Write the source with other rows. It has to agree with the result's `own` model, if any."""
    has_data_files = any(
        tensor.external_data for tensor in _load(source, label, with_data=False).graph.initializer
    )
    model = _load(source, label)
    table = _embeddings(model, base_rows, label)
    values = numpy_helper.to_array(table)
    plan = export_plan(base, result, base_rows, [values.__getitem__], own, "the base")
    if own and values.dtype.kind == "f":
        own.require_same_rows(plan, lambda ids: values[ids].astype(np.float32), _ROUNDING, label)
    table.CopyFrom(numpy_helper.from_array(_gathered(values, plan), table.name))
    for value in (*model.graph.value_info, *model.graph.input):
        if value.name == table.name and value.type.tensor_type.shape.dim:
            value.type.tensor_type.shape.dim[0].dim_value = plan.rows
    target.parent.mkdir(parents=True)
    onnx.save(model, target, save_as_external_data=has_data_files, location=f"{target.name}_data")
    return plan


def _gathered(values: NDArray[Any], plan: RowPlan) -> NDArray[Any]:
    # 8-bit rows share one scale, so the mean of their numbers is the mean of their values.
    origins, fresh = plan.for_table(plan.base_rows)
    rows, starts = values[origins], plan.starts(values.__getitem__)
    for row in fresh:
        mean = starts(row)
        if values.dtype.kind in "iu":
            mean = mean.round().clip(np.iinfo(values.dtype).min, np.iinfo(values.dtype).max)
        rows[row] = mean
    return np.asarray(rows)


def _unsupported(label: str, cause: str) -> VocabsmithError:
    return VocabsmithError(
        f"{label} cannot be edited: {cause}. Set weights: true, and export the model that it "
        "writes with optimum."
    )
