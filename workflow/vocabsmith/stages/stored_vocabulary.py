"""How the store holds a tokenizer: the saved folder, its front end, and the step's account."""

import json
from pathlib import Path

from vocabsmith.cache.entry import Stored
from vocabsmith.jsonfiles import Json
from vocabsmith.steps.outcome import Outcome
from vocabsmith.steps.vocab.longest import splits_by_entries
from vocabsmith.tokenizer.files import read_saved
from vocabsmith.tokenizer.loading import tokenizer_of
from vocabsmith.tokenizer.saving import save_tokenizer
from vocabsmith.tokenizer.tokenizer import Tokenizer

FRONT_END = "front_end.json"


def store_outcome(outcome: Outcome, folder: Path) -> Json:
    tokenizer = outcome.tokenizer
    save_tokenizer(tokenizer, folder / "tokenizer")
    (folder / FRONT_END).write_text(json.dumps(tokenizer.front_end.to_json()))
    (folder / "reasons.json").write_text(json.dumps(outcome.reasons))
    return {
        "notes": outcome.notes,
        "step": outcome.facts,
        "has_bytes": bool(tokenizer.byte_alphabet),
        "splits_by_entries": splits_by_entries(tokenizer),
    }


def vocabulary_in(stored: Stored) -> Tokenizer:
    """Its faults were looked for when it came in, and are again by the checks."""
    return tokenizer_of(read_saved(stored.path("tokenizer")))


def reasons_in(stored: Stored) -> dict[str, str]:
    return dict(json.loads(stored.path("reasons.json").read_bytes()))
