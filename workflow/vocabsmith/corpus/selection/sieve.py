"""Leave documents out of a stream: by a mask, or as `sample` asks."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from vocabsmith.corpus.documents import Documents, ReadLog
from vocabsmith.corpus.shards import document_hashes


def sampled(batches: Iterable[Documents], share: float, log: ReadLog) -> Iterable[Documents]:
    """Keep a share of the documents. A smaller share is part of a larger one."""

    def is_kept(batch: Documents) -> NDArray[np.bool_]:
        # The upper half of a hash decides what is held out.
        return np.asarray(document_hashes(batch.texts, log).astype(np.uint32) < share * 2**32)

    return batches if share == 1 else sieved(batches, is_kept, "sample", log)


def sieved(
    batches: Iterable[Documents],
    is_kept: Callable[[Documents], NDArray[np.bool_]],
    setting: str,
    log: ReadLog,
) -> Iterator[Documents]:
    """Keep some documents, and log how many `setting` removes. A file's passages stay together."""
    files = last_file = 0
    for batch in batches:
        kept, continues = is_kept(batch), []
        log.removed[setting] = log.removed.get(setting, 0) + int(np.count_nonzero(~kept))
        if batch.continues:
            numbers = files + np.logical_not(batch.continues).cumsum()
            continues = (np.diff(numbers[kept], prepend=last_file) == 0).tolist()
            files, last_file = numbers[-1], numbers[kept].max(initial=last_file)
        if kept.any():
            ids = batch.ids and batch.ids.filter(kept)
            yield replace(batch, texts=batch.texts.filter(kept), ids=ids, continues=continues)
