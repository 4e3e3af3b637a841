"""One unit of work: how the plan describes it, and how any host runs it."""

import importlib
import json
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_origin, get_type_hints

import msgspec

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json, serialized
from vocabsmith.pipeline.store import (
    KEY,
    STORE,
    Fingerprint,
    LargeInput,
    Results,
    file_status,
    verified,
)

LARGE_GIGABYTES = 0.25
"""With less input, a job is mostly start-up: it gains nothing from threads or its own node."""


@dataclass(frozen=True)
class Job:
    """One run of a rule."""

    rule: str
    key: str
    """The hash of the code, the settings, the user's files and the inputs' paths."""
    function: str
    """Named from this package down. Its parameters are the settings, the context, and the rule's
    inputs and outputs, each converted to the type that the parameter has."""
    title: str
    settings: Json
    inputs: dict[str, list[str]]
    """By the name that the rule gives them: paths relative to the results folder."""
    context: Json = field(default_factory=dict)
    """What the job needs but its result does not depend on, such as where a source lies."""
    user_files: list[Fingerprint] = field(default_factory=list)
    gigabytes: float = 0
    """Of input. The rule works out its resources from this."""
    tokens: int = 0
    """About how many a model has to read, for the rule to work out its time."""
    is_local: bool = False
    is_heavy: bool = False
    """Whether it uses torch or datasets."""
    downloads: bool = False
    """Whether it uses the network."""
    group: str | None = None
    marker: str | None = None
    """For a job that writes outside the store: the one file that Snakemake watches."""

    @property
    def folder(self) -> str:
        return f"{STORE}/{self.rule}/{self.key}"

    @property
    def is_verdict(self) -> bool:
        """Whether its message sums up results, and its failure means that a check failed."""
        return self.rule in ("require_pass", "conclude")

    @property
    def upstream_keys(self) -> set[str]:
        paths = (path for paths in self.inputs.values() for path in paths)
        return {re.findall(KEY, path)[-1] for path in paths}

    def __truediv__(self, output: str) -> str:
        return f"{self.folder}/{output}"

    def run(self, results: Results, files: dict[str, list[Path]]) -> str | None:
        """Call the function on the rule's `files`, by name. Returns any message for the user."""
        if unnamed := self.inputs.keys() - files.keys():
            raise TypeError(f"the rule {self.rule} does not pass its job {sorted(unnamed)}")
        if self.marker:
            return self._call(results, files)
        folder, statuses = results.root / self.folder, self._user_file_statuses()
        with results.building(folder) as draft:
            drafted = {
                name: [draft / path.name if path.parent == folder else path for path in paths]
                for name, paths in files.items()
            }
            message = self._call(results, drafted)
            for path, status in statuses.items():
                if file_status(path) != status:
                    raise VocabsmithError(f"{path} changed while it was being read. Run again.")
        return message

    def clear(self, results: Results) -> None:
        """Remove the job's folder. Snakemake removes only the outputs in it before a job runs."""
        shutil.rmtree(results.root / self.folder, ignore_errors=True)

    def _user_file_statuses(self) -> dict[Path, list[int]]:
        statuses = {file.path: file_status(file.path) for file in self.user_files}
        for file in self.user_files:
            if not file.holds(statuses[file.path]):
                raise VocabsmithError(f"{file.path} changed after the run began. Run again.")
        return statuses

    def _call(self, results: Results, files: dict[str, list[Path]]) -> str | None:
        module, _, name = f"vocabsmith.{self.function}".rpartition(".")
        function = getattr(importlib.import_module(module), name)
        types = get_type_hints(function)

        def decode(kind: Any, value: Any) -> Any:
            if kind is Path:
                is_stored = Path(value).is_relative_to(results.store)
                return verified(Path(value)) if is_stored else Path(value)
            return kind(Path(value)) if issubclass(kind, LargeInput) else kind.model_validate(value)

        given = self.settings | self.context
        for name, paths in files.items():
            is_list = get_origin(types[name]) is list
            given[name] = paths if is_list else next(iter(paths), given.get(name))
        arguments = {
            name: msgspec.convert(value, types[name], dec_hook=decode)
            for name, value in json.loads(serialized(given)).items()
        }
        message: str | None = function(**arguments)
        return message
