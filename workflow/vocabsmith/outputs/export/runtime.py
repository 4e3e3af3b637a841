"""A runtime: one object that says what a program can reproduce of a tokenizer, and why not.

The planner and every report ask these objects, so they import libraries inside their methods.
"""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import ClassVar

from vocabsmith import features
from vocabsmith.checks.check import Check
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
    """A direct subclass reads tokenizer.json as it is."""

    name: ClassVar[str]
    setting: ClassVar[str]
    """Under `export`. It is the name of its folder."""
    libraries: ClassVar[tuple[str, ...]]
    """Those that an export for it needs."""
    model_runs_in: ClassVar[str | None] = None
    """If its export can edit a `source`: the program that runs the edited model."""
    alphabet: ClassVar[str] = "bytes"
    """The `alphabet` with which `train` makes a tokenizer that it can run."""

    @abstractmethod
    def obstacle(self, tokenizer: Tokenizer) -> str | None:
        """Return why it cannot give this tokenizer's ids, as a clause.

        The reason has to hold after any subset or extension, as it is asked before counting.
        """

    def late_obstacle(self, tokenizer: Tokenizer) -> str | None:
        """Return an obstacle that depends on which tokens there are in the end."""
        return None

    def caveats(self, tokenizer: Tokenizer) -> Iterable[Caveat]:
        return ()

    def inherited(self, tokenizer: Tokenizer, base: Tokenizer | None) -> list[Caveat]:
        """Return the caveats that no step brought in."""
        old = {caveat.where for caveat in self.caveats(base)} if base else set()
        return [one for one in self.caveats(tokenizer) if one.is_inherent or one.where in old]

    def refusal(
        self, tokenizer: Tokenizer, base: Tokenizer | None, *, is_final: bool = True
    ) -> str | None:
        """Return why it would be less exact for a result than for its base, if it would."""
        if found := self.obstacle(tokenizer) or (is_final and self.late_obstacle(tokenizer)):
            return found
        old = {caveat.where for caveat in self.inherited(tokenizer, base)}
        new = [caveat.where for caveat in self.caveats(tokenizer) if caveat.where not in old]
        return f"it would give other ids for {new[0]}" if new else None

    def refuse_inexact(
        self,
        result: Tokenizer,
        ancestor: Tokenizer | None,
        first: Tokenizer | None = None,
        *,
        is_final: bool = True,
    ) -> None:
        """Raise an error, with advice, if there is a `refusal`.

        `first` is the tokenizer in the export's source, if there is one. That file shows that the
        runtime takes such a tokenizer, so a result like it passes even where `first` would not.
        """
        is_as_source = (
            first and ancestor and first.tokens == ancestor.tokens and first.kind == result.kind
        )
        if first and is_as_source and self.refusal(first, first, is_final=is_final):
            return
        if reason := self.refusal(result, ancestor, is_final=is_final):
            if ancestor and ancestor.family != result.family:
                advice = (
                    "Leave dropped and segmentation at their defaults, which keep the base's model."
                )
            else:
                others = self.other_exports(result, ancestor)
                instead = f"Export it as {others}" if others else "Use its tokenizer.json"
                advice = self.advice(result, ancestor, instead)
            raise VocabsmithError(
                f"{self.name} would not give this result's ids: {reason}. {advice}"
            )

    def other_exports(self, result: Tokenizer, base: Tokenizer | None) -> str:
        """Return the settings of the other exports that would work, as "a or b"."""
        others = (one for one in file_runtimes() if one.setting != self.setting)
        return " or ".join(
            one.setting for one in others if not one.refusal(result, base, is_final=False)
        )

    def advice(self, result: Tokenizer, base: Tokenizer | None, instead: str) -> str:
        """Return what to do about a refusal. `instead` says what works without this runtime."""
        if base:
            return f"{instead} instead."
        return (
            f"{instead}; or train with alphabet: {self.alphabet} and the default algorithm and "
            "split, without lowercase, normalize or superwords."
        )


class FileRuntime(Runtime):
    """A runtime that needs the tokenizer in a format of its own."""

    files: ClassVar[tuple[str, ...]]
    """What `write` writes. The methods that take a `file` get the first."""
    trains_models: ClassVar[bool] = True
    """Whether a model that comes with its file was trained on its ids."""

    @abstractmethod
    def write(self, tokenizer: Tokenizer, folder: Path) -> None: ...

    @abstractmethod
    def encode(self, file: Path, texts: Sequence[str], like: Tokenizer) -> list[list[int]]:
        """Encode with the real runtime, without template tokens. `file` should hold `like`."""

    def checks(self, file: Path, tokenizer: Tokenizer) -> list[Check]:
        """Check what the written file holds beside the ids of texts."""
        return []

    def own_order(self, file: Path) -> list[str]:
        """Return the file's tokens by id, if an import may shift the ids of this format."""
        return []

    def absence(self) -> str | None:
        """Return why `encode` cannot run on this machine, and what to do about it."""
        return None

    def program_version(self) -> list[int] | None:
        """Return what changes when its program is installed or replaced, unless it is a library."""
        return None


@cache
def runtime_of(setting: str) -> Runtime:
    return features.subclass_in(f"outputs.export.{setting}.runtime", Runtime)()  # type: ignore[type-abstract]


def file_runtimes() -> list[FileRuntime]:
    return [one for one in map(runtime_of, features.RUNTIMES) if isinstance(one, FileRuntime)]


def any_of(tokens: Iterable[str]) -> Callable[[str], object]:
    """Return a test of whether a text holds one of these tokens."""
    return re.compile("|".join(map(re.escape, tokens)) or "(?!)").search


def lost_steps(tokenizer: Tokenizer) -> Iterator[Caveat]:
    """Yield the caveats of a format with no place for NFC, or for how an added token matches."""
    if "NFC" in part_types(tokenizer.normalizer):
        yield Caveat("text that is not in NFC", lambda t: not unicodedata.is_normalized("NFC", t))
    fussy = [t.content for t in tokenizer.added if t.lstrip or t.rstrip or t.single_word]
    if fussy:
        yield Caveat("an added token that takes in spaces, or only whole words", any_of(fussy))
