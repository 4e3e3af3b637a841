"""Plan a whole config."""

import os
from dataclasses import dataclass
from pathlib import Path

from vocabsmith.config.root import Config
from vocabsmith.errors import VocabsmithError, about
from vocabsmith.jsonfiles import Json
from vocabsmith.pipeline.job import Job
from vocabsmith.pipeline.keys.context import Context, Inputs
from vocabsmith.pipeline.pins import PINNED_LIBRARIES, pins_of, require_pinned
from vocabsmith.pipeline.planning.comparisons import plan_comparison, plan_parallel_comparison
from vocabsmith.pipeline.planning.corpora import Corpora
from vocabsmith.pipeline.planning.entries import EntryPlanner, PlannedEntry
from vocabsmith.pipeline.planning.groups import grouped
from vocabsmith.pipeline.publishing import MARKER, TABLE
from vocabsmith.pipeline.store import STATE, Results
from vocabsmith.report.sections import REPORT_CODE


@dataclass(frozen=True)
class Result:
    publication: Job
    verdict: Job
    """It fails unless the result passed."""


@dataclass(frozen=True)
class Plan:
    results: Results
    jobs: dict[str, Job]
    by_name: dict[str, Result]
    conclusion: Job
    notices: list[str]


def make_plan(
    config: Config, root: Path = Path(), *, is_on_cluster: bool = False, has_conda: bool = False
) -> Plan:
    """Turn a config into jobs. Relative paths to inputs start at `root`."""
    context = Context(config, root, is_on_cluster=is_on_cluster, has_conda=has_conda)
    corpora, graph = Corpora(context), context.graph
    planned: dict[str, PlannedEntry] = {}

    def plan(name: str) -> PlannedEntry:
        if name not in planned:
            others = config.parent_of(name), config.adopted_entry(name)
            base, adopted = (plan(other) if other else None for other in others)
            with about(f"tokenizers.{name}"):
                planned[name] = EntryPlanner(corpora, name, base, adopted).plan()
        return planned[name]

    def closing(
        function: str, title: str, settings: Json, inputs: Inputs, prefix: str, size: float = 0
    ) -> Job:
        details: Json = {"marker": prefix, "is_local": True, "gigabytes": size}
        return graph.add(f"pipeline.jobs.verdicts.{function}", title, settings, inputs, **details)

    try:
        entries = {name: plan(name) for name in config.entries}
    finally:
        context.memory.save()
    if config.pins:
        records = [entry.as_base.record for entry in entries.values()]
        libraries = {library: context.version_of(library) for library in PINNED_LIBRARIES}
        require_pinned(config.pins, pins_of(records, libraries))
    tops = {f"{n}/{p.partition('/')[0]}" for n, e in entries.items() for p in e.published}
    context.refuse_inputs_in(
        [*tops, *(f"{name}/report.json" for name in entries), TABLE, "index.html"]
    )
    by_name = {}
    for name, entry in entries.items():
        if os.path.lexists(folder := context.results.root / name) and not folder.is_dir():
            raise VocabsmithError(
                f"tokenizers.{name}: {folder} is a file or a broken link, where the result's "
                "folder has to be. Move it, or rename the entry."
            )
        # A rule's input is a whole output of another: STORE/RULE/KEY/OUTPUT.
        parts = [path.split("/") for path in entry.published.values()]
        files = {"report": entry.report / "report.json", "files": ["/".join(p[:4]) for p in parts]}
        names = {"names": list(entry.published), "within": ["/".join(p[4:]) for p in parts]}
        size, marker = max(graph.jobs[p[2]].gigabytes for p in parts), f"{name}/{MARKER}"
        job = closing("publish_result", f"Publishing {name}", names, files, marker, size)
        verdict = closing(
            "require_pass", f"Summing up {name}", {}, {"published": job.marker}, f"{STATE}/passed/"
        )
        by_name[name] = Result(job, verdict)
    sweeps = {
        name: [f"{name}-{value}" for value in entry.sweep]
        for name, entry in config.tokenizers.items()
        if entry.sweep
    }
    pages = {
        f"{kind}s": [entry.report / f"{kind}.json" for entry in entries.values()]
        for kind in ("report", "manifest")
    }
    measured = [entry.measured for entry in entries.values()]
    shared, further = plan_comparison(graph, measured)
    pages["parallel"] = [j / "report_part.json" for j in plan_parallel_comparison(graph, measured)]
    index = graph.add(
        "report.index.write_index",
        "Writing the index",
        {"sweeps": sweeps, "members": list(shared.members.items()), "measured": list(further)},
        pages | {"figures": [job / "report_part.json" for job in further.values()]},
        code=["report.index", *REPORT_CODE],
        is_local=True,
    )
    markers = [str(result.publication.marker) for result in by_name.values()]
    inputs: Inputs = {"index": index / "index.html", "table": index / TABLE, "published": markers}
    conclusion = closing("conclude", "Summing up", {}, inputs, MARKER)
    jobs = grouped(graph.jobs, graph.built)
    return Plan(context.results, jobs, by_name, conclusion, context.notices)
