"""The settings that all steps which learn tokens from a corpus have."""

from typing import Literal

import regex
from pydantic import field_validator

from vocabsmith.config.section import Count, Texts
from vocabsmith.config.step import StepSettings

LEARNT = "learnt"
"""How the reason of each learnt token starts."""


class Learning(StepSettings):
    adds_tokens = True
    learns_characters = True

    min_documents: Count | None = None
    """Learn no token that fewer distinct documents hold, apart from single characters. Default: 2,
    or 1 for a corpus or a mix's member of under 100 distinct documents."""
    count: Literal["occurrences", "documents"] = "occurrences"
    """`documents` counts a word once in each document, so that no single document can make a token
    by repeating it."""
    exclude: Texts = []
    """Regular expressions, such as `'\\d{4,}'`. Learn no token in whose text one is found."""
    fair: bool = False
    """Spend each token on the language that needs most tokens for the same content. The corpus has
    to be a mix with `parallel`, and its weights then play no part."""

    @field_validator("exclude")
    @classmethod
    def _check_patterns(cls, patterns: list[str]) -> list[str]:
        for pattern in patterns:
            try:
                compiled = regex.compile(pattern)
            except regex.error as error:
                raise ValueError(
                    f"{pattern!r} is not a regular expression ({error}). Put a backslash before a "
                    "character that is meant as it stands, and write the pattern in single quotes."
                ) from None
            if all(map(compiled.search, ("a", "1", " ", ".", "Я"))):
                raise ValueError(
                    f"{pattern!r} is found in any text, so no token could be learnt. Use + in "
                    "place of * or ?, or put ^ and $ around it."
                )
        return patterns

    @property
    def needs_parallel(self) -> bool:
        return self.fair
