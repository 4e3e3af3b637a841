"""One run, as the submitting process sees it: the plan, and the results folder kept true to it."""

import atexit
import os
import re
import sys
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from vocabsmith import workarounds
from vocabsmith.config.root import Config
from vocabsmith.config.validation import validate
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json, serialized
from vocabsmith.model.files import CARD
from vocabsmith.pipeline.display import Display
from vocabsmith.pipeline.job import Job
from vocabsmith.pipeline.messages import Messages
from vocabsmith.pipeline.plan import make_plan
from vocabsmith.pipeline.publishing import TABLE, Published
from vocabsmith.pipeline.store import CHECKSUMS, STORE, write_atomically
from vocabsmith.pipeline.workers import Workers
from vocabsmith.reading.config_files import read_config


class Run:
    def __init__(self, workflow: Any, config: Json, root: Path) -> None:
        settings = _settings(workflow, config)
        root = Path() if root.samefile(".") else root
        self.plan = plan = make_plan(settings, root, is_on_cluster=bool(workflow.nodes))
        self._workflow, self._root = workflow, plan.results.root
        self._publications = [result.publication for result in plan.by_name.values()]
        self._messages = Messages(plan.results)
        self._display = Display.take_over(workflow, self._messages)
        self._in_dag: list[Job] = []
        self._workers: Workers | None = None
        self.target = str(self._marker(plan.conclusion))
        self.places = {"index.html", TABLE} | {
            f"{name}/{place}"
            for name, result in plan.by_name.items()
            for place in ("report.json", *result.publication.settings["names"])
        }
        """What is published, from the results folder down."""
        times = self._drop_stale_markers()
        if not (workflow.output_settings.dryrun or workarounds.is_describing_jobs()):
            # Someone else's workflow may run for days on results that are finished.
            is_own = workflow.modifier.is_main_snakefile()
            awaited = [plan.conclusion] if is_own else self._publications
            if any(job.key not in times for job in awaited):
                plan.results.lock(plan.conclusion.key)
            for job in plan.jobs.values():
                write_atomically(plan.results.job_file(job.key), serialized(job))
            write_atomically(plan.results.state / "target", self.target)
        self._prepare_for_snakemake(times)
        if workarounds.is_deleting_outputs():
            atexit.register(self._delete_published)
        for notice in plan.notices:
            print(notice, file=sys.stderr)

    def is_folder(self, path: str) -> bool:
        """What is not there yet is judged by its name. A file's has an extension, or ends in a
        capital as LICENSE does."""
        if (self._root / path).exists():
            return (self._root / path).is_dir()
        if path in self.places:
            is_file = re.fullmatch(
                rf"index\.html|summary\.csv|[^/]+/(model/{CARD}|export/.*\..*)", path
            )
            return not is_file and "." not in path.split("/")[1]
        return path in self.plan.by_name or not re.search(r"\.[^/]*$|[A-Z]$", path)

    def verdict(self, path: str) -> Job:
        result = self.plan.by_name.get(path.partition("/")[0])
        return result.verdict if result else self.plan.conclusion

    def request(self, job: Job) -> Path:
        return self.plan.results.state / "requests" / job.key

    def started(self) -> None:
        self._in_dag = self._asked_for(self._publications)
        self._messages.start_collecting(displayed=self._display is not None)
        if not Path(self.target).exists():
            Published(self._root).withdraw()
        for folder in self._unpublished(self._publications):
            folder.mark_outdated()
        if not self._workflow.nodes:
            self._workers = Workers(self.plan.jobs)
            atexit.register(self._workers.close)
        if self._display:
            self._display.start()

    def ended(self, *, failed: bool) -> None:
        if self._workers:
            self._workers.close()
        if self._display:
            self._display.stop()
        news = []
        for folder in self._unpublished(self._in_dag if failed else []):
            # On a full disk, the note from the start of the run has to do.
            with suppress(OSError):
                news += folder.set_aside()
        for message in (*self.plan.notices, *news, *self._messages.collected(self.plan.jobs)):
            print(f"\n{message}", file=sys.stderr, flush=True)

    def _asked_for(self, jobs: list[Job]) -> list[Job]:
        keys = {job.wildcards_dict.get("key") for job in getattr(self._workflow.dag, "jobs", ())}
        return [job for job in jobs if job.key in keys]

    def _delete_published(self) -> None:
        """Finish --delete-all-output. Of what is published, Snakemake knows only the markers."""
        dry_run = self._workflow.output_settings.dryrun
        for job in self._asked_for([*self._publications, self.plan.conclusion]):
            folder = Published(self._marker(job).parent)
            for item, is_unchanged in folder.contents().items():
                deleting = f"{'Would delete' if dry_run else 'Deleting'} {item}"
                print(
                    deleting if is_unchanged else f"Keeping {item}, which you changed.",
                    file=sys.stderr,
                )
            if not dry_run:
                folder.remove()

    def _marker(self, job: Job) -> Path:
        return self._root / str(job.marker)

    def _unpublished(self, jobs: list[Job]) -> list[Published]:
        return [Published(m.parent) for m in map(self._marker, jobs) if not m.exists()]

    def _drop_stale_markers(self) -> dict[str, int]:
        """Returns, for each job whose files are published and intact, when they were written."""
        times: dict[str, int] = {}
        conclusion = self.plan.conclusion
        for job in (*self._publications, conclusion):
            marker = self._marker(job)
            is_due = job is not conclusion or len(times) == len(self._publications)
            if is_due and marker.exists() and (time := Published(marker.parent).earliest_time()):
                times[job.key] = time
            else:
                marker.unlink(missing_ok=True)
        for result in self.plan.by_name.values():
            folder = Published(self._marker(result.publication).parent)
            if result.publication.key in times and folder.has_passed:
                times[result.verdict.key] = times[result.publication.key]
            else:
                self._marker(result.verdict).unlink(missing_ok=True)
        return times

    def _prepare_for_snakemake(self, times: dict[str, int]) -> None:
        outputs = {key: self._outputs(job) for key, job in self.plan.jobs.items()}
        for job in (self.plan.conclusion, *(r.verdict for r in self.plan.by_name.values())):
            if job.key not in times or not self.request(job).exists():
                write_atomically(self.request(job), uuid.uuid4().hex)
            if job.key in times:
                outputs[job.key].append(str(self.request(job)))
        jobs = ((j.key, outputs[j.key], j.upstream_keys) for j in reversed(self.plan.jobs.values()))
        workarounds.put_times_in_order(jobs, times)
        workarounds.spare_published_outputs()

    def _outputs(self, job: Job) -> list[str]:
        if job.marker:
            return [str(self._marker(job))]
        with suppress(OSError), os.scandir(f"{self._root}/{job.folder}") as found:
            return [item.path for item in found if item.name != CHECKSUMS]
        return []


def _settings(workflow: Any, config: Json) -> Config:
    # Snakemake has read these already, but lets a repeated key pass.
    for file in (workflow.modifier.is_main_snakefile() and workflow.overwrite_configfiles) or ():
        if not re.search(rb"__use_yte__", Path(file).read_bytes()):
            read_config(Path(file))
    settings = validate(Config, config)
    if workflow.modifier.modify_path(path := f"{settings.results}/{STORE}/") != path:
        raise VocabsmithError(
            "vocabsmith's jobs write to the folder named by its `results` setting, so a module's "
            "`prefix` or `replace_prefix`, or a default storage provider, cannot move them. Remove "
            "that, and set `results` in vocabsmith's config."
        )
    return settings
