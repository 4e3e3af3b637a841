"""What `inspect --weights` finds in a model's tables."""

from dataclasses import dataclass
from pathlib import Path

from vocabsmith.errors import VocabsmithError
from vocabsmith.locating import locate
from vocabsmith.model.folder import ModelFolder
from vocabsmith.model.untrained import untrained_ids
from vocabsmith.tokenizer.faults import Finding
from vocabsmith.tokenizer.tokenizer import Tokenizer

_SHOWN, _LONGEST_SHOWN = 20, 24


@dataclass(frozen=True)
class TokenFinding(Finding):
    ids: list[int]


def open_model(name: str | Path, revision: str) -> ModelFolder:
    """Find a model whose tables can be read, and download it if need be."""
    try:
        path = locate(name, revision, weights=True)
        model = ModelFolder(path if path.is_dir() else path.parent, str(name))
        _ = model.checkpoint, model.tables
    except VocabsmithError as error:
        # The messages are those of an entry, whose setting has another name.
        problem = str(error).partition(" Remove weights: true")[0]
        raise VocabsmithError(problem.replace("weights: true", "--weights")) from None
    return model


def weight_warnings(model: ModelFolder, tokenizer: Tokenizer) -> list[Finding]:
    if not (ids := untrained_ids(model, tokenizer)):
        return []
    # Bytes and reserved tokens surprise nobody, so words come first.
    texts = sorted(map(tokenizer.readable_at, ids), key=lambda text: not text.strip().isalpha())
    shown = ", ".join(
        repr(text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}…")
        for text in texts[:_SHOWN]
    )
    more = f" and {len(ids) - _SHOWN:,} more, whose ids --json lists" * (len(ids) > _SHOWN)
    count = f"The rows of {len(ids):,} tokens were" if ids[1:] else "The row of one token was"
    problem = f"{count} never trained, so the model misreads such text: {shown}{more}."
    fix = "Drop them with subset, or set reset: untrained before you fine-tune."
    return [TokenFinding("untrained_tokens", problem, fix, ids)]
