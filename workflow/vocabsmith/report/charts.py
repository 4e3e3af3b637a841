"""The charts of a result's report."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

import numpy as np
import regex
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from vocabsmith.counting.frequencies import Frequencies
from vocabsmith.report.arrow_tables import TokenTable
from vocabsmith.report.drawing import COLOURS, Chart, draw, label_as_coverage, label_compactly
from vocabsmith.tokenizer.id_map import NO_ID
from vocabsmith.tokenizer.tokenizer import Tokenizer

_POINTS, _SCRIPT_BARS = 300, 9
_SCRIPTS = (
    *("Latin", "Cyrillic", "Greek", "Han", "Hiragana", "Katakana", "Hangul", "Arabic", "Hebrew"),
    *("Devanagari", "Bengali", "Tamil", "Telugu", "Kannada", "Malayalam", "Gujarati", "Gurmukhi"),
    *("Sinhala", "Thai", "Lao", "Khmer", "Myanmar", "Georgian", "Armenian", "Ethiopic"),
)
_LETTER = regex.compile(r"[\p{L}--\p{Script=Common}]", regex.VERSION1)
_NAMED = regex.compile("|".join(rf"(?P<{name}>\p{{Script={name}}})" for name in _SCRIPTS))


def report_charts(table: TokenTable, lengths: Mapping[str, Sequence[int]]) -> list[Chart]:
    """Draw each chart that there are figures for. `lengths` are the sampled documents'."""
    sides = {"base": table.base_counts, "result": table.counts}
    ranked = {side: _ranked(c) for side, c in sides.items() if c is not None and c.any()}
    charts = [_coverage(ranked), _rank_frequency(ranked)] if ranked else []
    if any(any(values) for values in lengths.values()):
        charts.append(_lengths(lengths))
    return [*charts, _scripts(table)]


def _ranked(counts: Frequencies) -> Frequencies:
    return np.sort(counts[counts > 0])[::-1]


def _ranks(ranked: Frequencies) -> NDArray[np.int64]:
    return np.unique(np.geomspace(1, len(ranked), _POINTS).round().astype(np.int64))


def _coverage(ranked: dict[str, Frequencies]) -> Chart:
    shares = {side: counts.cumsum() / counts.sum() for side, counts in ranked.items()}

    def plot(axes: Axes) -> None:
        for side, share in shares.items():
            ranks = _ranks(ranked[side])
            axes.plot(ranks, share[ranks - 1], color=COLOURS[side], label=side)
        label_as_coverage(axes)

    side, share = next(iter(shares.items()))
    needed = [int(np.searchsorted(share, level - 1e-12)) + 1 for level in (0.9, 0.95, 0.99)]
    caption = (
        "The {}'s {:,} commonest tokens cover 90% of the training text, {:,} cover 95%, and {:,} "
        "cover 99%. The text uses {:,} in all."
    ).format(side, *needed, len(share))
    return Chart("Coverage by size", caption, draw(plot, "Commonest tokens kept", "Text covered"))


def _rank_frequency(ranked: dict[str, Frequencies]) -> Chart:
    def plot(axes: Axes) -> None:
        for side, counts in ranked.items():
            ranks = _ranks(counts)
            axes.plot(ranks, counts[ranks - 1], color=COLOURS[side], label=side)
        axes.set(xscale="log", yscale="log")
        label_compactly(axes.xaxis)
        label_compactly(axes.yaxis)

    caption = "On the training text. A long, low tail is tokens that a model will rarely see."
    return Chart("Frequency by rank", caption, draw(plot, "Rank", "Count"))


def _lengths(lengths: Mapping[str, Sequence[int]]) -> Chart:
    everything = np.concatenate([np.asarray(values) for values in lengths.values()])
    low, high = int(everything.min()), int(np.percentile(everything, 99.5)) + 1
    edges = np.arange(low, high + (step := max((high - low) // 36, 1)) + 1, step)

    def plot(axes: Axes) -> None:
        for side, values in lengths.items():
            heights = np.histogram(np.minimum(values, high), edges)[0]
            axes.stairs(heights, edges, color=COLOURS[side], fill=True, alpha=0.55, label=side)
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        label_compactly(axes.xaxis)

    caption = "Of the sampled documents. The last bar also holds the longest 0.5%."
    return Chart("Sequence lengths", caption, draw(plot, "Tokens per document", "Documents"))


def _scripts(table: TokenTable) -> Chart:
    kept = np.flatnonzero(table.base_ids != NO_ID).tolist()
    groups = {
        ("kept", "result"): count_by_script(table.result, kept),
        ("added", "good") if table.base else ("", "result"): count_by_script(
            table.result, table.added
        ),
        ("dropped", "base"): count_by_script(table.base or table.result, table.dropped),
    }
    first, *others = groups.values()
    scripts = [script for script, _ in sum(others, first).most_common(_SCRIPT_BARS)][::-1]

    def plot(axes: Axes) -> None:
        left = np.zeros(len(scripts))
        for (label, colour), counts in groups.items():
            if counts:
                widths = [counts[script] for script in scripts]
                axes.barh(scripts, widths, left=left, color=COLOURS[colour], label=label)
                left += widths
        for row, script in enumerate(scripts):
            parts = " + ".join(f"{counts[script]:,}" for counts in groups.values() if counts)
            axes.annotate(parts, (left[row], row), (4, -3), textcoords="offset points", fontsize=8)
        axes.set_xlim(0, left.max() * 1.6)
        axes.grid(False, axis="y")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        label_compactly(axes.xaxis)

    caption = "By each token's first letter. “Bytes” are parts of characters."
    return Chart("Tokens by script", caption, draw(plot, "Tokens", "", left=0.2))


def count_by_script(tokenizer: Tokenizer, ids: Iterable[int]) -> Counter[str]:
    return Counter(_script_of(tokenizer, tokenizer.tokens[token_id]) for token_id in ids)


def _script_of(tokenizer: Tokenizer, token: str) -> str:
    if token in tokenizer.special_tokens:
        return "Special"
    text = tokenizer.token_bytes(token).decode(errors="replace")
    if letter := _LETTER.search(text):
        return _script_of_letter(letter[0])
    return "Bytes" if "\ufffd" in text else "No letters"


@cache
def _script_of_letter(letter: str) -> str:
    named = _NAMED.match(letter)
    return str(named.lastgroup) if named else "Other"
