"""Stream files of a dataset on the Hub, and read them as local files are read."""

import posixpath
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import pairwise
from typing import IO, Any, cast

from vocabsmith.config.corpus import Corpus
from vocabsmith.corpus.contents import documents_of
from vocabsmith.corpus.documents import Documents, ReadLog
from vocabsmith.corpus.file_reader import file_cells
from vocabsmith.corpus.formats.columnar import parquet_cells, table_cells
from vocabsmith.corpus.hub_files import PARQUET, HubFiles, failures_explained, repository_builder
from vocabsmith.corpus.remote_parquet import FETCH_BYTES, FIRST_FETCH_BYTES, RemoteParquet
from vocabsmith.corpus.rows import Cells, CorpusFile
from vocabsmith.hub import PASSING_STATUSES, TIMEOUT_SECONDS, Unreachable, retried
from vocabsmith.reading.unpacking import BLOCK_BYTES, unpack_stream
from vocabsmith.tokenizer.tokenizer import Tokenizer

_BATCH_ROWS = 1000


def hub_documents(
    settings: Corpus,
    files: HubFiles,
    base: Tokenizer | None,
    log: ReadLog,
    ends: Sequence[str] = (),
) -> Iterator[Documents]:
    """Yield the documents of a dataset's files, fetching no more than is asked for."""
    with closing(_cells(settings, files, log, ends)) as cells:
        yield from documents_of(cells, base)


def _cells(
    settings: Corpus, files: HubFiles, log: ReadLog, ends: Sequence[str]
) -> Generator[Cells]:
    repo_id, commit = str(settings.dataset), files.commit
    if files.remark:
        log.note(f"The dataset {repo_id}", files.remark)
    if not files.loader:
        file = CorpusFile(f"The dataset {repo_id}", settings, log)
        opened = repository_builder(settings, commit)
        with opened as builder, closing(_tables(builder, settings, commit)) as tables:
            yield from table_cells(tables, file)
        return
    unset = {name: value for name, value in files.reading.items() if not settings.given(name)}
    settings = settings.model_copy(update=unset)
    for path in files.paths:
        remote, label = _RemoteFile(repo_id, commit, path), f"{path} in the dataset {repo_id}"
        if files.loader == PARQUET:
            with RemoteParquet(remote.fetch, remote.size) as stream:
                yield from parquet_cells(
                    cast("IO[bytes]", stream), CorpusFile(label, settings, log)
                )
        else:
            found = unpack_stream(posixpath.basename(path), label, remote.blocks())
            yield from file_cells(found, settings, log, ends)


class _RemoteFile:
    """One file of a Hub dataset, fetched in ranges from its own address.

    The Hub's file system would list the file's folder, which in every job soon meets the rate
    limit.
    """

    def __init__(self, repo_id: str, commit: str, path: str) -> None:
        from huggingface_hub import get_hf_file_metadata, hf_hub_url

        self._path, self._explained = path, partial(failures_explained, repo_id, commit)
        self._url = hf_hub_url(repo_id, path, repo_type="dataset", revision=commit)
        with self._explained():
            found = retried(partial(get_hf_file_metadata, self._url, timeout=TIMEOUT_SECONDS))
        if found.size is None:
            raise Unreachable(f"The Hub gave no size for {path}. Check HF_ENDPOINT.")
        self.size = found.size

    def fetch(self, start: int, stop: int) -> bytes:
        from huggingface_hub.utils import (  # type: ignore[attr-defined]
            build_hf_headers,
            hf_raise_for_status,
            http_backoff,
        )

        # Explained here, so that a fault of the network is not mistaken for damage to the file.
        with self._explained():
            response = http_backoff(
                "GET",
                self._url,
                headers=build_hf_headers() | {"Range": f"bytes={start}-{stop - 1}"},
                timeout=TIMEOUT_SECONDS,
                retry_on_status_codes=tuple(PASSING_STATUSES),
            )
            hf_raise_for_status(response)
        if len(response.content) != stop - start:
            raise Unreachable(
                f"The Hub did not send the part of {self._path} that was asked for. Check any "
                "proxy and HF_ENDPOINT, then run again."
            )
        return bytes(response.content)

    def blocks(self) -> Iterator[bytes]:
        starts = [0, *range(FIRST_FETCH_BYTES, self.size, FETCH_BYTES)] if self.size else []
        for start, stop in pairwise([*starts, self.size]):
            fetched = self.fetch(start, stop)
            yield from (
                fetched[at : at + BLOCK_BYTES] for at in range(0, stop - start, BLOCK_BYTES)
            )


def _tables(builder: Any, settings: Corpus, commit: str) -> Generator[Any]:
    with failures_explained(str(settings.dataset), commit):
        stream = retried(partial(builder.as_streaming_dataset, settings.split))
        yield from stream.with_format("arrow").iter(_BATCH_ROWS)
