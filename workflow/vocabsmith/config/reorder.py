"""Settings of the `reorder` step."""

from collections import Counter
from typing import Literal

from pydantic import NonNegativeInt, field_validator

from vocabsmith.config.section import Section, Text


class Reorder(Section):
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
