"""Jobs that read a corpus's sources into a shard."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from vocabsmith.config.corpus import Corpus
from vocabsmith.corpus.builtin import builtin_documents
from vocabsmith.corpus.byte_ranges import read_range
from vocabsmith.corpus.documents import Documents, ReadLog
from vocabsmith.corpus.file_reader import read_documents
from vocabsmith.corpus.hub_files import HubFiles
from vocabsmith.corpus.shards import write_shard
from vocabsmith.corpus.sources import Source

if TYPE_CHECKING:
    from vocabsmith.tokenizer.tokenizer import Tokenizer


def read_files(
    corpus: Corpus,
    sources: list[Source],
    holdout: float,
    ends: list[str],
    downloads: list[Path],
    base: Path | None,
    shard: Path,
) -> None:
    log, tokenizer, downloaded = _log_for(corpus, base), base_for_reading(base), iter(downloads)

    def documents(source: Source) -> Iterator[Documents]:
        if source.is_url:
            (path,) = next(downloaded).glob("[!.]*")
            return read_documents(path, corpus, tokenizer, log, source.name, ends)
        if source.stretch:
            settled = corpus.model_copy(update=source.reading)
            return read_range(Path(source.name), *source.stretch, settled, tokenizer, log, ends)
        return read_documents(Path(source.name), corpus, tokenizer, log, ends=ends)

    batches = (batch for source in sources for batch in documents(source))
    write_shard(
        builtin_documents() if corpus.builtin else batches, shard, holdout, corpus.limit, log
    )


def _log_for(corpus: Corpus, base: Path | None) -> ReadLog:
    return ReadLog(
        as_text=base is None and corpus.control_tokens != "tokens",
        is_undecided=corpus.control_tokens is None,
    )


def base_for_reading(base: Path | None) -> "Tokenizer | None":
    """Chat messages and token ids become text only through the base."""
    if base is None:
        return None
    from vocabsmith.tokenizer.loading import reload_tokenizer

    return reload_tokenizer(base)


def stream_dataset(
    corpus: Corpus, files: HubFiles, holdout: float, ends: list[str], base: Path | None, shard: Path
) -> None:
    from vocabsmith.corpus.hub_dataset import hub_documents

    log = _log_for(corpus, base)
    batches = hub_documents(corpus, files, base_for_reading(base), log, ends)
    write_shard(batches, shard, holdout, corpus.limit, log)
