"""The page and the table that put all results side by side."""

from pathlib import Path
from typing import TYPE_CHECKING

from vocabsmith.checks.check import ReportPart
from vocabsmith.jsonfiles import read_json, read_record
from vocabsmith.report.comparison import comparison, write_csv
from vocabsmith.report.costs import LOSSY_FROM, is_loss_inherited
from vocabsmith.report.rendering import render
from vocabsmith.report.sections import FeatureReports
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
    parallel: list[Path],
    page: Path,
    table: Path,
) -> None:
    """Write index.html and summary.csv.

    `members` pairs each corpus with those of its mix. `figures` are of the entries `measured`.
    `parallel` has those of every entry, or of none.
    """
    read = [read_record(report, Report) for report in reports]
    parts = (read_record(file, ReportPart).metrics for file in figures)
    costs = {
        r.name: read_record(f, ReportPart).metrics for r, f in zip(read, parallel, strict=False)
    }
    compared = comparison(read, dict(zip(measured, parts, strict=True)), dict(members), costs)
    write_csv(compared, table)
    render(
        "index.html",
        page,
        results=[
            vars(report) | {"settings": read_json(manifest)["settings"]}
            for report, manifest in zip(read, manifests, strict=True)
        ],
        reports={report.name: FeatureReports(report.metrics) for report in read},
        corpora=[corpus for corpus, _ in members],
        cells={(cell["name"], cell["corpus"]): cell for cell in compared.to_dict("records")},
        has_parallel=any(costs.values()),
        lossy_from=LOSSY_FROM,
        is_loss_inherited=is_loss_inherited,
        charts=_charts(sweeps, read) if sweeps else [],
    )


def _charts(sweeps: dict[str, list[str]], reports: list[Report]) -> list["Chart"]:
    # Matplotlib is slow to import, and most configs have no sweep.
    from vocabsmith.report.sweeps import sweep_charts

    return [
        chart
        for sweep, names in sweeps.items()
        for chart in sweep_charts(sweep, [one.metrics for one in reports if one.name in names])
    ]
