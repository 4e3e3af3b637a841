"""Which files of a Hub dataset are read, and how: what `datasets` makes of its repository."""

import math
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, Self

from vocabsmith.config.corpus import FILE_SETTINGS, Corpus
from vocabsmith.corpus.hub_folders import mixed_folders_remark
from vocabsmith.errors import VocabsmithError
from vocabsmith.hub import explained, retried
from vocabsmith.jsonfiles import Json

PARQUET = "parquet"
_BY_FILE = (PARQUET, "json", "csv", "text", "arrow")
_SAME_DOCUMENTS = {"keep_default_na", "na_values", "keep_linebreaks", "chunksize", "batch_size"}
"""Options of `datasets` that our own readers can do without."""
_FEW_FILES, _LEAST_JOB_BYTES = 200, 16e6


@dataclass(frozen=True)
class HubFiles:
    """The files of a dataset that a corpus reads, and how to read them."""

    commit: str
    paths: list[str]
    loader: str | None
    """`datasets`' name for their format. None if only `datasets` can read them, all together."""
    reading: Json
    """What the dataset's card says of the format, as a corpus's settings."""
    remark: str | None

    def apart(self, size: int) -> list[Self]:
        """Divide the files among jobs: one each, unless very many are small. `size` is of all."""
        if not self.loader or not (count := len(self.paths)):
            return [self]
        step = math.ceil(min(count / _FEW_FILES, count * _LEAST_JOB_BYTES / max(size, 1)))
        return [
            replace(self, paths=self.paths[at : at + step], remark=None if at else self.remark)
            for at in range(0, count, step)
        ]


def _address_of(repo_id: str | None, commit: str, path: str) -> str:
    return f"hf://datasets/{repo_id}@{commit}/{path}"


def list_files(settings: Corpus, commit: str) -> HubFiles:
    """Ask `datasets` which files the settings choose, and whether our own readers take them."""
    with repository_builder(settings, commit) as builder:
        addresses = list(builder.config.data_files[settings.split])
    paths = [address.partition(f"@{commit}/")[2] for address in addresses]
    remark = None if _are_files_listed(settings, commit) else mixed_folders_remark(paths)
    config, plain = builder.config, type(builder.config)()
    shared = {"name", "version", "data_dir", "data_files", "description", "features"}
    names = (field.name for field in fields(config) if field.name not in shared)
    options = {n: getattr(config, n) for n in names if getattr(config, n) != getattr(plain, n)}
    reading = _as_settings(builder.name, options)
    is_plain = addresses == [_address_of(settings.dataset, commit, path) for path in paths]
    if builder.name in _BY_FILE and is_plain and reading is not None:
        return HubFiles(commit, paths, builder.name, reading, remark)
    if stray := settings.given(*FILE_SETTINGS):
        raise VocabsmithError(
            f"Only `datasets` can read the dataset {settings.dataset} as its card asks, so "
            f"{stray[0]} does not apply. Remove it, or list the files as URLs in `files`."
        )
    return HubFiles(commit, paths, None, {}, remark)


def _as_settings(loader: str, options: Json) -> Json | None:
    """Translate a card's options into a corpus's settings. None if one has no such setting."""
    if loader == PARQUET:
        return {} if options.get("filters") is None else None
    reading = {}
    for name, value in options.items():
        if name in ("sep", "delimiter") and len(value) == 1:
            reading["delimiter"] = value
        elif name == "sample_by":
            reading["document"] = "file" if value == "document" else value
        elif name not in _SAME_DOCUMENTS:
            return None
    return reading | ({"format": "text"} if loader == "text" else {})


@contextmanager
def repository_builder(settings: Corpus, commit: str) -> Iterator[Any]:
    """Open `datasets`' builder for the dataset at this commit."""
    # When the Hub fails, `datasets` takes whatever revision its cache has. This one has none.
    with tempfile.TemporaryDirectory() as empty_cache:
        with failures_explained(str(settings.dataset), commit):
            builder = retried(partial(_builder, settings, commit, empty_cache))
        yield builder


def _quiet_datasets() -> Any:
    os.environ.setdefault("HF_UPDATE_DOWNLOAD_COUNTS", "0")
    import datasets

    datasets.disable_progress_bars()
    return datasets


def _are_files_listed(settings: Corpus, commit: str) -> bool:
    """Whether the user or the dataset's card chose the files. Else `datasets` took all it found."""
    from huggingface_hub import metadata_load, try_to_load_from_cache

    if settings.data_files or settings.data_dir:
        return bool(settings.data_files)
    card = try_to_load_from_cache(
        str(settings.dataset), "README.md", revision=commit, repo_type="dataset"
    )
    return isinstance(card, str) and "configs" in (metadata_load(card) or {})


@contextmanager
def failures_explained(repo_id: str, commit: str) -> Iterator[None]:
    """Turn the failures of `datasets` and of the Hub into messages."""
    try:
        with explained(repo_id, commit, "dataset"):
            yield
    except (VocabsmithError, MemoryError):
        raise
    except Exception as error:  # Each of its loaders has exceptions of its own.
        reason = " ".join(word.partition("?")[0] for word in str(error).split())[:300]
        reason = reason or ("a file is empty" if type(error) is StopIteration else repr(error))
        raise VocabsmithError(
            f"`datasets` cannot read {repo_id} at {commit[:12]}: {reason.rstrip('.')}. "
            "Check the settings that choose its files, or list them as URLs in `files`."
        ) from None


def _builder(settings: Corpus, commit: str, cache: str) -> Any:
    datasets = _quiet_datasets()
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
