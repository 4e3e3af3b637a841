"""What every runtime is: one object that says what it can reproduce of a tokenizer.

The planner and every report ask these objects, so they import libraries inside their methods.
"""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import ClassVar

from vocabsmith.errors import VocabsmithError
from vocabsmith.tokenizer.components import part_types
from vocabsmith.tokenizer.tokenizer import Tokenizer


@dataclass(frozen=True)
class Caveat:
    """A kind of text on which a runtime may give other ids."""

    where: str
    applies: Callable[[str], object]
    is_inherent: bool = False
    """Whether the runtime treats such text in its own way whatever the tokenizer."""


class Runtime(ABC):
    name: ClassVar[str]
    libraries: ClassVar[tuple[str, ...]] = ()
    """Those that an export for it needs."""
    merges_by_id: ClassVar[bool] = False
    """Whether it ranks merges by their tokens' ids, so that other ids give other tokens."""

    def build(self) -> list[int] | None:
        """What changes when its program is installed or replaced, if it is not a library."""
        return None

    @abstractmethod
    def obstacle(self, tokenizer: Tokenizer) -> str | None:
        """Why it cannot give this tokenizer's ids, as a clause. It holds after any subset or
        extension too, so it can be said before anything is counted."""

    def late_obstacle(self, tokenizer: Tokenizer) -> str | None:
        """One that depends on which tokens there are in the end."""
        return None

    def caveats(self, tokenizer: Tokenizer) -> Iterable[Caveat]:
        return ()

    def inherited(self, tokenizer: Tokenizer, base: Tokenizer | None) -> list[Caveat]:
        """The caveats that no step brought in."""
        old = {caveat.where for caveat in self.caveats(base)} if base else set()
        return [one for one in self.caveats(tokenizer) if one.is_inherent or one.where in old]

    def refusal(
        self, tokenizer: Tokenizer, base: Tokenizer | None, *, is_final: bool = True
    ) -> str | None:
        """Why it would not be as exact for a result as for its base."""
        if found := self.obstacle(tokenizer) or (is_final and self.late_obstacle(tokenizer)):
            return found
        old = {caveat.where for caveat in self.inherited(tokenizer, base)}
        new = [caveat.where for caveat in self.caveats(tokenizer) if caveat.where not in old]
        return f"it would give other ids for {new[0]}" if new else None


class FileRuntime(Runtime):
    """One that needs the tokenizer in a format of its own."""

    setting: ClassVar[str]
    """Under `export`."""
    files: ClassVar[tuple[str, ...]]
    trains_models: ClassVar[bool] = True
    """Whether a model that comes with its file was trained on its ids."""

    @abstractmethod
    def write(self, tokenizer: Tokenizer, folder: Path) -> None: ...

    @abstractmethod
    def encode(self, file: Path, texts: Sequence[str], like: Tokenizer) -> list[list[int]]:
        """By the real runtime, without template tokens. `file` is the first of `files`, and
        `like` is the tokenizer that it should hold."""

    def own_order(self, file: Path) -> list[str]:
        """The file's tokens by id, for a format whose ids an import may shift. Else empty."""
        return []

    def absence(self) -> str | None:
        """Why `encode` cannot run on this machine, and what to do about it."""
        return None


def require(libraries: Iterable[str], what: str) -> None:
    if missing := [name for name in libraries if find_spec(name) is None]:
        raise VocabsmithError(
            f"{what} needs {missing[0]}, which is not installed. "
            'Run `pip install ".[export]"` in the checkout.'
        )


def any_of(tokens: Iterable[str]) -> Callable[[str], object]:
    return re.compile("|".join(map(re.escape, tokens)) or "(?!)").search


def lost_steps(tokenizer: Tokenizer) -> Iterator[Caveat]:
    """For a format that has no place for NFC, or for how an added token is matched."""
    if "NFC" in part_types(tokenizer.normalizer):
        yield Caveat("text that is not in NFC", lambda t: not unicodedata.is_normalized("NFC", t))
    fussy = [t.content for t in tokenizer.added if t.lstrip or t.rstrip or t.single_word]
    if fussy:
        yield Caveat("an added token that takes in spaces, or only whole words", any_of(fussy))
