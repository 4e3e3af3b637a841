"""A dataset on the Hub, streamed through `datasets`."""

import os
import tempfile
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import IO, TYPE_CHECKING, Any, cast

from vocabsmith.config.corpus import Corpus
from vocabsmith.corpus.contents import documents_of
from vocabsmith.corpus.documents import Documents, ReadLog
from vocabsmith.corpus.formats.columnar import parquet_cells, table_cells
from vocabsmith.corpus.hub_folders import mixed_folders_remark
from vocabsmith.corpus.remote_parquet import RemoteParquet
from vocabsmith.corpus.rows import Cells, CorpusFile
from vocabsmith.errors import VocabsmithError
from vocabsmith.hub import explained, retried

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
            builder = retried(partial(_builder, settings, commit, empty_cache))
        paths = [_path(address, commit) for address in builder.config.data_files[settings.split]]
        if (remark := mixed_folders_remark(paths)) and not _are_files_listed(settings, commit):
            log.note(f"The dataset {repo_id}", remark)
        addresses = _parquet_addresses(builder, settings.split)
        for address in addresses:
            label = f"{_path(address, commit)} in the dataset {repo_id}"
            with _open_parquet(address, repo_id, commit) as file:
                yield from parquet_cells(cast("IO[bytes]", file), CorpusFile(label, settings, log))
        if not addresses:
            with closing(_tables(builder, settings, commit)) as tables:
                yield from table_cells(tables, CorpusFile(f"The dataset {repo_id}", settings, log))


def _path(address: str, commit: str) -> str:
    return address.partition(f"@{commit}/")[2]


def _are_files_listed(settings: Corpus, commit: str) -> bool:
    """Whether the user or the dataset's card chose the files. Else `datasets` took all it found."""
    from huggingface_hub import metadata_load, try_to_load_from_cache

    if settings.data_files or settings.data_dir:
        return bool(settings.data_files)
    card = try_to_load_from_cache(
        str(settings.dataset), "README.md", revision=commit, repo_type="dataset"
    )
    return isinstance(card, str) and "configs" in (metadata_load(card) or {})


def _parquet_addresses(builder: Any, split: str) -> list[str]:
    """The split's files, if they are plain Parquet.

    Those are read here. That fetches just one column, and `datasets`' own reader leaves threads
    behind when it is stopped early, which abort the process as it exits.
    """
    if builder.name != "parquet" or builder.config.filters is not None:
        return []
    addresses = list(builder.config.data_files[split])
    return addresses if all(address.startswith("hf://") for address in addresses) else []


def _open_parquet(address: str, repo_id: str, commit: str) -> RemoteParquet:
    from huggingface_hub import HfFileSystem

    # Explained here, so that a fault of the network is not mistaken for damage to the file.
    def fetch(start: int, stop: int) -> bytes:
        with _failures_explained(repo_id, commit):
            file.seek(start)
            return bytes(file.read(stop - start))

    with _failures_explained(repo_id, commit):
        file = retried(partial(HfFileSystem().open, address, "rb", cache_type="none"))
    return RemoteParquet(fetch, file.size)


def _tables(builder: Any, settings: Corpus, commit: str) -> Generator[Any]:
    with _failures_explained(str(settings.dataset), commit):
        stream = retried(partial(builder.as_streaming_dataset, settings.split))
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
            "Check the settings that choose its files, or list them as URLs in `files`."
        ) from None


def _builder(settings: Corpus, commit: str, cache: str) -> Any:
    os.environ.setdefault("HF_UPDATE_DOWNLOAD_COUNTS", "0")
    import datasets

    datasets.disable_progress_bars()
    # The prefix keeps a local folder of the same name from being read instead.
    path = f"hf://datasets/{settings.dataset}"
    for glob in settings.data_files:
        # `datasets` passes over a glob that matches nothing.
        try:
            datasets.data_files.resolve_pattern(glob, f"{path}@{commit}/{settings.data_dir or ''}")
        except FileNotFoundError as error:
            if error.__cause__:
                raise
            raise VocabsmithError(
                f"{glob!r} matches no file of the dataset {settings.dataset}. Check `data_files`."
            ) from None
    try:
        builder = datasets.load_dataset_builder(
            path,
            settings.name,
            data_dir=settings.data_dir,
            data_files=settings.data_files or None,
            revision=commit,
            cache_dir=cache,
        )
    except ValueError as error:
        if "Config" not in str(error):
            raise
        names = datasets.get_dataset_config_names(path, revision=commit, cache_dir=cache)
        fault = f"no configuration {settings.name!r}" if settings.name else "several configurations"
        advice = f"Set `name` to one of: {', '.join(names)}."
        if names == ["default"]:
            advice = "Remove `name`. To read one folder, set `data_dir`."
        raise VocabsmithError(f"The dataset {settings.dataset} has {fault}. {advice}") from None
    splits = [str(split) for split in builder.config.data_files or ()]
    if splits and settings.split not in splits:
        raise VocabsmithError(
            f"The dataset {settings.dataset} has no split {settings.split!r}. "
            f"Set `split` to one of: {', '.join(splits)}."
        )
    if settings.data_files:
        # A file that two globs match is read once, as in `files`.
        files = builder.config.data_files[settings.split]
        files[:] = dict.fromkeys(files)
    if builder.name == "csv":
        # Else "NA" and "null" are read as missing.
        builder.config.keep_default_na = False
        builder.config.na_values = [""]
    return builder
