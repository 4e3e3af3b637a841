"""Find a base: on disk or on the Hub, with its model if that is wanted."""

from dataclasses import dataclass, field
from pathlib import Path

from vocabsmith.cache.job import Job
from vocabsmith.config.entry import Entry
from vocabsmith.errors import VocabsmithError, suggestion
from vocabsmith.jsonfiles import Json
from vocabsmith.locating import may_be_hub_id
from vocabsmith.model.files import model_file_names, names_in
from vocabsmith.planning.context import Context
from vocabsmith.planning.fingerprints import Fingerprint, fingerprints, watched
from vocabsmith.tokenizer.files import tokenizer_file_names, tokenizer_files


@dataclass(frozen=True)
class SourceModel:
    """The base's model: a job's output, or files in the user's folder."""

    gigabytes: float
    job: Job | None = None
    folder: Path | None = None
    files: list[Fingerprint] = field(default_factory=list)

    @property
    def hashes(self) -> dict[str, str]:
        folder = self.folder or Path()
        return {file.path.relative_to(folder).as_posix(): file.sha256 for file in self.files}


@dataclass(frozen=True)
class Base:
    job: Job
    record: Json
    """For the manifest."""
    model: SourceModel | None


def find_base(context: Context, entry: Entry, name: str) -> Base:
    path = context.root / Path(name).expanduser()
    if path.exists():
        return _local_base(context, entry, path)
    looks_like_path = path.parent.is_dir()
    advice = suggestion(name, context.config.entries)
    if not may_be_hub_id(name):
        raise VocabsmithError(
            f"there is no file or folder {name!r}, nor an entry of that name.{advice} Relative "
            "paths start at the working directory."
        )
    try:
        return _hub_base(context, entry, name)
    except VocabsmithError as error:
        if not (advice or looks_like_path):
            raise
        raise VocabsmithError(f"{name!r} is not a folder or an entry.{advice} {error}") from None


def _local_base(context: Context, entry: Entry, path: Path) -> Base:
    if entry.given("revision"):
        raise VocabsmithError(f"{path} is on disk, so it has no revision. Remove revision.")
    folder = path if path.is_dir() else path.parent
    files = tokenizer_files(path, str(path))
    found = fingerprints(context.outside_results(list(files.values()), str(path)), context.memory)
    job = context.graph.add(
        "base",
        f"Reading {path}",
        {"files": {name: file.sha256 for name, file in zip(files, found, strict=True)}},
        context={
            "path": str(path),
            "label": str(path),
            "files": {name: str(file) for name, file in files.items()},
        },
        watched=watched(found),
    )
    record = {"path": str(path), "sha256": context.graph.build_now(job).facts["sha256"]}
    if not entry.weights:
        return Base(job, record, None)
    names = model_file_names(names_in(folder), str(folder))
    weights = fingerprints([folder / name for name in names], context.memory)
    model = SourceModel(sum(file.stamp[0] for file in weights) / 1e9, None, folder, weights)
    return Base(job, {**record, "sha256": record["sha256"] | model.hashes}, model)


def _hub_base(context: Context, entry: Entry, name: str) -> Base:
    repository = context.remotes.repository(name, entry.revision, "model")
    pinned = {"repository": name, "commit": repository.commit}
    names = tokenizer_file_names(repository.files, name)
    job = context.graph.add(
        "base", f"Reading {name}", {**pinned, "names": names}, context={"label": name}
    )
    facts = context.graph.build_now(job).facts
    record = {**pinned, "revision": entry.revision, "sha256": facts["sha256"]}
    if not entry.weights:
        return Base(job, record, None)
    gigabytes = _estimated_gigabytes(facts["model_config"])
    settings = {**pinned, "names": model_file_names(repository.files, name)}
    fetch = context.graph.add("fetch_model", f"Downloading {name}", settings, gigabytes=gigabytes)
    return Base(job, record, SourceModel(gigabytes, fetch))


def _estimated_gigabytes(config: Json) -> float:
    """A transformer of this shape, at two bytes a parameter."""

    def first(*names: str) -> int:
        section = config.get("text_config") or config
        return next((section[n] for n in names if isinstance(section.get(n), int)), 0)

    width = first("hidden_size", "n_embd", "d_model", "dim")
    layers = first("num_hidden_layers", "n_layer", "num_layers", "n_layers")
    return 2 * width * (14 * width * layers + 2 * first("vocab_size")) / 1e9
