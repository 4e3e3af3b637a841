"""A corpus on disk: Arrow files of documents, in a training part and a held-out part."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from vocabsmith.corpus import Part
from vocabsmith.corpus.documents import Documents, ReadLog
from vocabsmith.jsonfiles import read_record, write_record
from vocabsmith.pipeline.store import LargeInput
from vocabsmith.progress import progress_bar
from vocabsmith.strings import string_buffers, string_hashes
from vocabsmith.tokenizer.control_tokens import QUOTE, quotes_in
from vocabsmith.tokenizer.turn_marks import MARK

PARTS: tuple[Part, ...] = ("train", "held_out")
_SCHEMA = pa.schema([("text", pa.large_string()), ("hash", pa.uint64()), ("whole", pa.int64())])
"""`whole` numbers the whole documents, in rising order. The passages of a file share a number."""
_LISTING = "listing.json"
_FILE_BYTES = 8 << 20


@dataclass(frozen=True)
class PartListing:
    documents: int
    whole_documents: int
    """The passages of a file count as one."""
    files: dict[str, int]
    """Each with its bytes of text."""
    nonspace_bytes: int
    id_counts: str | None
    """The file that counts the ids, for a corpus that has them."""


@dataclass(kw_only=True)
class ShardListing(ReadLog):
    """What a shard holds, and how it was read."""

    parts: dict[Part, PartListing]
    whole_documents: int
    has_passages: bool
    holdout: float
    first_held_out: list[int]
    """The positions of the held-out documents among the first 1 / `holdout`. They are all that
    it takes to put a corpus that proves too small back in order."""


class Shard(LargeInput):
    """Some of a corpus's documents, as one reading job stored them."""

    @cached_property
    def listing(self) -> ShardListing:
        return read_record(self.file(_LISTING), ShardListing)

    def documents(self, *parts: Part) -> int:
        return sum(self.listing.parts[part].documents for part in parts)

    def text_bytes(self, *parts: Part) -> int:
        return sum(sum(self.listing.parts[part].files.values()) for part in parts)

    def id_counts(self, part: Part) -> NDArray[np.int64]:
        name = self.listing.parts[part].id_counts
        return np.asarray(np.load(self.file(name)) if name else [], np.int64)

    def read(self, part: Part, share: tuple[int, int] = (0, 1)) -> Iterator[pa.RecordBatch]:
        """Yield a part's documents. With `share` = (i, n), only those that start in its i-th
        n-th."""
        return self._between(part, *self._edges(part, share))

    def neighbours(self, part: Part, share: tuple[int, int]) -> list[pa.RecordBatch | None]:
        """Return the document before a share of a part, and the one after it."""
        start, stop = self._edges(part, share)
        before = self._between(part, start, self.text_bytes(part) + 1, by_end=True)
        after = self._between(part, stop, self.text_bytes(part))
        found = next(before, None) if start else None, next(after, None)
        return [None if batch is None else batch.slice(0, 1) for batch in found]

    @property
    def may_be_rejoined(self) -> bool:
        """Whether its two parts have to be put back in order, if the corpus proves too small."""
        return all(map(self.documents, PARTS)) and are_too_small([self])

    def rejoined(self) -> Iterator[pa.RecordBatch]:
        """Yield both parts, a document at a time, in the order in which they were read."""
        train, held_out = (
            (batch.slice(row, 1) for batch in self.read(part) for row in range(len(batch)))
            for part in PARTS
        )
        positions = set(self.listing.first_held_out)
        for position in range(self.documents(*PARTS)):
            yield next(held_out if position in positions else train)

    def _edges(self, part: Part, share: tuple[int, int]) -> list[int]:
        return [self.text_bytes(part) * (share[0] + edge) // share[1] for edge in (0, 1)]

    def _between(
        self, part: Part, start: int, stop: int, *, by_end: bool = False
    ) -> Iterator[pa.RecordBatch]:
        """Yield the documents that start, or else end, in this range of the part's bytes."""
        position = 0
        for name, size in self.listing.parts[part].files.items():
            if position < stop and position + size + by_end > start:
                reader = pa.ipc.open_file(pa.memory_map(str(self.file(name))))
                offset = position
                for batch in map(reader.get_batch, range(reader.num_record_batches)):
                    lengths = pc.binary_length(batch["text"]).to_numpy()
                    places = offset + lengths.cumsum() - (0 if by_end else lengths)
                    first, last = np.searchsorted(places, [start, stop])
                    offset += int(lengths.sum())
                    if first < last:
                        yield batch.slice(first, last - first)
            position += size


def write_shard(
    batches: Iterable[Documents],
    folder: Path,
    holdout: float,
    limit: int | None,
    log: ReadLog,
    held_out: set[str] | None = None,
) -> None:
    """Store documents as a shard, taking no more batches than `limit` needs.

    A hash of each text decides whether it is held out, unless `held_out` names those that are.
    """
    folder.mkdir()
    writers, left = {part: _PartWriter(folder, part, log) for part in PARTS}, limit or sys.maxsize
    read, wholes, has_passages, first_held_out = 0, 0, False, []
    with progress_bar("Reading") as bar:
        for batch in batches:
            documents = batch.first(left)
            hashes = document_hashes(documents.texts, log)
            opens = np.logical_not(documents.continues or np.zeros(len(documents), np.bool_))
            numbers = wholes + opens.cumsum()
            rows = pa.record_batch([documents.texts, hashes, numbers], schema=_SCHEMA)
            wholes += int(opens.sum())
            has_passages |= bool(documents.continues)
            is_held_out = hashes < np.uint64(min(int(holdout * 2**64), 2**64 - 1))
            if held_out is not None:
                is_held_out = np.isin(hashes, string_hashes(pa.array(held_out, pa.large_string())))
            writers["train"].add(rows, documents.ids, ~is_held_out)
            writers["held_out"].add(rows, documents.ids, is_held_out)
            positions = read + np.flatnonzero(is_held_out)
            first_held_out += positions[positions * holdout < 1].tolist()
            read += len(documents)
            bar.update(documents.texts.nbytes)
            if not (left := left - len(documents)):
                break
    listing = ShardListing(
        **asdict(log),
        parts={part: writer.close() for part, writer in writers.items()},
        whole_documents=wholes,
        has_passages=has_passages,
        holdout=holdout,
        first_held_out=first_held_out,
    )
    write_record(folder / _LISTING, listing)


def document_hashes(texts: pa.Array, log: ReadLog) -> NDArray[np.uint64]:
    """Hash each document. Marks do not count, so the same chats are held out with or without."""
    return string_hashes(pc.replace_substring(texts, MARK, "") if log.marked_roles else texts)


def are_too_small(shards: list[Shard]) -> bool:
    train, held_out = (sum(shard.documents(part) for shard in shards) for part in PARTS)
    return is_too_small(train, held_out, shards[0].listing.holdout)


def is_too_small(train_documents: int, held_out_documents: int, holdout: float) -> bool:
    """Whether setting documents aside would cost a corpus more than it asked for. All of it is
    then training text."""
    return train_documents == 0 or (train_documents + held_out_documents) * holdout < 1


class _PartWriter:
    def __init__(self, folder: Path, part: Part, log: ReadLog) -> None:
        self._folder, self._part, self._may_quote = folder, part, not log.as_text
        self._pending: list[pa.RecordBatch] = []
        self._pending_bytes = self._documents = self._nonspace_bytes = 0
        self._wholes = self._last_whole = 0
        self._files: dict[str, int] = {}
        self._id_counts: NDArray[np.int64] | None = None

    def add(self, batch: pa.RecordBatch, ids: pa.Array | None, mask: NDArray[np.bool_]) -> None:
        if not mask.any():
            return
        batch = batch if mask.all() else batch.filter(pa.array(mask))
        self._pending.append(batch)
        self._documents += len(batch)
        wholes = batch["whole"].to_numpy()
        self._wholes += int(np.count_nonzero(np.diff(wholes, prepend=self._last_whole)))
        self._last_whole = int(wholes[-1])
        self._pending_bytes += pc.sum(pc.binary_length(batch["text"])).as_py()
        self._nonspace_bytes += int(np.count_nonzero(string_buffers(batch["text"])[0] > 32))
        if self._may_quote:
            self._nonspace_bytes -= quotes_in(batch["text"]) * len(QUOTE.encode())
        if ids is not None:
            self._count_ids(ids.filter(pa.array(mask)).flatten().to_numpy())
        if self._pending_bytes >= _FILE_BYTES:
            self._flush()

    def close(self) -> PartListing:
        self._flush()
        name = None
        if self._id_counts is not None:
            np.save(self._folder / (name := f"{self._part}_ids.npy"), self._id_counts)
        return PartListing(self._documents, self._wholes, self._files, self._nonspace_bytes, name)

    def _count_ids(self, ids: NDArray[np.int32]) -> None:
        earlier = np.zeros(0, np.int64) if self._id_counts is None else self._id_counts
        self._id_counts = np.bincount(ids, minlength=len(earlier))
        self._id_counts[: len(earlier)] += earlier

    def _flush(self) -> None:
        if not self._pending:
            return
        name = f"{self._part}-{len(self._files):05}.arrow"
        # Thousands of small files must not become thousands of small batches.
        is_fragmented = len(self._pending) > 16
        batches = [pa.concat_batches(self._pending)] if is_fragmented else self._pending
        with pa.ipc.new_file(str(self._folder / name), _SCHEMA) as writer:
            for batch in batches:
                writer.write_batch(batch)
        self._files[name] = self._pending_bytes
        self._pending, self._pending_bytes = [], 0
