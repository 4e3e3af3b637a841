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
        lines: dict[str, str] = {}
        # Only the deepest fault at a place is told: of a union's members, the one that got
        # furthest says most, and a setting that is missing is often there but misspelt.
        for detail in sorted(error.errors(), key=_rank):
            place, path = _place(detail, given)
            if not any(other.startswith((f"{path}[", f"{path}.")) for other in lines):
                lines.setdefault(path, f"{place}: {_explain(detail)}".removeprefix(": "))
        # A misplaced URL is quoted back, and may hold a password.
        message = re.sub(r"(https?://)[^\s'\"]+", r"\1…", "\n".join(lines.values()))
        raise VocabsmithError(message) from None


def _rank(detail: ErrorDetails) -> tuple[bool, bool]:
    return detail["type"] != "extra_forbidden", detail["type"].endswith("_type")


def _place(detail: ErrorDetails, given: Any) -> tuple[str, str]:
    """The place to name, and the error's whole path, without pydantic's names for union members."""
    path, unknown = "", detail["loc"][-1:] if detail["type"] == "extra_forbidden" else ()
    for part in detail["loc"][: -1 if unknown else None]:
        if isinstance(given, dict) and part in given:
            path, given = f"{path}.{part}", given[part]
        elif isinstance(given, list) and isinstance(part, int):
            path, given = f"{path}[{part}]", given[part]
    return path.removeprefix("."), f"{path}.{unknown[0]}" if unknown else path


def _explain(detail: ErrorDetails) -> str:
    kind, value = detail["type"], detail["input"]
    if kind == "value_error":
        return detail["msg"].removeprefix("Value error, ")
    if kind == "extra_forbidden":
        return f"{detail['loc'][-1]!r} is not a setting.{value}"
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
