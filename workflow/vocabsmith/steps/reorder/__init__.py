"""The `reorder` step: the commonest tokens get the smallest ids."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from vocabsmith.config.reorder import Reorder
from vocabsmith.errors import VocabsmithError
from vocabsmith.steps.constraints import Constraints, arrange, find_tokens
from vocabsmith.steps.step import Counts, Need, Outcome, Step, Traits
from vocabsmith.tokenizer.tokenizer import Tokenizer

if TYPE_CHECKING:
    from vocabsmith.checks.check import Check
    from vocabsmith.checks.request import Reading
    from vocabsmith.checks.subject import Edit, Probes


class ReorderStep(Step[Reorder]):
    doing = "Reordering"
    keeps_splits = True

    def needs(self, traits: Traits) -> list[Need]:
        return ["frequencies"]

    def refuse(self, tokenizer: Tokenizer) -> None:
        _pins(tokenizer, self.settings, self.constraints)

    def apply(self, tokenizer: Tokenizer | None, counts: Counts) -> Outcome:
        assert tokenizer is not None and counts.frequencies is not None
        frequencies = counts.frequencies.tolist()
        order = sorted(range(len(tokenizer)), key=lambda token_id: -frequencies[token_id])
        pins = _pins(tokenizer, self.settings, self.constraints)
        tokens = arrange([tokenizer.tokens[i] for i in order], pins)
        notes = [
            f"{token} keeps id {token_id}, which the model depends on."
            for token, token_id in self.constraints.pins(tokenizer).items()
        ]
        if last := self.constraints.last_tokens(tokenizer):
            notes.append(f"No id from that of {last[0]} on moves: the model computes with them.")
        permuted = counts.frequencies[[tokenizer.ids[token] for token in tokens]]
        return Outcome(tokenizer.with_tokens(tokens), notes, frequencies=permuted)

    def checks(self, edit: "Edit", probes: "Probes") -> Iterator["Check"]:
        from vocabsmith.checks.edit_checks import reachability_check, same_tokens_check

        yield same_tokens_check(edit.before, edit.after, probes.texts)
        yield reachability_check(edit.before, edit.after)

    def readings(self, edit: "Edit") -> Iterator["Reading"]:
        base, result = edit.before.tokenizer, edit.after.tokenizer
        pinned = find_tokens(base, list(self.settings.pin), "reorder.pin")
        for token, wanted in zip(pinned, self.settings.pin.values(), strict=True):
            found = result.ids.get(token)
            yield "pin", found == wanted, f"{token!r} has id {found}"
        if edit.frequencies is not None:
            counts = edit.frequencies.tolist()
            fixed = {*pinned, *_fixed(base, self.constraints.following(base))}
            old_ids = [base.ids[token] for token in result.tokens if token not in fixed]
            is_met = old_ids == sorted(old_ids, key=lambda old: (-counts[old], old))
            yield "by", is_met, "the ids are not in order of frequency"


def _pins(tokenizer: Tokenizer, settings: Reorder, constraints: Constraints) -> dict[str, int]:
    """The user's pins, with the model's."""
    tokens = find_tokens(tokenizer, list(settings.pin), "reorder.pin")
    pinned = dict(zip(tokens, settings.pin.values(), strict=True))
    if len(pinned) < len(tokens):
        raise VocabsmithError("reorder.pin: one token is pinned under two spellings. Remove one.")
    fixed = _fixed(tokenizer, constraints)
    for token, token_id in fixed.items():
        for other, wanted in pinned.items():
            if (other == token) != (wanted == token_id):
                raise VocabsmithError(
                    f"reorder.pin: {other!r} cannot have id {wanted}, because the model needs "
                    f"{token!r} at id {token_id}. Remove that pin."
                )
    arrange(tokenizer.tokens, pinned)
    return pinned | fixed


def _fixed(tokenizer: Tokenizer, constraints: Constraints) -> dict[str, int]:
    last = {token: tokenizer.ids[token] for token in constraints.last_tokens(tokenizer)}
    return constraints.pins(tokenizer) | last
