"""Jobs that end a run: they publish, sum up, and only then fail if a check did."""

from pathlib import Path

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import read_record
from vocabsmith.pipeline.publishing import Published
from vocabsmith.report.summary import Report, summary


def publish_result(
    names: list[str], within: list[str], report: Path, files: list[Path], marker: Path
) -> str:
    """Copy a result to its folder. One that failed its checks gets only its report."""
    items = {name: file / part for name, file, part in zip(names, files, within, strict=True)}
    if not read_record(report, Report).passed:
        items = {name: items[name] for name in ("report.html", "manifest.json")}
    news = Published(marker.parent).publish({**items, "report.json": report})
    marker.touch()
    return "\n".join(news)


def require_pass(published: Path, marker: Path) -> str:
    """Sum up one result, and fail unless it passed."""
    (report,) = _reports([published])
    message = summary([report], published.parents[1])
    if not report.passed:
        raise VocabsmithError(message)
    marker.touch()
    return message


def conclude(index: Path, table: Path, published: list[Path], marker: Path) -> str:
    """Publish the index and sum up all results. Then fail unless they all passed."""
    files = {file.name: file for file in (index, table)}
    news, reports = Published(marker.parent).publish(files), _reports(published)
    message = "\n".join([*news, summary(reports, marker.parent, has_index=True)])
    if not all(report.passed for report in reports):
        raise VocabsmithError(message)
    marker.touch()
    return message


def _reports(markers: list[Path]) -> list[Report]:
    return [read_record(marker.with_name("report.json"), Report) for marker in markers]
