"""Some documents of a split, encoded afresh by `tokenizers`, each with its place in the files."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vocabsmith.outputs.tokens.arrangement import Positions
from vocabsmith.outputs.tokens.flat import bounds
from vocabsmith.outputs.tokens.framing import end_of_text_id, opening_ids, unframer
from vocabsmith.outputs.tokens.loss import MASK, Mask, MaskingEncoder
from vocabsmith.outputs.tokens.order import Segment
from vocabsmith.outputs.tokens.shares import Lengths
from vocabsmith.tokenizer.control_tokens import DocumentEncoder
from vocabsmith.tokenizer.tokenizer import Tokenizer
from vocabsmith.tokenizer.turn_marks import MARK

# Of each split. The library encodes about a megabyte a second.
_SAMPLED_SEGMENTS, _SAMPLED_DOCUMENTS, _SAMPLED_BYTES = 8, 400, 1_000_000
_LONGEST_SAMPLE = 4_000_000
_PASSAGES = 250
"""Of a long file, so many at its start and at its end are sampled."""


@dataclass(frozen=True)
class Sample:
    text: str
    ids: NDArray[np.int64]
    mask: Mask
    start: int
    """How many ids of the split come before it."""


def differs(own: NDArray[Any], start: int, block: NDArray[Any], position: int) -> bool:
    """Return whether two stretches of a split differ where they overlap."""
    if start >= position + len(block) or position >= start + len(own):
        return False
    ours, theirs = own[max(position - start, 0) :], block[max(start - position, 0) :]
    return bool((ours[: len(theirs)] != theirs[: len(ours)]).any())


class Sampler:
    """Draws documents from all over a split, its first and last among them."""

    def __init__(self, tokenizer: Tokenizer, encoder: DocumentEncoder, *, bos: bool) -> None:
        self._tokenizer, self._encoder = tokenizer, encoder
        self._masker, self.opening = (
            MaskingEncoder(tokenizer, bos=bos),
            opening_ids(tokenizer, bos=bos),
        )
        self._unframer = cache(partial(unframer, tokenizer))

    def draw(
        self, segments: list[Segment], lengths: Iterable[Lengths], order: Positions | None
    ) -> list[Sample]:
        """Sample the documents that were written: those at the positions `order`, or all."""
        firsts = [0, *accumulate(segment.documents for segment in segments)]
        rows = None if order is None else np.argsort(order)
        written = range(firsts[-1]) if order is None else order[rows]
        edges = [bisect_left(written, first) for first in firsts]
        filled = [(at, range(*own)) for at, own in enumerate(pairwise(edges)) if own[0] < own[1]]
        chosen, drawn = [filled[at] for at in _spread(len(filled), _SAMPLED_SEGMENTS)], {}
        for at, own in chosen:
            mean = segments[at].text_bytes / segments[at].documents
            count = max(int(min(_SAMPLED_DOCUMENTS, _SAMPLED_BYTES / mean) / len(chosen)), 2)
            picks = [own[pick] for pick in _spread(len(own), count)]
            found = _documents(segments[at], [int(written[pick]) - firsts[at] for pick in picks])
            for pick, passages in zip(picks, found, strict=True):
                drawn[pick if rows is None else int(rows[pick])] = segments[at], passages
        places = zip(sorted(drawn), _places(lengths, sorted(drawn)), strict=False)
        return [sample for row, place in places for sample in self._samples(*drawn[row], *place)]

    def _samples(
        self, segment: Segment, passages: pa.ChunkedArray, start: int, stop: int
    ) -> Iterator[Sample]:
        """Encode one document afresh, or both its ends. It lies from `start` to `stop`."""
        unframe, listing = self._unframer(segment.corpus.content), segment.shard.listing

        def encoded(some: pa.ChunkedArray) -> tuple[str, list[int]]:
            text = "".join(some.to_pylist())
            text = unframe(text.replace(MARK, "") if listing.marked_roles else text)
            return text, self._encoder.encode(text, as_text=listing.as_text)

        def sample(text: str, ids: list[int], start: int) -> Sample:
            mask = np.ones(len(ids), MASK)
            if listing.marked_roles:
                mask = self._masker.encode(passages[0].as_py())[1]
            return Sample(text, np.array(ids), mask, start)

        is_long, end = len(passages) > 2 * _PASSAGES, end_of_text_id(self._tokenizer)
        head, tail = passages[:_PASSAGES] if is_long else passages, passages[-_PASSAGES:]
        if max(head.nbytes, tail.nbytes) > _LONGEST_SAMPLE:
            return
        text, ids = encoded(head)
        ids = ids if ids[: len(self.opening)] == self.opening else self.opening + ids
        if not is_long:
            yield sample(text, [*ids, end], start)
            return
        # The passage beside a cut may have other ids in the whole text.
        yield sample(text, ids[: len(ids) - len(encoded(head[-1:])[1])], start)
        text, ids = encoded(tail)
        ids = [*ids[len(encoded(tail[:1])[1]) :], end]
        yield sample(text, ids, stop - len(ids))


def _spread(total: int, most: int) -> list[int]:
    return sorted(set(np.linspace(0, total - 1, min(total, most)).round().astype(int).tolist()))


def _documents(segment: Segment, wanted: list[int]) -> list[pa.ChunkedArray]:
    """Return the passages of the documents at these positions in a segment."""
    found: dict[int, list[pa.Array]] = {position: [] for position in wanted}
    position, last = -1, 0
    for batch in segment.read():
        wholes = batch["whole"].to_numpy()
        positions = position + (np.diff(wholes, prepend=last) > 0).cumsum()
        position, last = int(positions[-1]), int(wholes[-1])
        for one in (one for one in found if positions[0] <= one <= position):
            first, stop = np.searchsorted(positions, [one, one + 1])
            found[one].append(batch["text"][first:stop])
            # Of a long file, only the ends are kept open.
            del found[one][_PASSAGES:-_PASSAGES]
    return [pa.chunked_array(found[position]) for position in wanted]


def _places(lengths: Iterable[Lengths], documents: list[int]) -> Iterator[tuple[int, int]]:
    """Yield where each of some documents starts and stops. They are in rising order."""
    first = 0
    for starts, stops in bounds(lengths):
        rows = (document - first for document in documents if 0 <= document - first < len(stops))
        yield from ((int(starts[row]), int(stops[row])) for row in rows)
        first += len(stops)
