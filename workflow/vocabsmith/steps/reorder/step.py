"""Give the commonest tokens the smallest ids."""

from vocabsmith.errors import VocabsmithError
from vocabsmith.steps.constraints import Constraints, arrange, find_tokens
from vocabsmith.steps.reorder.settings import Reorder
from vocabsmith.steps.step import CountPlan, Outcome, Outline, Step, StepInputs
from vocabsmith.tokenizer.tokenizer import Tokenizer


class ReorderStep(Step[Reorder]):
    title = "Reordering"
    keeps_splits = True

    def apply(self, tokenizer: Tokenizer | None, inputs: StepInputs) -> Outcome:
        assert tokenizer is not None and inputs.frequencies is not None
        frequencies = inputs.frequencies.tolist()
        order = sorted(range(len(tokenizer)), key=lambda token_id: -frequencies[token_id])
        tokens = arrange([tokenizer.tokens[i] for i in order], self._pins(tokenizer))
        notes = [
            f"{token} keeps id {token_id}, which the model depends on."
            for token, token_id in self.constraints.pins(tokenizer).items()
        ]
        if last := self.constraints.last_tokens(tokenizer):
            notes.append(f"No id from that of {last[0]} on moves: the model computes with them.")
        permuted = inputs.frequencies[[tokenizer.ids[token] for token in tokens]]
        return Outcome(tokenizer.with_tokens(tokens), notes, frequencies=permuted)

    def plan_counts(self, outline: Outline) -> CountPlan:
        return CountPlan(["frequencies"])

    def refuse(self, tokenizer: Tokenizer) -> None:
        self._pins(tokenizer)

    def _pins(self, tokenizer: Tokenizer) -> dict[str, int]:
        """Return the ids that the user or the model fixes. Raise if the two disagree."""
        tokens = find_tokens(tokenizer, list(self.settings.pin), "reorder.pin")
        pinned = dict(zip(tokens, self.settings.pin.values(), strict=True))
        if len(pinned) < len(tokens):
            raise VocabsmithError(
                "reorder.pin: one token is pinned under two spellings. Remove one."
            )
        fixed = model_pins(tokenizer, self.constraints)
        for token, token_id in fixed.items():
            for other, wanted in pinned.items():
                if (other == token) != (wanted == token_id):
                    raise VocabsmithError(
                        f"reorder.pin: {other!r} cannot have id {wanted}, because the model needs "
                        f"{token!r} at id {token_id}. Remove that pin."
                    )
        arrange(tokenizer.tokens, pinned)
        return pinned | fixed


def model_pins(tokenizer: Tokenizer, constraints: Constraints) -> dict[str, int]:
    """Return the ids that the model does not allow to move."""
    last = {token: tokenizer.ids[token] for token in constraints.unmoved_tokens(tokenizer)}
    return constraints.pins(tokenizer) | last
