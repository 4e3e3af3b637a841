"""A sweep's charts: what each size costs, on each corpus."""

from collections.abc import Callable, Iterator
from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from vocabsmith.jsonfiles import Json
from vocabsmith.report.costs import Costs
from vocabsmith.report.drawing import COLOURS, Chart, draw, label_compactly
from vocabsmith.report.sections import FeatureReports

_LINES = ("result", "bad", "good", "unsure", "ink")
_ENDS = ("value", "low", "high")
_GROWTH, _DENSITY = "Change in tokens", "Bytes per token"


def sweep_charts(name: str, results: list[Json]) -> Iterator[Chart]:
    """Draw each measure in the results' metrics against the model's size, or the vocabulary's."""
    results = sorted(
        (r for r in results if any(_measures(r).values())), key=lambda r: r["result"]["size"]
    )
    if not results:
        return
    sizes, unit, about = [r["result"]["size"] for r in results], "Vocabulary size", ""
    if files := [model["file_bytes"] for r in results if (model := FeatureReports(r).model_facts)]:
        sizes, unit = [one["result"] / 1e6 for one in files], "Model size, MB"
        about = f" The base has {files[0]['base'] / 1e6:,.1f} MB."
    measures = list(map(_measures, results))
    for label in measures[0]:
        # In one order and with none left out, so that a corpus has one colour in all charts.
        lines: dict[str, list[tuple[float, Json]]] = {c: [] for c in measures[0][_DENSITY]}
        for size, found in zip(sizes, measures, strict=True):
            for corpus, estimate in found.get(label, {}).items():
                lines.setdefault(corpus, []).append((size, estimate))
        if any(lines.values()):
            bands = "" if label in (_GROWTH, _DENSITY) else " Bands are 95% intervals."
            chart = draw(_plot(lines, is_share=label != _DENSITY), unit, label, left=0.18)
            yield Chart(name, f"{label}, at each size.{about}{bands}", chart)


def _measures(metrics: Json) -> dict[str, dict[str, Json]]:
    """Return one result's figures, by label and then by corpus."""
    corpora = Costs(metrics).corpora.items()
    exact = {
        _GROWTH: {name: one["tokens_ratio"] - 1 for name, one in corpora if "tokens_ratio" in one},
        _DENSITY: {name: one["result"]["bytes_per_token"] for name, one in corpora},
    }
    measures = FeatureReports(metrics).sweep_measures()
    for label, values in exact.items():
        measures[label] = {name: dict.fromkeys(_ENDS, value) for name, value in values.items()}
    return measures


def _plot(lines: dict[str, list[tuple[float, Json]]], *, is_share: bool) -> Callable[[Axes], None]:
    def plot(axes: Axes) -> None:
        for (corpus, points), name, marker in zip(lines.items(), cycle(_LINES), cycle("os^D")):
            if not points:
                continue
            sizes = [size for size, _ in points]
            values, lows, highs = ([point[key] for _, point in points] for key in _ENDS)
            # Matplotlib leaves out a label that starts with an underscore.
            axes.plot(sizes, values, marker=marker, color=COLOURS[name], label=f" {corpus}")
            axes.fill_between(sizes, lows, highs, color=COLOURS[name], alpha=0.15, linewidth=0)
        label_compactly(axes.xaxis)
        if is_share:
            axes.yaxis.set_major_formatter(PercentFormatter(1))

    return plot
