"""A sweep's charts: what each size costs, on each corpus."""

from collections.abc import Callable, Iterator
from itertools import cycle
from typing import TypeAlias

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from vocabsmith.jsonfiles import Json
from vocabsmith.report.costs import MEASURES, Costs
from vocabsmith.report.drawing import COLOURS, Chart, draw, label_compactly

_Point: TypeAlias = tuple[float, float, float]
"""A value, and the ends of its interval."""
_LINES = ("result", "bad", "good", "unsure", "ink")


def sweep_charts(name: str, results: list[Costs]) -> Iterator[Chart]:
    """With weights, a size is the model's megabytes. Otherwise it is the number of tokens."""
    results = sorted((r for r in results if r.tokenizer), key=lambda r: r.metrics["result"]["size"])
    if not results:
        return
    megabytes = [r.megabytes[1] for r in results if r.megabytes]
    sizes = megabytes or [r.metrics["result"]["size"] for r in results]
    unit, first = "Model size, MB" if megabytes else "Vocabulary size", results[0]
    about = f" The base has {first.megabytes[0]:,.1f} MB." if first.megabytes else ""
    models, tokenizers = [r.model for r in results], [r.tokenizer for r in results]
    measures: list[tuple[str, list[dict[str, Json]], Callable[[Json], _Point | None], bool]] = [
        (MEASURES.get(first.task, ""), models, _loss, True),
        ("Change in tokens", tokenizers, lambda f: _exact(f.get("tokens_ratio"), -1), True),
        ("Bytes per token", tokenizers, lambda f: _exact(f["result"]["bytes_per_token"]), False),
    ]
    for label, figures, read, is_share in measures:
        # In one order and with none left out, so that a corpus has one colour in all charts.
        lines: dict[str, list[tuple[float, _Point]]] = {corpus: [] for corpus in first.tokenizer}
        for size, by_corpus in zip(sizes, figures, strict=True):
            for corpus, found in by_corpus.items():
                if point := read(found):
                    lines.setdefault(corpus, []).append((size, point))
        if any(lines.values()):
            bands = " Bands are 95% intervals." * (figures is models)
            caption = f"{label}, at each size.{about}{bands}"
            yield Chart(name, caption, draw(_plot(lines, is_share), unit, label, left=0.18))


def _exact(value: float | None, shift: float = 0) -> _Point | None:
    return None if value is None else (value + shift,) * 3


def _loss(figures: Json) -> _Point:
    return figures["loss"]["value"], figures["loss"]["low"], figures["loss"]["high"]


def _plot(lines: dict[str, list[tuple[float, _Point]]], is_share: bool) -> Callable[[Axes], None]:
    def plot(axes: Axes) -> None:
        for (corpus, points), name, marker in zip(lines.items(), cycle(_LINES), cycle("os^D")):
            if not points:
                continue
            sizes = [size for size, _ in points]
            values, lows, highs = zip(*(point for _, point in points), strict=True)
            # Matplotlib leaves out a label that starts with an underscore.
            axes.plot(sizes, values, marker=marker, color=COLOURS[name], label=f" {corpus}")
            axes.fill_between(sizes, lows, highs, color=COLOURS[name], alpha=0.15, linewidth=0)
        label_compactly(axes.xaxis)
        if is_share:
            axes.yaxis.set_major_formatter(PercentFormatter(1))

    return plot
