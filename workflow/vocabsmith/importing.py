"""Convert a tokenizer in another runtime's format to a folder that transformers reads.

The runtime's own file goes into that folder too, so that the two can be compared.
"""

import json
import tempfile
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path

from vocabsmith.checks.check import ReportPart
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json, write_json
from vocabsmith.locating import locate
from vocabsmith.runtime_formats import (
    file_formats,
    format_flags,
    format_of,
    side_files,
)
from vocabsmith.tokenizer.components import with_ids
from vocabsmith.tokenizer.files import CONFIG_FILE, read_configs, tokenizer_files, write_files
from vocabsmith.tokenizer.roles import CLASS_KEY, GENERIC_CLASS
from vocabsmith.tokenizer.split_files import names_class
from vocabsmith.tokenizer.tokenizer import Tokenizer

OWN_FILES = "own_runtime"


def standard_form(path: Path, label: str, settings: Mapping[str, Json]) -> Path:
    """Return `path` if it needs no import; else a folder that lasts as long as this process.

    `settings` has what a runtime's file leaves out, by the name of the runtime.
    """
    files = tokenizer_files(path, label)
    found = format_of(files)
    for other in file_formats():
        if other.flags and other.runtime in settings and other is not found:
            raise VocabsmithError(
                f"{label} is not a {other.name} file, so it takes no {min(other.flags)}. "
                "Remove that."
            )
    if found is None:
        return path
    folder = Path(tempfile.mkdtemp(dir=_scratch().name))
    (folder / OWN_FILES).mkdir()
    spec, config = found.read(files, label, folder / OWN_FILES, settings.get(found.runtime, {}))
    if spec.get("post_processor"):
        ids = {token["content"]: token["id"] for token in spec["added_tokens"]}
        spec["post_processor"], _ = with_ids(spec["post_processor"], None, ids.__getitem__)
    (folder / "tokenizer.json").write_bytes(json.dumps(spec, ensure_ascii=False).encode())
    configs = {name: file for name, file in list(files.items())[1:] if name not in side_files()}
    write_files({name: file.read_bytes() for name, file in configs.items()}, folder)
    if config or not configs:
        stated, _ = read_configs(configs)
        write_json(folder / CONFIG_FILE, config | stated | {CLASS_KEY: GENERIC_CLASS})
    return folder


def open_tokenizers(
    names: Sequence[str | Path], revisions: Sequence[str], flags: Mapping[str, str | None]
) -> list[Path]:
    """Locate each tokenizer, and import it if need be. A flag goes to those that take it."""
    if unknown := flags.keys() - format_flags().keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    paths, labels = list(map(locate, names, revisions)), list(map(str, names))
    formats = list(map(format_of, map(tokenizer_files, paths, labels)))
    opened = []
    for path, label, own in zip(paths, labels, formats, strict=True):
        # A flag that none of them takes is passed on too, to be refused.
        settings = {
            one.runtime: given
            for one in file_formats()
            if (one is own or one not in formats)
            and (given := {flag: flags[flag] for flag in one.flags if flags.get(flag)})
        }
        opened.append(standard_form(path, label, settings))
    return opened


def contents(path: Path, label: str) -> dict[str, bytes]:
    """Return the files of a tokenizer in its standard form, by name."""
    files = tokenizer_files(path, label)
    files |= {f"{OWN_FILES}/{file.name}": file for file in path.glob(f"{OWN_FILES}/*")}
    return {name: file.read_bytes() for name, file in files.items()}


def import_check(
    folder: Path, base: Tokenizer, held_out: Sequence[str], limit: float = 0
) -> ReportPart:
    """Compare an imported tokenizer with its runtime. For any other, the part is empty."""
    if not (folder / OWN_FILES).is_dir():
        return ReportPart()
    has_class = names_class(*read_configs(tokenizer_files(folder, "the base")))
    checks = import_module("vocabsmith.outputs.export.checks")
    part: ReportPart = checks.import_check(folder / OWN_FILES, base, held_out, limit, has_class)
    return part


@cache
def _scratch() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="vocabsmith-")
