"""The other runtimes' files that can be read as a tokenizer.

A runtime lists its `FORMATS` in its `formats.py`. Every run imports that, so it must stay light.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from vocabsmith import features
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json

_FOLDERS = [f"outputs.export.{name}" for name in features.RUNTIMES]
READING_CODE = [f"{folder}.{part}" for folder in _FOLDERS for part in ("formats", "reader")]
"""What `FileFormat.read` uses without importing it. A job's key has to cover these."""
CHECKING_CODE = ["outputs.export.checks", *(f"{folder}.runtime" for folder in _FOLDERS)]
"""The same for `importing.import_check`."""


@dataclass(frozen=True)
class FileFormat:
    name: str
    runtime: str
    """The name of its runtime's folder, and of the library that reading it needs."""
    standard_names: tuple[str, ...]
    """What such a file is called in a folder."""
    pattern: str
    """Matches any name of such a file, in lower case."""
    precedence: int
    """Of several formats in one folder, that with the lowest number is read."""
    function: str = "read"
    """The function in its runtime's `reader.py` that reads it."""
    claims: Callable[[str, Path], bool] = lambda name, file: False
    """Whether a file is one of its own, though it has another format's standard name."""
    side_files: tuple[str, ...] = ()
    suffixes: tuple[str, ...] = ()
    """Endings that tell a file's name from a Hub id."""
    flags: Mapping[str, str] = field(default_factory=dict)
    """What such a file leaves out, each with its help, as flags of `inspect` and `diff`. An entry
    takes them under a setting with the runtime's name."""
    holds_model: bool = False

    def read(
        self, files: dict[str, Path], label: str, own: Path, settings: Json
    ) -> tuple[Json, Json]:
        """Return the content of tokenizer.json and of its config, given the `tokenizer_files`.

        It also leaves the tokenizer in the folder `own`, as its runtime's export would have it.
        """
        require([self.runtime], f"Reading {label}")
        reader = import_module(f"vocabsmith.outputs.export.{self.runtime}.reader")
        spec, config = getattr(reader, self.function)(files, label, own, settings)
        return spec, config


@cache
def file_formats() -> list[FileFormat]:
    modules = (f"vocabsmith.{folder}.formats" for folder in _FOLDERS)
    found = (one for name in modules if find_spec(name) for one in import_module(name).FORMATS)
    return sorted(found, key=lambda one: one.precedence)


def format_names() -> str:
    """Return "A, B or C", for help."""
    return " or ".join(", ".join(one.name for one in file_formats()).rsplit(", ", 1))


def side_files() -> list[str]:
    return [name for one in file_formats() for name in one.side_files]


def base_settings() -> set[str]:
    """Return the names of an entry's settings that say what a base's file leaves out."""
    return {one.runtime for one in file_formats() if one.flags}


def format_flags() -> dict[str, str]:
    return {flag: purpose for one in file_formats() for flag, purpose in one.flags.items()}


def format_by_name(name: str) -> FileFormat | None:
    return next((one for one in file_formats() if re.fullmatch(one.pattern, name.lower())), None)


def format_of(files: dict[str, Path]) -> FileFormat | None:
    """Return the format of these `tokenizer_files`, or None if they are Hugging Face's own."""
    name, file = next(iter(files.items()))
    return next((one for one in file_formats() if one.claims(name, file)), format_by_name(name))


def require(libraries: Iterable[str], what: str) -> None:
    if missing := [name for name in libraries if find_spec(name) is None]:
        raise VocabsmithError(
            f"{what} needs {missing[0]}, which is not installed. "
            'Run `pip install ".[export]"` in the checkout.'
        )
