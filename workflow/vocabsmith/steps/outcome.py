"""What a step returns."""

from dataclasses import dataclass, field

from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.tokenizer import Tokenizer


@dataclass(frozen=True)
class Outcome:
    tokenizer: Tokenizer
    notes: list[str] = field(default_factory=list)
    """Sentences for the console and the report: whatever did not go exactly as asked."""
    reasons: dict[str, str] = field(default_factory=dict)
    """Why each token stayed or was added, in a few words."""
    facts: Json = field(default_factory=dict)
    """What the checks and the report need to know, as plain JSON."""
