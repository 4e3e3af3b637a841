"""A draft vocabulary, read back from its files as its consumers read it."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vocabsmith.checks.check import Check
from vocabsmith.jsonfiles import read_record
from vocabsmith.outputs.shortlist.ranking import EAGLE3, FR_SPEC, IDS, TargetModel
from vocabsmith.outputs.shortlist.settings import Shortlist
from vocabsmith.tokenizer.chat import chat_templates
from vocabsmith.tokenizer.tokenizer import Tokenizer
from vocabsmith.tokenizer.turns import after_answer, turn_end_tokens


def shortlist_checks(
    folder: Path,
    settings: Shortlist,
    tokenizer: Tokenizer,
    counts: NDArray[np.int64],
    target: TargetModel,
) -> list[Check]:
    """Check the size, the order and the turn ends of the saved list, and the maps beside it."""
    ids = read_record(folder / IDS, list[int])
    in_use = set(range(min(len(tokenizer), target.rows))) - set(tokenizer.dropped_ids)
    names = turn_end_tokens(tokenizer) & tokenizer.ids.keys()
    names |= {tokenizer.tokens[i] for i in target.stop_ids}
    ends = {tokenizer.ids[name]: name for name in sorted(names)}
    turn_ends = _turn_ends_check(ids, ends)
    is_unknown = chat_templates(tokenizer.config) and after_answer(tokenizer.config) is None
    if turn_ends.passed and is_unknown:
        turn_ends = Check.not_run(turn_ends.name, "the chat template renders no sample answer.")
    return [
        _size_check(ids, in_use, settings.size),
        _order_check([i for i in ids if i in in_use], list(ends), tokenizer, counts[: target.rows]),
        turn_ends,
        _maps_check(folder, ids, target.rows),
    ]


def _size_check(ids: list[int], in_use: set[int], size: int) -> Check:
    if len(ids) == (distinct := len(in_use.intersection(ids))) == size:
        return Check.success("request_met", 1, f"The shortlist has {size:,} distinct tokens.")
    detail = f"shortlist.size is {size:,}, but {IDS} has {len(ids):,} ids of {distinct:,} tokens."
    return Check.failure("request_met", 1, detail)


def _order_check(
    ids: list[int], ends: list[int], tokenizer: Tokenizer, counts: NDArray[np.int64]
) -> Check:
    name = "shortlist_order"
    if (np.diff(counts[ids]) > 0).any():
        return Check.failure(name, len(ids), f"{IDS} does not have the commonest ids first.")
    others = counts.copy()
    others[ids] = -1
    chosen = counts[np.setdiff1d(ids, ends).astype(np.int64)]
    if len(chosen) and others.max() > chosen.min():
        token = tokenizer.readable_at(int(others.argmax()))
        detail = f"A token with the count {others.max():,} is left out, and a rarer one is listed."
        return Check.failure(name, len(ids), detail, token)
    claim = "The list has the commonest tokens, in order, and those that end a turn."
    return Check.success(name, len(ids), claim)


def _turn_ends_check(ids: list[int], ends: dict[int, str]) -> Check:
    name = "shortlist_turn_ends"
    if not ends:
        return Check.not_run(name, "neither the tokenizer nor its model has a token to end a turn.")
    if missing := sorted(ends.keys() - ids):
        return Check.failure(
            name, len(ends), "A token that ends a turn is missing.", ends[missing[0]]
        )
    return Check.success(
        name, len(ends), f"The list has each token that ends a turn: {', '.join(ends.values())}."
    )


def _maps_check(folder: Path, ids: list[int], rows: int) -> Check:
    import torch

    name = "shortlist_maps"
    eagle, fr_spec = (torch.load(folder / file, weights_only=True) for file in (EAGLE3, FR_SPEC))
    d2t, t2d = eagle["d2t"], eagle["t2d"]
    targets = (d2t + torch.arange(len(d2t))).tolist()
    faults = {
        f"{FR_SPEC} is not the list in {IDS}": fr_spec != ids,
        "d2t is not int64": d2t.dtype != torch.int64,
        "t2d is not boolean": t2d.dtype != torch.bool,
        f"t2d has {len(t2d):,} places, but the model has {rows:,} rows": len(t2d) != rows,
        "i + d2t[i] is not the list in rising order": targets != sorted(ids),
        "t2d does not mark the listed ids": t2d.nonzero().flatten().tolist() != sorted(ids),
    }
    if fault := next((fault for fault, is_found in faults.items() if is_found), None):
        return Check.failure(name, len(ids), f"In shortlist/, {fault}.")
    claim = f"The maps for EAGLE-3 and FR-Spec give the ids of {IDS}, for a model of {rows:,} rows."
    return Check.success(name, len(ids), claim)
