"""A job while it runs: its inputs, opened, and the folder to write to."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from vocabsmith.cache.entry import FACTS, Stored, building
from vocabsmith.cache.folders import Results
from vocabsmith.cache.job import Job
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json


@dataclass(frozen=True)
class Task:
    job: Job
    results: Results
    output: Path

    @property
    def settings(self) -> Json:
        return self.job.settings

    def inputs(self, role: str) -> list[Stored]:
        return [Stored(self.results.root / seal) for seal in self.job.inputs.get(role, [])]

    def input(self, role: str) -> Stored:
        return self.inputs(role)[0]

    def optional_input(self, role: str) -> Stored | None:
        return next(iter(self.inputs(role)), None)


def build_entry(job: Job, results: Results, run: Callable[[Task], Json]) -> None:
    with building(results, results.root / job.output) as folder:
        facts = run(Task(job, results, folder))
        (folder / FACTS).write_text(json.dumps(facts))
        for name, planned in job.watched.items():
            if stamp(Path(name)) != planned:
                raise VocabsmithError(f"{name} changed while the run was reading it. Run again.")


def stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]
