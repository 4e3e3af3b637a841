"""Plan a whole config."""

from dataclasses import dataclass
from pathlib import Path

from vocabsmith.cache.folders import PUBLISHED, Results
from vocabsmith.cache.job import Job
from vocabsmith.cache.publishing import is_intact
from vocabsmith.config.root import Config
from vocabsmith.planning.context import Context, about
from vocabsmith.planning.corpora import Corpora
from vocabsmith.planning.entries import Origin, plan_entry


@dataclass(frozen=True)
class Plan:
    results: Results
    jobs: dict[str, Job]
    conclusion: Job
    notices: list[str]

    @property
    def publications(self) -> list[Job]:
        return [job for job in self.jobs.values() if job.stage == "publish"]

    def write(self) -> None:
        """Put each job where the host that runs it will look."""
        for job in self.jobs.values():
            self.results.write_job(job)
        markers = [self.results.root / job.output for job in self.publications]
        conclusion = self.results.root / self.conclusion.output
        for marker in (*markers, conclusion):
            if not is_intact(marker.parent):
                marker.unlink(missing_ok=True)
                conclusion.unlink(missing_ok=True)


def make_plan(config: Config, root: Path = Path()) -> Plan:
    context = Context(config, root)
    corpora = Corpora(context)
    planned: dict[str, Origin] = {}

    def plan(name: str) -> Origin:
        if name not in planned:
            parent = config.parent_of(name)
            origin = plan(parent) if parent else None
            with about(f"tokenizers.{name}"):
                planned[name] = plan_entry(corpora, name, origin)
        return planned[name]

    try:
        entries = [plan(name) for name in config.entries]
    finally:
        context.memory.save()
    reports = [entry.report for entry in entries if entry.report]
    sweeps = {
        name: [f"{name}-{value}" for value in entry.sweep]
        for name, entry in config.tokenizers.items()
        if entry.sweep
    }
    graph = context.graph
    index = graph.add("index", "Writing the index", {"sweeps": sweeps}, {"reports": reports})
    publications = [entry.publication for entry in entries if entry.publication]
    conclusion = graph.add(
        "conclude",
        "Summing up",
        inputs={"index": index, "reports": reports, "publications": publications},
        output=lambda key: f"{PUBLISHED}{key}",
    )
    return Plan(context.results, graph.grouped_jobs(), conclusion, context.remotes.notices)
