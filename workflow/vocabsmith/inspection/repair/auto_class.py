"""Make AutoTokenizer follow tokenizer.json, where a named class rebuilds the pipeline."""

import tempfile
from dataclasses import replace
from pathlib import Path

from vocabsmith.checks.auto_tokenizer import loaded_check, reload_check
from vocabsmith.checks.check import AWKWARD_TEXTS
from vocabsmith.inspection.repair.working_copy import WorkingCopy
from vocabsmith.jsonfiles import Json, read_json, write_json
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.files import CONFIG_FILE, save_tokenizer
from vocabsmith.tokenizer.loading import load_tokenizer
from vocabsmith.tokenizer.named_classes import load_as, own_methods
from vocabsmith.tokenizer.roles import EXTRA_SPECIALS, PLAIN_CLASSES, role_tokens
from vocabsmith.tokenizer.tokenizer import Tokenizer

NAME = "auto_tokenizer_disagrees"
_PLAIN = "The cat sat on the mat"


def follow_the_file(copy: WorkingCopy, folder: Path) -> bool:
    """Rewrite the config in `folder`, if that ends the disagreement. Returns whether it did."""
    if not (folder / "tokenizer.json").is_file():
        copy.reasons[NAME] = "There is no tokenizer.json for the generic class to follow."
        return False
    tokenizer, encoder = load_tokenizer(folder), Encoder.from_file(folder / "tokenizer.json")
    # Roles that only one side has are no reason to hesitate: they will be written out.
    roleless = replace(tokenizer, config={})
    if obstacle := _obstacle(folder, roleless, encoder):
        copy.reasons[NAME] = obstacle
        return False
    example = reload_check(folder, roleless, encoder, AWKWARD_TEXTS).example
    file = folder / CONFIG_FILE
    original = file.read_bytes() if file.exists() else None
    config = read_json(file) if original else {}
    new = _settings_to_state(tokenizer, copy.saved.config)
    write_json(file, config | new)
    if not reload_check(folder, tokenizer, encoder, AWKWARD_TEXTS).passed:
        if original:
            file.write_bytes(original)
        else:
            file.unlink()
        copy.reasons[NAME] = "They still disagree when the config names the generic class."
        return False
    settings = ", ".join(f"{key} to {value!r}" for key, value in new.items())
    effect = "" if example is None else f", so its ids change for texts such as {example!r}"
    copy.record(
        NAME, f"In {CONFIG_FILE}, set {settings}. AutoTokenizer now follows tokenizer.json{effect}."
    )
    return True


def _obstacle(folder: Path, tokenizer: Tokenizer, encoder: Encoder) -> str | None:
    try:
        loaded = load_as("AutoTokenizer", folder)
    except Exception:
        return "AutoTokenizer does not load it, so nothing shows what its class would do."
    name = type(loaded).__name__
    if name.removesuffix("Fast") not in PLAIN_CLASSES and (own := own_methods(type(loaded))):
        return f"{name} has methods that the generic class lacks, such as {own[0]}."
    # A file that has lost its template or its normalizer still works through its class.
    keeps_text = encoder.decode(encoder.encode([_PLAIN]))[0].strip() == _PLAIN
    texts = [""] if keeps_text else ["", _PLAIN]
    if not loaded_check(loaded, name, tokenizer, encoder, texts, NAME).passed:
        return (
            "They differ even in the vocabulary, the template or plain text, so tokenizer.json "
            "may be the wrong one. Only the model's training shows which is right."
        )
    return None


def _settings_to_state(tokenizer: Tokenizer, stated: Json) -> Json:
    """Return the settings to write: the generic class, and all that the named one assumed."""
    with tempfile.TemporaryDirectory() as scratch:
        save_tokenizer(tokenizer, Path(scratch))
        explicit = read_json(Path(scratch, CONFIG_FILE))
    # The files' own spelling of these says more, such as a role's flags.
    kept = {*role_tokens(explicit), EXTRA_SPECIALS} & stated.keys()
    if extras := stated.get("extra_special_tokens"):
        kept |= set(extras) if isinstance(extras, dict) else {EXTRA_SPECIALS}
    return {k: v for k, v in explicit.items() if k not in kept and stated.get(k, ...) != v}
