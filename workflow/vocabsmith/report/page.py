"""One result's report."""

import json
from collections import Counter
from pathlib import Path

import numpy as np

from vocabsmith.checks.examples import Illustrations
from vocabsmith.counting.frequencies import Frequencies
from vocabsmith.jsonfiles import Json
from vocabsmith.report.arrow_tables import TokenTable, commonest_first
from vocabsmith.report.charts import report_charts
from vocabsmith.report.costs import Costs
from vocabsmith.report.rendering import render, visible
from vocabsmith.report.sections import FeatureReports
from vocabsmith.report.summary import Report
from vocabsmith.tokenizer.id_map import NO_ID
from vocabsmith.tokenizer.tokenizer import Tokenizer

_LISTED_TOKENS, _LISTED_FILES, _TOKEN_CHARACTERS = 48, 20, 80
_TABLE_BYTES = 3_500_000


def write_report_page(
    target: Path,
    report: Report,
    manifest: Json,
    table: TokenTable,
    drawn: Illustrations,
    folder: str,
) -> None:
    """Write report.html for the result that will be published in `folder`."""
    reports = FeatureReports(report.metrics)
    reasons = Counter(table.reasons[t] for t in table.result.tokens if t in table.reasons)
    render(
        "report.html",
        target,
        report=report,
        metrics=report.metrics,
        costs=Costs(report.metrics),
        reports=reports,
        model=reports.model_facts,
        manifest=manifest,
        base=manifest["settings"].get("base"),
        has_editable_model=_has_editable_model(manifest),
        code=reports.loading_code(folder, _loading_code(folder, table.result)),
        charts=report_charts(table, drawn.lengths),
        examples=drawn.examples,
        dropped=_listed(table.base, table.dropped, table.base_counts),
        added=_listed(table.result, table.added, table.counts),
        reasons=reasons.most_common(),
        tokens=_searchable(table, list(reasons)),
        listed_files=_LISTED_FILES,
    )


def _loading_code(folder: str, tokenizer: Tokenizer) -> str:
    place, dropped = (
        json.dumps(f"{folder}/tokenizer{name}", ensure_ascii=False)
        for name in ("", "/dropped_ids.json")
    )
    lines = ["from transformers import AutoTokenizer", ""]
    lines.append(f"tokenizer = AutoTokenizer.from_pretrained({place})")
    if tokenizer.dropped_ids:
        lines = ["import json", *lines, f"suppress_tokens = json.load(open({dropped}))"]
    return "\n".join(lines)


def _has_editable_model(manifest: Json) -> bool:
    """Return whether the first base has a model that this entry could ask for."""
    base = manifest["inputs"].get("base") or {}
    return _has_editable_model(base) if "entry" in base else base.get("has_editable_model", False)


def _listed(
    tokenizer: Tokenizer | None, ids: list[int], counts: Frequencies | None
) -> list[tuple[str, int | None]]:
    if tokenizer is None:
        return []
    return [
        (_shown(tokenizer, token_id), None if counts is None else int(counts[token_id]))
        for token_id in ids[:_LISTED_TOKENS]
    ]


def _searchable(table: TokenTable, reasons: list[str]) -> Json:
    """Return rows of [id, text, count, base id, reason] for the commonest tokens that fit."""
    result, rows, room = table.result, [], _TABLE_BYTES
    in_use = np.setdiff1d(np.arange(len(result)), result.dropped_ids)
    for token_id in commonest_first(in_use, table.counts):
        reason, base_id = table.reasons.get(result.tokens[token_id]), int(table.base_ids[token_id])
        text = _shown(result, token_id)
        row = [
            token_id,
            text,
            None if table.counts is None else int(table.counts[token_id]),
            None if base_id == NO_ID else base_id,
            None if reason is None else reasons.index(reason),
        ]
        # In the page, each of these characters takes a six-byte escape.
        room -= len(str(row).encode()) + 5 * sum(map(text.count, "<>&'\"\\"))
        if room < 0:
            break
        rows.append(row)
    return {"rows": sorted(rows), "reasons": reasons, "total": len(in_use)}


def _shown(tokenizer: Tokenizer, token_id: int) -> str:
    text = tokenizer.readable_at(token_id)
    return visible(text[:_TOKEN_CHARACTERS]) + "…" * (len(text) > _TOKEN_CHARACTERS)
