"""Find an export's `source`: on disk, beside the base, or in a Hub repository."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from vocabsmith.errors import VocabsmithError, suggestion
from vocabsmith.hub import Repository
from vocabsmith.jsonfiles import Json
from vocabsmith.locating import hub_file
from vocabsmith.model.architecture import estimated_gigabytes
from vocabsmith.outputs.export.runtime_settings import Source
from vocabsmith.pipeline.keys.context import Context
from vocabsmith.pipeline.planning.bases import FirstBase
from vocabsmith.pipeline.store import Fingerprint
from vocabsmith.reading.names import user_path

_GUESSED_GIGABYTES = 8.0


@dataclass(frozen=True)
class SourceFile:
    label: str
    """As the config names it."""
    name: str
    """Within its folder."""
    record: Json
    """For the manifest."""
    gigabytes: float
    stored: str | None = None
    folder: Path | None = None
    """The folder is a download in the store, or else the user's."""
    files: list[Fingerprint] = field(default_factory=list)


def find_source(
    context: Context,
    asked: Source,
    base: FirstBase | None,
    files_beside: Callable[[str, list[str]], list[str]],
) -> SourceFile:
    label = str(asked.source)
    paths = (place / user_path(label) for place in (context.root, base and base.folder) if place)
    if path := next(filter(Path.exists, paths), None):
        if asked.given("revision"):
            raise VocabsmithError(f"{path} is on disk, so it has no revision. Remove revision.")
        if path.is_dir():
            raise VocabsmithError(f"{path} is a folder. Name the model's file in it.")
        beside = files_beside(path.name, [file.name for file in path.parent.iterdir()])
        files = context.fingerprints([path, *(path.with_name(name) for name in beside)], label)
        record = {"path": str(path), "sha256": files[0].sha256}
        gigabytes = sum(file.size for file in files) / 1e9
        return SourceFile(label, path.name, record, gigabytes, folder=path.parent, files=files)

    name, repository, file = _on_hub(context, asked, base)
    pinned = {"repository": name, "commit": repository.commit}
    names = [file, *files_beside(file, repository.files)]
    gigabytes = estimated_gigabytes(base.model_config if base else {}) or _GUESSED_GIGABYTES
    stored = context.download(f"{name}/{file}", pinned, names, gigabytes)
    return SourceFile(label, file, {**pinned, "file": file}, gigabytes, stored)


def _on_hub(context: Context, asked: Source, base: FirstBase | None) -> tuple[str, Repository, str]:
    """Return the repository's name, its listing and the file in it. The base's own comes first."""
    label = str(asked.source)
    elsewhere, beside = hub_file(label), []
    if base and base.repository:
        wanted = None if elsewhere else label
        repository = context.remotes.repository(*base.repository, "model", file=wanted)
        if label in (beside := repository.files):
            return base.repository[0], repository, label
    if not elsewhere:
        raise VocabsmithError(
            f"there is no file {label!r}, here or beside the base.{_advice(label, beside)} "
            "For a file in another Hub repository, write owner/name/file."
        )
    name, file = elsewhere
    repository = context.remotes.repository(name, asked.revision, "model", file=file)
    if file not in repository.files:
        advice = _advice(file, repository.files)
        raise VocabsmithError(f"the Hub model {name} has no {file}.{advice}")
    return name, repository, file


def _advice(name: str, available: list[str]) -> str:
    return suggestion(name, [one for one in available if one.endswith(PurePosixPath(name).suffix)])
