"""Which folders of a Hub dataset are read, judged by the names of its files."""

import posixpath
import re
from fnmatch import fnmatchcase

from vocabsmith.config.corpus import Corpus
from vocabsmith.errors import VocabsmithError, suggestion
from vocabsmith.hub import data_file_names, is_commit

_CONVERSION_BRANCH = "refs/convert/parquet"
_CONVERTED_FILE = re.compile(r"[^/]+/[^/]+/\d{4}\.parquet")
_LISTED_FOLDERS = 12


def with_folder_settled(settings: Corpus, files: list[str]) -> Corpus:
    """Check `data_dir`, and put it in place of a `name` that only a folder has.

    The Hub's Parquet conversion has a folder for each configuration, but no card that says so.
    `datasets` knows none of their names, and reads them all as one.
    """
    if settings.data_dir:
        _check_folder(settings, settings.data_dir, files)
    if settings.data_dir or settings.data_files or not _is_conversion(settings, files):
        return settings
    folders = sorted({name.partition("/")[0] for name in data_file_names(files) if "/" in name})
    if not folders or (len(folders) == 1 and settings.name in (None, "default")):
        return settings
    if settings.name in folders:
        return settings.model_copy(update={"name": None, "data_dir": settings.name})
    fault = f"no configuration {settings.name!r}" if settings.name else "several configurations"
    raise VocabsmithError(
        f"The dataset {settings.dataset} has {fault} at {settings.revision}. Set `name` to one of: "
        f"{_listed(folders)}. To read several, list them in `data_files`."
    )


def chosen_share(settings: Corpus, files: list[str]) -> float:
    """Estimate how much of a dataset `data_dir` and `data_files` leave."""
    globs = [posixpath.join(settings.data_dir or "", glob) for glob in settings.data_files or ["*"]]
    data = data_file_names(files)
    chosen = sum(
        any(fnmatchcase(name, glob.replace("**/", "*")) for glob in globs) for name in data
    )
    return chosen / len(data) if chosen else 1


def mixed_folders_remark(files: list[str]) -> str | None:
    """Write a note if several folders are read as one, since they may hold different texts."""
    folders = sorted({posixpath.dirname(name) or "." for name in files})
    if len(folders) < 2:
        return None
    return (
        f"{len(folders):,} folders are read as one corpus: {_listed(folders)}. "
        "To choose among them, set `data_dir` or `data_files`."
    )


def _is_conversion(settings: Corpus, files: list[str]) -> bool:
    if settings.revision == _CONVERSION_BRANCH:
        return True
    # Pinned to a commit, it is known by its layout.
    visible = [name for name in files if not name.startswith(".")]
    return (
        is_commit(settings.revision)
        and bool(visible)
        and all(map(_CONVERTED_FILE.fullmatch, visible))
    )


def _check_folder(settings: Corpus, folder: str, files: list[str]) -> None:
    if not any(name.startswith(f"{folder}/") for name in files):
        folders = sorted({posixpath.dirname(name) for name in data_file_names(files)} - {""})
        advice = f"Its data is in: {_listed(folders)}." if folders else "Remove `data_dir`."
        raise VocabsmithError(
            f"The dataset {settings.dataset} has no folder {folder!r} for `data_dir`."
            f"{suggestion(folder, folders)} {advice}"
        )


def _listed(folders: list[str]) -> str:
    more = len(folders) - _LISTED_FOLDERS
    return ", ".join(folders[:_LISTED_FOLDERS]) + (f" and {more:,} more" if more > 0 else "")
