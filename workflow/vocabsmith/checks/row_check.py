"""The checks of weights that are not the base's: new rows, and a tuned model."""

import filecmp
from pathlib import Path

import numpy as np

from vocabsmith.checks.check import Check
from vocabsmith.errors import VocabsmithError
from vocabsmith.model.checkpoint import FLOAT_TYPES, Checkpoint, Tensor
from vocabsmith.model.files import CONFIG
from vocabsmith.model.folder import ModelFolder
from vocabsmith.model.pieces import new_token_pieces
from vocabsmith.tokenizer.faults import and_more
from vocabsmith.tokenizer.respelling import marks_spaces
from vocabsmith.tokenizer.tokenizer import Tokenizer


def new_rows_check(
    source: Path, model: Path, base: Tokenizer, result: Tokenizer, *, is_tuned: bool
) -> Check | None:
    """Every new row is finite and, unless it was tuned, the mean of its pieces' rows."""
    name, pieces = "new_rows", new_token_pieces(base, result)
    if not pieces:
        return None
    if token := _misspelt(base, result, pieces):
        return Check.failure(name, len(pieces), f"The pieces of {token!r} do not spell it.", token)
    try:
        before, after = ModelFolder(source).tables, ModelFolder(model).tables
    except VocabsmithError as error:
        return Check.not_run(name, str(error))
    for table_name, table in after.items():
        rows = table.read()[list(pieces)].astype(np.float64)
        is_wrong, problem = ~np.isfinite(rows).all(axis=1), "is not finite"
        if not is_wrong.any() and is_tuned and table.is_input:
            is_wrong, problem = ~rows.any(axis=1), "is all zeros"
        elif not (is_wrong.any() or is_tuned):
            old = before[table_name].read()
            known = [[piece for piece in found if piece < len(old)] for found in pieces.values()]
            centre = None if all(known) else old.mean(axis=0, dtype=np.float64)
            means = np.array(
                [old[ids].astype(np.float64).mean(axis=0) if ids else centre for ids in known]
            )
            # Half precision keeps only two or three digits.
            is_wrong = ~np.isclose(rows, means, rtol=1e-2, atol=1e-7).all(axis=1)
            problem = "is not the mean of its pieces' rows"
        if is_wrong.any():
            token = result.readable_at(list(pieces)[is_wrong.argmax()])
            detail = (
                f"In {table_name}, the row of {token!r} {problem}{and_more(is_wrong.sum() - 1)}."
            )
            return Check.failure(name, len(pieces), detail, token)
    start = (
        "no embedding is zero" if is_tuned else "is the mean of its pieces' rows, or of all rows"
    )
    return Check.success(name, len(pieces), f"Each new row is finite, and {start}.")


def tuned_model_check(untuned: Path, model: Path) -> Check:
    """`tune: model` may change any value, and nothing else."""
    name = "tuned_model"
    before, after = (
        {tensor.name: tensor for tensor in Checkpoint.open(folder, str(folder)).tensors}
        for folder in (untuned, model)
    )
    if strays := sorted(before.keys() ^ after.keys()):
        return Check.failure(name, len(after), f"Tuning added or removed {strays[0]}.")
    if not filecmp.cmp(untuned / CONFIG, model / CONFIG, shallow=False):
        return Check.failure(name, len(after), f"Tuning changed {CONFIG}.")
    for key, tensor in after.items():
        if (tensor.shape, tensor.dtype) != (before[key].shape, before[key].dtype):
            return Check.failure(name, len(after), f"Tuning changed the shape or type of {key}.")
        if tensor.dtype in FLOAT_TYPES and _not_finite(tensor) > _not_finite(before[key]):
            return Check.failure(
                name, len(after), f"Tuning left values in {key} that are not finite."
            )
    claim = "It has the tensors, shapes and config that it had before tuning, and finite values."
    return Check.success(name, len(after), claim)


def _not_finite(tensor: Tensor) -> int:
    return int(np.count_nonzero(~np.isfinite(tensor.read())))


def _misspelt(base: Tokenizer, result: Tokenizer, pieces: dict[int, list[int]]) -> str | None:
    """A base with every byte can spell any token exactly."""
    has_bytes = base.byte_alphabet and base.ids.keys() >= set(base.byte_alphabet)
    if not (has_bytes and marks_spaces(base) and marks_spaces(result)):
        return None
    mark = (base.front_end.space_mark or " ").encode()
    for token_id, found in pieces.items():
        token = result.tokens[token_id]
        if found and token not in result.added_tokens:
            spelt = b"".join(base.token_bytes(base.tokens[piece]) for piece in found)
            if spelt.replace(mark, b" ") != result.token_bytes(token).replace(mark, b" "):
                return result.readable(token)
    return None
