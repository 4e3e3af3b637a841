"""Which files a corpus names. This runs on every rerun, so it imports nothing heavy."""

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from vocabsmith.config.corpus import FILE_SETTINGS, ROW_SETTINGS, Content, Corpus
from vocabsmith.corpus.own_files import users_files
from vocabsmith.errors import VocabsmithError, suggestion
from vocabsmith.jsonfiles import Json, read_json
from vocabsmith.reading.names import (
    describes_corpus,
    is_corpus_file,
    is_hidden,
    is_packed,
    named_format,
    user_path,
)

CONTENT_BY_NAME: dict[str, Content] = {
    "messages": "messages",
    "conversation": "messages",
    "conversations": "messages",
    "input_ids": "input_ids",
}


@dataclass(frozen=True)
class CorpusSource:
    """What a job reads in one go: a file, a range of its bytes, or a download."""

    name: str
    """A path, or a URL without its secrets."""
    is_url: bool = False
    byte_range: tuple[int, int] | None = None
    settings: Json | None = None
    """For a range: the settings that make it read as the file's start does."""


def find_sources(pattern: str, root: Path, settings: Corpus) -> list[Path]:
    """List the files that one item of `files` stands for, in the order in which they are read."""
    if scheme := re.match(r"([A-Za-z][\w+.-]+)://", pattern):
        raise VocabsmithError(
            f"Only the workflow reads {scheme[1]}:// addresses. Here, give a path."
        )
    path = root / user_path(pattern)
    try:
        if path.is_file():
            return [path]
        matches = [path] if path.is_dir() else _glob(path)
        found = users_files(_files_of(matches, path, settings), _fixed_folder(path))
    except OSError as error:
        raise VocabsmithError(
            f"{error.filename or pattern} cannot be read: {error.strerror}. Check `files`."
        ) from None
    if not found:
        raise _nothing_found(pattern, path, bool(matches))
    return found


def _fixed_folder(path: Path) -> Path:
    """Find where a search starts. A folder that exists is meant as written, brackets and all."""
    return next(folder for folder in [path, *path.parents, Path()] if folder.is_dir())


def _files_of(matches: list[Path], pattern: Path, settings: Corpus) -> Iterator[Path]:
    takes_any_name = pattern.name in ("*", "**")
    reaches_inside = takes_any_name and "**" in pattern.parts
    visited: set[Path] = set()
    for match in matches:
        if match.is_dir():
            if not reaches_inside or _is_saved_dataset(match):
                yield from _in_folder(match, settings, visited)
        elif not (takes_any_name and describes_corpus(match.name)) and not (
            visited and match.parent.resolve() in visited
        ):
            yield match


def _is_saved_dataset(folder: Path) -> bool:
    layouts = (["dataset_dict.json"], ["state.json", "dataset_info.json"])
    return any(all((folder / name).is_file() for name in names) for names in layouts)


def _glob(path: Path) -> list[Path]:
    folder = _fixed_folder(path)
    rest = str(path.relative_to(folder))
    if not re.search(r"[*?[]", rest):
        return []
    if extension := re.search(r"(\.[A-Za-z0-9]+)+$", rest):
        any_case = (f"[{c.lower()}{c.upper()}]" if c.isalpha() else c for c in extension[0])
        rest = rest[: extension.start()] + "".join(any_case)
    names = glob.glob(rest, root_dir=folder, recursive=True)  # noqa: PTH207 (skips hidden files)
    # A link to a folder can make ** find the same file by several paths.
    real_folders: dict[Path, Path] = {}
    distinct: dict[tuple[Path, str], Path] = {}
    asks_for_hidden = re.search(r"(^|/)\.", rest)
    for match in sorted(folder / name for name in names):
        if not asks_for_hidden and any(map(is_hidden, match.parts[len(folder.parts) :])):
            continue
        if match.parent not in real_folders:
            real_folders[match.parent] = match.parent.resolve()
        key = (real_folders[match.parent], match.name)
        if key not in distinct or len(match.parts) < len(distinct[key].parts):
            distinct[key] = match
    return sorted(distinct.values())


def _in_folder(folder: Path, settings: Corpus, visited: set[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in visited:
        return
    visited.add(real)
    if (folder / "dataset_dict.json").is_file():
        splits = read_json(folder / "dataset_dict.json").get("splits") or []
        if settings.split not in splits:
            raise VocabsmithError(
                f"{folder} has no split {settings.split!r}. "
                f"Set `split` to one of: {', '.join(map(str, splits))}."
            )
        visited.update((folder / split).resolve() for split in splits)
        yield from _saved_dataset(folder / settings.split)
    elif _is_saved_dataset(folder):
        yield from _saved_dataset(folder)
    else:
        with os.scandir(folder) as scan:
            entries = sorted(scan, key=lambda entry: entry.name)
        for entry in entries:
            if entry.is_dir():
                if not is_hidden(entry.name):
                    yield from _in_folder(folder / entry.name, settings, visited)
            elif is_corpus_file(entry.name):
                if not entry.is_file():
                    raise VocabsmithError(
                        f"{folder / entry.name} is a broken link or no ordinary file. Remove it."
                    )
                yield folder / entry.name


def _saved_dataset(folder: Path) -> Iterator[Path]:
    try:
        paths = [folder / f["filename"] for f in read_json(folder / "state.json")["_data_files"]]
    except (KeyError, TypeError):
        raise VocabsmithError(
            f"{folder / 'state.json'} does not list the dataset's files. Save the dataset again."
        ) from None
    for path in paths:
        if not path.is_file():
            raise VocabsmithError(f"{path} is missing from its dataset. Copy or save it again.")
        yield path


def _nothing_found(pattern: str, path: Path, has_folders: bool) -> VocabsmithError:
    if has_folders:
        return VocabsmithError(
            f"{pattern} holds no corpus files, such as .txt, .jsonl, .csv or .parquet. "
            f"For files with other names, give a glob: {pattern.rstrip('/')}/**/*.EXTENSION."
        )
    folder = _fixed_folder(path)
    missing = next(iter(path.relative_to(folder).parts), "")
    advice = suggestion(missing, sorted(entry.name for entry in folder.iterdir()))
    if "\\" in pattern:
        advice = " Write paths with /, not \\."
    return VocabsmithError(
        f"No file matches {pattern}: there is nothing like it in {folder.absolute()}.{advice} "
        "Check `files`; relative paths start at the working directory."
    )


def estimated_text_bytes(name: str, size: int) -> int:
    """Estimate how much text a file holds, from its size and name."""
    return int(size * (3.5 if is_packed(name) else 2 if named_format(name) == "parquet" else 1))


def reading_settings(settings: Corpus) -> Json:
    """The settings that can change which documents one file yields."""
    return {name: getattr(settings, name) for name in (*ROW_SETTINGS, *FILE_SETTINGS)}


def declared_content(settings: Corpus) -> Content:
    """What a source holds, going by the settings alone."""
    name = (settings.column or "").rpartition(".")[2].strip().casefold()
    return settings.content or CONTENT_BY_NAME.get(name, "messages" if settings.turns else "text")
