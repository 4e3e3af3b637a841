"""A dataset on the Hub, streamed through `datasets`."""

import io
import os
import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from typing import IO, TYPE_CHECKING, Any, cast

from vocabsmith.config.corpus import Corpus
from vocabsmith.corpus.contents import documents_of
from vocabsmith.corpus.documents import Documents, ReadLog
from vocabsmith.corpus.formats.columnar import parquet_cells, table_cells
from vocabsmith.corpus.rows import Cells, CorpusFile
from vocabsmith.errors import VocabsmithError
from vocabsmith.hub import explained

if TYPE_CHECKING:
    from vocabsmith.tokenizer.tokenizer import Tokenizer

_BATCH_ROWS = 1000


def hub_documents(
    settings: Corpus, commit: str, base: "Tokenizer | None", log: ReadLog
) -> Iterator[Documents]:
    """The documents of `settings.split` at `commit`. No more is fetched than is asked for."""
    with closing(_cells(settings, commit, log)) as cells:
        yield from documents_of(cells, base)


def _cells(settings: Corpus, commit: str, log: ReadLog) -> Generator[Cells]:
    repo_id = str(settings.dataset)
    # When the Hub fails, `datasets` takes whatever revision its cache has. This one has none.
    with tempfile.TemporaryDirectory() as empty_cache:
        with _failures_explained(repo_id, commit):
            builder = _builder(settings, commit, empty_cache)
        addresses = _parquet_addresses(builder, settings.split)
        for address in addresses:
            label = f"{address.partition(f'@{commit}/')[2]} in the dataset {repo_id}"
            with _HubFile(address, lambda: _failures_explained(repo_id, commit)) as file:
                yield from parquet_cells(cast("IO[bytes]", file), CorpusFile(label, settings, log))
        if not addresses:
            with closing(_tables(builder, settings, commit)) as tables:
                yield from table_cells(tables, CorpusFile(f"The dataset {repo_id}", settings, log))


def _parquet_addresses(builder: Any, split: str) -> list[str]:
    """The split's files, if they are plain Parquet.

    Those are read here. That fetches just one column, and `datasets`' own reader leaves threads
    behind when it is stopped early, which abort the process as it exits.
    """
    if builder.name != "parquet" or builder.config.filters is not None:
        return []
    addresses = list(builder.config.data_files[split])
    return addresses if all(address.startswith("hf://") for address in addresses) else []


class _HubFile(io.RawIOBase):
    """A remote file whose network faults are not mistaken for damage to its content."""

    def __init__(self, address: str, guard: Callable[[], AbstractContextManager[None]]) -> None:
        from huggingface_hub import HfFileSystem

        self._guard = guard
        with guard():
            self._file = HfFileSystem().open(address, "rb", cache_type="none")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return int(self._file.seek(offset, whence))

    def read(self, size: int | None = -1) -> bytes:
        with self._guard():
            return bytes(self._file.read(size))


def _tables(builder: Any, settings: Corpus, commit: str) -> Generator[Any]:
    with _failures_explained(str(settings.dataset), commit):
        stream = builder.as_streaming_dataset(settings.split)
        yield from stream.with_format("arrow").iter(_BATCH_ROWS)


@contextmanager
def _failures_explained(repo_id: str, commit: str) -> Iterator[None]:
    try:
        with explained(repo_id, commit, "dataset"):
            yield
    except (VocabsmithError, MemoryError):
        raise
    except Exception as error:  # Each of its loaders has exceptions of its own.
        reason = " ".join(word.partition("?")[0] for word in str(error).split())[:300]
        raise VocabsmithError(
            f"`datasets` cannot read {repo_id} at {commit[:12]}: {reason.rstrip('.')}. "
            "Check `name` and `split`, or list the dataset's files as URLs in `files`."
        ) from None


def _builder(settings: Corpus, commit: str, cache: str) -> Any:
    os.environ.setdefault("HF_UPDATE_DOWNLOAD_COUNTS", "0")
    import datasets

    datasets.disable_progress_bars()
    # The prefix keeps a local folder of the same name from being read instead.
    path = f"hf://datasets/{settings.dataset}"
    try:
        builder = datasets.load_dataset_builder(
            path, settings.name, revision=commit, cache_dir=cache
        )
    except ValueError as error:
        if "Config" not in str(error):
            raise
        names = datasets.get_dataset_config_names(path, revision=commit, cache_dir=cache)
        fault = f"no configuration {settings.name!r}" if settings.name else "several configurations"
        raise VocabsmithError(
            f"The dataset {settings.dataset} has {fault}. Set `name` to one of: {', '.join(names)}."
        ) from None
    splits = [str(split) for split in builder.config.data_files or ()]
    if splits and settings.split not in splits:
        raise VocabsmithError(
            f"The dataset {settings.dataset} has no split {settings.split!r}. "
            f"Set `split` to one of: {', '.join(splits)}."
        )
    if builder.name == "csv":
        # Else "NA" and "null" are read as missing.
        builder.config.keep_default_na = False
        builder.config.na_values = [""]
    return builder
