"""The page that puts all results side by side."""

from pathlib import Path
from typing import TYPE_CHECKING

from vocabsmith.jsonfiles import Json
from vocabsmith.report.rendering import render

if TYPE_CHECKING:
    from vocabsmith.report.charts import Chart


def write_index_page(target: Path, reports: list[Json], sweeps: dict[str, list[str]]) -> None:
    metrics = {report["name"]: report["metrics"] for report in reports}
    charts = [
        chart
        for sweep, names in sweeps.items()
        for chart in _sweep_charts(sweep, [metrics[name] for name in names])
    ]
    render("index.html", target, reports=reports, charts=charts)


def _sweep_charts(name: str, results: list[Json]) -> list["Chart"]:
    # Matplotlib is slow to import, and most configs have no sweep.
    from vocabsmith.report.charts import sweep_chart

    results = sorted((r for r in results if "result" in r), key=lambda r: r["result"]["size"])
    costs = {
        "Tokens, relative to the base": [r.get("tokens_ratio") for r in results],
        "Bytes per token": [r["result"].get("bytes_per_token") for r in results],
        "Bits per byte": [
            r.get("evaluation", {}).get("bits_per_byte", {}).get("result") for r in results
        ],
    }
    sizes = [r["result"]["size"] for r in results]
    return [
        sweep_chart(name, sizes, values, cost)
        for cost, values in costs.items()
        if values and None not in values
    ]
