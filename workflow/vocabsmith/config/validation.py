"""Turn raw settings into a model, or into one message that a user can act on."""

import re
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from vocabsmith.config.section import Section
from vocabsmith.errors import VocabsmithError, suggestion

SectionT = TypeVar("SectionT", bound=Section)


def validate(section: type[SectionT], given: Any) -> SectionT:
    try:
        return section.model_validate(given)
    except ValidationError as error:
        # Each member of a union reports the same value; the one that got furthest says most.
        by_place: dict[str, ErrorDetails] = {}
        for detail in sorted(error.errors(), key=lambda detail: detail["type"].endswith("_type")):
            place = _place(detail, given)
            if not any(other.startswith((f"{place}[", f"{place}.")) for other in by_place):
                by_place.setdefault(place, detail)
        lines = [
            f"{place}: {_explain(detail)}" if place else _explain(detail)
            for place, detail in by_place.items()
        ]
        # A misplaced URL is quoted back, and may hold a password.
        message = re.sub(r"(https?://)[^\s'\"]+", r"\1…", "\n".join(lines))
        raise VocabsmithError(message) from None


def _place(detail: ErrorDetails, given: Any) -> str:
    """The error's path through what the user wrote, without pydantic's names for union members."""
    place = ""
    for part in detail["loc"]:
        if isinstance(given, dict) and part in given:
            place, given = f"{place}.{part}", given[part]
        elif isinstance(given, list) and isinstance(part, int):
            place, given = f"{place}[{part}]", given[part]
    return place.removeprefix(".")


def _explain(detail: ErrorDetails) -> str:
    kind, value = detail["type"], detail["input"]
    if kind == "value_error":
        return detail["msg"].removeprefix("Value error, ")
    if kind == "missing":
        return f"{detail['loc'][-1]} is missing. Add it."
    if kind == "string_type" and not isinstance(value, dict | list):
        return f"this must be text, but it was read as {value!r}. Put it in quotes."
    if kind in ("model_type", "dict_type"):
        return f"this must be a mapping, such as {{setting: value}}, not {value!r}."
    wanted = detail["msg"].replace("Input should", "this must", 1)
    advice = ""
    if kind == "literal_error":
        advice = suggestion(str(value), detail["ctx"]["expected"].split("'")[1::2])
    return f"{wanted}; it is {value!r}.{advice}"
