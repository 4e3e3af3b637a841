"""Find an export's `source`: on disk, beside the base, or in a Hub repository."""

from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from vocabsmith.cache.store import Fingerprint
from vocabsmith.config.export import Source
from vocabsmith.errors import VocabsmithError, suggestion
from vocabsmith.jsonfiles import Json
from vocabsmith.keys.context import Context
from vocabsmith.locating import hub_file
from vocabsmith.outputs.output import Origin
from vocabsmith.reading.names import user_path

_GUESSED_GIGABYTES = 8.0


@dataclass(frozen=True)
class SourceFile:
    name: str
    """Within its folder."""
    record: Json
    """For the manifest."""
    gigabytes: float
    stored: str | None = None
    folder: Path | None = None
    """The folder is a download in the store, or else the user's."""
    files: list[Fingerprint] = field(default_factory=list)


def find_source(context: Context, asked: Source, origin: Origin) -> SourceFile:
    name = str(asked.source)
    places = [context.root, *filter(None, [origin.folder])]
    if path := next((p for p in (place / user_path(name) for place in places) if p.exists()), None):
        if asked.given("revision"):
            raise VocabsmithError(f"{path} is on disk, so it has no revision. Remove revision.")
        if path.is_dir():
            raise VocabsmithError(f"{path} is a folder. Name the model's file in it.")
        names = _with_data(path.name, [file.name for file in path.parent.iterdir()])
        files = context.fingerprints([path.parent / one for one in names], name)
        record = {"path": str(path), "sha256": files[0].sha256}
        return SourceFile(
            path.name, record, sum(f.size for f in files) / 1e9, None, path.parent, files
        )
    beside: list[str] = []
    found = hub_file(name)
    if origin.repository:
        wanted = None if found else name
        repository = context.remotes.repository(*origin.repository, "model", file=wanted)
        if name in (beside := repository.files):
            return _download(context, origin.repository[0], repository.commit, name, beside, origin)
    if not found:
        raise VocabsmithError(
            f"there is no file {name!r}, here or beside the base.{_advice(name, beside)} "
            "For a file in another Hub repository, write owner/name/file."
        )
    repository = context.remotes.repository(found[0], asked.revision, "model", file=found[1])
    if found[1] not in repository.files:
        advice = _advice(found[1], repository.files)
        raise VocabsmithError(f"the Hub model {found[0]} has no {found[1]}.{advice}")
    return _download(context, found[0], repository.commit, found[1], repository.files, origin)


def _download(
    context: Context, repository: str, commit: str, name: str, available: list[str], origin: Origin
) -> SourceFile:
    pinned = {"repository": repository, "commit": commit}
    names = _with_data(name, available)
    # An ONNX file has no tokens to tell whose it is.
    names += ["tokenizer.json"] * (name.endswith(".onnx") and "tokenizer.json" in available)
    gigabytes = origin.gigabytes or _GUESSED_GIGABYTES
    job = context.graph.add(
        "hub.download_model",
        f"Downloading {repository}/{name}",
        {**pinned, "names": names},
        code=(),  # No upgrade fetches it again.
        gigabytes=gigabytes,
        is_local=True,
    )
    return SourceFile(name, {**pinned, "file": name}, gigabytes, job / "model")


def _with_data(name: str, available: list[str]) -> list[str]:
    """A large ONNX model keeps its weights beside it, in model.onnx_data or model.onnx.data."""
    return [
        name,
        *sorted(one for one in available if one.startswith((f"{name}_data", f"{name}.data"))),
    ]


def _advice(name: str, available: list[str]) -> str:
    return suggestion(name, [one for one in available if one.endswith(PurePosixPath(name).suffix)])
