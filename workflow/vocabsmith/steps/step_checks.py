"""What a step's `checks.py` is given, and what it can say."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic

import pyarrow as pa

from vocabsmith import features
from vocabsmith.checks.check import Check, StepPart
from vocabsmith.checks.reloaded import ReloadedTokenizer
from vocabsmith.checks.request import Request
from vocabsmith.config.entry import Checks
from vocabsmith.counting.frequencies import Frequencies
from vocabsmith.jsonfiles import Json
from vocabsmith.learning.training_words import Members
from vocabsmith.steps.step import Settings, Step


@dataclass(frozen=True)
class Edit(Generic[Settings]):
    """A step that has run: what it saved, and what it was given."""

    step: Step[Settings]
    folder: Path
    record: StepPart
    words: Callable[[], pa.Table] | None = None
    """Reads the word counts, which most checks never need."""
    phrases: Callable[[], pa.Table] | None = None
    frequencies: Frequencies | None = None
    adopted: ReloadedTokenizer | None = None
    members: Members | None = None
    """As the step's last tokens were learnt from: by phrase, if it had phrases."""


@dataclass(frozen=True)
class CheckTexts:
    """The texts that checks encode."""

    all: list[str]
    """Awkward strings, and then the held-out text."""
    held_out: Sequence[str]
    by_corpus: Mapping[str, Sequence[str]]
    """The held-out text of each member of the corpus."""
    seen: Sequence[str]
    """The members that have no such text, and gave training text in its place."""


@dataclass(frozen=True)
class StepChecks(ABC, Generic[Settings]):
    """Tests one step on the saved files. Only `checks` is required."""

    edit: Edit[Settings]
    source: ReloadedTokenizer | None
    """What the step edited. None for a first step without a base."""
    after: ReloadedTokenizer
    base: ReloadedTokenizer | None
    """The tokenizer before all of the entry's steps."""
    result: ReloadedTokenizer
    """The tokenizer after all of them."""
    limits: Checks
    is_closed: bool
    """Whether the tokenizer descends from a list, whose unknowns the user asked for."""

    @property
    def settings(self) -> Settings:
        return self.edit.step.settings

    @property
    def reasons(self) -> dict[str, str]:
        return self.edit.record.reasons

    @property
    def before(self) -> ReloadedTokenizer:
        """The tokenizer before the step, for a step that always has one."""
        assert self.source is not None, "the config refuses a step with nothing to edit"
        return self.source

    @abstractmethod
    def checks(self, texts: CheckTexts) -> Iterable[Check]:
        """Test what the step promises whatever its settings are."""

    def requests(self) -> Iterable[Request]:
        """State what the settings prescribe. The check `request_met` compares it."""
        return ()

    def metrics(self, texts: CheckTexts) -> Json:
        """Return what the step adds to report.json."""
        return {}

    def loses_text(self) -> bool:
        """Return whether the user asked for text to be lost. That is measured, and not failed."""
        return False

    def changed_settings(self) -> set[str]:
        """Return what the step was asked to change, which other checks then allow.

        These are keys of tokenizer_config.json, "template", and `file_checks.MODEL_UNKNOWN`.
        """
        return set()


def checks_class(step: Step[Any]) -> type[StepChecks[Any]]:
    """Return the class that tests this step."""
    module = f"steps.{step.settings.kind}.checks"
    return features.subclass_in(module, StepChecks)  # type: ignore[type-abstract]
