"""Settings of the `extend` step."""

from typing import Self

from pydantic import model_validator

from vocabsmith.config.learning import Learning
from vocabsmith.config.section import Sweep, Texts


class Extend(Learning):
    """Add tokens after the last id. Old ids stay. With both `add` and `words`, the words go in
    first. The other settings apply to the tokens that `add` learns."""

    swept = "add"

    add: Sweep | None = None
    """Continue the base's training on the corpus for exactly this many tokens. A list is a
    sweep."""
    words: Texts = []
    """Words to add as real model tokens, with and without a leading space."""

    @model_validator(mode="after")
    def _check_something_is_added(self) -> Self:
        if self.add is None and not self.words:
            raise ValueError("say what to add: a number of tokens with add, or a list of words.")
        if self.add is None and (stray := self.given("count", "exclude", "fair")):
            raise ValueError(f"{stray[0]} applies to the tokens that add learns. Set add too.")
        if not all(word.strip() for word in self.words):
            raise ValueError("one of the words is only whitespace. Remove it.")
        return self

    @property
    def needs_corpus(self) -> bool:
        return self.add is not None
