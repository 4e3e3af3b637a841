"""One share of a shard as ids: the part of the work that is spread over jobs."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vocabsmith.cache.store import LargeInput
from vocabsmith.config.corpus import Content
from vocabsmith.corpus import Part
from vocabsmith.corpus.shards import PARTS, Shard
from vocabsmith.progress import progress_bar
from vocabsmith.token_files.framing import end_of_text_id, unframer
from vocabsmith.tokenizer.loading import reload_tokenizer
from vocabsmith.tokenizer.tokenizer import Tokenizer

if TYPE_CHECKING:
    from vocabsmith.token_files.encoding import BulkEncoder

Lengths = NDArray[np.int64]
LENGTH = np.dtype("<i4")
_BATCHES_AT_ONCE = 4


def id_type(vocabulary_size: int) -> np.dtype[np.unsignedinteger]:
    return np.dtype("<u2" if vocabulary_size <= 1 << 16 else "<u4")


class Piece(LargeInput):
    """For each part: its documents' ids end to end, and the length of each document."""

    def lengths(self, part: Part) -> Lengths:
        return np.fromfile(self.file(f"{part}.lengths"), LENGTH).astype(np.int64)

    def ids_file(self, part: Part) -> Path:
        return self.file(f"{part}.ids")


@lru_cache(maxsize=1)
def _encoder_of(tokenizer: Tokenizer) -> "BulkEncoder":
    """A worker's next share has mostly the same words."""
    # numba is slow to import, and the other jobs here only copy ids.
    from vocabsmith.token_files.encoding import BulkEncoder

    return BulkEncoder(tokenizer)


def encode_shard(
    content: Content, share: tuple[int, int], shard: Shard, result: Path, piece: Path
) -> None:
    tokenizer = reload_tokenizer(result)
    encoder, end = _encoder_of(tokenizer), end_of_text_id(tokenizer)
    unframe, kind = unframer(tokenizer, content), id_type(len(tokenizer))

    def encode(texts: pa.Array) -> Iterator[tuple[NDArray[np.unsignedinteger], Lengths]]:
        if content != "text":
            texts = pa.array(map(unframe, texts.to_pylist()), pa.large_string())
        for ids, lengths in encoder.encode(texts):
            yield np.insert(ids.astype(kind), lengths.cumsum(), end), lengths + 1

    piece.mkdir()
    with progress_bar("Encoding", total=shard.text_bytes(*PARTS) // share[1]) as bar:
        for part in PARTS:
            ids_file, lengths_file = (piece / f"{part}.{name}" for name in ("ids", "lengths"))
            with ids_file.open("wb") as ids_out, lengths_file.open("wb") as lengths_out:
                # Each call of the model has a fixed cost, so it gets a few batches at once.
                batches = (batch["text"] for batch in shard.read(part, share))
                while some := list(islice(batches, _BATCHES_AT_ONCE)):
                    for ids, lengths in encode(texts := pa.concat_arrays(some)):
                        ids_out.write(ids.data)
                        lengths_out.write(lengths.astype(LENGTH).data)
                    bar.update(texts.nbytes)
