"""Settings of the `extend` step."""

from typing import Self

from pydantic import model_validator

from vocabsmith.config.section import Sweep, Texts
from vocabsmith.config.step import StepSettings


class Extend(StepSettings):
    """Add tokens after the last id. Old ids stay. With both settings, `words` go in first."""

    swept = "add"
    adds_tokens = True

    add: Sweep | None = None
    """Continue the base's training on the corpus for exactly this many tokens. A list is a
    sweep."""
    words: Texts = []
    """Words to add as real model tokens, with and without a leading space."""

    @model_validator(mode="after")
    def _check_something_is_added(self) -> Self:
        if self.add is None and not self.words:
            raise ValueError("say what to add: a number of tokens with add, or a list of words.")
        if not all(word.strip() for word in self.words):
            raise ValueError("one of the words is only whitespace. Remove it.")
        return self

    @property
    def needs_corpus(self) -> bool:
        return self.add is not None
