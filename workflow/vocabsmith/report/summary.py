"""report.json, and the few lines of it that end a run."""

from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Self

from vocabsmith.checks.check import Check, ReportPart
from vocabsmith.jsonfiles import Json
from vocabsmith.report.costs import Costs
from vocabsmith.report.sections import FeatureReports

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Report:
    """The content of report.json."""

    format_version: int
    name: str
    passed: bool
    checks: list[Check]
    notes: list[str]
    metrics: Json

    @classmethod
    def of(cls, name: str, parts: list[tuple[list[str], ReportPart]]) -> Self:
        """Join the parts. Each comes with the keys under which its metrics go; lists are joined."""
        metrics: Json = {}
        for place, part in parts:
            section = reduce(lambda outer, key: outer.setdefault(key, {}), place, metrics)
            for key, value in part.metrics.items():
                section[key] = section[key] + value if isinstance(section.get(key), list) else value
        checks = [check for _, part in parts for check in part.checks]
        notes = list(dict.fromkeys(note for _, part in parts for note in part.notes))
        passed = not any(check.blocks for check in checks)
        return cls(FORMAT_VERSION, name, passed, checks, notes, metrics)


def summary(reports: list[Report], folder: Path, *, has_index: bool = False) -> str:
    """Return what the console says of the results in `folder` at the end of a run."""
    lines = []
    for report, row in zip(reports, _aligned([_row(r, folder) for r in reports]), strict=True):
        details = Costs(report.metrics).console_lines()
        details += FeatureReports(report.metrics).console_lines()
        lines += [row, *(f"    {line}" for line in details)]
        for check in report.checks:
            if check.passed is not True:
                example = f" For example: {check.example!r}" if check.example else ""
                lines.append(f"    {check.name}: {check.detail}{example}")
        lines += [f"    Note: {note}" for note in report.notes]
    if narrow := [report.name for report in reports if Costs(report.metrics).has_only_own_text]:
        which = f" for {', '.join(narrow)}" * (len(narrow) < len(reports))
        lines.append(f"Other text was not measured{which}, and can cost far more: set test_on.")
    if blind := [report.name for report in reports if _is_unmeasured_cut(report.metrics)]:
        lines.append(f"No text was measured for {', '.join(blind)}. To see the cost, set test_on.")
    lines += [f"All results: {folder / 'index.html'}"] * has_index
    if failed := [report.name for report in reports if not report.passed]:
        lines.append(f"Not published, because a check failed: {', '.join(failed)}")
    return "\n".join(lines)


def _is_unmeasured_cut(metrics: Json) -> bool:
    has_figures = Costs(metrics).corpora or FeatureReports(metrics).sweep_measures()
    return bool(metrics.get("changes", {}).get("dropped") and not has_figures)


def _aligned(rows: list[list[str]]) -> list[str]:
    """Pad each column to its width, and leave out those that are empty."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(cell.ljust(n) for cell, n in zip(row, widths, strict=True) if n).rstrip()
        for row in rows
    ]


def _row(report: Report, folder: Path) -> list[str]:
    unknown = report.metrics.get("result", {}).get("unknown_rate") or 0
    return [
        report.name,
        "passed" if report.passed else "FAILED",
        _change(report.metrics, "size", "{:,}", "tokens"),
        _change(report.metrics, "bytes_per_token", "{:.3f}", "bytes per token"),
        f"{unknown:.1%} unknown or replaced" if unknown >= 0.0005 else "",
        str(folder / report.name / "report.html"),
    ]


def _change(metrics: Json, name: str, style: str, unit: str) -> str:
    values = [(metrics.get(side) or {}).get(name) for side in ("base", "result")]
    shown = dict.fromkeys(style.format(value) for value in values if value is not None)
    return f"{' → '.join(shown)} {unit}" if shown else ""
