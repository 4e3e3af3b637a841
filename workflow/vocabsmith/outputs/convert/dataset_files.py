"""The files of a tokenized dataset. Light enough to run while planning."""

import re
from dataclasses import dataclass
from pathlib import Path

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import read_json
from vocabsmith.outputs.saved_datasets import INFO_FILE, SPLITS_FILE, STATE_FILE

_SPLIT_WORD = re.compile(r"(?:^|[-_. ])(train|test|validation|valid|val|dev|eval)(?:[-_. \d]|$)")
_PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")


@dataclass(frozen=True)
class DatasetSplit:
    """The files of one split of a dataset."""

    source: Path
    """The whole dataset."""
    name: str
    """Empty if the dataset has no splits."""
    files: list[Path]
    saved_in: Path | None = None
    """The folder that save_to_disk wrote; None for Parquet."""

    @property
    def label(self) -> str:
        return f"{self.source} ({self.name})" if self.name else str(self.source)


def dataset_files(source: Path) -> list[Path]:
    """Return every file that the conversion reads."""
    files = [source / SPLITS_FILE] if (source / SPLITS_FILE).is_file() else []
    for split in dataset_splits(source):
        described = [split.saved_in / name for name in (STATE_FILE, INFO_FILE) if split.saved_in]
        files += [*described, *split.files]
    return files


def dataset_splits(source: Path) -> list[DatasetSplit]:
    """Find the splits of a `save_to_disk` folder, a Parquet file or a folder of those."""
    if not source.exists():
        raise VocabsmithError(f"The dataset {source} does not exist. Check the path.")
    if (source / SPLITS_FILE).is_file():
        names = read_json(source / SPLITS_FILE).get("splits") or []
        if not names or any(name in ("", "..") or Path(name).name != name for name in names):
            raise VocabsmithError(
                f"{source / SPLITS_FILE} does not list the dataset's splits. Save it again."
            )
        return [_saved_split(source, name) for name in names]
    if (source / STATE_FILE).is_file():
        return [_saved_split(source, "")]
    files = [source] if source.is_file() else _parquet_files(source)
    if not files or not all(map(_is_parquet, files)):
        culprit = next((path for path in files if not _is_parquet(path)), source)
        raise VocabsmithError(
            f"{culprit} is neither a save_to_disk folder nor Parquet. Save the tokenized dataset "
            "with its save_to_disk or to_parquet method."
        )
    return _parquet_splits(source, files)


def _saved_split(source: Path, name: str) -> DatasetSplit:
    folder = source / name
    listed = read_json(folder / STATE_FILE).get("_data_files") or []
    files = [folder / entry["filename"] for entry in listed]
    for path in [*files, folder / INFO_FILE]:
        if not path.is_file():
            raise VocabsmithError(f"{path} is missing from its dataset. Save the dataset again.")
    return DatasetSplit(source, name, files, folder)


def _parquet_files(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in _PARQUET_SUFFIXES
        and path.is_file()
        and not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
    )


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(4) == b"PAR1"


def _parquet_splits(source: Path, files: list[Path]) -> list[DatasetSplit]:
    """Group files into the splits that their names show, so that test does not mix into train."""
    by_name: dict[str, list[Path]] = {}
    for path in files:
        by_name.setdefault(_split_name(path.relative_to(source)), []).append(path)
    if len(by_name) == 1:
        return [DatasetSplit(source, "", files)]
    if "" in by_name:
        named = next(paths[0] for name, paths in by_name.items() if name)
        raise VocabsmithError(
            f"{named} is named after a split and {by_name[''][0]} is not. Name every file after "
            "its split (train.parquet, test.parquet), or convert them one by one."
        )
    return [DatasetSplit(source, name, paths) for name, paths in by_name.items()]


def _split_name(relative: Path) -> str:
    for part in reversed(relative.parts):
        if match := _SPLIT_WORD.search(part):
            return match[1]
    return ""
