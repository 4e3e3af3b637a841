"""The version of a job's code: a hash of the modules and libraries that it can import."""

import hashlib
import re
import sys
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from vocabsmith import __version__

_PACKAGE = Path(__file__).parents[2]
_IMPORT = re.compile(r"\n *+(?:from ([\w.]+) import (\([^)]*\)|.*)|import ([\w.]+))")
# Parsing every module would add most of a second to each start. A test holds this to the parser.
_LONG_STRING = r'"""(?:[^"\\]++|\\.|"(?!""))*+"""'
_CODE = rf"""(?:[^"'#\n ]++| (?! *#)|{_LONG_STRING}|"(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+')++"""
_DOCSTRING = rf"(?<![(\[,=])\n *+{_LONG_STRING}(?=\n)"
_PIECE = re.compile(rf"{_DOCSTRING}|(\n *+{_CODE})|\n| *#[^\n]*", re.DOTALL)
# These fetch, show or pass on. They never shape an output.
_WITHOUT_EFFECT = {"huggingface_hub", "msgspec", "pydantic", "pydantic_core", "requests", "tqdm"}
_WITHOUT_EFFECT |= {"psutil", "tenacity", "urllib3"}
_HEAVY = ("datasets", "peft", "scipy", "sentence_transformers", "torch")
"""Other jobs never import these."""
_DISTRIBUTIONS = {"backports": "backports.zstd"}


@cache
def code_version(*modules: str, is_heavy: bool = False) -> str:
    """Hash these modules and all that they import. Comments and docstrings do not count.

    They are named from this package down. A name such as `report.templates` adds those templates.
    """
    files: set[Path] = set()
    libraries: set[str] = set()
    pending = [f"vocabsmith.{module}" for module in modules]
    while pending:
        library, *parts = pending.pop().split(".")
        if library != "vocabsmith":
            libraries.add(library)
        elif parts and (file := _file(*parts)) and file not in files:
            files.add(file)
            pending += _imports(file)
    libraries -= {*sys.stdlib_module_names, *_WITHOUT_EFFECT, *([] if is_heavy else _HEAVY)}
    # These lists only say which features exist. A job that loops over them names their modules.
    files.discard(_PACKAGE / "features.py")
    templates = {page for module in modules for page in _templates(module)}
    content = [
        *map(bare_source, sorted(files)),
        *(page.read_text("utf-8") for page in sorted(templates)),
    ]
    versions = [sys.version_info[:2], *map(installed_version, sorted(libraries))]
    return hashlib.sha256(f"{versions}{''.join(content)}".encode()).hexdigest()


@cache
def conda_versions() -> dict[str, str]:
    """The version of each library that jobs have under --sdm conda."""
    pins = (workflow_folder() / "workflow/envs/model.yaml").read_text()
    return {"vocabsmith": __version__, **dict(re.findall(r"([\w-]+)==?(\S+)", pins))}


def workflow_folder() -> Path:
    """The checkout; or, in an installed wheel, its copy of the same files."""
    return _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]


@cache
def bare_source(file: Path) -> str:
    """A module without its comments, docstrings and blank lines."""
    return "".join(_PIECE.findall(f"\n{file.read_text(encoding='utf-8')}\n"))


@cache
def installed_version(library: str) -> str | None:
    if library == "vocabsmith":
        return __version__  # An editable install's metadata stays behind when the code moves on.
    try:
        return version(_DISTRIBUTIONS.get(library, library))
    except PackageNotFoundError:
        return None


@cache
def _file(*parts: str) -> Path | None:
    path = _PACKAGE.joinpath(*parts)
    return next((f for f in (path.with_suffix(".py"), path / "__init__.py") if f.is_file()), None)


@cache
def _templates(name: str) -> list[Path]:
    is_folder_of_them = name.endswith(".templates")
    return list(_PACKAGE.joinpath(*name.split(".")).glob("*")) if is_folder_of_them else []


@cache
def _imports(file: Path) -> set[str]:
    found = set()
    for package, names, module in _IMPORT.findall(bare_source(file)):
        found.add(package or module)
        if package.startswith("vocabsmith") and _file(*package.split(".")[1:], "__init__"):
            found.update(f"{package}.{name}" for name in re.findall(r"\w+", names))
    return found
