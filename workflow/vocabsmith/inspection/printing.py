"""What `vocabsmith inspect` prints."""

from collections.abc import Iterator

from vocabsmith.inspection.inspect import Inspection
from vocabsmith.inspection.repair.repair import Repair
from vocabsmith.inspection.repair.working_copy import examples
from vocabsmith.jsonfiles import Json


def repair_lines(repair: Repair) -> Iterator[str]:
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
    yield from inspection_lines(repair.inspection, repair.unrepaired)


def inspection_lines(found: Inspection, unrepaired: dict[str, str]) -> Iterator[str]:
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
    if "weights_read" in summary:
        is_clean = all(warning.name != "untrained_tokens" for warning in found.warnings)
        if not summary["weights_read"]:
            yield "  Weights:  not read, because the faults have to be repaired first"
        elif is_clean:
            yield "  Weights:  no row looks untrained"
    if "import" in summary:
        yield f"  Import:   {summary['import']}"
    if (shown := found.tokenization) and "error" in shown:
        yield f"\n{shown['error']}"
    elif shown:
        yield f"\n  Tokens:   {' '.join(map(repr, shown['tokens']))}"
        yield f"  Ids:      {shown['ids']}"
        yield f"  Decoded:  {shown['decoded']!r}"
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
