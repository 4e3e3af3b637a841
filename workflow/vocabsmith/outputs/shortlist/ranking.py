"""Draft vocabularies for speculative decoding: which ids, in which files, and what they cover."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json, read_json, read_record, write_record
from vocabsmith.model.config_ids import stated_rows
from vocabsmith.model.files import CONFIG, GENERATION_CONFIG
from vocabsmith.model.id_fields import id_fields
from vocabsmith.model.rows import rows_for
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.id_map import NO_ID, result_ids
from vocabsmith.tokenizer.tokenizer import Tokenizer
from vocabsmith.tokenizer.turns import turn_end_tokens

IDS, EAGLE3, FR_SPEC = "ids.json", "eagle3.pt", "fr_spec.pt"
_LISTED_TOKENS = 24


def refuse_large_size(size: int, tokens: int) -> None:
    if size > tokens:
        raise VocabsmithError(
            f"size is {size:,}, but the result has only {tokens:,} tokens. Use a smaller size."
        )


@dataclass(frozen=True)
class TargetModel:
    """The model that a draft model proposes tokens to."""

    rows: int
    """Its vocab_size."""
    stop_ids: list[int]

    @classmethod
    def of(cls, folder: Path | None, first: Tokenizer, result: Tokenizer) -> Self:
        """Describe the result's model, going by the configs of `first` in `folder`."""
        config, generation = (
            read_json(folder / name) if folder and (folder / name).is_file() else {}
            for name in (CONFIG, GENERATION_CONFIG)
        )
        fields = (*id_fields(config), *id_fields(generation))
        stops = {i for f in fields if f.key == "eos_token_id" for i in f.ids if i < len(first)}
        moved = result_ids(first, result)[sorted(stops)].tolist()
        rows = rows_for(first, result, max(stated_rows(config), default=0)) or len(result)
        return cls(rows, [i for i in moved if i != NO_ID])


class Ranking:
    """A tokenizer's ids, in the order in which they join a shortlist."""

    def __init__(
        self, tokenizer: Tokenizer, counts: NDArray[np.int64], target: TargetModel
    ) -> None:
        self.tokenizer, self.counts = tokenizer, counts
        ends = [tokenizer.ids[t] for t in turn_end_tokens(tokenizer) if t in tokenizer.ids]
        self.turn_ends = sorted({*target.stop_ids, *ends})
        """A draft that cannot end a turn is rejected at the end of each, however rare that is."""
        with_rows = np.arange(min(len(tokenizer), target.rows))
        ids = np.setdiff1d(with_rows, tokenizer.dropped_ids)
        # Among equal counts, low ids are mostly the likelier ones, and special tokens are not.
        is_special = np.isin(ids, list(tokenizer.special_ids))
        self._by_count = ids[np.lexsort((ids, is_special, -counts[ids]))]
        is_end = np.isin(self._by_count, self.turn_ends)
        self.order = np.append(self._by_count[is_end], self._by_count[~is_end])

    def shortlist(self, size: int) -> list[int]:
        """Return the `size` ids to list, the commonest first."""
        refuse_large_size(size, len(self.order))
        if size < len(self.turn_ends):
            raise VocabsmithError(
                f"size is {size:,}, but {len(self.turn_ends)} tokens end a turn. Use a larger size."
            )
        ids: list[int] = self._by_count[np.isin(self._by_count, self.order[:size])].tolist()
        return ids


def save_shortlist(ids: list[int], rows: int, folder: Path) -> None:
    """Write the list in each format. `rows` is the target model's vocab_size."""
    import torch

    folder.mkdir()
    write_record(folder / IDS, ids)
    torch.save(ids, folder / FR_SPEC)
    targets = torch.tensor(sorted(ids))
    is_drafted = torch.zeros(rows, dtype=torch.bool)
    is_drafted[targets] = True
    # EAGLE-3 stores offsets: the draft's id i is the target's i + d2t[i].
    torch.save({"d2t": targets - torch.arange(len(ids)), "t2d": is_drafted}, folder / EAGLE3)


def measure(ranking: Ranking, folder: Path, texts: Sequence[str]) -> Json:
    """Measure the share of the tokens of `texts` that the saved list has, and other sizes would."""
    tokenizer, ids = ranking.tokenizer, read_record(folder / IDS, list[int])
    sampled = np.fromiter(chain.from_iterable(Encoder.of(tokenizer).encode(texts)), np.int64)
    held_out = np.bincount(sampled, minlength=len(tokenizer))
    powers = (1 << power for power in range(4, len(ranking.order).bit_length()))
    lists = {size: ranking.order[:size] for size in (*powers, len(ranking.order))}
    curve = {
        size: {
            "size": size,
            "coverage": _share(held_out, listed),
            "training_coverage": _share(ranking.counts, listed),
        }
        for size, listed in sorted({**lists, len(ids): np.array(ids)}.items())
    }
    held_out[ids] = 0
    missed = np.argsort(-held_out, kind="stable")[: min(_LISTED_TOKENS, np.count_nonzero(held_out))]
    notes = []
    if unseen := int((ranking.counts[np.setdiff1d(ids, ranking.turn_ends)] == 0).sum()):
        notes.append(
            f"{unseen:,} of the shortlist's {len(ids):,} ids never occur in the corpus, and were "
            "taken in id order. Count more text, or lower shortlist.size."
        )
    return {
        **curve[len(ids)],
        "sampled_tokens": len(sampled),
        "turn_ends": [tokenizer.readable_at(i) for i in ranking.turn_ends],
        "by_size": list(curve.values()),
        "missed": [[tokenizer.readable_at(i), int(held_out[i])] for i in missed],
        "notes": notes,
    }


def _share(counts: NDArray[np.int64], ids: NDArray[np.int64]) -> float | None:
    return float(counts[ids].sum() / counts.sum()) if counts.any() else None
