"""Find a tokenizer by the name that a user gives: a path, or a Hub id."""

import re
from contextlib import suppress
from pathlib import Path

from vocabsmith.errors import VocabsmithError, suggestion
from vocabsmith.hub import Repository, Unreachable, cached_model, fetch_files, resolve
from vocabsmith.model.files import model_file_names
from vocabsmith.reading.names import user_path
from vocabsmith.runtime_formats import file_formats, format_by_name
from vocabsmith.tokenizer.files import (
    files_around,
    tokenizer_file_names,
)

_HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


def may_be_hub_id(name: str) -> bool:
    """Return whether a name could be a Hub id, or another runtime's file in a repository."""
    if found := hub_file(name):
        return format_by_name(found[1].rpartition("/")[2]) is not None
    suffixes = (".json", ".txt", *(suffix for one in file_formats() for suffix in one.suffixes))
    return _HUB_ID.fullmatch(name) is not None and not name.endswith(suffixes)


def hub_file(name: str) -> tuple[str, str] | None:
    """Split owner/name/file into the repository and the file."""
    found = re.fullmatch(r"(\w[\w.-]*/\w[\w.-]*)/(.+\.\w+)", name)
    return (found[1], found[2]) if found else None


def hub_tokenizer_names(repository: Repository, name: str, file: str | None) -> list[str]:
    if file is None:
        return tokenizer_file_names(repository.files, name)
    if file not in repository.files:
        raise VocabsmithError(
            f"The Hub model {name} has no {file}.{suggestion(file, repository.files)}"
        )
    folder, slash, main = file.rpartition("/")
    prefix = folder + slash
    beside = [one.removeprefix(prefix) for one in repository.files if one.startswith(prefix)]
    return [prefix + one for one in files_around(main, beside, name).values()]


def locate(name: str | Path, revision: str = "main", *, weights: bool = False) -> Path:
    """Return a local folder or file, downloaded if need be."""
    path = user_path(name)
    if path.exists():
        return path
    if isinstance(name, Path) or not may_be_hub_id(name):
        raise VocabsmithError(f"There is no file or folder {str(name)!r}. Check the path.")
    name, file = hub_file(name) or (name, None)
    cached = cached_repository(name, revision, file=file, weights=weights)
    try:
        repository = resolve(name, revision, "model", patient=cached is None)
    except Unreachable:
        if cached is None:
            raise
        repository = cached
    needed = _needed(repository, name, weights, file)
    return fetch_files(name, repository.commit, needed) / (file or "")


def cached_repository(
    name: str, revision: str, *, file: str | None, weights: bool
) -> Repository | None:
    """Find a model in Hugging Face's own cache, if enough of it is there to do without the Hub."""
    if cached := cached_model(name, revision):
        with suppress(VocabsmithError):
            _needed(cached, name, weights, file)
            return cached
    return None


def _needed(repository: Repository, name: str, weights: bool, file: str | None) -> list[str]:
    names = hub_tokenizer_names(repository, name, file)
    return names + model_file_names(repository.files, name) if weights else names
