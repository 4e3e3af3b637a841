"""The version of a stage's code: a hash of every module of this package that it can import."""

import hashlib
import re
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^\s*from vocabsmith((?:\.\w+)*) import (\([^)]*\)|.*)", re.MULTILINE)
# Libraries whose release can change what a stage makes of the same input.
_LIBRARIES = {
    **dict.fromkeys(("base", "vocab", "count", "frequencies", "subset"), ("tokenizers",)),
    "check": ("tokenizers", "transformers"),
    **dict.fromkeys(("check_model", "calibrate", "evaluate"), ("transformers", "torch")),
}


@cache
def code_version(stage: str) -> str:
    code = hashlib.sha256()
    for path in sorted(_reachable(_PACKAGE / "stages" / f"{stage}.py")):
        code.update(_source(path))
    for library in _LIBRARIES.get(stage, ()):
        code.update(_installed(library).encode())
    return code.hexdigest()


def _reachable(start: Path) -> set[Path]:
    found, pending = set(), [start]
    while pending:
        if (path := pending.pop()) not in found:
            found.add(path)
            pending += _uses(path)
    return found


@cache
def _uses(path: Path) -> list[Path]:
    if path.suffix != ".py":
        return []
    source = _source(path).decode()
    used = list(path.parent.glob("templates/*"))
    for module, names in _IMPORT.findall(source):
        target = _PACKAGE.joinpath(*module.split("."))
        options = [target / f"{name}.py" for name in re.findall(r"\w+", names)]
        used += [file for file in (target.with_suffix(".py"), *options) if file.is_file()]
    return used


@cache
def _source(path: Path) -> bytes:
    return path.read_bytes()


@cache
def _installed(library: str) -> str:
    try:
        return version(library)
    except PackageNotFoundError:
        return "absent"
