"""One split of the token files, read through in each format, beside a sample encoded afresh."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from xxhash import xxh3_64

from vocabsmith.outputs.tokens.framing import end_of_text_id, opening_ids, unframer
from vocabsmith.outputs.tokens.order import Segment
from vocabsmith.outputs.tokens.saved import (
    SavedSplit,
)
from vocabsmith.outputs.tokens.settings import TokenFormat, Tokenize
from vocabsmith.outputs.tokens.shares import LENGTH
from vocabsmith.outputs.tokens.stream import BlockReader, read_blocks
from vocabsmith.tokenizer.control_tokens import DocumentEncoder, control_names
from vocabsmith.tokenizer.tokenizer import Tokenizer

# Of each split. The library encodes about a megabyte a second.
_SAMPLED_SEGMENTS, _SAMPLED_DOCUMENTS, _SAMPLED_BYTES = 8, 400, 1_000_000
_LONGEST_SAMPLE = 4_000_000
_PASSAGES = 250
"""Of a long file, so many at its start and at its end are sampled."""


@dataclass(frozen=True)
class _Sample:
    text: str
    ids: NDArray[np.int64]
    start: int
    """How many ids of the split come before it."""

    def differs(self, block: NDArray[np.int64], position: int) -> bool:
        """Return whether it differs from a block of the split that starts at `position`."""
        ours, theirs = (
            self.ids[max(position - self.start, 0) :],
            block[max(self.start - position, 0) :],
        )
        return bool((ours[: len(theirs)] != theirs[: len(ours)]).any())


@dataclass
class Scan:
    """What one pass over a split finds, in one format."""

    tokens: int = 0
    rows: int | None = None
    is_in_range: bool = True
    unknowns: int = 0
    controls: int = 0
    digest: int = 0
    """Of the ids that every format has, which is all but those that packing leaves out."""
    wrong_texts: list[str] = field(default_factory=list)
    """The sampled documents that have other ids in their place."""


class ScannedSplit:
    """What one split's files hold. `lengths` has its documents' lengths, as they were encoded."""

    def __init__(
        self,
        tokenizer: Tokenizer,
        encoder: DocumentEncoder,
        settings: Tokenize,
        segments: list[Segment],
        lengths: Path,
        saved: dict[TokenFormat, SavedSplit],
    ) -> None:
        self._tokenizer, self._lengths, self._length = tokenizer, lengths, settings.length
        self.saved, self.opening = saved, opening_ids(tokenizer, bos=settings.bos)
        names = control_names(tokenizer)
        self._is_control = np.isin(np.arange(len(tokenizer)), [tokenizer.ids[t] for t in names])
        self._is_all_text = all(segment.shard.listing.as_text for segment in segments)
        self.rows = sum(segment.rows for segment in segments)
        self.documents = sum(segment.documents for segment in segments)
        """As the shards count them."""
        self.tokens = sum(int(block.sum()) for block in self._document_lengths())
        self.packed_tokens = self.tokens - self.tokens % (settings.length or 1)
        contents = {segment.corpus.content for segment in segments}
        self._unframers = {content: unframer(tokenizer, content) for content in contents}
        self.samples = self._draw(segments, encoder)
        self.scans = {name: self._scan(split) for name, split in saved.items()}
        self.fullest = max(self.scans.values(), key=lambda scan: scan.tokens, default=Scan())

    def faults(self) -> Iterator[str]:
        """Yield each way in which the files disagree with each other or with the corpus."""
        if (encoded := sum(map(len, self._document_lengths()))) != self.documents:
            yield f"{encoded:,} documents were encoded, but the corpus has {self.documents:,}"
        for name, scan in self.scans.items():
            split, is_packed = self.saved[name], name == "datasets" and bool(self._length)
            if scan.tokens != (expected := self.packed_tokens if is_packed else self.tokens):
                yield f"{split.label} has {scan.tokens:,} ids, not {expected:,}"
            elif not scan.is_in_range:
                yield f"{split.label} has ids that the tokenizer lacks"
            elif scan.digest != self.fullest.digest:
                yield f"{split.label} does not have the same ids as the other formats"
            elif not (is_packed or self._has_documents_as_rows(split)):
                yield f"the rows of {split.label} are not its documents"
            elif self._is_all_text and scan.controls > self.documents * (len(self.opening) + 1):
                yield f"{split.label} has control tokens inside documents of plain text"

    def ends_each_document(self, split: SavedSplit) -> bool:
        lasts = (stops - 1 for _, stops in _bounds(self._document_lengths()))
        return _has_at(split, lasts, end_of_text_id(self._tokenizer))

    def opens_each_document(self, split: SavedSplit) -> bool:
        return all(
            _has_at(
                split, (starts + step for starts, _ in _bounds(self._document_lengths())), token
            )
            for step, token in enumerate(self.opening)
        )

    def _document_lengths(self) -> Iterator[NDArray[Any]]:
        return read_blocks(self._lengths, LENGTH) if self._lengths.exists() else iter(())

    def _has_documents_as_rows(self, split: SavedSplit) -> bool:
        if split.rows is None:
            return True
        expected = BlockReader(self._document_lengths())
        return all(np.array_equal(rows, expected.take(len(rows))) for rows in split.rows())

    def _scan(self, split: SavedSplit) -> Scan:
        tokenizer, digest = self._tokenizer, xxh3_64()
        end, unknown = end_of_text_id(tokenizer), tokenizer.unknown_id
        scan = Scan()
        for block in split.ids():
            scan.is_in_range &= bool(
                block.min(initial=0) >= 0 and block.max(initial=0) < len(tokenizer)
            )
            scan.controls += int(np.count_nonzero(self._is_control.take(block, mode="clip")))
            if unknown not in (None, end):
                scan.unknowns += int(np.count_nonzero(block == unknown))
            digest.update(block[: max(self.packed_tokens - scan.tokens, 0)].astype(np.int32).data)
            scan.wrong_texts += (s.text for s in self.samples if s.differs(block, scan.tokens))
            scan.tokens += len(block)
        scan.rows, scan.digest = split.rows and sum(map(len, split.rows())), digest.intdigest()
        return scan

    def _draw(self, segments: list[Segment], encoder: DocumentEncoder) -> list[_Sample]:
        """Sample documents from all over the split, its first and last among them."""
        firsts = [0, *accumulate(segment.documents for segment in segments)]
        chosen = _spread(len(segments), _SAMPLED_SEGMENTS)
        drawn = {
            firsts[number] + position: (segments[number], passages)
            for number in chosen
            for position, passages in _documents(segments[number], len(chosen)).items()
        }
        places = _places(self._document_lengths(), list(drawn))
        return [
            sample
            for (segment, passages), place in zip(drawn.values(), places, strict=False)
            for sample in self._samples(segment, passages, *place, encoder)
        ]

    def _samples(
        self,
        segment: Segment,
        passages: pa.ChunkedArray,
        start: int,
        stop: int,
        encoder: DocumentEncoder,
    ) -> Iterator[_Sample]:
        """Encode one document afresh, or both its ends. It lies from `start` to `stop`."""
        unframe = self._unframers[segment.corpus.content]

        def encoded(some: pa.ChunkedArray) -> tuple[str, list[int]]:
            text = unframe("".join(some.to_pylist()))
            return text, encoder.encode(text, as_text=segment.shard.listing.as_text)

        is_long, end = len(passages) > 2 * _PASSAGES, end_of_text_id(self._tokenizer)
        head, tail = passages[:_PASSAGES] if is_long else passages, passages[-_PASSAGES:]
        if max(head.nbytes, tail.nbytes) > _LONGEST_SAMPLE:
            return
        text, ids = encoded(head)
        ids = ids if ids[: len(self.opening)] == self.opening else self.opening + ids
        if not is_long:
            yield _Sample(text, np.array([*ids, end]), start)
            return
        # The passage beside a cut may have other ids in the whole text.
        yield _Sample(text, np.array(ids[: len(ids) - len(encoded(head[-1:])[1])]), start)
        text, ids = encoded(tail)
        ids = [*ids[len(encoded(tail[:1])[1]) :], end]
        yield _Sample(text, np.array(ids), stop - len(ids))


def _spread(total: int, most: int) -> list[int]:
    return sorted(set(np.linspace(0, total - 1, min(total, most)).round().astype(int).tolist()))


def _documents(segment: Segment, segments: int) -> dict[int, pa.ChunkedArray]:
    """Return one segment's share of the sample: each document's passages, by its position."""
    mean = segment.text_bytes / segment.documents
    count = max(int(min(_SAMPLED_DOCUMENTS, _SAMPLED_BYTES / mean) / segments), 2)
    found: dict[int, list[pa.Array]] = {
        position: [] for position in _spread(segment.documents, count)
    }
    position, last = -1, 0
    for batch in segment.read():
        wholes = batch["whole"].to_numpy()
        positions = position + (np.diff(wholes, prepend=last) > 0).cumsum()
        position, last = int(positions[-1]), int(wholes[-1])
        for wanted in (wanted for wanted in found if positions[0] <= wanted <= position):
            first, stop = np.searchsorted(positions, [wanted, wanted + 1])
            found[wanted].append(batch["text"][first:stop])
            # Of a long file, only the ends are kept open.
            del found[wanted][_PASSAGES:-_PASSAGES]
    return {position: pa.chunked_array(passages) for position, passages in found.items()}


def _bounds(lengths: Iterable[NDArray[Any]]) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """Yield where documents start and stop among the ids, a block at a time."""
    position = 0
    for block in lengths:
        stops = position + block.cumsum()
        yield stops - block, stops
        position = int(stops[-1])


def _places(lengths: Iterable[NDArray[Any]], documents: list[int]) -> Iterator[tuple[int, int]]:
    """Yield where each of some documents starts and stops. They are in rising order."""
    first = 0
    for starts, stops in _bounds(lengths):
        rows = (document - first for document in documents if 0 <= document - first < len(stops))
        yield from ((int(starts[row]), int(stops[row])) for row in rows)
        first += len(stops)


def _has_at(split: SavedSplit, places: Iterator[NDArray[Any]], token: int) -> bool:
    """Return whether the split has this id at each of these places, as far as it goes."""
    position, pending = 0, np.zeros(0, np.int64)
    for block in split.ids():
        stop = position + len(block)
        while (not len(pending) or pending[-1] < stop) and len(more := next(places, ())):
            pending = np.append(pending, more)
        inside, pending = np.split(pending, [np.searchsorted(pending, stop)])
        if (block[inside - position] != token).any():
            return False
        position = stop
    return True
