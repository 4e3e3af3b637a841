"""A dataset on the Hub, streamed through `datasets`."""

import os
import tempfile
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Any

from vocabsmith.config.corpus import Corpus
from vocabsmith.corpus.contents import documents_of
from vocabsmith.corpus.documents import Documents, ReadLog
from vocabsmith.corpus.formats.columnar import table_cells
from vocabsmith.corpus.rows import Origin
from vocabsmith.errors import VocabsmithError
from vocabsmith.hub import explained

if TYPE_CHECKING:
    from vocabsmith.vocabulary.vocabulary import Vocabulary

_BATCH_ROWS = 1000


def hub_documents(
    settings: Corpus, commit: str, base: "Vocabulary | None", log: ReadLog
) -> Iterator[Documents]:
    """The documents of `settings.split` at `commit`. No more is fetched than is asked for."""
    origin = Origin(f"The dataset {settings.dataset}", settings, log)
    with closing(_tables(settings, commit)) as tables:
        yield from documents_of(table_cells(tables, origin), base)


def _tables(settings: Corpus, commit: str) -> Generator[Any]:
    try:
        # When the Hub fails, `datasets` takes whatever revision its cache has. This one has none.
        with (
            explained(str(settings.dataset), commit, "dataset"),
            tempfile.TemporaryDirectory() as empty_cache,
        ):
            stream = _stream(settings, commit, empty_cache)
            yield from stream.with_format("arrow").iter(_BATCH_ROWS)
    except (VocabsmithError, MemoryError):
        raise
    except Exception as error:  # Each of its loaders has exceptions of its own.
        reason = " ".join(word.partition("?")[0] for word in str(error).split())[:300]
        raise VocabsmithError(
            f"`datasets` cannot read {settings.dataset} at {commit[:12]}: {reason.rstrip('.')}. "
            "Check `name` and `split`, or list the dataset's files as URLs in `files`."
        ) from None


def _stream(settings: Corpus, commit: str, cache: str) -> Any:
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
    return builder.as_streaming_dataset(settings.split)
