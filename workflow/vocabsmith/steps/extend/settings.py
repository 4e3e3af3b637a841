"""Settings of the `extend` step."""

from typing import Self

from pydantic import model_validator

from vocabsmith.config.section import Count, Sweep, Texts
from vocabsmith.config.step import StepSettings


class Extend(StepSettings):
    """Add tokens after the last id. Old ids stay. With both settings, `words` go in first."""

    swept = "add"
    adds_tokens = True
    learns_characters = True

    add: Sweep | None = None
    """Continue the base's training on the corpus for exactly this many tokens. A list is a
    sweep."""
    words: Texts = []
    """Words to add as real model tokens, with and without a leading space."""
    min_documents: Count | None = None
    """With `add`: learn no token that fewer distinct documents hold, apart from single characters.
    Default: 2, or 1 for a corpus or a mix's member of under 100 distinct documents."""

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
