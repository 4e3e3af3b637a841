"""Stream files of a dataset on the Hub."""

from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial
from typing import IO, TYPE_CHECKING, Any, cast

from vocabsmith.config.corpus import Corpus
from vocabsmith.corpus.contents import documents_of
from vocabsmith.corpus.documents import Documents, ReadLog
from vocabsmith.corpus.formats.columnar import parquet_cells, table_cells
from vocabsmith.corpus.hub_files import (
    PARQUET,
    HubFiles,
    address_of,
    failures_explained,
    file_builder,
    repository_builder,
)
from vocabsmith.corpus.remote_parquet import RemoteParquet
from vocabsmith.corpus.rows import Cells, CorpusFile
from vocabsmith.hub import retried

if TYPE_CHECKING:
    from vocabsmith.tokenizer.tokenizer import Tokenizer

_BATCH_ROWS = 1000


def hub_documents(
    settings: Corpus, files: HubFiles, base: "Tokenizer | None", log: ReadLog
) -> Iterator[Documents]:
    """No more is fetched than is asked for."""
    with closing(_cells(settings, files, log)) as cells:
        yield from documents_of(cells, base)


def _cells(settings: Corpus, files: HubFiles, log: ReadLog) -> Generator[Cells]:
    repo_id, commit = str(settings.dataset), files.commit
    if files.remark:
        log.note(f"The dataset {repo_id}", files.remark)
    # Reading Parquet here fetches just one column. And `datasets`' own reader leaves threads
    # behind when it is stopped early, which abort the process as it exits.
    if files.loader == PARQUET:
        for path in files.paths:
            label = f"{path} in the dataset {repo_id}"
            with _open_parquet(address_of(repo_id, commit, path), repo_id, commit) as file:
                yield from parquet_cells(cast("IO[bytes]", file), CorpusFile(label, settings, log))
        return
    is_one = files.loader and len(files.paths) == 1
    label = f"{files.paths[0]} in the dataset {repo_id}" if is_one else f"The dataset {repo_id}"
    opened = file_builder(settings, files) if files.loader else repository_builder(settings, commit)
    with opened as builder, closing(_tables(builder, settings, commit)) as tables:
        yield from table_cells(tables, CorpusFile(label, settings, log))


def _open_parquet(address: str, repo_id: str, commit: str) -> RemoteParquet:
    from huggingface_hub import HfFileSystem

    # Explained here, so that a fault of the network is not mistaken for damage to the file.
    def fetch(start: int, stop: int) -> bytes:
        with failures_explained(repo_id, commit):
            file.seek(start)
            return bytes(file.read(stop - start))

    with failures_explained(repo_id, commit):
        file = retried(partial(HfFileSystem().open, address, "rb", cache_type="none"))
    return RemoteParquet(fetch, file.size)


def _tables(builder: Any, settings: Corpus, commit: str) -> Generator[Any]:
    with failures_explained(str(settings.dataset), commit):
        stream = retried(partial(builder.as_streaming_dataset, settings.split))
        yield from stream.with_format("arrow").iter(_BATCH_ROWS)
