"""Jobs that read a corpus's sources into a shard."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from vocabsmith.config.corpus import Corpus
from vocabsmith.corpus.builtin import builtin_documents
from vocabsmith.corpus.byte_ranges import read_range
from vocabsmith.corpus.documents import Documents, ReadLog
from vocabsmith.corpus.file_reader import read_documents
from vocabsmith.corpus.hub_dataset import hub_documents
from vocabsmith.corpus.hub_files import HubFiles
from vocabsmith.corpus.selection.sieve import sampled
from vocabsmith.corpus.shards import write_shard
from vocabsmith.corpus.sources import CorpusSource
from vocabsmith.tokenizer.loading import reload_tokenizer


def read_files(
    corpus: Corpus,
    sources: list[CorpusSource],
    holdout: float,
    ends: list[str],
    marked_roles: list[str],
    downloads: list[Path],
    base: Path | None,
    shard: Path,
) -> None:
    """Read local files, downloads or the built-in corpus into a shard.

    `base` turns chats and ids into text. `ends` are the end-of-text tokens. The turns of
    `marked_roles` are put between marks.
    """
    log, downloaded = _new_log(corpus, base, marked_roles), iter(downloads)
    tokenizer = reload_tokenizer(base) if base else None

    def documents(source: CorpusSource) -> Iterator[Documents]:
        path = next(next(downloaded).glob("[!.]*")) if source.is_url else Path(source.name)
        if source.byte_range:
            settings = corpus.model_copy(update=source.settings)
            return read_range(path, *source.byte_range, settings, tokenizer, log, ends)
        return read_documents(path, corpus, tokenizer, log, source.name, ends)

    if corpus.builtin:
        batches = builtin_documents(Path(source.name) for source in sources)
    else:
        batches = chain.from_iterable(map(documents, sources))
    write_shard(sampled(batches, corpus.sample, log), shard, holdout, corpus.limit, log)


def stream_dataset(
    corpus: Corpus,
    files: HubFiles,
    holdout: float,
    ends: list[str],
    marked_roles: list[str],
    base: Path | None,
    shard: Path,
) -> None:
    """Stream some files of a Hub dataset into a shard."""
    log, tokenizer = _new_log(corpus, base, marked_roles), reload_tokenizer(base) if base else None
    batches = hub_documents(corpus, files, tokenizer, log, ends)
    write_shard(sampled(batches, corpus.sample, log), shard, holdout, corpus.limit, log)


def _new_log(corpus: Corpus, base: Path | None, marked_roles: list[str]) -> ReadLog:
    return ReadLog(
        marked_roles=marked_roles,
        as_text=base is None and corpus.control_tokens != "tokens",
        is_undecided=corpus.control_tokens is None,
    )
