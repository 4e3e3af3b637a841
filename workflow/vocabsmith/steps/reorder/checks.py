"""Check that only the ids changed, and that they are in order."""

from collections.abc import Iterator

from vocabsmith.checks.check import Check
from vocabsmith.checks.edit_checks import reachability_check, same_tokens_check
from vocabsmith.checks.request import Request
from vocabsmith.checks.saved_settings import id_request
from vocabsmith.steps.constraints import find_tokens
from vocabsmith.steps.reorder.settings import Reorder
from vocabsmith.steps.reorder.step import model_pins
from vocabsmith.steps.step_checks import CheckTexts, StepChecks


class ReorderChecks(StepChecks[Reorder]):
    def checks(self, texts: CheckTexts) -> Iterator[Check]:
        yield same_tokens_check(self.before, self.after, texts.all)
        yield reachability_check(self.before, self.after)

    def requests(self) -> Iterator[Request]:
        base, pin = self.before.tokenizer, self.settings.pin
        pins = dict(zip(find_tokens(base, list(pin), "reorder.pin"), pin.values(), strict=True))
        yield id_request("pin", self.after, pins)
        if self.edit.frequencies is not None:
            counts = self.edit.frequencies.tolist()
            fixed = pins | model_pins(base, self.edit.step.constraints.following(base))
            free = {t: i for t, i in self.after.tokenizer.ids.items() if t not in fixed}
            ranked = sorted(free, key=lambda token: (-counts[base.ids[token]], base.ids[token]))
            yield id_request("by", self.after, dict(zip(ranked, free.values(), strict=True)))
