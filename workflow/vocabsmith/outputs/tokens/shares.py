"""One share of a shard as ids: the part of the work that is spread over jobs."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vocabsmith.config.corpus import Content
from vocabsmith.corpus.shards import PARTS, Shard
from vocabsmith.outputs.tokens.framing import end_of_text_id, opening_ids, unframer
from vocabsmith.outputs.tokens.loss import MaskingEncoder
from vocabsmith.outputs.tokens.order import SegmentPart
from vocabsmith.pipeline.store import LargeInput
from vocabsmith.progress import progress_bar
from vocabsmith.strings import in_batches, string_buffers, strings_of
from vocabsmith.tokenizer.control_tokens import ControlTokens, with_controls_renamed
from vocabsmith.tokenizer.loading import reload_tokenizer
from vocabsmith.tokenizer.tokenizer import Tokenizer

if TYPE_CHECKING:
    from vocabsmith.outputs.tokens.encoding import BulkEncoder

Ids: TypeAlias = NDArray[np.integer]
Lengths = NDArray[np.int64]
Encoded: TypeAlias = Iterator[tuple[Ids, Lengths, int]]
"""Runs of ids, each with where documents end in it, and with the size of its text."""
LENGTH = np.dtype("<i8")


def id_type(vocabulary_size: int) -> np.dtype[np.unsignedinteger]:
    return np.dtype("<u2" if vocabulary_size <= 1 << 16 else "<u4")


def joined(runs: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Concatenate arrays, but do not copy one that is alone."""
    return np.concatenate(runs) if len(runs) > 1 else runs[0]


class EncodedShare(LargeInput):
    """The ids of each part of a share, and where documents end. One may go on in the next."""

    def ends(self, part: SegmentPart) -> Lengths:
        return np.fromfile(self.file(f"{part}.ends"), LENGTH)

    def ids_file(self, part: SegmentPart) -> Path:
        return self.file(f"{part}.ids")

    def mask_file(self, part: SegmentPart) -> Path:
        """Only chats with marked turns have one."""
        return self.file(f"{part}.mask")


@lru_cache(maxsize=2)
def _encoder_of(tokenizer: Tokenizer, is_renamed: bool) -> "BulkEncoder":
    """Return an encoder that is kept, since a worker's next share has mostly the same words."""
    # numba is slow to import, and the other jobs here only copy ids.
    from vocabsmith.outputs.tokens.encoding import BulkEncoder

    return BulkEncoder(with_controls_renamed(tokenizer) if is_renamed else tokenizer)


def encode_shard(
    content: Content, bos: bool, share: tuple[int, int], shard: Shard, result: Path, encoded: Path
) -> None:
    """Encode the `share[0]`th of a shard's `share[1]` shares."""
    tokenizer = reload_tokenizer(result)
    framer = _Framer(tokenizer, content, bos=bos, as_text=shard.listing.as_text)
    masker = MaskingEncoder(tokenizer, bos=bos) if shard.listing.marked_roles else None
    kind = id_type(len(tokenizer))
    encoded.mkdir()
    with progress_bar("Encoding", total=shard.text_bytes(*PARTS) // share[1]) as bar:

        def write(
            part: SegmentPart,
            batches: Iterable[pa.RecordBatch],
            around: Sequence[pa.RecordBatch | None] = (None, None),
        ) -> None:
            ids_file, ends_file = (encoded / f"{part}.{name}" for name in ("ids", "ends"))
            if masker:
                found = _masked(masker, batches, encoded / f"{part}.mask")
            else:
                found = framer.framed(batches, *around)
            with ids_file.open("wb") as ids_out, ends_file.open("wb") as ends_out:
                for ids, ends, size in found:
                    ends_out.write((ends + ids_out.tell() // kind.itemsize).astype(LENGTH).data)
                    ids_out.write(ids.astype(kind, copy=False).data)
                    bar.update(size)

        for part in PARTS:
            write(part, shard.read(part, share), shard.neighbours(part, share))
        if shard.may_be_rejoined:
            write("rejoined", () if share[0] else shard.rejoined())


def _masked(masker: MaskingEncoder, batches: Iterable[pa.RecordBatch], masks: Path) -> Encoded:
    """Encode chats one by one, and write their masks on the way."""
    with masks.open("wb") as file:
        for text in (text for batch in batches for text in batch["text"].to_pylist()):
            ids, mask = masker.encode(text)
            file.write(mask.data)
            yield np.array(ids, np.int32), np.array([len(ids)]), len(text)


class _Framer:
    """Encodes and frames documents. A file's passages get the ids of their joined text."""

    def __init__(self, tokenizer: Tokenizer, content: Content, *, bos: bool, as_text: bool) -> None:
        self._tokenizer, self._as_text, self._end = tokenizer, as_text, end_of_text_id(tokenizer)
        self._controls = ControlTokens(tokenizer.added)
        self._opening = opening_ids(tokenizer, bos=bos)
        self._unframe = None if content == "text" else unframer(tokenizer, content)

    def framed(
        self,
        batches: Iterable[pa.RecordBatch],
        before: pa.RecordBatch | None,
        after: pa.RecordBatch | None,
    ) -> Encoded:
        """Encode the rows that lie between the documents `before` and `after`."""
        every: Iterator[pa.RecordBatch] = chain(self._in_batches(batches), [after])
        for rows, following in pairwise(every):
            yield *self._encode(before, rows, following), rows["text"].nbytes
            before = rows

    def _in_batches(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Regroup rows into batches that suit the encoder. Only small ones are worth joining."""
        held, size, enough = [], 0, _encoder_of(self._tokenizer, self._as_text).batch_bytes
        for batch in batches:
            row = 0
            for texts in in_batches(batch["text"], enough):
                held.append(batch.slice(row, len(texts)))
                row, size = row + len(texts), size + texts.nbytes
                if 4 * size >= enough:
                    yield pa.concat_batches(held) if len(held) > 1 else held[0]
                    held, size = [], 0
        if held:
            yield pa.concat_batches(held)

    def _encode(
        self, before: pa.RecordBatch | None, rows: pa.RecordBatch, after: pa.RecordBatch | None
    ) -> tuple[Ids, Lengths]:
        """Return the ids of `rows`, with the tokens around each document, and where those end."""
        entering, leaving = self._junction(before, rows), self._junction(rows, after)
        if entering and before is not None:
            rows = pa.concat_batches([before.slice(len(before) - 1), rows])
        data, offsets = string_buffers(rows["text"])
        firsts = np.flatnonzero(np.diff(rows["whole"].to_numpy(), prepend=0))
        texts = strings_of(data, np.append(offsets[firsts], offsets[-1]))
        if self._unframe:
            texts = pa.array(map(self._unframe, texts.to_pylist()), pa.large_string())
        ids, lengths = self._ids(texts)
        skipped, dropped = entering[0] if entering else 0, leaving[1] if leaving else 0
        ids = ids[skipped : len(ids) - dropped]
        stops = np.clip(lengths.cumsum() - skipped, 0, len(ids))
        starts = np.append(0, stops[:-1])
        is_bare = stops - starts < len(self._opening)
        for step, token in enumerate(self._opening):
            is_bare[~is_bare] = ids[starts[~is_bare] + step] != token
        is_bare[0] &= not entering
        ends = (stops + is_bare.cumsum() * len(self._opening))[: len(stops) - bool(leaving)]
        if is_bare.any():
            places = starts[is_bare].repeat(len(self._opening))
            ids = np.insert(ids, places, np.tile(self._opening, is_bare.sum()))
        return np.insert(ids, ends, self._end), ends + np.arange(1, len(ends) + 1)

    def _ids(self, texts: pa.Array) -> tuple[Ids, Lengths]:
        runs = self._controls.runs(texts, as_text=self._as_text)
        found = [_encoder_of(self._tokenizer, is_renamed).encode(some) for some, is_renamed in runs]
        ids, lengths = map(joined, zip(*found, strict=True))
        return ids, lengths

    def _junction(
        self, left: pa.RecordBatch | None, right: pa.RecordBatch | None
    ) -> tuple[int, int] | None:
        """Count how many ids of the last passage of `left` stay, and how many change.

        They may change once the text of `right` follows. None if no document runs from the one into
        the other.
        """
        if left is None or right is None or left["whole"][-1] != right["whole"][0]:
            return None
        last, first = left["text"][-1].as_py(), right["text"][0].as_py()
        ids, lengths = self._ids(pa.array([last, last + first], pa.large_string()))
        alone, followed = ids[: lengths.min()], ids[lengths[0] :][: lengths.min()]
        same = int(np.append(alone != followed, True).argmax())
        return same, int(lengths[0]) - same
