"""Every token of a result beside its base, and the Arrow tables that are published from that."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vocabsmith.counting.frequencies import Frequencies
from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.id_map import NO_ID, base_ids
from vocabsmith.tokenizer.tokenizer import Tokenizer


@dataclass(frozen=True)
class TokenTable:
    """Every token of a result, with its count, its id in the base, and why it is there."""

    result: Tokenizer
    base: Tokenizer | None = None
    counts: Frequencies | None = None
    """None without a corpus."""
    base_counts: Frequencies | None = None
    reasons: dict[str, str] = field(default_factory=dict)

    @cached_property
    def base_ids(self) -> NDArray[np.int64]:
        if self.base is None:
            return np.full(len(self.result), NO_ID, np.int64)
        return base_ids(self.base, self.result)

    @cached_property
    def dropped(self) -> list[int]:
        """Ids of the base that the result lacks, the commonest first."""
        if self.base is None:
            return []
        gone = np.setdiff1d(np.arange(len(self.base)), [*self.base_ids, *self.base.dropped_ids])
        return commonest_first(gone, self.base_counts)

    @cached_property
    def added(self) -> list[int]:
        """Ids of the result that the base lacks, the commonest first."""
        new = np.setdiff1d(np.flatnonzero(self.base_ids == NO_ID), self.result.dropped_ids)
        return commonest_first(new, self.counts)

    def changes(self) -> Json:
        """Count the tokens that were kept, moved, dropped and added."""
        is_kept = self.base_ids != NO_ID
        return {
            "kept": int(is_kept.sum()),
            "moved": int((is_kept & (self.base_ids != np.arange(len(self.result)))).sum()),
            "dropped": len(self.dropped),
            "added": len(self.added),
        }

    def frequencies(self) -> pa.Table:
        counts = np.zeros(len(self.result), np.int64) if self.counts is None else self.counts
        return self._with_ids(token=pa.array(self.result.tokens, pa.string()), count=counts)

    def id_map(self) -> pa.Table:
        return self._with_ids(base_id=pa.array(self.base_ids, mask=self.base_ids == NO_ID))

    def write(self, files: list[Path]) -> None:
        """Write the table that each file is named after: frequencies, id_map or reasons."""
        reasons = self._with_ids(
            token=pa.array(self.result.tokens, pa.string()),
            reason=pa.array(list(map(self.reasons.get, self.result.tokens)), pa.string()),
        )
        tables = {"frequencies": self.frequencies(), "id_map": self.id_map(), "reasons": reasons}
        for file in files:
            with pa.ipc.new_file(str(file), tables[file.stem].schema) as writer:
                writer.write_table(tables[file.stem])

    def _with_ids(self, **columns: pa.Array) -> pa.Table:
        return pa.table({"id": np.arange(len(self.result), dtype=np.int64), **columns})


def commonest_first(ids: NDArray[np.int64], counts: Frequencies | None) -> list[int]:
    """Sort ids by their counts, if there are any."""
    ids = ids.astype(np.int64)
    ordered = ids if counts is None else ids[np.argsort(-counts[ids], kind="stable")]
    return list(ordered.tolist())
