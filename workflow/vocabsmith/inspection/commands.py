"""Run `vocabsmith inspect` and `vocabsmith diff`: print what they find, and return the status."""

import json
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from vocabsmith.errors import VocabsmithError
from vocabsmith.inspection.diff.compare import diff
from vocabsmith.inspection.diff.printing import comparison_lines
from vocabsmith.inspection.inspect import inspect
from vocabsmith.inspection.printing import inspection_lines, repair_lines
from vocabsmith.inspection.repair.repair import fix
from vocabsmith.runtime_formats import format_flags


def run(given: Namespace) -> int:
    try:
        found, lines, is_good = _answer(given)
    except (VocabsmithError, OSError) as error:
        if given.json:
            print(json.dumps({"error": str(error)}))
        raise
    # The lists of a comparison can have a quarter of a million items.
    indent = None if given.command == "diff" else 2
    print(json.dumps(asdict(found), indent=indent) if given.json else "\n".join(lines))
    return 0 if is_good else 1


def _answer(given: Namespace) -> tuple[Any, Iterable[str], bool]:
    options = {name: getattr(given, name) for name in ("text", *format_flags())}
    if given.command == "diff":
        comparison = diff(given.a, given.b, revisions=given.revisions, **options)
        return comparison, comparison_lines(comparison), comparison.alike
    if given.fix:
        repair = fix(given.tokenizer, given.fix, revision=given.revision, **options)
        return repair, repair_lines(repair), not repair.inspection.faults
    found = inspect(given.tokenizer, revision=given.revision, weights=given.weights, **options)
    return found, inspection_lines(found, {}), not found.faults
