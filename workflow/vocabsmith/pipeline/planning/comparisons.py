"""Plan the figures of tokenizers on corpora that they were not fitted to."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from vocabsmith.config.entry import Entry
from vocabsmith.outputs.output import ResultPlan
from vocabsmith.pipeline.job import Job
from vocabsmith.pipeline.keys.context import Graph
from vocabsmith.pipeline.planning.parallel import PlannedParallel
from vocabsmith.pipeline.planning.samples import PlannedSamples


@dataclass(frozen=True)
class Measured:
    """An entry's two tokenizers, and the text that its report has figures on."""

    name: str
    tokenizers: dict[str, str | None]
    samples: PlannedSamples
    measures_model: bool
    """If so, a small corpus is held out by passage."""
    parallel: dict[str, PlannedParallel]

    def measure(self, graph: Graph, samples: PlannedSamples, title: str) -> Job:
        """Add a job that measures both tokenizers on `samples`."""
        return graph.add(
            "checks.metrics.measure_tokenizer",
            f"Measuring {self.name} on {title}",
            {"members": samples.members},
            {**self.tokenizers, "samples": samples.files},
        )

    def measure_parallel(self, graph: Graph, mixes: dict[str, PlannedParallel]) -> Job:
        """Add a job that counts what the parallel texts of these mixes cost."""
        known = [(n, m.members, m.is_training_text, m.has_steered) for n, m in mixes.items()]
        return graph.add(
            "checks.parallel_costs.measure_parallel",
            f"Measuring {self.name} on parallel texts",
            {"mixes": known},
            {**self.tokenizers, "texts": [one.unseen for one in mixes.values()]},
        )


def plan_test_on(entry: Entry, result: ResultPlan) -> Measured:
    """Add the figures on the entry's `test_on` corpora to its report."""
    samples = result.corpora.for_tokenizer()
    parallel = result.corpora.parallel_texts()
    measured = Measured(result.name, result.tokenizers, samples, entry.measures_model, parallel)
    if parallel:
        result.add_to_report(measured.measure_parallel(result.context.graph, parallel), "parallel")
    for name, job in result.corpora.test_jobs().items():
        result.add_to_report(job, "samples", name)
    every, own = samples.with_members_apart(), {samples.own, *samples.own_paths}
    if others := [name for name in every.members if name not in own]:
        job = measured.measure(result.context.graph, every.only(others), ", ".join(others))
        result.add_to_report(job, "corpora")
    return measured


def plan_comparison(graph: Graph, entries: list[Measured]) -> tuple[PlannedSamples, dict[str, Job]]:
    """Choose one sample of each corpus for all entries, and plan the figures that they lack on it.

    A corpus that any entry was fitted to is taken as that entry holds it out. Entries that measure
    their model come last, since the others are fitted to the passages that those hold out.
    """
    paths: dict[str, str] = {}
    members: dict[str, list[str]] = {}
    for samples in (entry.samples for entry in sorted(entries, key=lambda e: e.measures_model)):
        paths = samples.own_paths | paths
    for samples in (entry.samples for entry in entries):
        paths, members = samples.paths | paths, members | samples.with_members_apart().members
    shared, jobs = PlannedSamples(members, paths), {}
    for entry in entries:
        if lacking := _lacking(entry.samples.with_members_apart(), members, paths):
            jobs[entry.name] = entry.measure(graph, shared.only(lacking), "the other corpora")
    return shared, jobs


def plan_parallel_comparison(graph: Graph, entries: list[Measured]) -> list[Job]:
    """Plan each entry's figures on all parallel texts, on the rows that steered no entry."""
    named = (pair for entry in entries for pair in entry.parallel.items())
    mixes = dict(sorted(named, key=lambda pair: pair[1].has_steered))

    def as_known_to(entry: Measured) -> dict[str, PlannedParallel]:
        seen = {name for name, one in entry.parallel.items() if one.is_training_text}
        return {name: replace(one, is_training_text=name in seen) for name, one in mixes.items()}

    return [entry.measure_parallel(graph, as_known_to(entry)) for entry in entries if mixes]


def _lacking(
    own: PlannedSamples, members: Mapping[str, list[str]], paths: Mapping[str, str]
) -> list[str]:
    return [
        corpus
        for corpus, names in members.items()
        if corpus not in own.members or any(own.paths[name] != paths[name] for name in names)
    ]
