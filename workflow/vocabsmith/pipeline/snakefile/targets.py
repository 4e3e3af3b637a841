"""Published paths as Snakemake's targets: which job each waits for, and which are up to date."""

import re
from collections.abc import Iterable
from pathlib import Path

from vocabsmith.errors import VocabsmithError
from vocabsmith.pipeline.job import Job
from vocabsmith.pipeline.planning.plan import Plan
from vocabsmith.pipeline.publishing import INDEX_FILES, MARKER, Published, top_level
from vocabsmith.pipeline.snakefile.workarounds import Invocation
from vocabsmith.pipeline.store import published_names


class Targets:
    """What a plan publishes, held against the results folder. Paths start at that folder."""

    def __init__(self, plan: Plan, invocation: Invocation) -> None:
        self._plan, self._root, self._invocation = plan, plan.results.root, invocation
        self.current: set[str] = set()
        """The keys of the closing jobs whose work is published and intact."""
        for result in plan.by_name.values():
            if self._is_published(result.publication):
                self.current.add(result.publication.key)
                if self.folder_of(result.publication).has_passed:
                    self.current.add(result.verdict.key)
        have_passed = all(result.verdict.key in self.current for result in plan.by_name.values())
        if have_passed and self._is_published(plan.conclusion):
            self.current.add(plan.conclusion.key)

    def everything(self) -> list[str]:
        """The marker of the whole run, and each file and folder that it publishes."""
        tops = (f"{n}/{top}" for n in self._plan.by_name for top in top_level(self._places(n)))
        return [str(self._plan.conclusion.marker), *INDEX_FILES, *tops]

    def outdated(self, jobs: list[Job]) -> list[Job]:
        return [job for job in jobs if job.key not in self.current]

    def folder_of(self, job: Job) -> Published:
        """The folder that a job publishes to."""
        return Published((self._root / str(job.marker)).parent)

    def verdict(self, path: str, kind: str) -> Job | None:
        """The job after which `path` is there and has passed. None if no rule stands for it."""
        name, _, inside = path.partition("/")
        if inside and not _overlaps(inside, self._places(name)):
            self._refuse_unplanned(name, inside)
            return None
        if self._kind(path) != kind:
            return None
        result = self._plan.by_name.get(name)
        job = result.verdict if result else self._plan.conclusion
        folder = self.folder_of(result.publication if result else job)
        is_mixed = folder.has_users_files(self._root / path)
        return job if not is_mixed or self._may_be_output(path, job) else None

    def _refuse_unplanned(self, name: str, inside: str) -> None:
        """Raise for a path that the result does not have, unless it may be the user's own."""
        path, invocation = self._root / name / inside, self._invocation
        # Snakemake would take what an earlier config left for an ordinary, finished file.
        is_left_over = _overlaps(inside, published_names(self._root / name))
        is_misspelt = not (invocation.is_module or path.exists() or inside.startswith(MARKER))
        if is_left_over or is_misspelt:
            raise VocabsmithError(
                f"With this config, {name} does not publish {inside}. It publishes "
                f"{', '.join(top_level(self._places(name)))}. Name one of those, or add the "
                "setting that writes it."
            )

    def _may_be_output(self, path: str, verdict: Job) -> bool:
        """Whether a path with something of the user's is safe from Snakemake, which deletes an
        output after a failure and for --delete-all-output. If not, it is only an existing file."""
        invocation, is_current = self._invocation, verdict.key in self.current
        if invocation.schedules_jobs and not is_current and path not in self._plan.by_name:
            return True  # Publishing moves the user's version aside first.
        if not invocation.names(self._root / path) and (
            is_current or not invocation.schedules_jobs
        ):
            return False
        if invocation.schedules_jobs and is_current and not invocation.forces_anything:
            return True  # Its job does not run.
        raise VocabsmithError(
            f"{self._root / path} has something of your own or is a link, and Snakemake may "
            "delete a target or an input. Name another of the result's files, or move yours."
        )

    def _is_published(self, job: Job) -> bool:
        return (self._root / str(job.marker)).exists() and self.folder_of(job).is_intact

    def _places(self, name: str) -> list[str]:
        return ["report.json", *self._plan.by_name[name].publication.settings["names"]]

    def _kind(self, path: str) -> str:
        """Tell a `file` from a `folder` that the plan knows of, and from a `subfolder` of one."""
        name, _, inside = path.partition("/")
        places = list(map(Path, self._places(name))) if name in self._plan.by_name else []
        if (self._root / path).exists():
            is_folder = (self._root / path).is_dir()
        else:
            # A file's name has an extension, or ends in a capital as LICENSE does. The names that
            # users give to results and datasets can too.
            is_named_by_user = places and re.fullmatch(r"(datasets/[^/]+)?", inside)
            is_folder = bool(is_named_by_user) or not re.search(r"\.[^/]*$|[A-Z]$", path)
        is_planned = any(place.is_relative_to(inside) for place in places)
        return ("folder" if is_planned else "subfolder") if is_folder else "file"


def _overlaps(path: str, places: Iterable[str]) -> bool:
    """Whether a path is one of the places, a folder above one or something inside one."""
    own = Path(path)
    return any(own.is_relative_to(place) or Path(place).is_relative_to(own) for place in places)
