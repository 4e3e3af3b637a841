"""What the model asks of an edit, and placing tokens so that it gets it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from vocabsmith.errors import VocabsmithError, suggestion
from vocabsmith.steps.outcome import Outcome
from vocabsmith.tokenizer.tokenizer import Tokenizer


@dataclass(frozen=True)
class Constraints:
    fixed: Mapping[str, int] = field(default_factory=dict)
    """Tokens whose id must not move."""
    needed: Sequence[str] = ()
    """Tokens that the model's configs name."""

    def pins(self, tokenizer: Tokenizer) -> dict[str, int]:
        return {token: i for token, i in self.fixed.items() if token in tokenizer.ids}

    def met_by(self, outcome: Outcome) -> Outcome:
        """A newly trained vocabulary, with the fixed tokens moved to their ids."""
        tokenizer = outcome.tokenizer
        arranged = tokenizer.with_tokens(arrange(tokenizer.tokens, self.pins(tokenizer)))
        return replace(outcome, tokenizer=arranged)


def arrange(tokens: Sequence[str], pins: Mapping[str, int]) -> list[str]:
    """`tokens` in their order, except that each pinned one stands at its id."""
    arranged = [token for token in tokens if token not in pins]
    for token, token_id in sorted(pins.items(), key=lambda pin: pin[1]):
        if token_id >= len(tokens):
            raise VocabsmithError(
                f"{token!r} must have id {token_id:,}, but the vocabulary has only "
                f"{len(tokens):,} tokens. Pin it to a smaller id, or keep more tokens."
            )
        arranged.insert(token_id, token)
    return arranged


def find_tokens(tokenizer: Tokenizer, names: Sequence[str], setting: str) -> list[str]:
    """The tokens that a setting names, as the vocabulary spells them or as they read."""

    def is_spelling(name: str) -> bool:
        # In a byte-level vocabulary, "é" also spells a stray byte, which few people mean.
        is_text = tokenizer.readable(name).encode() == tokenizer.token_bytes(name)
        return name in tokenizer.ids and is_text

    if all(map(is_spelling, names)):
        return list(names)
    by_text = {tokenizer.readable(token): token for token in tokenizer.tokens}
    for name in names:
        if name not in tokenizer.ids and name not in by_text:
            advice = suggestion(name, by_text) or " Remove it, or use keep for a longer text."
            raise VocabsmithError(f"{setting}: {name!r} is not a token of the vocabulary.{advice}")
    return [name if is_spelling(name) else by_text.get(name, name) for name in names]
