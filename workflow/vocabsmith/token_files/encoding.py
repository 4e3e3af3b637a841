"""Texts to ids, by the fastest way that gives exactly what `tokenizers` gives."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vocabsmith.counting.added_tokens import AddedTokenFinder, reaches_across_word_ends
from vocabsmith.counting.count import verified_cut_rule
from vocabsmith.counting.cut_rules import seam_cuts
from vocabsmith.counting.cutting import Cuts, string_buffers
from vocabsmith.counting.seamed import are_unusual, start_of_text, with_start
from vocabsmith.tokenizer.encoder import Encoder, WordSplitter
from vocabsmith.tokenizer.tokenizer import Tokenizer

Ids = NDArray[np.uint32]
Lengths = NDArray[np.int64]

# The library needs some hundred bytes of memory for each byte of text, and cutting needs ten.
_LIBRARY_BYTES, _CUT_BYTES = 1 << 17, 1 << 21
_REMEMBERED_CHARACTERS = 1 << 22


class BulkEncoder:
    """Where counting has a rule for cutting text, each distinct chunk is encoded once."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        front_end = tokenizer.front_end
        self._encoder = self._chunk_encoder = Encoder.of(tokenizer)
        self._finder = AddedTokenFinder(front_end)
        self._rule = None if front_end.seams else verified_cut_rule(front_end)
        splitter = WordSplitter.without_added_tokens(front_end)
        self._cuts_beside_added_tokens = not reaches_across_word_ends(front_end, splitter)
        self._seams = seam_cuts(front_end)
        self._start = start_of_text(front_end) if front_end.seams else None
        if self._start:
            # A chunk between seams is not the start of a text, so only its spaces are marked.
            marking = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
            bare = replace(tokenizer, added=(), normalizer=marking, pre_tokenizer=None)
            self._chunk_encoder = Encoder.of(bare)
        self._known: dict[str, bytes] = {}
        self._known_characters = 0

    def encode(self, texts: pa.Array) -> Iterator[tuple[Ids, Lengths]]:
        """For some texts at a time: their ids end to end, and how many each text has."""
        for batch in _batches(texts, _CUT_BYTES):
            if self._start and not are_unusual(batch, self._finder).true_count:
                yield self._by_chunks(with_start(batch, self._start), self._seams)
            elif cuts := self._cuts_for(batch):
                yield self._by_chunks(batch, cuts)
            else:
                yield from _whole(batch, self._encoder)

    def _cuts_for(self, texts: pa.Array) -> Cuts | None:
        if self._rule is None:
            return None
        if not self._finder.may_match(texts).true_count:
            return self._rule.cuts
        return self._rule.word_end_cuts if self._cuts_beside_added_tokens else None

    def _by_chunks(self, texts: pa.Array, cuts: Cuts) -> tuple[Ids, Lengths]:
        chunks = cuts.apply(texts)
        coded = chunks.dictionary_encode()
        data, id_bounds = string_buffers(self._ids_of(coded.dictionary).take(coded.indices))
        first_chunks = np.searchsorted(string_buffers(chunks)[1], string_buffers(texts)[1])
        return data.view(np.uint32), np.diff(id_bounds[first_chunks]) // 4

    def _ids_of(self, distinct: pa.Array) -> pa.Array:
        """Each chunk's ids as bytes, which Arrow gathers faster than lists."""
        if self._known_characters > _REMEMBERED_CHARACTERS:
            self._known, self._known_characters = {}, 0
        chunks, known = distinct.to_pylist(), self._known
        new = [chunk for chunk in chunks if chunk not in known]
        waiting = iter(new)
        for ids, lengths in _whole(pa.array(new, pa.large_string()), self._chunk_encoder):
            data, bounds = ids.tobytes(), [0, *(4 * lengths.cumsum()).tolist()]
            known.update((next(waiting), data[start:stop]) for start, stop in pairwise(bounds))
        self._known_characters += sum(map(len, new))
        return pa.array([known[chunk] for chunk in chunks], pa.large_binary())


def _whole(texts: pa.Array, encoder: Encoder) -> Iterator[tuple[Ids, Lengths]]:
    for batch in _batches(texts, _LIBRARY_BYTES):
        rows = encoder.encode(batch.to_pylist())
        ids = np.fromiter(chain.from_iterable(rows), np.uint32)
        yield ids, np.fromiter(map(len, rows), np.int64)


def _batches(texts: pa.Array, size: int) -> Iterator[pa.Array]:
    """Of about `size` bytes each; a longer text ends its batch."""
    starts = string_buffers(texts)[1][:-1]
    firsts = np.unique(starts // size, return_index=True)[1].tolist()
    return (texts[first:last] for first, last in pairwise([*firsts, len(texts)]))
