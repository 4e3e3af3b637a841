"""How the store holds a corpus's documents."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from vocabsmith.cache.entry import Stored
from vocabsmith.cache.task import Task
from vocabsmith.corpus.documents import Documents, ReadLog
from vocabsmith.corpus.shards import PARTS, is_too_small, write_shards
from vocabsmith.jsonfiles import Json
from vocabsmith.progress import progress_bar

if TYPE_CHECKING:
    from vocabsmith.tokenizer.tokenizer import Tokenizer


def store_documents(task: Task, batches: Iterable[Documents], log: ReadLog) -> Json:
    holdout = task.settings["holdout"]
    parts = write_shards(_up_to(task.settings["limit"], batches), task.output, holdout)
    return {**parts, "holdout": holdout, "notes": log.notes, "skipped_rows": log.skipped_rows}


def base_for_reading(task: Task) -> "Tokenizer | None":
    """Chat messages and token ids become text only through the base."""
    if (base := task.optional_input("base")) is None:
        return None
    from vocabsmith.tokenizer.loading import load_tokenizer

    return load_tokenizer(base.path("tokenizer"))


def are_too_small(shards: list[Stored]) -> bool:
    train, held_out = (sum(shard.facts[part]["documents"] for shard in shards) for part in PARTS)
    return is_too_small(train, held_out, shards[0].facts["holdout"])


def _up_to(limit: int | None, batches: Iterable[Documents]) -> Iterator[Documents]:
    with progress_bar("Reading") as bar:
        for documents in batches:
            if limit is not None and len(documents) >= limit:
                ids = None if documents.ids is None else documents.ids[:limit]
                yield Documents(documents.texts[:limit], ids)
                return
            yield documents
            limit = None if limit is None else limit - len(documents)
            bar.update(documents.texts.nbytes)
