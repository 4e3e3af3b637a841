"""One item of an entry's `steps`: the name of a step, with its settings."""

from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, create_model, model_validator

from vocabsmith import features
from vocabsmith.config.section import Section
from vocabsmith.config.step import StepSettings

STEP_SETTINGS = {
    name: features.subclass_in(f"steps.{name}.settings", StepSettings) for name in features.STEPS
}
"""The class of each step's settings, by the step's name."""

if TYPE_CHECKING:
    _OneFieldPerStep = Section
else:
    _OneFieldPerStep = create_model(
        "OneFieldPerStep",
        __base__=Section,
        **{
            name: (kind | None, Field(None, description=f"{kind.__doc__.partition('.')[0]}."))
            for name, kind in STEP_SETTINGS.items()
        },
    )


class StepItem(_OneFieldPerStep):
    """One edit. Each item of `steps` has exactly one of these keys."""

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
