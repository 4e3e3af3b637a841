"""Give the commonest tokens the smallest ids."""

from collections.abc import Sequence

from vocabsmith.config.reorder import Reorder
from vocabsmith.errors import VocabsmithError
from vocabsmith.steps.constraints import Constraints, arrange, find_tokens
from vocabsmith.steps.outcome import Outcome
from vocabsmith.tokenizer.tokenizer import Tokenizer


def reorder(
    tokenizer: Tokenizer,
    settings: Reorder,
    frequencies: Sequence[int],
    constraints: Constraints | None = None,
) -> Outcome:
    constraints = constraints or Constraints()
    order = sorted(range(len(tokenizer)), key=lambda token_id: -frequencies[token_id])
    tokens = arrange([tokenizer.tokens[i] for i in order], pins(tokenizer, settings, constraints))
    notes = [
        f"{token} keeps id {token_id}, which the model depends on."
        for token, token_id in constraints.pins(tokenizer).items()
    ]
    return Outcome(tokenizer.with_tokens(tokens), notes)


def pins(tokenizer: Tokenizer, settings: Reorder, constraints: Constraints) -> dict[str, int]:
    """The user's pins, with the model's."""
    tokens = find_tokens(tokenizer, list(settings.pin), "reorder.pin")
    pinned = dict(zip(tokens, settings.pin.values(), strict=True))
    if len(pinned) < len(tokens):
        raise VocabsmithError("reorder.pin: one token is pinned under two spellings. Remove one.")
    fixed = constraints.pins(tokenizer)
    for token, token_id in fixed.items():
        for other, wanted in pinned.items():
            if (other == token) != (wanted == token_id):
                raise VocabsmithError(
                    f"reorder.pin: {other!r} cannot have id {wanted}, because the model needs "
                    f"{token!r} at id {token_id}. Remove that pin."
                )
    arrange(tokenizer.tokens, pinned)
    return pinned | fixed
