"""How the store holds a tokenizer: the saved folder, its front end, and the step's account."""

import json
from pathlib import Path

from vocabsmith.cache.entry import Stored
from vocabsmith.jsonfiles import Json
from vocabsmith.steps.outcome import Outcome
from vocabsmith.steps.vocab.longest import splits_by_entries
from vocabsmith.vocabulary.files import read_saved
from vocabsmith.vocabulary.loading import vocabulary_of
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
        "splits_by_entries": splits_by_entries(vocabulary),
    }


def vocabulary_in(stored: Stored) -> Vocabulary:
    """Its faults were looked for when it came in, and are again by the checks."""
    return vocabulary_of(read_saved(stored.path("tokenizer")))


def reasons_in(stored: Stored) -> dict[str, str]:
    return dict(json.loads(stored.path("reasons.json").read_bytes()))
