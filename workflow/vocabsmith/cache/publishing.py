"""Put a result in its folder, all at once.

The folder holds a marker named after the job that filled it. Snakemake watches only that, so it
never deletes or touches a result.
"""

import json
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from vocabsmith.cache.entry import swap_in
from vocabsmith.cache.folders import PUBLISHED, Results
from vocabsmith.cache.task import stamp

PREVIOUS, OUTDATED = "previous", "OUTDATED.txt"
_RESULT_ITEMS = frozenset(
    {"tokenizer", "model", "datasets", "report.html", "report.json", "manifest.json"}
    | {"frequencies.arrow", "id_map.arrow", "reasons.arrow"}
)
_OUTDATED_TEXT = (
    "The latest run has not produced this result. What is here, or in previous/, comes from an "
    "earlier config or earlier inputs.\n"
)


def publish(results: Results, marker: Path, items: Mapping[str, Path], *, passed: bool) -> None:
    """If the new result failed its checks, the last good one stays, under previous/."""
    scratch = results.new_scratch()
    try:
        draft = _draft(marker.parent, scratch, keep_previous=not passed)
        for name, source in items.items():
            _copy(source, draft / name, link=False)
        files = [file for name in items for file in _files(draft / name)]
        write_marker(draft / marker.name, files)
        swap_in(draft, marker.parent, scratch)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_marker(marker: Path, files: list[Path]) -> None:
    stamps = {file.relative_to(marker.parent).as_posix(): stamp(file) for file in files}
    marker.write_text(json.dumps(stamps))


def is_intact(marker: Path) -> bool:
    """Whether every published file is still as it was written."""
    with suppress(OSError, ValueError, AttributeError):
        stamps = json.loads(marker.read_bytes())
        return all(stamp(marker.parent / name) == stamps[name] for name in stamps)
    return False


def mark_outdated(folder: Path) -> None:
    if (folder / "report.json").exists():
        drop_markers(folder)
        (folder / OUTDATED).write_text(_OUTDATED_TEXT)


def set_aside(results: Results, folder: Path) -> None:
    """Move an outdated result to previous/, where nothing loads it by mistake."""
    if not (folder / "report.json").exists():
        return
    scratch = results.new_scratch()
    try:
        draft = _draft(folder, scratch, keep_previous=True)
        (draft / OUTDATED).write_text(_OUTDATED_TEXT)
        swap_in(draft, folder, scratch)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def drop_markers(folder: Path) -> None:
    for marker in folder.glob(f"{PUBLISHED}*"):
        marker.unlink()


def _draft(folder: Path, scratch: Path, *, keep_previous: bool) -> Path:
    """A new folder with what has to survive: the user's own files, and perhaps the last result."""
    draft = scratch / "result"
    draft.mkdir()
    is_good = (folder / "tokenizer").is_dir()
    for item in folder.iterdir() if folder.is_dir() else ():
        if item.name in _RESULT_ITEMS:
            if keep_previous and is_good:
                _copy(item, draft / PREVIOUS / item.name, link=True)
        elif item.name == PREVIOUS:
            if keep_previous and not is_good:
                _copy(item, draft / PREVIOUS, link=True)
        elif item.name != OUTDATED and not item.name.startswith(PUBLISHED):
            _copy(item, draft / item.name, link=True)
    return draft


def _copy(source: Path, target: Path, *, link: bool) -> None:
    """A copy from the store is never a link, so that editing a result cannot damage the cache."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_symlink():
        target.symlink_to(source.readlink())
    elif source.is_dir():
        target.mkdir()
        for item in source.iterdir():
            _copy(item, target / item.name, link=link)
    elif link:
        _link_or_copy(source, target)
    else:
        shutil.copyfile(source, target)


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def _files(item: Path) -> list[Path]:
    return [item] if item.is_file() else sorted(path for path in item.rglob("*") if path.is_file())
