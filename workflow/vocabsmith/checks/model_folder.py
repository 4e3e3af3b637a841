"""All the checks on a written model."""

from collections.abc import Sequence
from pathlib import Path

from vocabsmith.checks.awkward import AWKWARD_TEXTS
from vocabsmith.checks.check import Check
from vocabsmith.checks.model_checks import logits_check, model_id_check
from vocabsmith.checks.reloading import leading_texts, reload_check
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.tokenizer import Tokenizer

_CHARACTERS = 100_000


def model_folder_checks(
    source: Path, model: Path, base: Tokenizer, result: Tokenizer, held_out: Sequence[str]
) -> list[Check]:
    texts = [*leading_texts(held_out, _CHARACTERS), *AWKWARD_TEXTS]
    encoder = Encoder.from_file(model / "tokenizer.json")
    return [
        reload_check(model, result, encoder, texts, "reload_beside_model"),
        model_id_check(source, model, base, result),
        logits_check(source, model, base, result, texts),
    ]
