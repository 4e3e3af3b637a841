"""The checks of weights that are not the base's: new rows, and a tuned model."""

import filecmp
from collections import Counter
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from vocabsmith.checks.check import Check
from vocabsmith.errors import VocabsmithError
from vocabsmith.model.checkpoint import FLOAT_TYPES, Checkpoint, Tensor
from vocabsmith.model.embeddings import Table
from vocabsmith.model.files import CONFIG
from vocabsmith.model.folder import ModelFolder
from vocabsmith.model.rows import RowPlan
from vocabsmith.tokenizer.faults import and_more
from vocabsmith.tokenizer.respelling import marks_spaces
from vocabsmith.tokenizer.tokenizer import Tokenizer


def new_rows_check(
    source: Path, model: Path, base: Tokenizer, result: Tokenizer, *, is_tuned: bool
) -> Check | None:
    """Check that each new row is finite, is no other token's, and starts as planned.

    A tuned row may start anywhere. There is no check if there is no new row.
    """
    name = "new_rows"
    try:
        before, after = ModelFolder(source), ModelFolder(model).tables
        plan = RowPlan.of(base, result, before.configs.rows("the base"), "the base")
    except VocabsmithError as error:
        return Check.failure(name, 1, str(error))
    if not (pieces := plan.pieces):
        return None
    if token := _misspelt(base, result, pieces):
        return Check.failure(name, len(pieces), f"The pieces of {token!r} do not spell it.", token)
    for table_name, table in after.items():
        old = None if is_tuned else before.tables[table_name]
        for problem, is_wrong in _row_faults(table, old, plan):
            if is_wrong.any():
                token = result.readable_at(list(pieces)[is_wrong.argmax()])
                detail = f"the row of {token!r} {problem}{and_more(is_wrong.sum() - 1)}"
                return Check.failure(name, len(pieces), f"In {table_name}, {detail}.", token)
    start = "no embedding is zero" if is_tuned else "starts from the mean of its pieces' rows"
    claim = f"Each new row is finite, and {start}. No new token has another's embedding."
    return Check.success(name, len(pieces), claim)


def _row_faults(
    table: Table, old: Table | None, plan: RowPlan
) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    """Yield each fault, with whether each new row has it. A tuned table has no `old`."""
    values = table.read()
    rows = values[list(plan.pieces)].astype(np.float64)
    yield "is not finite", np.asarray(~np.isfinite(rows).all(axis=1))
    if table.is_input:
        hashes = [xxh3_64_intdigest(row.tobytes()) for row in values]
        uses = Counter(hashes)
        yield "is another token's", np.array([uses[hashes[i]] > 1 for i in plan.pieces])
        yield "is all zeros", np.asarray(~rows.any(axis=1))
    if old:
        del values
        stored = old.read()
        centre = cache(partial(stored.mean, axis=0, dtype=np.float64))
        starts = np.array([plan.start(i, stored.__getitem__, centre) for i in plan.pieces])
        # Half precision keeps only two or three digits.
        is_near = np.isclose(rows, starts, rtol=1e-2, atol=1e-7).all(axis=1)
        yield "does not start from the mean of its pieces' rows", ~is_near


def tuned_model_check(untuned: Path, model: Path) -> Check:
    """Check that tuning changed only values, and left them finite."""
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
    claim = "Tuning changed no tensor's name or shape, nor the config, and every value is finite."
    return Check.success(name, len(after), claim)


def _not_finite(tensor: Tensor) -> int:
    return int(np.count_nonzero(~np.isfinite(tensor.read())))


def _misspelt(base: Tokenizer, result: Tokenizer, pieces: dict[int, list[int]]) -> str | None:
    """Return a new token whose pieces do not spell it, if the base has all bytes to do so."""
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
