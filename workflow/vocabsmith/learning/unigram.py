"""A Unigram model: start from many pieces, and drop those whose loss lengthens the text least.

The candidates are BPE's tokens. Probabilities come from Viterbi training. Costs are whole numbers,
so no sum depends on the order of the words.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vocabsmith.learning.lattice import Lattice
from vocabsmith.learning.merges import Merge
from vocabsmith.learning.sequences import GAP, Sequences
from vocabsmith.progress import progress_bar

_UNITS_PER_NAT = 1_000_000
_KEPT_EACH_ROUND = 0.8
_STEM_CREDIT = 0.2
_CANDIDATES = 1 << 17


class _Model(NamedTuple):
    kept: NDArray[np.bool_]
    counts: NDArray[np.int64]


def candidates_for(size: int) -> int:
    """How many merges a model of this size starts from. Most sizes share one number, and with it
    all but their last round."""
    return _CANDIDATES * (2 * size // _CANDIDATES + 1)


def learn_unigram(
    sequences: Sequences, merges: Sequence[Merge], required: Collection[str], sizes: Sequence[int]
) -> dict[int, dict[str, float]]:
    """Learn a model of each size: its pieces, likeliest first, with their log-probabilities.
    Characters that are not `required` can be left to byte fallback."""
    models: dict[int, dict[str, float]] = {}
    for candidates, group in groupby(sorted(sizes, reverse=True), candidates_for):
        pruner = _Pruner(sequences, list(islice(merges, candidates)), required)
        models.update(pruner.models(list(group)))
    return models


class _Pruner:
    def __init__(self, sequences: Sequences, merges: list[Merge], required: Collection[str]):
        characters = sequences.names
        self._pieces = [*characters, *(merge.left + merge.right for merge in merges)]
        self._lattice = Lattice(sequences, self._pieces)
        self._is_character = np.arange(len(self._pieces)) < len(characters)
        self._is_required = np.array([piece in required for piece in self._pieces], bool)
        self._byte_lengths = np.array([len(piece.encode()) for piece in self._pieces])
        # Gaps are tallied in one more element, at the end.
        totals = np.zeros(len(characters) - GAP, np.int64)
        np.add.at(totals, sequences.symbols, sequences.weights)
        self._first_counts = np.append(totals[:GAP], [m.occurrences for m in merges]).astype(int)

    def models(self, sizes: list[int]) -> Iterator[tuple[int, dict[str, float]]]:
        """Yield a model for each size, largest first.

        Each size branches off one series of rounds, so no size affects another.
        """
        model = self._fitted(_Model(np.ones(len(self._pieces), bool), self._first_counts))
        with progress_bar("Pruning", total=max(len(self._pieces) - sizes[-1], 0), unit="") as bar:
            for size in sizes:
                while (rung := int(model.kept.sum() * _KEPT_EACH_ROUND)) > size:
                    bar.update(int(model.kept.sum()) - rung)
                    model = self._pruned(model, rung)
                yield size, self._scores(self._pruned(model, size))

    def _pruned(self, model: _Model, size: int) -> _Model:
        costs = self._costs(model)
        detours = self._lattice.detours(model.kept | self._is_character, costs)
        extra_tokens = np.where(self._is_character, self._byte_lengths, detours.lengths) - 1
        # A stem goes unused while the rare words built on it have pieces, yet it must outlast them.
        losses = model.counts * np.maximum(extra_tokens, 1) + _STEM_CREDIT * self._first_counts
        losses[~self._is_character & (detours.costs < costs)] = -1
        losses[self._is_required] = np.inf
        losses[~model.kept] = -np.inf
        kept = np.zeros_like(model.kept)
        # Ties go to the piece that BPE learnt first.
        kept[np.argsort(-losses, kind="stable")[:size]] = True
        return self._fitted(_Model(kept, model.counts))

    def _fitted(self, model: _Model) -> _Model:
        usable = model.kept | self._is_character
        return _Model(model.kept, self._lattice.counts(usable, self._costs(model)))

    def _costs(self, model: _Model) -> NDArray[np.int64]:
        counts = np.where(model.kept, model.counts, 0)
        nats = np.log(max(int(counts.sum()), 1) + 1.0) - np.log(np.maximum(counts, 0.5))
        # A character without a piece of its own is the last resort, as it is in `tokenizers`.
        nats[~model.kept] *= 8
        return np.asarray(np.rint(nats * _UNITS_PER_NAT), np.int64)

    def _scores(self, model: _Model) -> dict[str, float]:
        costs = self._costs(model)
        order = np.argsort(costs, kind="stable")
        return {self._pieces[i]: -int(costs[i]) / _UNITS_PER_NAT for i in order[model.kept[order]]}
