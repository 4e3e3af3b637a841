"""Put a result in its folder, all at once, without losing anything that the user put there.

The folder holds a marker named after the job that filled it. Snakemake watches only that, so it
never deletes or touches a result.
"""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from vocabsmith.cache.entry import checksum, swap_in
from vocabsmith.cache.folders import PUBLISHED, Results
from vocabsmith.cache.task import stamp
from vocabsmith.jsonfiles import Json

PREVIOUS, OUTDATED = "previous", "OUTDATED.txt"
_LISTING = ".files.json"
_OUTDATED_TEXT = (
    "The latest run has not produced this result. What is here, or in previous/, comes from an "
    "earlier config or earlier inputs.\n"
)


def publish(
    results: Results, marker: Path, items: Mapping[str, Path], *, passed: bool
) -> list[Path]:
    """If the new result failed its checks, the last good one stays, under previous/. Returns
    where things went that the user had changed and that were in the way."""
    with _redrafting(results, marker.parent) as draft:
        wanted = {name.partition("/")[0] for name in items}
        moved = _carry_over(marker.parent, draft, wanted, keep_previous=not passed)
        for name, source in items.items():
            _copy(source, draft / name, link=False)
        write_listing(draft, [file for name in items for file in _files(draft / name)])
        (draft / marker.name).touch()
    return moved


def write_listing(folder: Path, files: list[Path]) -> None:
    """Record what was published, so that it can be told from the user's own work."""
    listing = {f.relative_to(folder).as_posix(): [stamp(f), checksum(f)] for f in files}
    (folder / _LISTING).write_text(json.dumps(listing))


def is_intact(folder: Path) -> bool:
    """Whether every published file is still as it was written."""
    listing = _listing(folder)
    return bool(listing) and all(
        _is_as_published(folder / name, folder, listing) for name in listing
    )


def mark_outdated(folder: Path) -> None:
    if _listing(folder):
        drop_markers(folder)
        (folder / OUTDATED).write_text(_OUTDATED_TEXT)


def set_aside(results: Results, folder: Path) -> None:
    """Move an outdated result to previous/, where nothing loads it by mistake."""
    if _listing(folder):
        with _redrafting(results, folder) as draft:
            _carry_over(folder, draft, set(), keep_previous=True)
            (draft / OUTDATED).write_text(_OUTDATED_TEXT)


def drop_markers(folder: Path) -> None:
    for marker in folder.glob(f"{PUBLISHED}*"):
        marker.unlink()


@contextmanager
def _redrafting(results: Results, folder: Path) -> Iterator[Path]:
    scratch = results.new_scratch()
    try:
        (scratch / "result").mkdir()
        yield scratch / "result"
        swap_in(scratch / "result", folder, scratch)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _carry_over(folder: Path, draft: Path, wanted: set[str], *, keep_previous: bool) -> list[Path]:
    """Give `draft` the user's own files, and perhaps the last good result. `wanted` are the names
    that the new result will take."""
    listing = _listing(folder)
    published = {name.partition("/")[0] for name in listing}
    edited = next(f"edited-{n}" for n in count(1) if not (folder / f"edited-{n}").exists())
    is_good, moved = "tokenizer" in published, []
    for item in sorted(folder.iterdir()) if folder.is_dir() else ():
        name = item.name
        if name in (OUTDATED, _LISTING) or name.startswith(PUBLISHED):
            continue
        if name == PREVIOUS:
            place = name if keep_previous and not is_good else None
        elif name not in published | wanted:
            place = name
        elif all(_is_as_published(file, folder, listing) for file in _files(item)):
            place = f"{PREVIOUS}/{name}" if keep_previous and is_good else None
        else:
            place = f"{edited}/{name}"
            moved.append(folder / place)
        if place:
            _copy(item, draft / place, link=True)
    return moved


def _listing(folder: Path) -> Json:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads((folder / _LISTING).read_bytes()))
    return {}


def _is_as_published(file: Path, folder: Path, listing: Json) -> bool:
    with suppress(OSError, KeyError, ValueError, TypeError):
        stamped, summed = listing[file.relative_to(folder).as_posix()]
        # Copying a folder changes its times, and nothing else.
        return bool(stamp(file) == stamped or checksum(file) == summed)
    return False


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
        try:
            os.link(source, target)
        except OSError:
            shutil.copy2(source, target)
    else:
        shutil.copyfile(source, target)


def _files(item: Path) -> list[Path]:
    found = [item, *item.rglob("*")] if item.is_dir() else [item]
    return sorted(path for path in found if path.is_symlink() or not path.is_dir())
