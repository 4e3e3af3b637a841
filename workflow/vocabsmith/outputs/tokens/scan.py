"""One split of the token files, read through in each format, beside a sample encoded afresh."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64

from vocabsmith.outputs.tokens.flat import bounds
from vocabsmith.outputs.tokens.framing import end_of_text_id
from vocabsmith.outputs.tokens.order import Segment
from vocabsmith.outputs.tokens.samples import Sampler, differs
from vocabsmith.outputs.tokens.saved import SavedSplit
from vocabsmith.outputs.tokens.settings import TokenFormat, Tokenize
from vocabsmith.outputs.tokens.shares import LENGTH
from vocabsmith.outputs.tokens.stream import BlockReader, read_blocks
from vocabsmith.outputs.tokens.writing import ORDER
from vocabsmith.tokenizer.control_tokens import control_names
from vocabsmith.tokenizer.tokenizer import Tokenizer


@dataclass
class Scan:
    """What one pass over a split finds, in one format."""

    tokens: int = 0
    rows: int | None = None
    learnt: int = 0
    is_in_range: bool = True
    unknowns: int = 0
    controls: int = 0
    """Counted only if all the documents are plain text."""
    digest: int = 0
    """Of the ids and masks that every format has: all but those that packing leaves out."""
    wrong_texts: list[str] = field(default_factory=list)
    """The sampled documents that have other ids in their place."""
    wrong_masks: list[str] = field(default_factory=list)
    """Those that have another mask."""


class ScannedSplit:
    """What one split's files hold. `lengths` has its documents' lengths, as they were encoded."""

    def __init__(
        self,
        tokenizer: Tokenizer,
        sampler: Sampler,
        settings: Tokenize,
        segments: list[Segment],
        lengths: Path,
        saved: dict[TokenFormat, SavedSplit],
    ) -> None:
        self._tokenizer, self._lengths, self._length = tokenizer, lengths, settings.length
        self.saved, self.opening, self.segments = saved, sampler.opening, segments
        order = lengths.with_name(lengths.name + ORDER)
        self.order = np.fromfile(order, LENGTH) if order.exists() else None
        """The position of each document in the corpus, unless all are in their places."""
        names = control_names(tokenizer)
        self._is_control = np.isin(np.arange(len(tokenizer)), [tokenizer.ids[t] for t in names])
        self._is_all_text = all(segment.shard.listing.as_text for segment in segments)
        self.rows = sum(segment.rows for segment in segments)
        self.available = sum(segment.documents for segment in segments)
        """How many documents the shards have."""
        self.documents = self.available if self.order is None else len(self.order)
        self.tokens = sum(int(block.sum()) for block in self.lengths())
        self.packed_tokens = self.tokens - self.tokens % (settings.cut_length or 1)
        self.samples = sampler.draw(segments, self.lengths(), self.order)
        self.scans = {name: self._scan(split) for name, split in saved.items()}
        self.fullest = max(self.scans.values(), key=lambda scan: scan.tokens, default=Scan())

    def faults(self) -> Iterator[str]:
        """Yield each way in which the files disagree with each other or with the corpus."""
        if (encoded := sum(map(len, self.lengths()))) != self.documents:
            yield f"{encoded:,} documents were encoded, but the corpus has {self.documents:,}"
        if self.order is not None and len(np.unique(self.order)) < self.documents:
            yield "a document was written twice"
        for name, scan in self.scans.items():
            split, is_packed = self.saved[name], name == "datasets" and bool(self._length)
            if scan.tokens != (expected := self.packed_tokens if is_packed else self.tokens):
                yield f"{split.label} has {scan.tokens:,} ids, not {expected:,}"
            elif not scan.is_in_range:
                yield f"{split.label} has ids that the tokenizer lacks, or wrong labels"
            elif scan.digest != self.fullest.digest:
                yield f"{split.label} does not have the same ids or masks as the other formats"
            elif not (is_packed or self._has_documents_as_rows(split)):
                yield f"the rows of {split.label} are not its documents"
            elif scan.controls > self.documents * (len(self.opening) + 1):
                yield f"{split.label} has control tokens inside documents of plain text"

    def ends_each_document(self, split: SavedSplit) -> bool:
        lasts = (stops - 1 for _, stops in bounds(self.lengths()))
        return _has_at(split, lasts, end_of_text_id(self._tokenizer))

    def opens_each_document(self, split: SavedSplit) -> bool:
        return all(
            _has_at(split, (starts + step for starts, _ in bounds(self.lengths())), token)
            for step, token in enumerate(self.opening)
        )

    def has_whole_rows(self, split: SavedSplit, length: int) -> bool:
        """Tell whether rows end only where documents do, apart from those that fit no row, and
        whether `seq_lengths` and `position_ids` say where documents start."""
        lengths, rows = (np.concatenate(list(some)) for some in (self.lengths(), split.rows()))
        ends, row_ends = lengths.cumsum(), rows.cumsum(dtype=np.int64)
        cut = np.searchsorted(ends, np.setdiff1d(row_ends, ends)).clip(max=len(ends) - 1)
        stated = np.concatenate(list(split.sequences() if split.sequences else [[0]])).cumsum()
        is_stated = np.array_equal(stated, np.union1d(ends, row_ends))
        return bool(is_stated and rows.max() <= length and (lengths[cut] > length).all())

    def lengths(self) -> Iterator[NDArray[Any]]:
        return read_blocks(self._lengths, LENGTH) if self._lengths.exists() else iter(())

    def _has_documents_as_rows(self, split: SavedSplit) -> bool:
        expected = BlockReader(self.lengths())
        return all(np.array_equal(rows, expected.take(len(rows))) for rows in split.rows())

    def _scan(self, split: SavedSplit) -> Scan:
        tokenizer, digest = self._tokenizer, xxh3_64()
        end, unknown = end_of_text_id(tokenizer), tokenizer.unknown_id
        scan = Scan()
        for block in split.ids():
            scan.is_in_range &= bool(
                block.min(initial=0) >= 0 and block.max(initial=0) < len(tokenizer)
            )
            if self._is_all_text:
                scan.controls += int(np.count_nonzero(self._is_control.take(block, mode="clip")))
            if unknown not in (None, end):
                scan.unknowns += int(np.count_nonzero(block == unknown))
            digest.update(block[: max(self.packed_tokens - scan.tokens, 0)].astype(np.int32).data)
            wrong = (s for s in self.samples if differs(s.ids, s.start, block, scan.tokens))
            scan.wrong_texts += (sample.text for sample in wrong)
            scan.tokens += len(block)
        position = 0
        for block in split.masks() if split.masks else ():
            digest.update(block[: max(self.packed_tokens - position, 0)].data)
            wrong = (s for s in self.samples if differs(s.mask, s.start, block, position))
            scan.wrong_masks += (sample.text for sample in wrong)
            scan.is_in_range &= bool(block.max(initial=0) <= 1)
            scan.learnt, position = scan.learnt + int(block.sum()), position + len(block)
        scan.rows, scan.digest = sum(map(len, split.rows())), digest.intdigest()
        return scan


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
