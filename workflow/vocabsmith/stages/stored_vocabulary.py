"""How the store holds a tokenizer: the saved folder, its front end, and the step's account."""

import json
from pathlib import Path

from vocabsmith.cache.entry import Stored
from vocabsmith.jsonfiles import Json
from vocabsmith.steps.outcome import Outcome
from vocabsmith.vocabulary.loading import load_vocabulary
from vocabsmith.vocabulary.saving import save_vocabulary
from vocabsmith.vocabulary.vocabulary import Vocabulary

FRONT_END = "front_end.json"


def store_outcome(outcome: Outcome, folder: Path) -> Json:
    vocabulary = outcome.vocabulary
    save_vocabulary(vocabulary, folder / "tokenizer")
    (folder / FRONT_END).write_text(json.dumps(vocabulary.front_end.to_json()))
    (folder / "reasons.json").write_text(json.dumps(outcome.reasons))
    return {
        "notes": outcome.notes,
        "step": outcome.facts,
        "has_bytes": bool(vocabulary.byte_alphabet),
        "family": vocabulary.family,
    }


def vocabulary_in(stored: Stored) -> Vocabulary:
    return load_vocabulary(stored.path("tokenizer"))


def reasons_in(stored: Stored) -> dict[str, str]:
    return dict(json.loads(stored.path("reasons.json").read_bytes()))
