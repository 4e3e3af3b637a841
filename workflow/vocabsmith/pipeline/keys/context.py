"""What every part of planning works with: the graph of jobs, and what is known of the inputs."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

from vocabsmith.config.root import Config
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.pipeline.job import Job
from vocabsmith.pipeline.keys.code_versions import code_version, conda_versions, installed_version
from vocabsmith.pipeline.keys.fingerprints import Fingerprints
from vocabsmith.pipeline.keys.memory import Memory
from vocabsmith.pipeline.keys.remotes import Remotes
from vocabsmith.pipeline.store import (
    STATE,
    STORE,
    DamagedFile,
    Fingerprint,
    Results,
    digest,
    published_names,
    verified,
)

Inputs: TypeAlias = Mapping[str, str | Sequence[str] | None]


class Graph:
    """The jobs of a plan."""

    def __init__(self, results: Results, environment: str = "") -> None:
        """Start empty. `environment` sets apart the keys of jobs with other libraries."""
        self.results, self._environment = results, environment
        self.jobs: dict[str, Job] = {}
        """By key, each after those that it reads."""
        self.built: set[str] = set()
        """The keys of the jobs that were run while planning. They have no rule."""

    def add(
        self,
        function: str,
        title: str,
        settings: Json | None = None,
        inputs: Inputs | None = None,
        *,
        rule: str | None = None,
        code: Sequence[str] | None = None,
        marker: str | None = None,
        **details: Any,
    ) -> Job:
        """Add a job, unless the graph has one with its key, and return it.

        By default the rule has the function's name, and `code` is the function's module.
        A `marker` gets the key as its ending. `details` are further fields of the job, of which
        only the content of `user_files` goes into the key."""
        module, _, name = function.rpartition(".")
        modules = [module] if code is None else code
        is_heavy = details.get("is_heavy", False)
        version = modules and code_version(*modules, is_heavy=is_heavy) + self._environment
        lists = {
            role: [given] if isinstance(given, str) else list(given)
            for role, given in (inputs or {}).items()
            if given
        }
        contents = [file.stand_in or file.sha256 for file in details.get("user_files", ())]
        key = digest([rule or name, version, settings, lists, contents])
        details["marker"] = marker and marker + key
        if key not in self.jobs:
            self.jobs[key] = Job(
                rule or name, key, function, title, settings or {}, lists, **details
            )
        return self.jobs[key]

    def build_now(self, job: Job, **outputs: str) -> Path:
        """Run a quick job while planning, unless the store has it. Returns its folder."""
        folder = self.results.root / job.folder
        if job.key not in self.built:
            if folder.exists():
                with suppress(DamagedFile):
                    verified(folder)
            if not folder.exists():
                job.run(self.results, {name: [folder / file] for name, file in outputs.items()})
            self.built.add(job.key)
        return folder


class Context:
    """One planning: its config, its graph, and what it has found out about the inputs."""

    def __init__(
        self, config: Config, root: Path, *, is_on_cluster: bool = False, has_conda: bool = False
    ) -> None:
        self.config = config
        self.is_on_cluster = is_on_cluster
        """Whether jobs may run on other machines than this one."""
        self.root = root
        """Where relative paths to inputs start."""
        self.results = Results(Path(config.results))
        self.graph = Graph(self.results, digest(conda_versions()) if has_conda else "")
        self.version_of = conda_versions().get if has_conda else installed_version
        """The version of a library that the jobs have."""
        self.memory = Memory(self.results)
        self.files = Fingerprints(self.results, self.memory)
        self.notices: list[str] = []
        """What the console says before the first job starts."""
        self.remotes = Remotes(self.memory, self.notices, config.pins)

    def fingerprints(
        self, paths: list[Path], setting: str, *, may_stand_in: bool = False
    ) -> list[Fingerprint]:
        """Fingerprint the user's files, and refuse any in the cache or in a replaced result."""
        if _first_within(paths, self._rewritten):
            raise _rewritten(setting)
        return self.files.of(paths, may_stand_in=may_stand_in)

    def refuse_inputs_in(self, places: Iterable[str]) -> None:
        """Refuse an input that lies in one of the `places` that this run publishes."""
        paths = {file.path for job in self.graph.jobs.values() for file in job.user_files}
        if found := _first_within(sorted(paths), self._prefixes(places)):
            raise _rewritten(str(found))

    @cached_property
    def _rewritten(self) -> tuple[str, ...]:
        root = self.results.root
        published = {
            f"{entry}/{name.partition('/')[0]}"
            for entry in self.config.entries
            for name in ("previous", *published_names(root / entry))
        }
        return self._prefixes([STORE, STATE, *published])

    def _prefixes(self, places: Iterable[str]) -> tuple[str, ...]:
        return tuple(f"{(self.results.root / place).resolve()}{os.sep}" for place in places)

    def download(self, title: str, pinned: Json, names: list[str], gigabytes: float) -> str:
        """Plan the download of these files of a Hub model, and return their folder's path.

        `pinned` has the model's `repository` and `commit`.
        """
        job = self.graph.add(
            "hub.download_model",
            f"Downloading {title}",
            {**pinned, "names": names},
            code=(),  # No upgrade fetches it again.
            gigabytes=gigabytes,
            is_local=True,
            downloads=True,
        )
        return job / "model"


def _first_within(paths: Sequence[Path], prefixes: tuple[str, ...]) -> Path | None:
    folders = {folder: folder.resolve() for folder in {path.parent for path in paths}}
    inside = (p for p in paths if f"{folders[p.parent]}/{p.name}/".startswith(prefixes))
    return next(inside, None)


def _rewritten(what: str) -> VocabsmithError:
    return VocabsmithError(
        f"{what} is in a place that this run rewrites. Copy it elsewhere, or change `results`; "
        "or, for a base, name the entry instead of its folder."
    )
