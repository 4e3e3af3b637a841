"""Check an edited ONNX encoder against its source, in onnxruntime."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from vocabsmith.checks.check import AWKWARD_TEXTS, Check
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.id_map import NO_ID
from vocabsmith.tokenizer.tokenizer import Tokenizer

_NAME = "export_onnx"
_TEXTS, _LENGTH = 32, 48


def onnx_check(
    folder: Path,
    file: Path,
    source: Path,
    origins: NDArray[np.int64],
    result: Tokenizer,
    held_out: Sequence[str],
) -> Check:
    """Run both on texts as `folder` encodes them, and on ids from all of its vocabulary.

    `origins` has the source's row that each id copies.
    """
    texts = [*AWKWARD_TEXTS, *held_out[:_TEXTS]]
    rows = Encoder.from_file(folder / "tokenizer.json").encode(texts, template=True)
    in_use = np.setdiff1d(np.arange(len(result)), result.dropped_ids)
    rows += [part.tolist() for part in np.array_split(in_use[:: len(in_use) // 400 + 1], 10)]
    new = np.intersect1d(np.flatnonzero(origins == NO_ID), in_use)
    try:
        before, after = _session(source), _session(file)
        surviving = [[i for i in row[:_LENGTH] if origins[i] != NO_ID] for row in rows]
        for ids in map(np.array, filter(None, surviving)):
            pairs = zip(_outputs(after, ids), _outputs(before, origins[ids]), strict=True)
            if not all(np.array_equal(ours, theirs) for ours, theirs in pairs):
                detail = "In onnxruntime, surviving tokens give other outputs than in the source."
                example = "".join(result.readable_at(i) for i in ids[:8])
                return Check.failure(_NAME, len(rows), detail, example)
        for start in range(0, len(new), _LENGTH)[:: len(new) // (_LENGTH * _TEXTS) + 1]:
            if not all(np.isfinite(o).all() for o in _outputs(after, new[start : start + _LENGTH])):
                return Check.failure(
                    _NAME, len(rows), "New tokens give outputs that are not finite."
                )
    except Exception as error:  # onnxruntime's errors share no class of their own.
        return Check.failure(_NAME, len(rows), f"onnxruntime cannot run it: {str(error)[:300]}")
    claim = "In onnxruntime, surviving tokens give exactly the source's outputs"
    return Check.success(
        _NAME, len(rows), claim + (", and new ones finite outputs." if len(new) else ".")
    )


def _session(file: Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])


def _outputs(session: Any, ids: NDArray[np.int64]) -> list[NDArray[Any]]:
    values = {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "token_type_ids": np.zeros_like(ids),
        "position_ids": np.arange(len(ids)),
    }
    feed = {
        one.name: values[one.name][None].astype(np.int32 if "int32" in one.type else np.int64)
        for one in session.get_inputs()
    }
    return list(session.run(None, feed))
