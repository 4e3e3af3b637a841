"""Matplotlib figures as inline SVG that follows the page's light or dark colours."""

import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator, PercentFormatter

# Stand-ins, each replaced by the CSS variable of the same name.
COLOURS = {
    "ink": "#000001",
    "line": "#000002",
    "base": "#000003",
    "result": "#000004",
    "good": "#000005",
    "bad": "#000006",
    "unsure": "#000007",
}


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    svg: Markup


def draw(plot: Callable[[Axes], None], x_label: str, y_label: str, *, left: float = 0.16) -> Markup:
    """Return the SVG of what `plot` draws. `left` is the share of the width for the labels."""
    ink, line = COLOURS["ink"], COLOURS["line"]
    style: dict[Any, Any] = {
        "svg.fonttype": "none",
        "svg.hashsalt": x_label + y_label,
        "text.parse_math": False,
        "font.size": 10,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "axes.axisbelow": True,
        "legend.frameon": False,
        **dict.fromkeys(("axes.edgecolor", "grid.color", "xtick.color", "ytick.color"), line),
        **dict.fromkeys(("text.color", "axes.labelcolor"), ink),
        **dict.fromkeys(("xtick.labelcolor", "ytick.labelcolor"), ink),
    }
    with mpl.rc_context(style):
        figure = Figure(figsize=(4.8, 3.2))
        axes = figure.add_axes((left, 0.16, 0.96 - left, 0.8), xlabel=x_label, ylabel=y_label)
        plot(axes)
        if axes.get_legend_handles_labels()[0]:
            axes.legend()
        for patch in (figure.patch, axes.patch):
            patch.set_visible(False)
        file = io.StringIO()
        figure.savefig(file, format="svg")
    svg = file.getvalue()
    svg = re.sub(
        r"<metadata>.*?</metadata>|<style.*?</style>", "", svg[svg.index("<svg") :], flags=re.S
    )
    svg = re.sub(r' (width|height)="[\d.]+pt"| xmlns(:\w+)?="[^"]*"|(?<=<g) id="[^"]*"', "", svg)
    for name, stand_in in COLOURS.items():
        svg = svg.replace(stand_in, f"var(--{name})")
    return Markup(svg)


def label_as_coverage(axes: Axes) -> None:
    """Set up the axes for a share of text against a number of tokens."""
    axes.set(xscale="log", ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    label_compactly(axes.xaxis)


def label_compactly(axis: Axis) -> None:
    """Write an axis's numbers in short, as 10k or 2M."""

    def compact(value: float, _: int) -> str:
        for size, letter in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
            if abs(value) >= size:
                return f"{value / size:g}{letter}"
        return f"{value:g}"

    axis.set_major_formatter(FuncFormatter(compact))
    axis.set_minor_locator(NullLocator())
