"""The setting `calibrate`."""

from typing import Annotated, Literal

from pydantic import Field

from vocabsmith.config.entry import Entry
from vocabsmith.config.section import Allowance, Count, Section


class Calibrate(Section):
    """Tune a causal model on the corpus, to win back what the edit cost."""

    tokens: Count
    """How many tokens of training text to tune on. Time grows in step with it."""
    tune: Literal["rows", "model"] = "rows"
    """`rows` changes only the rows of new tokens. `model` may change any weight and adds no
    parameter; it also works after a `subset`."""
    replay: Annotated[Allowance, Field(le=10)] = 0.25
    """How much text the base writes to be tuned on too, as a share of `tokens`. It keeps the model
    from forgetting what the corpus does not show."""


class CalibrationEntry(Entry):
    calibrate: Calibrate | None = None
    """Tune the new rows, or the whole model, on the corpus. Needs `weights` and torch."""

    @property
    def tuning(self) -> Literal["rows", "model"] | None:
        return self.calibrate.tune if self.calibrate else None

    def check_output(self) -> None:
        if not self.calibrate:
            return
        if not self.needs_model:
            raise ValueError("calibrate works on the model. Add weights: true.")
        if self.corpus is None:
            raise ValueError("calibrate needs text. Give the entry a corpus.")
        has_new_rows = self.resets_rows or any(step.adds_tokens for step in self.chain)
        if self.tuning == "rows" and not has_new_rows:
            raise ValueError(
                "calibrate tunes new rows, and none of the steps adds a token. Add tune: model, "
                "or remove calibrate."
            )
