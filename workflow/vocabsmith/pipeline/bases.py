"""Find a base: on disk or on the Hub, with its model if that is wanted."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from vocabsmith.config.entry import Entry
from vocabsmith.errors import VocabsmithError, suggestion
from vocabsmith.jsonfiles import Json, read_json, read_record
from vocabsmith.locating import hub_file, hub_tokenizer_names, may_be_hub_id
from vocabsmith.model.architecture import shape_of
from vocabsmith.model.config_ids import refuse_unsupported
from vocabsmith.model.files import model_file_names, names_in
from vocabsmith.outputs.output import Origin, Outline, SourceModel
from vocabsmith.pipeline.jobs.bases import BaseFacts
from vocabsmith.pipeline.keys.context import Context
from vocabsmith.reading.names import user_path
from vocabsmith.steps.constraints import Constraints
from vocabsmith.tokenizer.files import CONFIG_FILE, tokenizer_files


@dataclass(frozen=True)
class Base:
    """What an entry starts from. With the defaults, it starts from nothing."""

    tokenizer: str | None = None
    record: Json | None = None
    """For the manifest."""
    model: SourceModel | None = None
    source_class: str | None = None
    constraints: Constraints = field(default_factory=Constraints)
    original: str | None = None
    """The tokenizer's files as its users load them, before vocabsmith saved it again."""
    origin: Origin = field(default_factory=Origin)
    ends: Sequence[str] = ()
    """Its end-of-text token, and those of the tokenizers that it was made from."""

    def declaring(self, id_fields: dict[str, bool]) -> Self:
        """With an entry's `id_fields`, on top of those of the entries that it is based on."""
        declared = self.origin.id_fields | id_fields
        constraints = replace(self.constraints, id_fields=declared)
        return replace(
            self, constraints=constraints, origin=replace(self.origin, id_fields=declared)
        )


def find_base(context: Context, entry: Entry) -> Base:
    if (name := entry.base) is None:
        return Base()
    if entry.weights and name.lower().endswith(".gguf"):
        raise VocabsmithError(
            "weights writes a transformers model, and this base is a GGUF file. To edit that, "
            f"replace weights with export: {{gguf: {{source: {name}}}}}."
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


def _local_base(context: Context, entry: Entry, path: Path) -> Base:
    if entry.given("revision"):
        raise VocabsmithError(f"{path} is on disk, so it has no revision. Remove revision.")
    files = tokenizer_files(path, str(path))
    found = context.fingerprints(list(files.values()), str(path))
    base, facts = _read(
        context, entry, {"names": list(files)}, context={"label": str(path)}, user_files=found
    )
    folder = path if path.is_dir() else path.parent
    base = replace(base, origin=replace(base.origin, folder=folder))
    record: Json = {"path": str(path), "sha256": facts.sha256}
    if not entry.weights:
        return replace(base, record=record | _weights_hint(facts, names_in(folder)))
    names = model_file_names(names_in(folder), str(folder))
    weights = context.files.of([folder / name for name in names])
    gigabytes = sum(file.size for file in weights) / 1e9
    model = SourceModel(gigabytes, facts.model_config, folder=folder, files=weights)
    record["sha256"] = facts.sha256 | model.hashes
    return replace(base, record=record, model=model)


def _hub_base(context: Context, entry: Entry, name: str) -> Base:
    name, file = hub_file(name) or (name, None)
    repository = context.remotes.repository(
        name, entry.revision, "model", file=file, weights=entry.weights
    )
    names = hub_tokenizer_names(repository, name, file)
    settings = {"label": name, "commit": repository.commit, "names": names, "file": file}
    base, facts = _read(context, entry, settings)
    pinned = {"repository": name, "commit": repository.commit}
    record = {**pinned, "revision": entry.revision, "sha256": facts.sha256}
    origin = replace(base.origin, repository=(name, entry.revision))
    record |= {"file": file} if file else {}
    record |= {} if entry.weights else _weights_hint(facts, repository.files)
    base = replace(base, record=record, origin=origin)
    if not entry.weights:
        return base
    # With the tokenizer's files too, since checks load the base as its users do.
    names = sorted({*names, *model_file_names(repository.files, name)})
    stored = context.download(name, pinned, names, origin.gigabytes)
    others = [one for one in repository.files if one not in names]
    model = SourceModel(
        origin.gigabytes, facts.model_config, stored, repository=name, others=others
    )
    return replace(base, model=model)


def _weights_hint(facts: BaseFacts, available: list[str]) -> Json:
    """The report advises `weights: true` only where that would not be refused."""
    try:
        model_file_names(available, "")
        refuse_unsupported(facts.model_config, "")
    except VocabsmithError:
        return {}
    return {"has_editable_model": True}


def _read(
    planning: Context, entry: Entry, settings: Json, **details: Any
) -> tuple[Base, BaseFacts]:
    settings = settings | {"tiktoken": entry.tiktoken, "id_fields": entry.id_fields}
    settings["has_datasets"] = bool(entry.convert and entry.id_fields)
    job = planning.graph.add("pipeline.jobs.bases.read_base", "Reading a base", settings, **details)
    folder = planning.graph.build_now(
        job, tokenizer="tokenizer", original="original", facts="facts.json"
    )
    facts = read_record(folder / "facts.json", BaseFacts)
    tokenizer, original = job / "tokenizer", job / "original"
    origin = Origin(
        tokenizer,
        has_base=True,
        model=facts.target,
        outline=Outline(tokenizer),
        original=original,
        gigabytes=_estimated_gigabytes(facts.model_config),
    )
    base = Base(tokenizer, source_class=facts.source_class, constraints=facts.constraints)
    return replace(
        base, original=original, origin=origin, ends=stored_ends(planning, tokenizer)
    ), facts


def stored_ends(context: Context, tokenizer: str) -> list[str]:
    """The end-of-text token of a tokenizer that planning has stored, if it has one."""
    config = read_json(context.results.root / tokenizer / CONFIG_FILE)
    return [config["eos_token"]] if config.get("eos_token") else []


def _estimated_gigabytes(config: Json) -> float:
    """A transformer of this shape, at two bytes a parameter."""
    width, layers, rows = shape_of(config)
    return 2 * width * (14 * width * layers + 2 * rows) / 1e9
