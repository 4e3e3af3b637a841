"""Turn raw settings into a model, or into one message that a user can act on."""

import math
import re
import reprlib
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from vocabsmith.config.section import Section
from vocabsmith.errors import VocabsmithError, suggestion

SectionT = TypeVar("SectionT", bound=Section)
_MOST_FAULTS, _MOST_VALUES = 20, 1_000_000
_QUOTING = reprlib.Repr()
_QUOTING.maxlevel, _QUOTING.maxstring = 2, 200


def validate(section: type[SectionT], given: Any) -> SectionT:
    """Return the settings as a `section`, or raise one message that names each fault's place."""
    refuse_huge(given)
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
            if len(lines) == _MOST_FAULTS:
                break
        # A misplaced URL is quoted back, and may hold a password.
        message = re.sub(r"(\w://)[^\s'\"]+", r"\1…", "\n".join(lines.values()))
        raise VocabsmithError(message) from None


def refuse_huge(config: Any) -> None:
    """Refuse YAML aliases that hold themselves, or that multiply into too many values."""
    sizes: dict[int, float] = {}

    def size(value: Any, place: str) -> float:
        if not isinstance(value, dict | list):
            return 1 + (len(value) // 100 if isinstance(value, str) else 0)
        if id(value) not in sizes:
            sizes[id(value)] = math.inf
            items = value.items() if isinstance(value, dict) else (("", item) for item in value)
            total = 1 + sum(size(item, f"{place}.{key}".strip(".")) for key, item in items)
            sizes[id(value)] = total
        if sizes[id(value)] > _MOST_VALUES:
            raise VocabsmithError(
                f"{place or 'The config'}: with its aliases (*name) written out, this has over "
                f"{_MOST_VALUES:,} values or no end. Remove the aliases that repeat one another."
            )
        return sizes[id(value)]

    size(config, "")


def _rank(detail: ErrorDetails) -> tuple[bool, bool]:
    return detail["type"] != "extra_forbidden", detail["type"].endswith("_type")


def _place(detail: ErrorDetails, given: Any) -> tuple[str, str]:
    """Return the place to name and the error's whole path, without pydantic's names for unions."""
    path, unknown = "", detail["loc"][-1:] if detail["type"] == "extra_forbidden" else ()
    for part in detail["loc"][: -1 if unknown else None]:
        if isinstance(given, dict) and part in given:
            path, given = f"{path}.{part}", given[part]
        elif isinstance(given, list) and isinstance(part, int):
            path, given = f"{path}[{part}]", given[part]
    return path.removeprefix("."), f"{path}.{unknown[0]}" if unknown else path


def _explain(detail: ErrorDetails) -> str:
    kind, value = detail["type"], detail["input"]
    shown = _QUOTING.repr(value)
    if kind == "value_error":
        return detail["msg"].removeprefix("Value error, ")
    if kind == "extra_forbidden":
        return f"{detail['loc'][-1]!r} is not a setting.{value}"
    if kind == "missing":
        return f"{detail['loc'][-1]} is missing. Add it."
    if kind == "string_type" and not isinstance(value, dict | list):
        return f"this must be text, but it was read as {shown}. Put it in quotes."
    if kind in ("model_type", "dict_type"):
        return f"this must be a mapping, such as {{setting: value}}, not {shown}."
    wanted = detail["msg"].replace("Input should", "this must", 1)
    advice = ""
    if kind == "literal_error":
        advice = suggestion(
            value if isinstance(value, str) else shown, detail["ctx"]["expected"].split("'")[1::2]
        )
    return f"{wanted}; it is {shown}.{advice}"
