"""The few lines that end a run."""

from pathlib import Path

from vocabsmith.jsonfiles import Json


def summary(reports: list[Json], folder: Path) -> str:
    rows = [_row(report, folder) for report in reports]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for report, row in zip(reports, rows, strict=True):
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width)
        lines.append("  ".join(cells).rstrip())
        for check in report["checks"]:
            if check["passed"] is not True:
                example = f" For example: {check['example']!r}" if check.get("example") else ""
                lines.append(f"    {check['name']}: {check['detail']}{example}")
        lines += [f"    Note: {note}" for note in report["notes"]]
    lines.append(f"All results: {folder / 'index.html'}")
    if failed := [report["name"] for report in reports if not report["passed"]]:
        lines.append(f"Not published, because a check failed: {', '.join(failed)}")
    return "\n".join(lines)


def _row(report: Json, folder: Path) -> list[str]:
    unknown = report["metrics"].get("result", {}).get("unknown_rate") or 0
    return [
        report["name"],
        "passed" if report["passed"] else "FAILED",
        _change(report["metrics"], "size", "{:,}", "tokens"),
        _change(report["metrics"], "bytes_per_token", "{:.3f}", "bytes per token"),
        f"{unknown:.1%} unknown or replaced" if unknown >= 0.0005 else "",
        str(folder / report["name"] / "report.html"),
    ]


def _change(metrics: Json, name: str, style: str, unit: str) -> str:
    values = [(metrics.get(side) or {}).get(name) for side in ("base", "result")]
    shown = [style.format(value) for value in values if value is not None]
    return f"{' → '.join(shown)} {unit}" if shown else ""
