"""Where each row of a result's tables comes from, whatever format the model is in."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from vocabsmith.errors import VocabsmithError
from vocabsmith.model.pieces import new_token_pieces
from vocabsmith.tokenizer.id_map import NO_ID, adoption, base_ids
from vocabsmith.tokenizer.tokenizer import Tokenizer


@dataclass(frozen=True)
class RowPlan:
    base_rows: int
    rows: int
    known: NDArray[np.int64]
    """Each token's id in the base."""
    pieces: dict[int, list[int]]
    """For each new token: the base's rows whose mean it starts from, or none for all rows."""
    unused: list[int]
    """Rows of no token that start from the mean of all."""

    @classmethod
    def of(cls, base: Tokenizer, result: Tokenizer, base_rows: int, label: str) -> Self:
        _require_rows(base, base_rows, label)
        rows, spelt = rows_for(base, result, base_rows), new_token_pieces(base, result)
        pieces = {i: [piece for piece in found if piece < base_rows] for i, found in spelt.items()}
        # After adopt, a spare row would else copy some token's, and be as likely to be written.
        unused = [*result.dropped_ids, *range(len(result), rows)] if adoption(base, result) else []
        return cls(base_rows, rows, base_ids(base, result), pieces, unused)

    def for_table(self, base_rows: int) -> tuple[NDArray[np.int64], dict[int, list[int]]]:
        """For a table that had this many rows: the row that each new one copies, and the pieces
        of those that are means instead."""
        rows = base_rows + self.rows - self.base_rows
        # Spare rows and dropped ids stay where they were.
        origins, known = np.arange(rows), self.known[:rows]
        np.copyto(origins[: len(known)], known, where=known != NO_ID)
        rowless = np.flatnonzero(known >= base_rows).tolist()
        means: dict[int, list[int]] = {row: [] for row in (*self.unused, *rowless)}
        return origins.clip(max=base_rows - 1), self.pieces | means


def rows_for(base: Tokenizer, result: Tokenizer, base_rows: int) -> int:
    """Spare rows stay, and take new tokens first, unless the point is a smaller model."""
    if adopted := adoption(base, result):
        # A draft model needs exactly as many rows as the model that it drafts for.
        fits = adopted.tokens <= len(result) <= adopted.rows
        return adopted.rows if fits else len(result)
    fits = min(len(base), base_rows) <= len(result) <= base_rows
    return base_rows if fits or has_same_tail(base, result, base_rows) else len(result)


def has_same_tail(base: Tokenizer, result: Tokenizer, rows: int) -> bool:
    """Whether the tokens past the last row are those that were there, and so still need none."""
    return (
        len(base) > rows
        and not adoption(base, result)
        and result.tokens[rows:] == base.tokens[rows:]
    )


def _require_rows(base: Tokenizer, rows: int, label: str) -> None:
    """Only a special token may lack a row, as text-only Gemma 3's image token does."""
    for token in base.tokens[rows:]:
        if token not in base.special_tokens:
            raise VocabsmithError(
                f"The tokenizer of {label} has {len(base):,} tokens but the model has {rows:,} "
                f"rows: {base.readable(token)!r} (id {base.ids[token]:,}) has none. Check that the "
                "two belong together, and call resize_token_embeddings after adding tokens."
            )
