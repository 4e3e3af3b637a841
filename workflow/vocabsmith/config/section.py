"""What every section of the config shares."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from vocabsmith.errors import suggestion
from vocabsmith.limits import MAX_VOCABULARY_SIZE

_Names = TypeVar("_Names", bound=Iterable[str])
_FOLDER_NAME = re.compile(r"\w([\w.+ -]{0,98}[\w+-])?")
_RESERVED_NAMES = {"index.html", "summary.csv", "readme.md"}


class Section(BaseModel):
    """A group of settings. Its docstring and those of its fields become the reference."""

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
        """Replace the value of each unknown key with advice, which pydantic's error quotes."""
        if not isinstance(given, dict):
            return given
        known = cls.model_fields
        choices = f" The settings here are: {', '.join(known)}."
        return {
            str(key): value if key in known else suggestion(str(key), known) or choices
            for key, value in given.items()
        }

    def given(self, *names: str) -> list[str]:
        """Return those of `names` whose value is not the default."""
        fields = type(self).model_fields
        return [
            name
            for name in names
            if getattr(self, name) != fields[name].get_default(call_default_factory=True)
        ]


def switched(given: Any) -> Any:
    """Read `true` as a section with its defaults, and `false` as none."""
    # Nested `--config` values arrive as strings.
    if isinstance(given, bool | str):
        return {"true": {}, "false": None}.get(str(given).lower(), given)
    return given


def or_switch(section: type[Section]) -> BeforeValidator:
    """Let a setting be `true` or `false` too, as in `Annotated[X | None, or_switch(X)]`."""
    return BeforeValidator(switched, json_schema_input_type=section | bool | None)


def check_folder_names(names: _Names) -> _Names:
    """Raise ValueError unless each name can have a folder of its own among the results."""
    seen: dict[str, str] = {}
    for name in names:
        if name.casefold() in _RESERVED_NAMES:
            raise ValueError(f"{name!r} cannot be the name, since the results have such a file.")
        if not _FOLDER_NAME.fullmatch(name):
            raise ValueError(
                f"{name!r} cannot be the name of a folder inside the results. Use up to "
                "100 letters, digits, spaces and _ . + -, starting with a letter or digit."
            )
        # Many file systems ignore letter case.
        if (twin := seen.get(name.casefold())) is not None:
            raise ValueError(f"{twin!r} and {name!r} would share a folder. Rename one.")
        seen[name.casefold()] = name
    return names


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple | set) else [value]


def _refuse_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("this must be a number, not true or false.")
    return value


Text = Annotated[str, Field(min_length=1)]
Texts = Annotated[list[Text], BeforeValidator(_as_list)]
Count = Annotated[int, Field(gt=0), BeforeValidator(_refuse_boolean)]
Amount = Annotated[int, Field(ge=0), BeforeValidator(_refuse_boolean)]
Positive = Annotated[float, Field(gt=0), BeforeValidator(_refuse_boolean)]
Allowance = Annotated[float, Field(ge=0), BeforeValidator(_refuse_boolean)]
Share = Annotated[float, Field(gt=0, le=1), BeforeValidator(_refuse_boolean)]
Size = Annotated[int, Field(gt=0, le=MAX_VOCABULARY_SIZE), BeforeValidator(_refuse_boolean)]
Sweep = Size | Annotated[list[Size], Field(min_length=1)]
