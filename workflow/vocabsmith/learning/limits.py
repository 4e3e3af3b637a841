"""What a token has to be like to be learnt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import regex

from vocabsmith.tokenizer.tokenizer import Tokenizer


@dataclass(frozen=True)
class Limits:
    """A step's limits, with the default of `min_documents` applied."""

    min_documents: int = 1
    min_count: int = 1
    longest: int | None = None
    exclude: Sequence[str] = ()

    def allows(self, token: str, tokenizer: Tokenizer) -> bool:
        """Return whether a token is short enough, and not excluded."""
        bare = tokenizer.unmarked(token)
        if self.longest and len(bare) > self.longest:
            return False
        if not self.exclude:
            return True
        # Part of a character matches no pattern.
        text = tokenizer.token_bytes(bare).decode(errors="ignore")
        return not any(search(text) for search in self._searches)

    @cached_property
    def _searches(self) -> list[Callable[[str], Any]]:
        return [regex.compile(pattern).search for pattern in self.exclude]
