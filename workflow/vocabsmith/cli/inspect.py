"""`vocabsmith inspect`"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from vocabsmith.errors import VocabsmithError
from vocabsmith.inspection.inspect import Inspection, inspect_folder
from vocabsmith.inspection.repair.copying import locate_whole
from vocabsmith.inspection.repair.repair import Repair, repair_folder
from vocabsmith.inspection.repair.working_copy import examples
from vocabsmith.jsonfiles import Json
from vocabsmith.locating import open_tokenizers


def inspect(
    name: str, revision: str, text: str | None, pattern: str | None, *, as_json: bool
) -> int:
    with errors_as_json(as_json):
        (path,) = open_tokenizers([name], [revision], pattern)
        found = inspect_folder(path, name, text)
    print(json.dumps(asdict(found), indent=2) if as_json else "\n".join(_lines(found, {})))
    return 1 if found.faults else 0


def fix(
    name: str, revision: str, text: str | None, pattern: str | None, folder: Path, *, as_json: bool
) -> int:
    with errors_as_json(as_json):
        repair = repair_folder(locate_whole(name, revision, pattern), name, folder, text)
    print(json.dumps(asdict(repair), indent=2) if as_json else "\n".join(_repair_lines(repair)))
    return 1 if repair.inspection.faults else 0


@contextmanager
def errors_as_json(as_json: bool) -> Iterator[None]:
    try:
        yield
    except (VocabsmithError, OSError) as error:
        if as_json:
            print(json.dumps({"error": str(error)}))
        raise


def _repair_lines(repair: Repair) -> Iterator[str]:
    for change in repair.changes:
        yield f"Repaired ({change.name}): {change.detail}"
    if repair.moved:
        moves = examples(f"{t.token!r} from {t.before} to {t.after}" for t in repair.moved)
        more = " `vocabsmith diff --json` lists them all." if len(repair.moved) > 3 else ""
        yield f"IDS MOVED: {moves}. Encode again any data that holds the old ids.{more}"
    elif repair.changes:
        yield "Every token loads with the same id as before."
    yield from (f"Note: {note}" for note in repair.notes)
    if repair.folder is None:
        yield "Nothing could be repaired, so nothing was written."
    elif repair.changes:
        yield f"Wrote {repair.folder}, and inspected it:"
    else:
        yield f"There was nothing to repair. Wrote an unchanged copy to {repair.folder}."
    yield ""
    yield from _lines(repair.inspection, repair.unrepaired)


def _lines(found: Inspection, unrepaired: dict[str, str]) -> Iterator[str]:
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
    if "import" in summary:
        yield f"  Import:   {summary['import']}"
    if shown := found.tokenization:
        yield ""
        yield from [shown["error"]] if "error" in shown else _tokenization(shown)
    yield ""
    for label, findings in (("FAULT", found.faults), ("Warning", found.warnings)):
        for finding in findings:
            yield f"{label} ({finding.name}): {finding.problem}\n  Fix: {finding.fix}"
            if finding.name in unrepaired:
                yield f"  Not repaired: {unrepaired[finding.name]}"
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
