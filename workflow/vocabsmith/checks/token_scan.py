"""One split of the token files, read through in each format, beside a sample encoded afresh."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64

from vocabsmith.config.outputs import TokenFormat, Tokenize
from vocabsmith.token_files import reading
from vocabsmith.token_files.framing import end_of_text_id, unframer
from vocabsmith.token_files.order import Run
from vocabsmith.token_files.pieces import LENGTH
from vocabsmith.token_files.stream import Taker, read_blocks
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.tokenizer import Tokenizer

# Of each split. The library encodes about a megabyte a second.
_SAMPLED_RUNS, _SAMPLED_DOCUMENTS, _SAMPLED_BYTES = 8, 400, 1_000_000
_LONGEST_SAMPLE = 4_000_000


@dataclass(frozen=True)
class _Sample:
    text: str
    ids: NDArray[np.int64]
    start: int
    """How many ids of the split come before it."""

    def differs(self, block: NDArray[np.int64], position: int) -> bool:
        """Where it overlaps with a block of the split, which starts at `position`."""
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
    ends: int = 0
    digest: int = 0
    """Of the ids that every format has, which is all but those that packing leaves out."""
    wrong_texts: list[str] = field(default_factory=list)
    """The sampled documents that have other ids in their place."""


class ScannedSplit:
    """`lengths` is the file of its documents' lengths, as they were encoded."""

    def __init__(
        self,
        tokenizer: Tokenizer,
        encoder: Encoder,
        settings: Tokenize,
        runs: list[Run],
        lengths: Path,
        saved: dict[TokenFormat, reading.SavedSplit],
    ) -> None:
        self._tokenizer, self._lengths, self._length = tokenizer, lengths, settings.length
        self.saved = saved
        self.documents = sum(len(run.documents) for run in runs)
        """As the shards count them."""
        self.tokens = sum(int(block.sum()) for block in self._document_lengths())
        self.packed_tokens = self.tokens - self.tokens % (settings.length or 1)
        self.samples = self._draw(runs, encoder)
        self.scans = {name: self._scan(split) for name, split in saved.items()}
        self.fullest = max(self.scans.values(), key=lambda scan: scan.tokens, default=Scan())

    def faults(self) -> Iterator[str]:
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

    def ends_each_document(self, split: reading.SavedSplit) -> bool:
        end, position = end_of_text_id(self._tokenizer), 0
        lasts, pending = _last_positions(self._document_lengths()), np.zeros(0, np.int64)
        for block in split.ids():
            stop = position + len(block)
            while (not len(pending) or pending[-1] < stop) and len(more := next(lasts, ())):
                pending = np.append(pending, more)
            inside, pending = np.split(pending, [np.searchsorted(pending, stop)])
            if (block[inside - position] != end).any():
                return False
            position = stop
        return True

    def _document_lengths(self) -> Iterator[NDArray[Any]]:
        return read_blocks(self._lengths, LENGTH) if self._lengths.exists() else iter(())

    def _has_documents_as_rows(self, split: reading.SavedSplit) -> bool:
        if split.rows is None:
            return True
        expected = Taker(self._document_lengths())
        return all(np.array_equal(rows, expected.take(len(rows))) for rows in split.rows())

    def _scan(self, split: reading.SavedSplit) -> Scan:
        tokenizer, digest = self._tokenizer, xxh3_64()
        end, unknown = end_of_text_id(tokenizer), tokenizer.unknown_id
        scan = Scan()
        for block in split.ids():
            scan.is_in_range &= bool(
                block.min(initial=0) >= 0 and block.max(initial=0) < len(tokenizer)
            )
            scan.ends += int(np.count_nonzero(block == end))
            if unknown not in (None, end):
                scan.unknowns += int(np.count_nonzero(block == unknown))
            digest.update(block[: max(self.packed_tokens - scan.tokens, 0)].astype(np.int32).data)
            scan.wrong_texts += (s.text for s in self.samples if s.differs(block, scan.tokens))
            scan.tokens += len(block)
        scan.rows, scan.digest = split.rows and sum(map(len, split.rows())), digest.intdigest()
        return scan

    def _draw(self, runs: list[Run], encoder: Encoder) -> list[_Sample]:
        """Documents spread over the split, from its first to its last."""
        firsts = [0, *accumulate(len(run.documents) for run in runs)]
        chosen, texts = _spread(len(runs), _SAMPLED_RUNS), {}
        for number in chosen:
            unframe = unframer(self._tokenizer, runs[number].member.content)
            for position, text in _texts(runs[number], len(chosen)):
                texts[firsts[number] + position] = unframe(text)
        end = end_of_text_id(self._tokenizer)
        starts = _starts(self._document_lengths(), list(texts))
        return [
            _Sample(text, np.array([*encoder.encode([text])[0], end]), start)
            for text, start in zip(texts.values(), starts, strict=False)
        ]


def _spread(total: int, most: int) -> list[int]:
    return sorted(set(np.linspace(0, total - 1, min(total, most)).round().astype(int).tolist()))


def _texts(run: Run, runs: int) -> Iterator[tuple[int, str]]:
    """One run's share of the sample, each text after its position in the run."""
    mean = run.shard.text_bytes(run.part) / run.shard.documents(run.part)
    count = max(int(min(_SAMPLED_DOCUMENTS, _SAMPLED_BYTES / mean) / runs), 2)
    wanted, first = [run.documents[i] for i in _spread(len(run.documents), count)], 0
    for batch in run.shard.read(run.part):
        for row in (row for row in wanted if first <= row < first + len(batch)):
            if (text := batch["text"][row - first]).as_buffer().size <= _LONGEST_SAMPLE:
                yield row - run.documents.start, text.as_py()
        first += len(batch)


def _last_positions(lengths: Iterable[NDArray[Any]]) -> Iterator[NDArray[np.int64]]:
    last = -1
    for block in lengths:
        yield (positions := last + block.cumsum(dtype=np.int64))
        last = int(positions[-1])


def _starts(lengths: Iterable[NDArray[Any]], documents: list[int]) -> Iterator[int]:
    """How many ids come before each of some documents, which are in rising order."""
    first = position = 0
    for block in lengths:
        starts = position + block.cumsum(dtype=np.int64) - block
        yield from (int(starts[d - first]) for d in documents if first <= d < first + len(block))
        first, position = first + len(block), position + int(block.sum())
