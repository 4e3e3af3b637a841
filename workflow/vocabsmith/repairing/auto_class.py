"""Make AutoTokenizer follow tokenizer.json, where a named class rebuilds the pipeline."""

import tempfile
from dataclasses import replace
from pathlib import Path

from vocabsmith.checks.check import AWKWARD_TEXTS
from vocabsmith.checks.reloading import reload_check
from vocabsmith.jsonfiles import read_json, write_json
from vocabsmith.repairing.working_copy import WorkingCopy
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.loading import reload_tokenizer
from vocabsmith.tokenizer.roles import EXTRA_SPECIALS, GENERIC_CLASS, role_tokens

NAME = "auto_tokenizer_disagrees"
_PLAIN = "The cat sat on the mat"


def follow_the_file(copy: WorkingCopy, folder: Path) -> bool:
    """Rewrite the config in `folder`, if that ends the disagreement. Returns whether it did."""
    if not (folder / "tokenizer.json").is_file():
        copy.reasons[NAME] = "There is no tokenizer.json for the generic class to follow."
        return False
    tokenizer, file = reload_tokenizer(folder), folder / "tokenizer_config.json"
    encoder = Encoder.from_file(folder / "tokenizer.json")
    # A file that has lost its template or its normalizer still works through its class.
    keeps_text = encoder.decode(encoder.encode([_PLAIN]))[0].strip() == _PLAIN
    plain = [""] if keeps_text else ["", _PLAIN]
    if not reload_check(folder, replace(tokenizer, config={}), encoder, plain).passed:
        copy.reasons[NAME] = (
            "AutoTokenizer does not even match on the vocabulary, the template or plain text, so "
            "tokenizer.json may be the wrong one. Only the model's training shows which is right."
        )
        return False
    with tempfile.TemporaryDirectory() as scratch:
        save_tokenizer(tokenizer, Path(scratch))
        explicit = read_json(Path(scratch, file.name))
    if explicit["tokenizer_class"] != GENERIC_CLASS:
        copy.reasons[NAME] = f"{tokenizer.source_class} does things that the generic class cannot."
        return False
    original = file.read_bytes() if file.exists() else None
    config = read_json(file) if original else {}
    # The files' own spelling of these says more: a role's flags, a template in its own file.
    kept = {*role_tokens(explicit), "chat_template"} & copy.saved.config.keys()
    if copy.saved.config.get(EXTRA_SPECIALS) or config.get("extra_special_tokens"):
        kept.add(EXTRA_SPECIALS)
    new = {k: v for k, v in explicit.items() if k not in kept and config.get(k, ...) != v}
    example = reload_check(folder, replace(tokenizer, config={}), encoder, AWKWARD_TEXTS).example
    write_json(file, config | new)
    if not reload_check(folder, tokenizer, encoder, AWKWARD_TEXTS).passed:
        file.write_bytes(original) if original else file.unlink()
        copy.reasons[NAME] = "They still disagree with the generic class named in the config."
        return False
    settings = ", ".join(f"{key} to {value!r}" for key, value in new.items())
    effect = "" if example is None else f", so its ids change for texts such as {example!r}"
    copy.record(
        NAME, f"In {file.name}, set {settings}. AutoTokenizer now follows tokenizer.json{effect}."
    )
    return True
