"""The check `request_met`: what the settings prescribe, compared with what the saved files show.

What is wanted has to come from the settings, and not from a second run of the code under test,
which would ignore a setting just as the first run did.
"""

import math
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any, NamedTuple

from vocabsmith.checks.check import Check

_NAME = "request_met"
_LONGEST_SHOWN = 120


@dataclass(frozen=True)
class Between:
    """Any number within these bounds, which are included."""

    least: float = -math.inf
    most: float = math.inf


class Request(NamedTuple):
    """One thing that a setting prescribes, and what the saved files have there."""

    setting: str
    what: str
    """What is compared, as in "the number of tokens". For mappings, `{!r}` stands for the key."""
    wanted: Any
    """A value, a `Between`, or a mapping of such. Keys that it leaves out are not compared."""
    found: Any
    """A value or a mapping. A set meets each of its members, and any list of them."""


def request_check(requests: Iterable[Request]) -> Check | None:
    """Compare each request. Return None if nothing was asked for."""
    asked = [request for request in requests if request.wanted != {}]
    if not asked:
        return None
    for request in asked:
        if difference := _difference(request):
            detail = f"{request.setting} was not met: {difference}. This is a bug in vocabsmith."
            return Check.failure(_NAME, len(asked), detail)
    *others, last = dict.fromkeys(f"`{request.setting}`" for request in asked)
    named = f"settings {', '.join(others)} and {last}" if others else f"setting {last}"
    return Check.success(_NAME, len(asked), f"The saved files agree with the {named}.")


def _difference(request: Request) -> str | None:
    """Describe the first way in which a request is not met."""
    _, what, wanted, found = request
    if not isinstance(wanted, Mapping):
        wanted, found = {"": wanted}, {"": found}
    for key, value in wanted.items():
        if not _meets(found.get(key), value):
            return f"{what.format(key)} is {_shown(found.get(key))}, and should be {_shown(value)}"
    return None


def _meets(found: Any, wanted: Any) -> bool:
    if isinstance(wanted, Between):
        return bool(wanted.least <= found <= wanted.most)
    if isinstance(found, Set):
        return found >= set(wanted if isinstance(wanted, list) else [wanted])
    return bool(found == wanted)


def _shown(value: Any) -> str:
    match value:
        case None:
            return "missing"
        case Between(least, most) if least == most:
            return _shown(least)
        case Between(least, most):
            bounds = (("at least", least), ("at most", most))
            return " and ".join(f"{side} {_shown(n)}" for side, n in bounds if math.isfinite(n))
        case int() | float() if not isinstance(value, bool):
            return f"{round(value, 4):,}"
    text = repr(sorted(value) if isinstance(value, Set) else value)
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}…"
