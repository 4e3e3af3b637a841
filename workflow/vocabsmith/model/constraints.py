"""What the model beside a tokenizer demands of an edit."""

from pathlib import Path

from vocabsmith.jsonfiles import Json, read_json
from vocabsmith.model.config_ids import fixed_tokens, needed_tokens
from vocabsmith.model.files import CONFIG, GENERATION_CONFIG
from vocabsmith.tokenizer.tokenizer import Tokenizer


def read_constraints(files: dict[str, Path], base: Tokenizer) -> Json:
    """`files` are the tokenizer's, by name. The result has the fields of `steps.Constraints`."""
    model, generation = (
        read_json(files[name]) if name in files else {} for name in (CONFIG, GENERATION_CONFIG)
    )
    return {
        "fixed": fixed_tokens(model, base),
        "needed": sorted(needed_tokens(model, generation, base)),
    }
