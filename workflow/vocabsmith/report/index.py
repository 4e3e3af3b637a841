"""The page that puts all results side by side."""

from pathlib import Path
from typing import TYPE_CHECKING

from vocabsmith.jsonfiles import Json, read_json, read_record
from vocabsmith.report.rendering import render
from vocabsmith.report.summary import Report

if TYPE_CHECKING:
    from vocabsmith.report.charts import Chart


def write_index(
    sweeps: dict[str, list[str]], reports: list[Path], manifests: list[Path], page: Path
) -> None:
    rows = [
        vars(read_record(report, Report)) | {"settings": read_json(manifest)["settings"]}
        for report, manifest in zip(reports, manifests, strict=True)
    ]
    metrics = {row["name"]: row["metrics"] for row in rows}
    charts = [
        chart
        for sweep, names in sweeps.items()
        for chart in _sweep_charts(sweep, [metrics[name] for name in names])
    ]
    render("index.html", page, reports=rows, charts=charts)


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
