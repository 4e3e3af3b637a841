"""Jobs that run while planning, so that a bad base is an early error. They have no rules."""

from dataclasses import dataclass
from pathlib import Path

from vocabsmith.hub import fetch_files
from vocabsmith.jsonfiles import Json, read_json, write_record
from vocabsmith.model.files import CONFIG
from vocabsmith.pipeline.store import sha256_of
from vocabsmith.steps.constraints import Constraints, read_constraints, require_fields
from vocabsmith.tokenizer.files import save_tokenizer, tokenizer_files, write_files
from vocabsmith.tokenizer.front_end import FrontEnd


@dataclass(frozen=True)
class BaseFacts:
    """What planning needs to know of a base, without loading it."""

    sha256: dict[str, str]
    source_class: str | None
    model_config: Json
    constraints: Constraints
    size: int


def read_base(
    label: str,
    names: list[str],
    tokenizer: Path,
    original: Path,
    facts: Path,
    file_settings: dict[str, Json],
    id_fields: dict[str, bool],
    has_id_columns: bool,
    commit: str | None = None,
    file: str | None = None,
) -> None:
    """Store a base's tokenizer, a copy of its own files, and its `BaseFacts`.

    `label` is a path or, with `commit`, a repository on the Hub, which may have a `file`.
    """
    from vocabsmith.importing import contents, standard_form
    from vocabsmith.tokenizer.loading import load_tokenizer

    path = fetch_files(label, commit, names) / (file or "") if commit else Path(label)
    hashes = {name: sha256_of(one) for name, one in tokenizer_files(path, label).items()}
    path = standard_form(path, label, file_settings)
    base = load_tokenizer(path, label)
    write_files(contents(path, label), original)
    save_tokenizer(base, tokenizer)
    files = tokenizer_files(original, label)
    config = read_json(files[CONFIG]) if CONFIG in files else {}
    if not has_id_columns:
        require_fields(files, base, id_fields)
    constraints = read_constraints(files, base, id_fields)
    write_record(facts, BaseFacts(hashes, base.source_class, config, constraints, len(base)))


def store_front_end(content: FrontEnd, front_end: Path) -> None:
    """Store a front end under its content's key, so that all its tokenizers share their counts."""
    write_record(front_end, content)
