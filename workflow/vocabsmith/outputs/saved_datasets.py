"""The files that `datasets.load_from_disk` needs beside a dataset's Arrow files."""

from pathlib import Path

import xxhash

from vocabsmith.jsonfiles import Json, read_json, write_json

SPLITS_FILE = "dataset_dict.json"
STATE_FILE = "state.json"
INFO_FILE = "dataset_info.json"
_DEFAULT_STATE: Json = {
    "_format_columns": None,
    "_format_kwargs": {},
    "_format_type": None,
    "_output_all_columns": False,
    "_split": None,
}
# These describe the old files.
_STALE_INFO = ("features", "dataset_size", "size_in_bytes", "splits")


def describe_split(folder: Path, files: list[Path], like: Path | None = None) -> None:
    """Write what `datasets` needs beside Arrow files. `like` is a saved split to take after."""
    state, info = _DEFAULT_STATE, {}
    if like:
        state, info = read_json(like / STATE_FILE), read_json(like / INFO_FILE)
    digest = xxhash.xxh64()
    for path in files:
        with path.open("rb") as stream:
            while block := stream.read(1 << 22):
                digest.update(block)
    # `datasets` keys its cache of `map` results by the fingerprint, so the old one must not stay.
    identity = {
        "_data_files": [{"filename": file.name} for file in files],
        "_fingerprint": digest.hexdigest(),
    }
    write_json(folder / STATE_FILE, {**state, **identity})
    write_json(folder / INFO_FILE, {k: v for k, v in info.items() if k not in _STALE_INFO})
