"""What any tokenizer is, and what is wrong with it."""

from dataclasses import dataclass, field
from pathlib import Path

from vocabsmith.checks.auto_tokenizer import reload_check
from vocabsmith.checks.check import AWKWARD_TEXTS
from vocabsmith.checks.findings import usage_faults
from vocabsmith.errors import VocabsmithError
from vocabsmith.importing import import_check, open_tokenizers
from vocabsmith.inspection.warnings import warnings_of
from vocabsmith.jsonfiles import Json
from vocabsmith.model.config_ids import stated_rows
from vocabsmith.tokenizer.components import part_types
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.faults import Finding, effective_ids, family_of
from vocabsmith.tokenizer.files import SavedTokenizer, read_saved
from vocabsmith.tokenizer.loading import faults_of, tokenizer_of
from vocabsmith.tokenizer.roles import GENERIC_CLASS, role_tokens
from vocabsmith.tokenizer.tokenizer import Tokenizer

STAGES = ("normalizer", "pre_tokenizer", "post_processor", "decoder")
# With these, `tokenizers` refuses the file or has nothing to encode with.
_UNLOADABLE = {"empty_vocabulary", "broken_merges"}
_MISNUMBERED = {"holes", "duplicate_ids"}
_BY_PLACE = {"stale_ids", "ids_beyond_model"}
_KEEP_IDS = {"ids_beyond_model", "missing_decoder", "mismatched_decoder"}


@dataclass(frozen=True)
class Inspection:
    summary: Json
    faults: list[Finding]
    """What makes the tokenizer give wrong results."""
    warnings: list[Finding] = field(default_factory=list)
    tokenization: Json | None = None
    """Of the given text: `ids`, readable `tokens` and the `decoded` text; or an `error`."""


def inspect(
    tokenizer: str | Path,
    *,
    revision: str = "main",
    text: str | None = None,
    weights: bool = False,
    **flags: str | None,
) -> Inspection:
    """Return what `vocabsmith inspect` reports. `flags` are its others, such as `pattern`."""
    (path,) = open_tokenizers([tokenizer], [revision], flags)
    found = inspect_folder(path, str(tokenizer), text)
    # A faulty tokenizer's ids may not be those of the rows.
    if weights and {fault.name for fault in found.faults} <= _KEEP_IDS:
        from vocabsmith.inspection.weights import open_model, weight_warnings

        loaded = tokenizer_of(read_saved(path, str(tokenizer)))
        found.warnings.extend(weight_warnings(open_model(tokenizer, revision), loaded))
        found.summary["weights_read"] = True
    elif weights:
        found.summary["weights_read"] = False
    return found


def inspect_folder(path: Path, label: str, text: str | None) -> Inspection:
    saved = read_saved(path, label)
    faults = faults_of(saved)
    names = {fault.name for fault in faults}
    summary: Json = {"name": label, "kind": family_of(saved.spec["model"])}
    summary |= {"size": len(effective_ids(saved.spec))}
    if _UNLOADABLE & names:
        error = None if text is None else {"error": "The tokenizer cannot encode anything."}
        return Inspection(summary, faults, [], error)
    try:
        tokenizer = tokenizer_of(saved)
        encoder = Encoder.from_spec(saved.spec)
    except (VocabsmithError, IndexError):
        if not faults:
            raise
        return Inspection(summary, faults)
    rows = min(stated_rows(saved.model_config), default=None)
    warnings = [] if faults else _warnings(path, saved, tokenizer, encoder)
    # With holes or shared ids, a token's place in `tokenizer` is not its id.
    skipped = names | (_BY_PLACE if _MISNUMBERED & names else set())
    faults += [f for f in usage_faults(saved, tokenizer, rows) if f.name not in skipped]
    for check in [] if faults else import_check(path, tokenizer, []).checks:
        summary["import"] = check.detail
        if check.passed is False:
            fix = "Use the model's own tokenizer.json, if it has one."
            faults.append(Finding("import", f"{check.detail} For example: {check.example!r}.", fix))
    return Inspection(
        summary | _description(tokenizer, rows),
        faults,
        warnings,
        None if text is None else _tokenization(text, saved, tokenizer, encoder),
    )


def _description(tokenizer: Tokenizer, rows: int | None) -> Json:
    return {
        "kind": tokenizer.kind,
        "size": len(tokenizer),
        "special_tokens": len(tokenizer.special_tokens),
        "other_added_tokens": len(tokenizer.added_tokens - tokenizer.special_tokens),
        "dropped_ids": len(tokenizer.dropped_ids),
        "pipeline": {name: part_types(getattr(tokenizer, name)) for name in STAGES},
        "roles": role_tokens(tokenizer.config),
        "class": tokenizer.source_class or GENERIC_CLASS,
        "chat_template": "chat_template" in tokenizer.config,
        "model_rows": rows,
    }


def _warnings(
    path: Path, saved: SavedTokenizer, tokenizer: Tokenizer, encoder: Encoder
) -> list[Finding]:
    try:
        warnings = warnings_of(tokenizer)
        encoder.encode(AWKWARD_TEXTS)
    except VocabsmithError:
        problem = "It has no unknown token, so text that it does not cover raises an error."
        return [Finding("no_unknown_token", problem, "Add a piece such as <unk>, and set unk_id.")]
    folder = path if path.is_dir() else path.parent
    is_for_transformers = saved.model_config or (folder / "tokenizer_config.json").is_file()
    if not (is_for_transformers and (path.is_dir() or path.name == "tokenizer.json")):
        return warnings
    check = reload_check(folder, tokenizer, encoder, AWKWARD_TEXTS)
    if check.passed is False:
        example = f" For example: {check.example!r}." if check.example else ""
        fix = f'Set "tokenizer_class" to "{GENERIC_CLASS}" in tokenizer_config.json.'
        warnings.append(Finding("auto_tokenizer_disagrees", check.detail + example, fix))
    return warnings


def _tokenization(text: str, saved: SavedTokenizer, tokenizer: Tokenizer, encoder: Encoder) -> Json:
    by_id = {token_id: token for token, token_id in effective_ids(saved.spec)}
    try:
        ids = encoder.encode([text], template=True)[0]
    except VocabsmithError:
        return {"error": "Encoding this text raises an error."}
    return {
        "ids": ids,
        "tokens": [tokenizer.readable(by_id.get(token_id, "<no token>")) for token_id in ids],
        "decoded": encoder.decode([ids])[0],
    }
