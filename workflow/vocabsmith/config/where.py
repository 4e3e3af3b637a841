"""The conditions of a corpus's `where`."""

from datetime import date
from typing import Annotated, Any

from pydantic import AfterValidator

from vocabsmith.config.section import Text

_SHAPE = "Give a value, a list of values, or {min: ..., max: ...}."


def _condition(given: Any) -> list[Any] | dict[str, Any]:
    """Return the values that are allowed, or the bounds."""
    if not isinstance(given, dict):
        values = given if isinstance(given, list | tuple) else [given]
        if not values:
            raise ValueError(f"an empty list matches no row. {_SHAPE}")
        return list(map(_value, values))
    if not given or given.keys() - {"min", "max"}:
        raise ValueError(f"a range has min, max or both, not {sorted(map(str, given))}. {_SHAPE}")
    return {name: _value(bound) for name, bound in given.items()}


def _value(given: Any) -> str | float:
    if isinstance(given, date):
        return given.isoformat()
    if not isinstance(given, str | int | float):
        raise ValueError(f"a cell cannot be compared with {str(given)[:40]}. {_SHAPE}")
    return given


Where = dict[Text, Annotated[Any, AfterValidator(_condition)]]
