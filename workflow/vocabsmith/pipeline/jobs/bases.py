"""Jobs that run while planning, so that a bad base is an early error. They have no rules."""

from dataclasses import dataclass
from pathlib import Path

from vocabsmith.config.export import Tiktoken
from vocabsmith.hub import fetch_files
from vocabsmith.jsonfiles import Json, read_json, write_record
from vocabsmith.model.config_ids import TargetModel
from vocabsmith.model.files import CONFIG, GENERATION_CONFIG
from vocabsmith.pipeline.store import sha256_of
from vocabsmith.steps.constraints import Constraints, read_constraints, require_fields
from vocabsmith.tokenizer.files import save_tokenizer, tokenizer_files, write_files
from vocabsmith.tokenizer.front_end import FrontEnd


@dataclass(frozen=True)
class BaseFacts:
    sha256: dict[str, str]
    source_class: str | None
    model_config: Json
    constraints: Constraints
    target: TargetModel


def read_base(
    label: str,
    names: list[str],
    tokenizer: Path,
    original: Path,
    facts: Path,
    tiktoken: Tiktoken | None,
    id_fields: dict[str, bool],
    has_datasets: bool,
    commit: str | None = None,
    file: str | None = None,
) -> None:
    """`label` is a path or, with `commit`, a repository on the Hub, which may have a `file`."""
    from vocabsmith.outputs.export.importing import contents, standard_form
    from vocabsmith.tokenizer.loading import load_tokenizer

    path = fetch_files(label, commit, names) / (file or "") if commit else Path(label)
    hashes = {name: sha256_of(one) for name, one in tokenizer_files(path, label).items()}
    path = standard_form(path, label, tiktoken)
    base = load_tokenizer(path, label)
    write_files(contents(path, label), original)
    save_tokenizer(base, tokenizer)
    files = tokenizer_files(original, label)
    config = read_json(files[CONFIG]) if CONFIG in files else {}
    generation = read_json(files[GENERATION_CONFIG]) if GENERATION_CONFIG in files else {}
    if not has_datasets:  # The setting names their columns too.
        require_fields(files, base, id_fields)
    constraints = read_constraints(files, base, id_fields)
    target = TargetModel.of(config, generation, base)
    write_record(facts, BaseFacts(hashes, base.source_class, config, constraints, target))


def store_front_end(content: FrontEnd, front_end: Path) -> None:
    """Its key is its content, so all tokenizers that have this front end share their counts."""
    write_record(front_end, content)
