"""What every section of the config shares."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from vocabsmith.errors import suggestion
from vocabsmith.limits import MAX_VOCABULARY_SIZE


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        defer_build=True,
        allow_inf_nan=False,
    )

    @model_validator(mode="before")
    @classmethod
    def _advise_on_unknown_keys(cls, given: Any) -> Any:
        """pydantic refuses each unknown key and quotes its value, so advice takes that place."""
        if not isinstance(given, dict):
            return given
        known = cls.model_fields
        choices = f" The settings here are: {', '.join(known)}."
        return {
            str(key): value if key in known else suggestion(str(key), known) or choices
            for key, value in given.items()
        }

    def given(self, *names: str) -> list[str]:
        """Those of `names` whose value is not the default."""
        fields = type(self).model_fields
        return [
            name
            for name in names
            if getattr(self, name) != fields[name].get_default(call_default_factory=True)
        ]


def switched(given: Any) -> Any:
    """`true` for a section with its defaults. Nested `--config` values arrive as strings."""
    if isinstance(given, bool | str):
        return {"true": {}, "false": None}.get(str(given).lower(), given)
    return given


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple | set) else [value]


def _refuse_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("this must be a number, not true or false.")
    return value


Text = Annotated[str, Field(min_length=1)]
Texts = Annotated[list[Text], BeforeValidator(_as_list)]
Count = Annotated[int, Field(gt=0), BeforeValidator(_refuse_boolean)]
Positive = Annotated[float, Field(gt=0), BeforeValidator(_refuse_boolean)]
Allowance = Annotated[float, Field(ge=0), BeforeValidator(_refuse_boolean)]
Share = Annotated[float, Field(gt=0, le=1), BeforeValidator(_refuse_boolean)]
Size = Annotated[int, Field(gt=0, le=MAX_VOCABULARY_SIZE), BeforeValidator(_refuse_boolean)]
Sweep = Size | Annotated[list[Size], Field(min_length=1)]
