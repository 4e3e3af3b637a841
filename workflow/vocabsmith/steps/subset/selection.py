"""Choose the tokens that stay, beyond the protected ones."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa

from vocabsmith.counting.frequencies import Frequencies, token_frequencies
from vocabsmith.counting.words import commonest_first, model_words
from vocabsmith.learning.word_sample import sample_words
from vocabsmith.steps.subset.protection import INTERMEDIATE
from vocabsmith.steps.subset.savings import token_savings
from vocabsmith.steps.subset.spare import corpus_scripts, spare_order
from vocabsmith.tokenizer.merge_tree import MergeTree
from vocabsmith.tokenizer.phrases import cuts_phrases
from vocabsmith.tokenizer.tokenizer import Tokenizer

SPARE = "unused, fills the size"
CHOSEN = {"frequent", "random", "not dropped", SPARE}
"""The reasons of tokens that did not have to stay."""
_RECOUNTED_WORDS = 150_000
# The sizes at which the text is counted again, in multiples of the room beside protected tokens.
_ROUNDS = (3, 2.2, 1.7, 1.4, 1.2, 1.1, 1.04)
_BPE_ROUNDS = (1.3, 1.1, 1.03)


@dataclass(frozen=True)
class Selection:
    """The ways of choosing. Each returns the tokens that stay, each with its reason."""

    base: Tokenizer
    tokenizer: Tokenizer
    """With the model that the result will have."""
    tree: MergeTree
    protected: Mapping[str, str]
    candidates: list[str]
    """Tokens that may stay, in id order. Whatever one is built from may stay too."""

    def everything(self, tokens: Iterable[str], reason: str) -> dict[str, str]:
        """Keep all of these that are candidates, and what they are built from."""
        allowed = set(self.candidates)
        chosen = dict.fromkeys((token for token in tokens if token in allowed), reason)
        ancestors = dict.fromkeys(self.tree.with_ancestors(chosen), INTERMEDIATE)
        return ancestors | chosen | dict(self.protected)

    def covering(self, frequencies: Frequencies, occurrences: float) -> dict[str, str]:
        """Keep the commonest tokens, until they have this many occurrences."""
        ids = self.tokenizer.ids
        missing = occurrences - sum(frequencies[ids[t]] for t in self.protected)
        chosen = []
        for token in sorted(self.candidates, key=lambda token: -frequencies[ids[token]]):
            if missing <= 0 or not frequencies[ids[token]]:
                break
            chosen.append(token)
            missing -= frequencies[ids[token]]
        return self.everything(chosen, "frequent")

    def at_random(self, size: int, seed: int) -> dict[str, str]:
        order = shuffled(self.candidates, seed)
        return self._fill(order, size, dict.fromkeys(order, "random"))

    def most_useful(
        self, size: int, words: pa.Table, frequencies: Frequencies, *, any_script: bool
    ) -> dict[str, str]:
        """Keep the tokens that shorten the text most.

        Dropping a token hands its uses to others, so this shrinks in rounds and counts the text
        again in each. With `any_script`, the user has chosen the candidates' scripts, so the corpus
        need not.
        """
        savings = token_savings(self.tokenizer, frequencies, self.tree)
        order = sorted(self.candidates, key=lambda token: -savings.get(token, 0))
        reasons = dict.fromkeys(savings, INTERMEDIATE) | _emitted(self.tokenizer, frequencies)
        used = set(savings)
        if cuts_phrases(self.base.pre_tokenizer):
            # They are as large as the text, and `_bounded` would sort them all.
            words = sample_words(words).words
        for round_size in self._round_sizes(size, len(savings), len(words)):
            words = _bounded(words)
            kept = self._fill(order, round_size, {})
            smaller = self.tokenizer.with_tokens(t for t in self.tokenizer.tokens if t in kept)
            recounted = token_frequencies(smaller, words)
            savings = token_savings(smaller, recounted, self.tree)
            order.sort(key=lambda token: -savings.get(token, 0))
            reasons |= _emitted(smaller, recounted)
            used.update(savings)
        kept = self._fill(order, size, reasons)
        if places := sum(why == SPARE and token not in used for token, why in kept.items()):
            counts = dict(zip(self.tokenizer.tokens, frequencies.tolist(), strict=True))
            scripts = None if any_script else corpus_scripts(self.base, counts)
            spare = spare_order(self.base, scripts, [t for t in order if t not in used], places)
            kept = self._fill([*(token for token in order if token in used), *spare], size, reasons)
        return kept

    def spare_places(self, kept: Mapping[str, str]) -> int:
        """Count the kept tokens that are there only to fill the size."""
        spare = self.tree.with_ancestors(token for token, why in kept.items() if why == SPARE)
        needed = (token for token, why in kept.items() if why not in (SPARE, INTERMEDIATE))
        return len(set(spare).difference(self.tree.with_ancestors(needed)))

    def _round_sizes(self, size: int, used: int, distinct_words: int) -> Iterator[int]:
        factors: tuple[float, ...] = _ROUNDS
        if self.tokenizer.family == "WordLevel":
            factors = ()
        elif self.tokenizer.family == "BPE":
            # A dropped merge mostly just falls apart. What a recount adds is less than the noise
            # of counting a sample.
            factors = _BPE_ROUNDS if distinct_words <= _RECOUNTED_WORDS else ()
        room = size - len(self.protected)
        for factor in factors:
            if 0 < room * factor < used:
                yield len(self.protected) + int(room * factor)

    def _fill(self, order: list[str], size: int, reasons: Mapping[str, str]) -> dict[str, str]:
        """Take tokens in `order`, each with what it is built from, as long as that fits."""
        kept = dict(self.protected)
        # A token that did not fit at first may fit once others have brought its parts in.
        for token in chain(order, sorted(order, key=len)):
            if len(kept) >= size:
                break
            needed = self.tree.with_ancestors([token], kept)
            if needed and len(kept) + len(needed) <= size:
                kept |= dict.fromkeys(needed, INTERMEDIATE)
                kept[token] = reasons.get(token, SPARE)
        return kept


def shuffled(tokens: Iterable[str], seed: int) -> list[str]:
    """Sort tokens by a hash of each with the seed, which no release of Python can change."""

    def draw(token: str) -> bytes:
        return hashlib.blake2b(f"{seed} {token}".encode(), digest_size=8).digest()

    return sorted(tokens, key=draw)


def _emitted(tokenizer: Tokenizer, frequencies: Frequencies) -> dict[str, str]:
    return {tokenizer.tokens[i]: "frequent" for i in np.flatnonzero(frequencies).tolist()}


def _bounded(words: pa.Table) -> pa.Table:
    """Return the model's words or, if too many, the common ones and a reweighted sample."""
    words = model_words(words)
    if len(words) <= _RECOUNTED_WORDS:
        return words
    words = commonest_first(words)
    counts, step = words["count"].to_numpy(), 2
    while np.minimum(counts, step).sum() >= step * _RECOUNTED_WORDS:
        step += step // 4 + 1
    is_drawn = np.diff(np.cumsum(np.minimum(counts, step)) // step, prepend=0) > 0
    return words.set_column(1, "count", pa.array(np.maximum(counts, step))).filter(is_drawn)
