"""Where each row of a result's tables comes from, whatever format the model is in."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial, reduce
from math import gcd
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from vocabsmith.errors import VocabsmithError
from vocabsmith.model.folder import ModelFolder
from vocabsmith.model.new_tokens import new_token_pieces
from vocabsmith.tokenizer.id_map import NO_ID, adoption, base_ids
from vocabsmith.tokenizer.tokenizer import Tokenizer

ReadRows: TypeAlias = Callable[[list[int]], NDArray[Any]]
"""Gives these rows of a table."""
ROWS_PER_BLOCK = 1024
# The size of an offset, as a share of how far the base's rows lie from their mean.
_OFFSET_SIZE = 0.25
_OFFSET_ROWS = 16


@dataclass(frozen=True)
class RowPlan:
    """For each row of the result's tables: the base's row that it copies, or how it starts."""

    base_rows: int
    rows: int
    known: NDArray[np.int64]
    """For each token: the base's row that it copies."""
    pieces: dict[int, list[int]]
    """For each new token: the base's rows whose mean it starts from, or none for all rows."""
    unused: list[int]
    """Rows of no token that start from the mean of all."""
    seeds: dict[int, str]
    """The rows that a mean would not tell apart from another, each with the seed of its offset."""
    reset: frozenset[int]
    """The base's rows that nothing is made from. Their tokens count as new."""

    @classmethod
    def of(
        cls,
        base: Tokenizer,
        result: Tokenizer,
        base_rows: int,
        label: str,
        reset: Iterable[int] = (),
        rows: int | None = None,
    ) -> Self:
        """Plan tables of this many `rows`, or else of as many as `rows_for` says."""
        _require_rows(base, base_rows, label)
        unpadded, reset = rows_for(base, result, base_rows), frozenset(reset)
        rows, known = rows or unpadded, copied_ids(base, result)
        unknown, origins = base.unknown_id, base_ids(base, result)
        is_reset = np.isin(origins, list(reset))
        origins[is_reset] = known[is_reset] = NO_ID
        twins = {i: [int(origins[i])] for i in np.flatnonzero(origins != known).tolist()}
        pieces = {
            i: [piece for piece in found if piece < base_rows and (piece != unknown or i in twins)]
            for i, found in sorted((new_token_pieces(base, result, reset) | twins).items())
        }
        # Such a spare row would else copy some token's, and be as likely to be written.
        is_adopted = bool(adoption(base, result))
        spare = range(len(result), rows) if is_adopted or rows != unpadded else ()
        unused = [*result.dropped_ids * is_adopted, *spare]
        # A later entry may add <a_21> beside <a_12>, so no control token is only a mean.
        named = [i for i in pieces if result.tokens[i] in result.added_tokens]
        rowless = np.flatnonzero(known >= base_rows)[1:].tolist()
        seeds = {i: result.tokens[i] for i in (*named, *_lookalikes(pieces), *rowless)}
        return cls(base_rows, rows, known, pieces, unused, seeds, reset)

    @classmethod
    def as_saved(cls, source: Path, model: Path, base: Tokenizer, result: Tokenizer) -> Self:
        """Return the plan with which `model` was written from `source`."""
        before, after = ModelFolder(source), ModelFolder(model)
        base_rows, rows = before.configs.rows("the base"), after.configs.rows("the result")
        return cls.of(base, result, base_rows, "the base", after.checkpoint.reset_rows, rows)

    def for_table(self, base_rows: int) -> tuple[NDArray[np.int64], set[int]]:
        """Return the row that each new row copies, and the set of rows that `start` makes.

        `base_rows` is the length of this table in the base.
        """
        rows = base_rows + self.rows - self.base_rows
        # Spare rows and dropped ids stay where they were.
        origins, known = np.arange(rows), self.known[:rows]
        np.copyto(origins[: len(known)], known, where=known != NO_ID)
        rowless = np.flatnonzero(known >= base_rows).tolist()
        return origins.clip(max=base_rows - 1), {*self.pieces, *self.unused, *rowless}

    def starts(self, read: ReadRows) -> Callable[[int], NDArray[np.float64]]:
        """Return `start` for the table whose rows in the base `read` gives."""

        def centre() -> NDArray[np.float64]:
            blocks = in_blocks(self._usable.tolist())
            sums = sum(read(ids).sum(axis=0, dtype=np.float64) for ids in blocks)
            return np.asarray(sums / len(self._usable))

        return partial(self.start, read=read, centre=cache(centre))

    def start(
        self, row: int, read: ReadRows, centre: Callable[[], NDArray[Any]]
    ) -> NDArray[np.float64]:
        """Make a row that copies none. `read` gives the base's rows, and `centre` their mean.

        An offset is a seeded mix of the table's own rows. Unlike noise, it stays within the
        directions that the model knows, so it does not make the token likely.
        """
        pieces = self.pieces.get(row)
        values = read(pieces).astype(np.float64).mean(axis=0) if pieces else centre()
        if row in self.seeds:
            digest = hashlib.shake_128(self.seeds[row].encode()).digest(8 * _OFFSET_ROWS)
            ids, draws = np.frombuffer(digest, "<u4").reshape(2, -1)
            weights = draws - draws.mean()
            weights *= _OFFSET_SIZE / np.sqrt((weights**2).sum())
            drawn = read(self._usable[ids % len(self._usable)].tolist()).astype(np.float64)
            values = values + (drawn * weights[:, None]).sum(axis=0)
        return np.asarray(values)

    @cached_property
    def _usable(self) -> NDArray[np.int64]:
        return np.delete(np.arange(self.base_rows), [i for i in self.reset if i < self.base_rows])


def in_blocks(ids: list[int]) -> Iterable[list[int]]:
    """Cut a list of rows into parts that take little memory."""
    return (ids[start : start + ROWS_PER_BLOCK] for start in range(0, len(ids), ROWS_PER_BLOCK))


def surviving_ids(model: Path, base: Tokenizer, result: Tokenizer) -> NDArray[np.int64]:
    """Return the base's row that each id copies in this saved model, or NO_ID."""
    origins = copied_ids(base, result)
    with suppress(VocabsmithError):  # Loading the model will say what is wrong with it.
        origins[np.isin(origins, ModelFolder(model).checkpoint.reset_rows)] = NO_ID
    return origins


def copied_ids(base: Tokenizer, result: Tokenizer) -> NDArray[np.int64]:
    """Return the base's row that each id of `result` copies, or NO_ID.

    After `adopt`, several special tokens can stand for one of the base's. Only one gets that very
    row: the end of a text, or else the one with its name.
    """
    origins, taken = base_ids(base, result), set()

    def rank(token: str) -> tuple[bool, bool, int]:
        return token != result.config.get("eos_token"), token not in base.ids, result.ids[token]

    for token_id in (result.ids[token] for token in sorted(result.special_tokens, key=rank)):
        if origins[token_id] in taken:
            origins[token_id] = NO_ID
        taken.add(origins[token_id])
    return origins


def _lookalikes(pieces: dict[int, list[int]]) -> list[int]:
    """Return the tokens whose mean is an old row, the table's mean, or another new token's."""

    def shares(found: list[int]) -> frozenset[tuple[int, int]]:
        counts = Counter(found)
        divisor = reduce(gcd, counts.values(), 0)
        return frozenset((piece, count // divisor) for piece, count in counts.items())

    mixes = {i: shares(found) for i, found in pieces.items()}
    uses = Counter(mixes.values())
    return [i for i, mix in mixes.items() if len(mix) < 2 or uses[mix] > 1]


def rows_for(base: Tokenizer, result: Tokenizer, base_rows: int) -> int:
    """Return how many rows the result's model has.

    Spare rows stay, and new tokens take them first, unless the edit made the vocabulary smaller.
    """
    if adopted := adoption(base, result):
        # A draft model needs exactly as many rows as the model that it drafts for.
        fits = adopted.tokens <= len(result) <= adopted.rows
        return adopted.rows if fits else len(result)
    fits = min(len(base), base_rows) <= len(result) <= base_rows
    return base_rows if fits or has_same_tail(base, result, base_rows) else len(result)


def has_same_tail(base: Tokenizer, result: Tokenizer, rows: int) -> bool:
    """Return whether the tokens past the last row are the base's, and so still need no row."""
    return (
        len(base) > rows
        and not adoption(base, result)
        and result.tokens[rows:] == base.tokens[rows:]
    )


def _require_rows(base: Tokenizer, rows: int, label: str) -> None:
    """Raise if a token lacks a row. A special one may, as text-only Gemma 3's image token does."""
    for token in base.tokens[rows:]:
        if token not in base.special_tokens:
            raise VocabsmithError(
                f"The tokenizer of {label} has {len(base):,} tokens but the model has {rows:,} "
                f"rows: {base.readable(token)!r} (id {base.ids[token]:,}) has none. Check that the "
                "two belong together, and call resize_token_embeddings after adding tokens."
            )
