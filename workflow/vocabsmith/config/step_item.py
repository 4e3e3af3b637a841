"""One item of an entry's `steps`: the name of a step, with its settings."""

from typing import Any, Self

from pydantic import model_validator

from vocabsmith.config.adopt import Adopt
from vocabsmith.config.extend import Extend
from vocabsmith.config.reorder import Reorder
from vocabsmith.config.section import Section
from vocabsmith.config.special import Special
from vocabsmith.config.step import StepSettings
from vocabsmith.config.subset import Subset
from vocabsmith.config.train import Train
from vocabsmith.config.vocab import Vocab


class StepItem(Section):
    """One edit. Each item of `steps` has exactly one of these keys."""

    subset: Subset | None = None
    """Keep some of the tokens."""
    reorder: Reorder | None = None
    """Change only the ids."""
    train: Train | None = None
    """Learn a new vocabulary."""
    vocab: Vocab | None = None
    """Start from a hand-written list."""
    extend: Extend | None = None
    """Add tokens."""
    special: Special | None = None
    """Add, rename or assign control tokens."""
    adopt: Adopt | None = None
    """Take another tokenizer."""

    @model_validator(mode="before")
    @classmethod
    def _expand_bare_name(cls, given: Any) -> Any:
        if isinstance(given, str):
            return {given: {}}
        if isinstance(given, dict) and len(given) == 1:
            return {kind: {} if value is None else value for kind, value in given.items()}
        return given

    @model_validator(mode="after")
    def _check_single(self) -> Self:
        if len(self.given(*type(self).model_fields)) != 1:
            raise ValueError("each step has exactly one name. Start every step with its own '- '.")
        return self

    @property
    def settings(self) -> StepSettings:
        return next(settings for _, settings in self if isinstance(settings, StepSettings))

    @classmethod
    def of(cls, settings: StepSettings) -> Self:
        return cls.model_validate({settings.kind: settings})
