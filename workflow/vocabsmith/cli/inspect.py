"""`vocabsmith inspect`"""

import json
import os
from collections.abc import Iterator
from dataclasses import asdict

from vocabsmith.checks.inspection import Inspection, inspect_folder
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.locating import locate
from vocabsmith.workarounds import hide_torch_and_pandas


def inspect(name: str, revision: str, text: str | None, *, as_json: bool) -> int:
    hide_torch_and_pandas()
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    try:
        found = inspect_folder(locate(name, revision), name, text)
    except VocabsmithError as error:
        if as_json:
            print(json.dumps({"error": str(error)}))
        raise
    print(json.dumps(asdict(found), indent=2) if as_json else "\n".join(_lines(found)))
    return 1 if found.faults else 0


def _lines(found: Inspection) -> Iterator[str]:
    summary = found.summary
    yield f"{summary['name']}: {summary['kind']}, {summary['size']:,} tokens{_counts(summary)}"
    if "pipeline" in summary:
        stages = [
            f"{name} {' + '.join(parts)}" for name, parts in summary["pipeline"].items() if parts
        ]
        roles = [
            f"{role.removesuffix('_token')} {token!r}" for role, token in summary["roles"].items()
        ]
        loads = [summary["class"], *(["with a chat template"] if summary["chat_template"] else [])]
        yield f"  Pipeline: {'; '.join(stages) or 'the model alone'}"
        yield f"  Roles:    {', '.join(roles) or 'none'}"
        yield f"  Class:    {', '.join(loads)}"
    if shown := found.tokenization:
        yield ""
        yield from [shown["error"]] if "error" in shown else _tokenization(shown)
    yield ""
    for label, findings in (("FAULT", found.faults), ("Warning", found.warnings)):
        for finding in findings:
            yield f"{label} ({finding.name}): {finding.problem}\n  Fix: {finding.fix}"
    if not found.faults:
        yield "No faults."


def _counts(summary: Json) -> str:
    labels = {
        "special_tokens": "special",
        "other_added_tokens": "other added",
        "dropped_ids": "dropped",
    }
    counts = [f"{summary[key]:,} {label}" for key, label in labels.items() if summary.get(key)]
    rows = f"; the model has {summary['model_rows']:,} rows" if summary.get("model_rows") else ""
    return (f" ({', '.join(counts)})" if counts else "") + rows


def _tokenization(shown: Json) -> list[str]:
    return [
        f"  Tokens:   {' '.join(map(repr, shown['tokens']))}",
        f"  Ids:      {shown['ids']}",
        f"  Decoded:  {shown['decoded']!r}",
    ]
