"""Every entry against every corpus, as one table."""

from pathlib import Path

import pandas as pd

from vocabsmith.jsonfiles import Json
from vocabsmith.report.costs import MEASURES, UNREADABLE_FROM, Costs, loses_text
from vocabsmith.report.summary import Report

_FIGURES = (
    *("bytes_per_token", "unknown_rate", "tokens_per_word", "single_token_words"),
    *("split_characters", "lost_share"),
)
_COLUMNS = (
    *("name", "corpus", "size", *_FIGURES, "tokens_ratio", "loses_text", "is_best"),
    *("worst_corpus", "spread", "is_fitted", "is_mix", "passed", "model_mb", "model_measure"),
    *("model_loss", "model_loss_low", "model_loss_high", "similarity", "neighbours_kept"),
)
# A spreadsheet would run a cell that starts with one of these.
_FORMULA = r"^(?=\s*[=+\-@]|[\t\r])"


def comparison(
    reports: list[Report], further: dict[str, Json], members: dict[str, list[str]]
) -> pd.DataFrame:
    """A row per entry and corpus. `further` has, by entry and corpus, the figures that take the
    place of its report's, so that all entries are measured on the same text."""
    rows = [
        _row(report, corpus, further.get(report.name, {}), members)
        for report in reports
        for corpus in members or [""]
    ]
    table = pd.DataFrame(rows, columns=list(_COLUMNS)).astype(
        {"size": "Int64", "bytes_per_token": float, "worst_corpus": object}
    )
    ranked = table["bytes_per_token"].where(table["passed"] & ~table["loses_text"])
    table["is_best"] = ranked == ranked.groupby(table["corpus"]).transform("max")
    apart = table[~table["is_mix"]].dropna(subset="bytes_per_token")
    densities = apart.set_index("corpus").groupby("name")["bytes_per_token"]
    unreadable = apart[apart["lost_share"].astype(float) > UNREADABLE_FROM]
    most_lost = unreadable.sort_values("lost_share").groupby("name")["corpus"].last()
    table["worst_corpus"] = table["name"].map({**densities.idxmin(), **most_lost})
    table["spread"] = table["name"].map((densities.max() / densities.min()).drop(most_lost.index))
    return table


def write_csv(table: pd.DataFrame, target: Path) -> None:
    texts = {
        name: table[name].replace(_FORMULA, "'", regex=True) for name in ("corpus", "worst_corpus")
    }
    table.assign(**texts).to_csv(target, index=False, lineterminator="\r\n")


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
