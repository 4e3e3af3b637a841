"""Find an adapter, on disk, on the Hub or among an earlier entry's, and refuse a wrong one."""

from dataclasses import dataclass, field
from pathlib import Path

from vocabsmith.config.entry import Entry
from vocabsmith.errors import VocabsmithError
from vocabsmith.hub import fetch_files
from vocabsmith.jsonfiles import Json
from vocabsmith.locating import may_be_hub_id
from vocabsmith.model.files import names_in
from vocabsmith.outputs.adapters.adapter import CONFIG, adapter_file_names, read_config
from vocabsmith.outputs.adapters.jobs import open_adapter
from vocabsmith.outputs.adapters.origin import require_named_base
from vocabsmith.outputs.output import ResultPlan
from vocabsmith.pipeline.store import Fingerprint
from vocabsmith.reading.names import user_path
from vocabsmith.tokenizer.loading import reload_tokenizer

_TOKENIZER = ("tokenizer.json", "tokenizer_config.json")


@dataclass(frozen=True)
class FoundAdapter:
    """An adapter's folder in the store, or its `files` in a `folder` of the user's."""

    record: Json
    """What the manifest says of it."""
    stored: str | None = None
    folder: Path | None = None
    files: list[Fingerprint] = field(default_factory=list)


def find_adapter(entry: Entry, result: ResultPlan, given: str) -> FoundAdapter:
    context, parent = result.context, entry.base in result.context.config.entries
    for job in context.graph.jobs.values() if parent and result.base.model else ():
        is_same = job.rule == "write_adapter" and job.settings["label"] == given
        if is_same and result.base.model and job.inputs["model"] == [result.base.model.stored]:
            return FoundAdapter({"entry": entry.base}, job / "adapter")
    base, advice = str(entry.base), ""
    if parent:
        base = str(context.results.root / base / "model")
        advice = f"If it is of an earlier model, list it under adapters in {entry.base} too. "
    elif result.base.model and result.base.model.folder:
        base = str(result.base.model.folder)

    if (folder := context.root / user_path(given)).is_dir():
        available = names_in(folder)
        names = [*adapter_file_names(available, given), *(n for n in _TOKENIZER if n in available)]
        files = context.fingerprints([folder / name for name in names], given)
        require_named_base(read_config(folder, given), given, base, advice)
        if not parent:  # Otherwise the base does not exist yet.
            tokenizer = reload_tokenizer(context.results.root / str(result.base.tokenizer))
            open_adapter(folder, given, result.base.model_config, tokenizer, bool(entry.tuning))
        hashes = {name: file.sha256 for name, file in zip(names, files, strict=True)}
        return FoundAdapter({"path": given, "sha256": hashes}, folder=folder, files=files)
    if folder.parent.is_dir() or not may_be_hub_id(given):
        raise VocabsmithError(
            f"there is no folder {given!r}. Name the folder that PEFT saved, or a Hub id as "
            "owner/name. Relative paths start at the working directory."
        )
    repository = context.remotes.repository(given, "main", "model")
    names = adapter_file_names(repository.files, given)
    names += [name for name in _TOKENIZER if name in repository.files]
    config = read_config(fetch_files(given, repository.commit, [CONFIG]), given)
    require_named_base(config, given, base, advice)
    pinned = {"repository": given, "commit": repository.commit}
    return FoundAdapter(pinned, context.download(given, pinned, names, gigabytes=0))
