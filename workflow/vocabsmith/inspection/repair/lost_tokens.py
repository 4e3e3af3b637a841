"""Which token a free id belonged to, where the rest of the files still show it."""

from bisect import bisect
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise

from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.faults import merge_pairs
from vocabsmith.tokenizer.spelling import BYTE_LEVEL_ALPHABET, FALLBACK_ALPHABET

# Mistral's ids follow its merges in 99.9% of places, and RoBERTa's in almost none.
_IN_ORDER = 0.9
_ALPHABETS = (sorted(BYTE_LEVEL_ALPHABET), BYTE_LEVEL_ALPHABET, FALLBACK_ALPHABET)


class LostTokens:
    """Puts lost tokens back into `ids`, and takes their ids out of `free`."""

    def __init__(self, model: Json, ids: dict[str, int], free: set[int]) -> None:
        self._model, self._ids, self._free = model, ids, free
        self.found: dict[str, list[str]] = {}
        """The tokens put back, by what showed their ids."""

    def find(self, older_ids: Mapping[str, int], shared: Collection[str]) -> None:
        """Put back all that the evidence shows. `shared` were set aside for sharing an id."""
        if all(self._ids.get(token, i) == i for token, i in older_ids.items()):
            self.put_back(older_ids, "the older vocabulary file beside it")
        if self._free:
            for alphabet in _ALPHABETS:
                self._fill_runs(alphabet, "the order of the bytes")
            self._fill_runs(self._made, "the order of the merges")
        if len(self._free) == 1 and not shared and len(lost := self.unplaced()) == 1:
            self.put_back({lost[0]: min(self._free)}, "the merges, which lack no other token")

    def put_back(self, places: Mapping[str, int], evidence: str) -> None:
        for token, token_id in places.items():
            if token_id in self._free and token not in self._ids:
                self._ids[token] = token_id
                self._free.remove(token_id)
                self.found.setdefault(evidence, []).append(token)

    def unplaced(self) -> list[str]:
        """Return the tokens that merges need, and that a free id may have belonged to."""
        if not self._free:
            return []
        lost = [token for token in self._made if token not in self._ids]
        if self._is_in_order(self._made):
            free = sorted(self._free)
            lost = [
                token
                for run, below, above in self._runs(self._made)
                if bisect(free, -1 if below is None else below)
                < (len(free) if above is None else bisect(free, above))
                for token in run
            ]
        prefix = self._model.get("continuing_subword_prefix") or ""
        suffix = self._model.get("end_of_word_suffix") or ""
        # A character counts if the vocabulary has something that was made from it.
        used = (m for m in self._merges if m[0] + m[1][len(prefix) :] in self._ids)
        absent = dict.fromkeys(part for merge in used for part in merge if part not in self._ids)
        return lost + [p for p in absent if len(p.removeprefix(prefix).removesuffix(suffix)) == 1]

    @cached_property
    def _merges(self) -> list[tuple[str, ...]]:
        return [merge for merge in merge_pairs(self._model) if len(merge) == 2]

    @cached_property
    def _made(self) -> list[str]:
        skip = len(self._model.get("continuing_subword_prefix") or "")
        return list(dict.fromkeys(left + right[skip:] for left, right in self._merges))

    def _is_in_order(self, tokens: Sequence[str]) -> bool:
        """Whether these tokens were numbered one after another."""
        offsets = [self._ids[t] - place for place, t in enumerate(tokens) if t in self._ids]
        steady = sum(a == b for a, b in pairwise(offsets))
        return steady > 0 and steady >= _IN_ORDER * (len(offsets) - 1)

    def _fill_runs(self, tokens: Sequence[str], evidence: str) -> None:
        if not self._is_in_order(tokens):
            return
        for run, below, above in list(self._runs(tokens)):
            start = below + 1 if below is not None else (above or 0) - len(run)
            places = range(start, start + len(run))
            if above in (None, places.stop) and self._free.issuperset(places):
                self.put_back(dict(zip(run, places, strict=True)), evidence)

    def _runs(self, tokens: Sequence[str]) -> Iterator[tuple[list[str], int | None, int | None]]:
        """Yield each stretch of absent tokens, with the ids of the tokens before and after it."""
        run: list[str] = []
        below = None
        for token in tokens:
            if token not in self._ids:
                run.append(token)
                continue
            if run:
                yield run, below, self._ids[token]
            run, below = [], self._ids[token]
        if run:
            yield run, below, None
