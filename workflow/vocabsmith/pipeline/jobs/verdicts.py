"""Jobs that end a run: they publish, sum up, and only then fail if a check did."""

import shutil
from pathlib import Path

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import read_record
from vocabsmith.pipeline.publishing import Published, moved_note
from vocabsmith.report.summary import Report, summary


def publish_result(
    names: list[str], within: list[str], report: Path, files: list[Path], marker: Path
) -> str | None:
    """A result that failed its checks gets only its report, and the last good one is kept."""
    folder = Published(marker.parent)
    items = {name: file / part for name, file, part in zip(names, files, within, strict=True)}
    if read_record(report, Report).passed:
        moved = folder.publish({**items, "report.json": report})
        folder.remove_previous()
    else:
        accounts = {name: items[name] for name in ("report.html", "manifest.json")}
        moved = folder.set_aside() + folder.publish({**accounts, "report.json": report})
    marker.touch()
    return moved_note(moved)


def require_pass(published: Path, marker: Path) -> str:
    (report,) = _reports([published])
    message = summary([report], published.parents[1])
    if not report.passed:
        raise VocabsmithError(message)
    marker.touch()
    return message


def conclude(
    request: Path, index: Path, table: Path | None, published: list[Path], marker: Path
) -> str:
    files = {file.name: file for file in (index, table) if file}
    moved, reports = Published(marker.parent).publish(files), _reports(published)
    lines = [moved_note(moved), summary(reports, marker.parent, has_index=True)]
    message = "\n".join(filter(None, lines))
    if not all(report.passed for report in reports):
        raise VocabsmithError(message)
    # Snakemake compares small inputs by content, and this differs each time that it is made.
    shutil.copyfile(request, marker)
    return message


def _reports(markers: list[Path]) -> list[Report]:
    return [read_record(marker.with_name("report.json"), Report) for marker in markers]
