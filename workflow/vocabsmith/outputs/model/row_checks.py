"""The checks of weights that are not the base's: new, reset and spare rows, and a tuned model."""

import filecmp
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from vocabsmith.checks.check import Check
from vocabsmith.errors import VocabsmithError
from vocabsmith.limits import padded
from vocabsmith.model.architecture import generates
from vocabsmith.model.checkpoint import FLOAT_TYPES, Checkpoint, Tensor
from vocabsmith.model.embeddings import Table
from vocabsmith.model.files import CONFIG
from vocabsmith.model.folder import ModelFolder
from vocabsmith.model.rows import RowPlan
from vocabsmith.model.spare_tokens import put_to_use
from vocabsmith.outputs.model.resetting import Reset, blank_in, rows_to_reset
from vocabsmith.tokenizer.faults import and_more
from vocabsmith.tokenizer.id_map import base_ids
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
        plan = RowPlan.as_saved(source, model, base, result)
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
        starts = np.array(list(map(plan.starts(stored.__getitem__), plan.pieces)))
        yield "does not start from the mean of its pieces' rows", ~_is_near(rows, starts)


def _is_near(rows: NDArray[Any], expected: NDArray[np.float64]) -> NDArray[np.bool_]:
    # Half precision keeps only two or three digits.
    return np.asarray(np.isclose(rows.astype(float), expected, rtol=1e-2, atol=1e-7).all(axis=1))


def reset_check(
    source: Path, model: Path, base: Tokenizer, result: Tokenizer, asked: Reset
) -> Check | None:
    """Check that just the wanted rows are reset, and that no token put to use has a blank one.

    There is no check if the entry resets nothing, and puts no token to use.
    """
    name, before, after = "reset_rows", ModelFolder(source), ModelFolder(model)
    wanted, _ = rows_to_reset(before, base, result, asked)
    origins, used = base_ids(base, result), list(put_to_use(base, result))
    recorded, ids = after.checkpoint.reset_rows, np.flatnonzero(np.isin(origins, list(wanted)))
    if not (asked or used or recorded):
        return None
    samples = len(result) if asked == "untrained" else len({*used, *ids}) or len(asked)

    def failure(token: str, fault: str) -> Check:
        return Check.failure(name, samples or 1, f"The row of {token!r} {fault}.", token)

    if strays := wanted.symmetric_difference(recorded):
        fault = "was not reset" if min(strays) in wanted else "was reset unasked"
        return failure(base.readable_at(min(min(strays), len(base) - 1)), fault)
    # Calibration may have given the result a head, where the base has one table for both.
    for new, old in zip(after.matrices, before.matrices * 2, strict=False) if len(ids) else ():
        is_kept = (new.read()[ids] == old.read()[origins[ids]]).all(axis=1)
        if is_kept.any():
            return failure(result.readable_at(ids[is_kept.argmax()]), "is still the base's")
    if blank := blank_in(after, used):
        return failure(result.readable_at(blank[0]), "is zero or shared, but it is put to use")
    claim = f"{len(ids):,} rows were reset, and none of them is as it was. " if len(ids) else ""
    claim += "No token that was put to use has a zero or shared row." if used else ""
    return Check.success(name, samples, claim.strip() or "No row had to be reset, and none was.")


def spare_rows_check(
    source: Path, model: Path, base: Tokenizer, result: Tokenizer, multiple: int
) -> Check:
    """Check that the model is padded as asked, and cannot generate a spare id."""
    name, saved = "spare_rows", ModelFolder(model)
    configs, plan = saved.configs, RowPlan.as_saved(source, model, base, result)
    if plan.rows != padded(len(result), multiple):
        detail = f"The model has {plan.rows:,} rows, not {padded(len(result), multiple):,}."
        return Check.failure(name, plan.rows, detail)
    spare, is_writer = range(len(result), plan.rows), generates(configs.model)
    free = set(spare).difference(configs.generation.get("suppress_tokens") or [])
    if is_writer and free:
        return Check.failure(name, plan.rows, f"Generation can choose the spare id {min(free):,}.")
    # At the mean of all rows, a spare id's logit is the mean logit, which is never the highest.
    added, tables = [i for i in plan.unused if i in spare], ModelFolder(source).tables
    for key, table in saved.tables.items() if added else ():
        if old := tables.get(key):
            mean = plan.starts(old.read().__getitem__)(added[0])
            if not _is_near(table.read()[added], mean).all():
                detail = f"In {key}, a spare row is not the mean of all rows."
                return Check.failure(name, plan.rows, detail)
    claim = f"The model has {plan.rows:,} rows, of which {len(spare):,} are spare."
    return Check.success(name, plan.rows, claim + " Generation suppresses those." * is_writer)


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
