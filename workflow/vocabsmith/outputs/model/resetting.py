"""Which of the base's rows start afresh: those that `reset` names, and blank ones put to use."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from vocabsmith.errors import VocabsmithError
from vocabsmith.model.folder import ModelFolder
from vocabsmith.model.spare_tokens import blank_rows, put_to_use
from vocabsmith.model.untrained import untrained_ids
from vocabsmith.steps.constraints import find_tokens
from vocabsmith.tokenizer.faults import and_more
from vocabsmith.tokenizer.id_map import NO_ID, base_ids
from vocabsmith.tokenizer.tokenizer import Tokenizer

Reset: TypeAlias = Literal["untrained"] | Sequence[str]


def named_tokens(tokenizer: Tokenizer, names: Sequence[str]) -> list[str]:
    if "untrained" in names and "untrained" not in tokenizer.ids:
        raise VocabsmithError(
            "reset: a list holds only tokens. For the untrained ones, write reset: untrained."
        )
    return find_tokens(tokenizer, names, "reset", "Name it as the result does, or remove it.")


def rows_to_reset(
    source: ModelFolder, base: Tokenizer, result: Tokenizer, asked: Reset
) -> tuple[set[int], list[str]]:
    """Return the base's rows whose tokens start afresh, and notes on them."""
    origins, rows, notes = base_ids(base, result), source.configs.rows("the base"), []
    if asked == "untrained":
        reset = set(untrained_ids(source, base)).intersection(origins.tolist())
        if not reset:
            notes.append("No token of the result looks untrained, so reset changed no row.")
    else:
        reset = {int(origins[result.ids[token]]) for token in named_tokens(result, asked)}
    # A token without a row in the base starts afresh anyway.
    reset = {row for row in reset if row != NO_ID and row < rows}
    used = {old: new for new, old in put_to_use(base, result).items() if old < rows}
    if blank := blank_in(source, [row for row in used if row not in reset]):
        notes.append(
            f"The row of {result.tokens[used[blank[0]]]!r}{and_more(len(blank) - 1)} was zero or "
            "shared with another token, so it starts afresh. The model has yet to learn it."
        )
    if len(reset := reset.union(blank)) == rows:
        raise VocabsmithError("reset leaves no row to start the others from. Name fewer tokens.")
    return reset, notes


def blank_in(model: ModelFolder, ids: list[int]) -> list[int]:
    """Return those of `ids` whose row is zero or shared, in the embeddings or the head."""
    found: set[int] = set()
    for table in model.matrices if ids else ():
        found.update(blank_rows(table.read().__getitem__, table.rows, ids))
    return sorted(found)
