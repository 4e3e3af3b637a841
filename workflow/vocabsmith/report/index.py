"""The page and the table that put all results side by side."""

from pathlib import Path
from typing import TYPE_CHECKING

from vocabsmith.checks.check import ReportPart
from vocabsmith.jsonfiles import read_json, read_record
from vocabsmith.report.comparison import comparison, write_csv
from vocabsmith.report.costs import LOSSY_FROM, MEASURES, Costs, is_loss_inherited
from vocabsmith.report.rendering import render
from vocabsmith.report.summary import Report

if TYPE_CHECKING:
    from vocabsmith.report.drawing import Chart


def write_index(
    sweeps: dict[str, list[str]],
    members: list[tuple[str, list[str]]],
    measured: list[str],
    reports: list[Path],
    manifests: list[Path],
    figures: list[Path],
    page: Path,
    table: Path,
) -> None:
    """`members` has each corpus with those of its mix. `figures` are of the entries `measured`."""
    read = [read_record(report, Report) for report in reports]
    parts = (read_record(file, ReportPart).metrics for file in figures)
    compared = comparison(read, dict(zip(measured, parts, strict=True)), dict(members))
    write_csv(compared, table)
    costs = {report.name: Costs(report.metrics) for report in read}
    render(
        "index.html",
        page,
        reports=[
            vars(report) | {"settings": read_json(manifest)["settings"]}
            for report, manifest in zip(read, manifests, strict=True)
        ],
        costs=costs,
        corpora=[corpus for corpus, _ in members],
        cells={(cell["name"], cell["corpus"]): cell for cell in compared},
        measures=MEASURES,
        lossy_from=LOSSY_FROM,
        is_loss_inherited=is_loss_inherited,
        charts=_charts(sweeps, costs) if sweeps else [],
    )


def _charts(sweeps: dict[str, list[str]], costs: dict[str, Costs]) -> list["Chart"]:
    # Matplotlib is slow to import, and most configs have no sweep.
    from vocabsmith.report.sweeps import sweep_charts

    return [
        chart
        for sweep, names in sweeps.items()
        for chart in sweep_charts(sweep, [costs[name] for name in names])
    ]
