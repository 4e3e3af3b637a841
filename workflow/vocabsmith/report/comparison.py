"""Every entry against every corpus, as one table."""

import csv
import re
from collections import defaultdict
from operator import itemgetter
from pathlib import Path

from vocabsmith.jsonfiles import Json
from vocabsmith.report.costs import MEASURES, UNREADABLE_FROM, Costs, is_loss_inherited, loses_text
from vocabsmith.report.summary import Report

_FIGURES = (
    *("bytes_per_token", "unknown_rate", "tokens_per_word", "single_token_words"),
    *("split_characters", "lost_share"),
)
_COLUMNS = (
    *("name", "corpus", "size", *_FIGURES, "tokens_ratio", "loses_text", "is_best"),
    *("worst_corpus", "spread", "is_fitted", "is_mix", "passed", "model_mb", "model_measure"),
    *("model_loss", "model_loss_low", "model_loss_high", "similarity", "neighbours_kept"),
    "is_training_text",
)
# A spreadsheet would run a cell that starts with one of these.
_FORMULA = re.compile(r"^(?=\s*[=+\-@]|[\t\r])")


def comparison(
    reports: list[Report], further: dict[str, Json], members: dict[str, list[str]]
) -> list[Json]:
    """A row per entry and corpus. `further` has, by entry and corpus, the figures that take the
    place of its report's, so that all entries are measured on the same text."""
    table: list[Json] = []
    for report in reports:
        rows = [_row(report, c, further.get(report.name, {}), members) for c in members or [""]]
        across = _across_corpora(rows)
        table += (row | across for row in rows)
    seen = {corpus for report in reports for corpus in Costs(report.metrics).seen}
    for row in table:
        shown = members.get(row["corpus"], ())
        row["is_training_text"] = row["is_fitted"] and not seen.isdisjoint(shown)
    best: dict[str, float] = defaultdict(float)
    for row in filter(_is_ranked, table):
        best[row["corpus"]] = max(best[row["corpus"]], row["bytes_per_token"])
    for row in table:
        row["is_best"] = _is_ranked(row) and row["bytes_per_token"] == best[row["corpus"]]
    return table


def write_csv(table: list[Json], target: Path) -> None:
    with target.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, _COLUMNS, extrasaction="ignore")
        writer.writeheader()
        for row in table:
            texts = {
                name: _FORMULA.sub("'", row[name] or "") for name in ("corpus", "worst_corpus")
            }
            writer.writerow(row | texts)


def _is_ranked(row: Json) -> bool:
    is_flattered = row["loses_text"] or row["is_training_text"]
    return row["bytes_per_token"] is not None and row["passed"] and not is_flattered


def _across_corpora(rows: list[Json]) -> Json:
    """Text that an entry cannot read is its worst, however few tokens that takes."""
    apart = [row for row in rows if not row["is_mix"] and row["bytes_per_token"] is not None]
    if unreadable := [row for row in apart if (row["lost_share"] or 0) > UNREADABLE_FROM]:
        most_lost = max(reversed(unreadable), key=itemgetter("lost_share"))
        return {"worst_corpus": most_lost["corpus"], "spread": None}
    if not apart:
        return {"worst_corpus": None, "spread": None}
    worst, best = (pick(apart, key=itemgetter("bytes_per_token")) for pick in (min, max))
    spread = best["bytes_per_token"] / worst["bytes_per_token"]
    return {"worst_corpus": worst["corpus"], "spread": spread}


def _row(report: Report, corpus: str, further: Json, members: dict[str, list[str]]) -> Json:
    costs, own = Costs(report.metrics), report.metrics.get("corpus")
    found = (costs.tokenizer | further).get(corpus, {})
    result, model = found.get("result", {}), costs.model.get(corpus, {})
    loss = model.get("loss", {})
    return {
        "name": report.name,
        "corpus": corpus,
        "size": report.metrics.get("result", {}).get("size"),
        **{name: result.get(name) for name in _FIGURES},
        "tokens_ratio": found.get("tokens_ratio"),
        "loses_text": loses_text(result),
        "is_loss_inherited": is_loss_inherited(found),
        "is_fitted": corpus in (own, *members.get(own or "", ())),
        "is_mix": members.get(corpus, [corpus]) != [corpus],
        "passed": report.passed,
        "model_mb": costs.megabytes and costs.megabytes[1],
        "model_measure": MEASURES[costs.task] if loss else None,
        "model_loss": loss.get("value"),
        "model_loss_low": loss.get("low"),
        "model_loss_high": loss.get("high"),
        "similarity": model.get("similarity", {}).get("mean"),
        "neighbours_kept": model.get("neighbours", {}).get("kept"),
    }
