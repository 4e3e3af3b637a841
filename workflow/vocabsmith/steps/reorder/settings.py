"""Settings of the `reorder` step."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from pydantic import NonNegativeInt, field_validator

from vocabsmith.config.section import Text
from vocabsmith.config.step import StepSettings


class Reorder(StepSettings):
    """Change only the ids."""

    by: Literal["frequency"] = "frequency"
    """The most frequent token comes first; ties go by old id."""
    pin: dict[Text, NonNegativeInt] = {}
    """Tokens that get a given id."""

    @field_validator("pin")
    @classmethod
    def _check_distinct(cls, pin: dict[str, int]) -> dict[str, int]:
        for wanted, uses in Counter(pin.values()).items():
            if uses > 1:
                tokens = " and ".join(repr(token) for token in pin if pin[token] == wanted)
                raise ValueError(f"{tokens} are pinned to the same id, {wanted}. Change one.")
        return pin

    @property
    def moves_ids(self) -> bool:
        return True

    def size_after(self, size: int | None) -> int | None:
        return size

    def check_later_steps(self, later: Sequence[StepSettings]) -> None:
        if later and isinstance(later[0], Reorder):
            raise ValueError("a second reorder undoes the first. Keep one.")
        if self.pin and any(step.moves_ids for step in later):
            raise ValueError(
                "a later step would move the pinned ids again. Pin in the last reorder."
            )
