"""Plan the figures of tokenizers on corpora that they were not fitted to."""

from collections.abc import Mapping
from dataclasses import dataclass

from vocabsmith.outputs.output import PlannedSamples
from vocabsmith.pipeline.job import Job
from vocabsmith.pipeline.keys.context import Graph


@dataclass(frozen=True)
class Measured:
    """An entry's two tokenizers, and the text that its report has figures on."""

    name: str
    tokenizers: dict[str, str | None]
    samples: PlannedSamples
    is_evaluated: bool
    """Whether it has `evaluate`, under which a small corpus is held out by passage."""

    def measure(self, graph: Graph, samples: PlannedSamples, title: str) -> Job:
        return graph.add(
            "checks.metrics.measure_tokenizer",
            f"Measuring {self.name} on {title}",
            {"members": samples.members},
            {**self.tokenizers, "samples": samples.files},
        )


def plan_comparison(graph: Graph, entries: list[Measured]) -> tuple[PlannedSamples, dict[str, Job]]:
    """One text per corpus for all entries, and the jobs for the figures that their reports lack.

    A corpus that any entry was fitted to is taken as that entry holds it out. Entries with
    `evaluate` come last, since the others are fitted to the passages that those hold out.
    """
    paths: dict[str, str] = {}
    members: dict[str, list[str]] = {}
    for samples in (entry.samples for entry in sorted(entries, key=lambda e: e.is_evaluated)):
        own = samples.members[samples.own] if samples.own else []
        paths = {name: samples.paths[name] for name in own} | paths
    for samples in (entry.samples for entry in entries):
        paths, members = samples.paths | paths, members | samples.with_members_apart().members
    shared, jobs = PlannedSamples(members, paths), {}
    for entry in entries:
        if lacking := _lacking(entry.samples.with_members_apart(), members, paths):
            jobs[entry.name] = entry.measure(graph, shared.only(lacking), "the other corpora")
    return shared, jobs


def _lacking(
    own: PlannedSamples, members: Mapping[str, list[str]], paths: Mapping[str, str]
) -> list[str]:
    return [
        corpus
        for corpus, names in members.items()
        if corpus not in own.members or any(own.paths[name] != paths[name] for name in names)
    ]
