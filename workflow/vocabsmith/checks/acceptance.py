"""`checks.accept`: failures that the user may turn into notes."""

from collections.abc import Collection
from dataclasses import replace

from vocabsmith.checks.check import Check, ReportPart


def way_out(name: str, condition: str) -> str:
    """Return the last sentence of a failure, which says how to accept it."""
    return f" If {condition}, give the entry checks: {{accept: [{name}]}}."


def without_way_out(check: Check) -> str:
    """Return the detail of such a failure, less its last sentence."""
    return check.detail.rpartition(" If ")[0]


def accepting(part: ReportPart, names: Collection[str]) -> ReportPart:
    """Replace each of the named checks with a note, where it has failed."""
    accepted = [check for check in part.checks if check.passed is False and check.name in names]
    notes = [f"You accepted {one.name}. {without_way_out(one)}" for one in accepted]
    checks = [check for check in part.checks if check not in accepted]
    return replace(part, checks=checks, notes=[*notes, *part.notes])
