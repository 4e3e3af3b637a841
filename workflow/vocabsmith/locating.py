"""Find a tokenizer by the name that a user gives: a path, or a Hub id."""

import re
from contextlib import suppress
from pathlib import Path

from vocabsmith.errors import VocabsmithError
from vocabsmith.hub import Repository, Unreachable, cached_model, fetch_files, resolve
from vocabsmith.model.files import model_file_names
from vocabsmith.tokenizer.files import tokenizer_file_names

_HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


def may_be_hub_id(name: str) -> bool:
    return _HUB_ID.fullmatch(name) is not None and not name.endswith((".json", ".txt"))


def locate(name: str | Path, revision: str = "main", *, weights: bool = False) -> Path:
    """A local folder or file, downloaded if need be."""
    path = Path(name).expanduser()
    if path.exists():
        return path
    if isinstance(name, Path) or not may_be_hub_id(name):
        raise VocabsmithError(f"There is no file or folder {str(name)!r}. Check the path.")
    cached = cached_repository(name, revision, weights=weights)
    try:
        repository = resolve(name, revision, "model", patient=cached is None)
    except Unreachable:
        if cached is None:
            raise
        repository = cached
    return fetch_files(name, repository.commit, _needed(repository, name, weights))


def cached_repository(name: str, revision: str, *, weights: bool = False) -> Repository | None:
    """A model in Hugging Face's own cache, if enough of it is there to do without the Hub."""
    if cached := cached_model(name, revision):
        with suppress(VocabsmithError):
            _needed(cached, name, weights)
            return cached
    return None


def _needed(repository: Repository, name: str, weights: bool) -> list[str]:
    names = tokenizer_file_names(repository.files, name)
    return names + model_file_names(repository.files, name) if weights else names
