"""Find a base: on disk or on the Hub, with its model if that is wanted."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from vocabsmith.config.entry import Entry
from vocabsmith.config.step import StepSettings
from vocabsmith.errors import VocabsmithError, suggestion
from vocabsmith.jsonfiles import Json, read_json, read_record
from vocabsmith.locating import hub_file, hub_tokenizer_names, may_be_hub_id
from vocabsmith.model.architecture import estimated_gigabytes
from vocabsmith.model.config_ids import refuse_unsupported
from vocabsmith.model.files import model_file_names, names_in
from vocabsmith.pipeline.keys.context import Context
from vocabsmith.pipeline.planning.base_jobs import BaseFacts
from vocabsmith.pipeline.store import Fingerprint
from vocabsmith.reading.names import user_path
from vocabsmith.runtime_formats import READING_CODE, base_settings, format_by_name
from vocabsmith.steps.constraints import Constraints
from vocabsmith.tokenizer.files import CONFIG_FILE, tokenizer_files


@dataclass(frozen=True)
class ModelFiles:
    """A base's model: a folder in the store, or `files` in a `folder` of the user's."""

    gigabytes: float
    stored: str | None = None
    folder: Path | None = None
    files: list[Fingerprint] = field(default_factory=list)
    repository: str | None = None
    unfetched: list[str] = field(default_factory=list)
    """The repository's files that are not downloaded."""


@dataclass(frozen=True)
class FirstBase:
    """The base on disk or on the Hub that a line of entries starts from."""

    original: str
    """The path of a copy of its tokenizer's files and its configs."""
    size: int
    """The number of its tokens."""
    model_config: Json
    """Empty if it has no config.json."""
    folder: Path | None = None
    repository: tuple[str, str] | None = None
    """Its name and revision on the Hub."""


@dataclass(frozen=True)
class Lineage:
    """How a tokenizer comes about: where its line of entries starts, and every step since."""

    first_base: FirstBase | None = None
    """None if the line starts with a step that needs no base."""
    first: str | None = None
    """The path of the first tokenizer: that base's, or else the first step's."""
    tokenizers: dict[str, str] = field(default_factory=dict)
    """The path of that base's tokenizer and of each entry's result, by name and in order."""
    steps: tuple[StepSettings, ...] = ()
    ancestor: str | None = None
    """The path of the tokenizer that this one has its pipeline from: the first base, an adopted
    one, or a hand-written list. It exists while planning. None if the pipeline is a new one."""
    steps_since_ancestor: tuple[StepSettings, ...] = ()

    def after(self, step: StepSettings, tokenizer: str) -> Self:
        """Return the lineage of the `tokenizer` that one more step makes."""
        return replace(
            self,
            first=self.first or tokenizer,
            steps=(*self.steps, step),
            ancestor=tokenizer if step.is_listed else self.ancestor,
            steps_since_ancestor=(*self.steps_since_ancestor, step),
        )

    def adopting(self, other: "Lineage") -> Self:
        steps = other.steps_since_ancestor
        return replace(self, ancestor=other.ancestor, steps_since_ancestor=steps)

    @property
    def keeps_special_tokens(self) -> bool:
        """Whether the tokenizer is sure to have the first one's roles and chat template."""
        return not any(step.changes_special_tokens for step in self.steps)


@dataclass(frozen=True)
class Base:
    """What an entry starts from. With the defaults, it starts from nothing."""

    tokenizer: str | None = None
    original: str | None = None
    """The tokenizer's files as its users load them, before vocabsmith saved it again."""
    source_class: str | None = None
    end_tokens: Sequence[str] = ()
    """Its end-of-text token, and those of the tokenizers that it was made from."""
    constraints: Constraints = field(default_factory=Constraints)
    lineage: Lineage = field(default_factory=Lineage)
    record: Json | None = None
    """What the manifest says of it."""
    model: ModelFiles | None = None
    """None unless the entry needs it."""

    @property
    def id_fields(self) -> dict[str, bool]:
        return dict(self.constraints.id_fields)

    @property
    def model_config(self) -> Json:
        return first.model_config if (first := self.lineage.first_base) else {}

    def with_id_fields(self, id_fields: dict[str, bool]) -> Self:
        """Add an entry's `id_fields` to those of the entries that it is based on."""
        constraints = replace(self.constraints, id_fields=self.id_fields | id_fields)
        return replace(self, constraints=constraints)


def find_base(context: Context, entry: Entry) -> Base:
    """Find and read the base that an entry names, unless that is another entry."""
    if (name := entry.base) is None:
        return Base()
    if entry.needs_model and (found := format_by_name(name)) and found.holds_model:
        raise VocabsmithError(
            f"weights writes a transformers model, and this base is a {found.name} file. To edit "
            f"that, replace weights with export: {{{found.runtime}: {{source: {name}}}}}."
        )
    path = context.root / user_path(name)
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


def stored_end_tokens(context: Context, tokenizer: str) -> list[str]:
    """Return the end-of-text token of a tokenizer that planning has stored, if it has one."""
    config = read_json(context.results.root / tokenizer / CONFIG_FILE)
    return [config["eos_token"]] if config.get("eos_token") else []


def _local_base(context: Context, entry: Entry, path: Path) -> Base:
    if entry.given("revision"):
        raise VocabsmithError(f"{path} is on disk, so it has no revision. Remove revision.")
    files, folder = tokenizer_files(path, str(path)), path if path.is_dir() else path.parent
    found = context.fingerprints(list(files.values()), str(path))
    details = {"context": {"label": str(path)}, "user_files": found}
    base, facts = _read(context, entry, {"names": list(files)}, details, folder=folder)
    # Another user's home is elsewhere.
    written = entry.base if str(entry.base).startswith("~") else str(path)
    record: Json = {"path": written, "sha256": facts.sha256}
    if not entry.needs_model:
        return replace(base, record=record | _model_hint(facts, names_in(folder)))
    names = model_file_names(names_in(folder), str(folder))
    weights = context.files.of([folder / name for name in names])
    record["sha256"] |= {name: file.sha256 for name, file in zip(names, weights, strict=True)}
    model = ModelFiles(sum(file.size for file in weights) / 1e9, folder=folder, files=weights)
    return replace(base, record=record, model=model)


def _hub_base(context: Context, entry: Entry, name: str) -> Base:
    name, file = hub_file(name) or (name, None)
    repository = context.remotes.repository(
        name, entry.revision, "model", file=file, weights=entry.needs_model
    )
    names = hub_tokenizer_names(repository, name, file)
    settings = {"label": name, "commit": repository.commit, "names": names, "file": file}
    base, facts = _read(context, entry, settings, {}, repository=(name, entry.revision))
    pinned = {"repository": name, "commit": repository.commit}
    record: Json = {**pinned, "revision": entry.revision, "sha256": facts.sha256}
    record |= {"file": file} if file else {}
    if not entry.needs_model:
        return replace(base, record=record | _model_hint(facts, repository.files))
    # The tokenizer's files come too, since checks load the base as its users do.
    names = sorted({*names, *model_file_names(repository.files, name)})
    gigabytes = estimated_gigabytes(facts.model_config)
    stored = context.download(name, pinned, names, gigabytes)
    unfetched = [one for one in repository.files if one not in names]
    model = ModelFiles(gigabytes, stored, repository=name, unfetched=unfetched)
    return replace(base, record=record, model=model)


def _model_hint(facts: BaseFacts, available: list[str]) -> Json:
    """Say in the manifest whether the base has a model that vocabsmith could edit."""
    try:
        model_file_names(available, "")
        refuse_unsupported(facts.model_config, "")
    except VocabsmithError:
        return {}
    return {"has_editable_model": True}


def _read(
    context: Context, entry: Entry, settings: Json, details: Json, **place: Any
) -> tuple[Base, BaseFacts]:
    """Run `read_base` now. `details` are the job's, and `place` says where the base lies."""
    file_settings = entry.model_dump(include=base_settings(), exclude_none=True)
    settings = settings | {"file_settings": file_settings, "id_fields": entry.id_fields}
    settings["has_id_columns"] = bool(entry.has_id_columns and entry.id_fields)
    code = [
        "pipeline.planning.base_jobs",
        *(READING_CODE if format_by_name(settings["names"][0]) else ()),
    ]
    job = context.graph.add(
        "pipeline.planning.base_jobs.read_base", "Reading a base", settings, code=code, **details
    )
    folder = context.graph.build_now(
        job, tokenizer="tokenizer", original="original", facts="facts.json"
    )
    facts = read_record(folder / "facts.json", BaseFacts)
    tokenizer, original = job / "tokenizer", job / "original"
    first_base = FirstBase(original, facts.size, facts.model_config, **place)
    lineage = Lineage(first_base, tokenizer, {str(entry.base): tokenizer}, ancestor=tokenizer)
    ends = stored_end_tokens(context, tokenizer)
    return Base(tokenizer, original, facts.source_class, ends, facts.constraints, lineage), facts
