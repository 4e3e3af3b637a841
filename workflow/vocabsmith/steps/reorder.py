"""Give the commonest tokens the smallest ids."""

from collections.abc import Sequence

from vocabsmith.config.reorder import Reorder
from vocabsmith.errors import VocabsmithError
from vocabsmith.steps.demands import Demands, arrange, find_tokens
from vocabsmith.steps.outcome import Outcome
from vocabsmith.vocabulary.vocabulary import Vocabulary


def reorder(
    vocabulary: Vocabulary,
    settings: Reorder,
    frequencies: Sequence[int],
    demands: Demands | None = None,
) -> Outcome:
    demands = demands or Demands()
    order = sorted(range(len(vocabulary)), key=lambda token_id: -frequencies[token_id])
    tokens = arrange([vocabulary.tokens[i] for i in order], pins(vocabulary, settings, demands))
    notes = [
        f"{token} keeps id {token_id}, which the model depends on."
        for token, token_id in demands.pins(vocabulary).items()
    ]
    return Outcome(vocabulary.with_tokens(tokens), notes)


def pins(vocabulary: Vocabulary, settings: Reorder, demands: Demands) -> dict[str, int]:
    """The user's pins, with the model's."""
    tokens = find_tokens(vocabulary, list(settings.pin), "reorder.pin")
    pinned = dict(zip(tokens, settings.pin.values(), strict=True))
    if len(pinned) < len(tokens):
        raise VocabsmithError("reorder.pin: one token is pinned under two spellings. Remove one.")
    fixed = demands.pins(vocabulary)
    for token, token_id in fixed.items():
        for other, wanted in pinned.items():
            if (other == token) != (wanted == token_id):
                raise VocabsmithError(
                    f"reorder.pin: {other!r} cannot have id {wanted}, because the model needs "
                    f"{token!r} at id {token_id}. Remove that pin."
                )
    arrange(vocabulary.tokens, pinned)
    return pinned | fixed
