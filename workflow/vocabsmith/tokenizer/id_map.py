"""Which of a base's tokens each token of a result is."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from vocabsmith.tokenizer.renaming import renamed
from vocabsmith.tokenizer.respelling import same_text_tokens
from vocabsmith.tokenizer.spelling import is_placeholder
from vocabsmith.tokenizer.tokenizer import Renaming, Tokenizer

NO_ID = -1


def base_ids(base: Tokenizer, result: Tokenizer) -> NDArray[np.int64]:
    """For each id of `result`: the id of the base's token with the same bytes and role, or NO_ID.

    Tokens are looked up by name, which also finds one that a step dropped and a later one learnt
    again. The few steps that change names leave a record of it.
    """
    renamings = renamings_since(base, result)
    by_text = same_text_tokens(base, result) if adoption(base, result) else None
    named = {token for renaming in renamings for token in renaming.former}

    def origin(token: str) -> str | None:
        if token in named:
            return _former(token, renamings)
        if by_text is not None:
            return by_text.get(token)
        is_same = (token in result.special_tokens) == (token in base.special_tokens)
        return token if is_same and not is_placeholder(token) else None

    origins = map(origin, result.tokens)
    return np.array([NO_ID if t is None else base.ids.get(t, NO_ID) for t in origins], np.int64)


def _former(token: str, renamings: Sequence[Renaming]) -> str | None:
    """Follow a token's name back through the renamings. None if it had no earlier name.

    A token that was new to one step may be the base's, which an earlier step had dropped.
    """
    for renaming in reversed(renamings):
        if former := renaming.former.get(token):
            token = former
        elif token in renaming.former.values() or (
            renaming.is_adoption and token in renaming.former
        ):
            return None
    return token


def result_ids(base: Tokenizer, result: Tokenizer) -> NDArray[np.int64]:
    """For each id of `base`: that token's id in `result`, or NO_ID. After `adopt` it can have
    several, and then the one with its name is taken, or else the first."""
    origins = base_ids(base, result)
    moved = np.full(len(base), NO_ID, np.int64)
    kept, firsts = np.unique(origins, return_index=True)
    moved[kept[kept != NO_ID]] = firsts[kept != NO_ID]
    for token in base.special_tokens & result.special_tokens:
        if origins[result.ids[token]] == base.ids[token]:
            moved[base.ids[token]] = result.ids[token]
    return moved


def new_names(base: Tokenizer, result: Tokenizer) -> dict[str, str]:
    """Map the base's name of each renamed control token to the result's."""
    moved = result_ids(base, result)
    named = (old for one in renamings_since(base, result) for old in one.former.values())
    found = {old: moved[base.ids[old]] for old in named if old in base.ids}
    return {
        old: result.tokens[i] for old, i in found.items() if i != NO_ID and result.tokens[i] != old
    }


def renamings_since(base: Tokenizer, result: Tokenizer) -> tuple[Renaming, ...]:
    return result.renamings[len(base.renamings) :]


def adoption(base: Tokenizer, result: Tokenizer) -> Renaming | None:
    """The record of the `adopt` step between the two, if there is one."""
    return next((one for one in renamings_since(base, result) if one.is_adoption), None)


def under_new_names(base: Tokenizer, result: Tokenizer) -> Tokenizer:
    """The base with each renamed token named as in `result`, so that their texts compare."""
    for renaming in renamings_since(base, result):
        base = renamed(base, {old: new for new, old in renaming.former.items() if old})
    return replace(base, renamings=result.renamings)
