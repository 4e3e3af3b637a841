"""Every entry against every corpus, as one table."""

import re
from pathlib import Path

import pandas as pd

from vocabsmith.jsonfiles import Json
from vocabsmith.limits import UNREADABLE_FROM
from vocabsmith.report.costs import Costs, is_loss_inherited, loses_text
from vocabsmith.report.sections import FeatureReports
from vocabsmith.report.summary import Report

_FIGURES = (
    *("bytes_per_token", "unknown_rate", "tokens_per_word", "single_token_words"),
    *("split_characters", "lost_share"),
)
# A spreadsheet would run a cell that starts with one of these.
_FORMULA = re.compile(r"^(?=\s*[=+\-@]|[\t\r])")


def comparison(
    reports: list[Report],
    further: dict[str, Json],
    members: dict[str, list[str]],
    parallel: dict[str, Json],
) -> pd.DataFrame:
    """Return a row for each entry and corpus, with None where a figure is missing.

    `further` has figures by entry and corpus. They take the place of the reports' own, so that
    all entries are measured on the same text. `parallel` has figures by entry and mix.
    """
    seen = {corpus for report in reports for corpus in Costs(report.metrics).seen}
    rows = [
        _row(report, corpus, further.get(report.name, {}), members, seen)
        | _parallel_cells(parallel.get(report.name, {}), corpus)
        for report in reports
        for corpus in members or [""]
    ]
    # As objects, whole numbers stay whole beside missing ones.
    table = pd.DataFrame(rows, dtype=object)
    density = table["bytes_per_token"].astype(float)
    is_flattered = table[["loses_text", "is_training_text"]].any(axis="columns")
    ranked = density.where(table["passed"].astype(bool) & ~is_flattered)
    table["is_best"] = ranked == ranked.groupby(table["corpus"]).transform("max")
    apart = table[density.notna() & ~table["is_mix"].astype(bool)]
    for name, own in apart.groupby("name"):
        table.loc[table["name"] == name, ["worst_corpus", "spread"]] = _worst_and_spread(own)
    return table


def write_csv(table: pd.DataFrame, target: Path) -> None:
    """Write summary.csv, in which a corpus's name stays text when a spreadsheet opens it."""
    names = table[["corpus", "worst_corpus"]].replace(_FORMULA, "'", regex=True)
    shown = table.drop(columns="is_loss_inherited").assign(**names)
    shown.to_csv(target, index=False, lineterminator="\r\n")


def _worst_and_spread(rows: pd.DataFrame) -> tuple[str, float | None]:
    """Return an entry's worst corpus, and its best bytes per token over its worst."""
    figures = rows.set_index("corpus")[["lost_share", "bytes_per_token"]].astype(float)
    lost, density = figures["lost_share"], figures["bytes_per_token"]
    # Text that an entry cannot read is its worst, however few tokens that takes.
    if lost.max() > UNREADABLE_FROM:
        return str(lost[::-1].idxmax()), None
    return str(density.idxmin()), float(density.max() / density.min())


def _parallel_cells(mixes: Json, corpus: str) -> Json:
    """Return what a member's parallel text costs. A mix gets the cost of its dearest member."""
    own = (one["result"][corpus] for one in mixes.values() if corpus in one["result"])
    found: Json = next(own, {})
    if corpus in mixes:
        costs = [one["cost"] for one in mixes[corpus]["result"].values()]
        found = {"cost": None if None in costs else max(costs)}
    return {"parallel_tokens": found.get("tokens"), "parallel_cost": found.get("cost")}


def _row(
    report: Report, corpus: str, further: Json, members: dict[str, list[str]], seen: set[str]
) -> Json:
    own, found = (
        report.metrics.get("corpus"),
        (Costs(report.metrics).corpora | further).get(corpus, {}),
    )
    result, is_fitted = found.get("result", {}), corpus in (own, *members.get(own or "", ()))
    return {
        "name": report.name,
        "corpus": corpus,
        "size": report.metrics.get("result", {}).get("size"),
        **{name: result.get(name) for name in _FIGURES},
        "tokens_ratio": found.get("tokens_ratio"),
        "loses_text": loses_text(result),
        "is_loss_inherited": is_loss_inherited(found),
        **dict.fromkeys(("is_best", "worst_corpus", "spread")),
        "is_fitted": is_fitted,
        "is_mix": members.get(corpus, [corpus]) != [corpus],
        "passed": report.passed,
        **FeatureReports(report.metrics).columns(corpus),
        "is_training_text": is_fitted and not seen.isdisjoint(members.get(corpus, ())),
    }
