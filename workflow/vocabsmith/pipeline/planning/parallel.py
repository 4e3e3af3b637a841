"""Plan a mix's parallel texts."""

from dataclasses import dataclass

from vocabsmith.pipeline.job import Job
from vocabsmith.pipeline.planning.corpora import PlannedCorpus


@dataclass(frozen=True)
class PlannedParallel:
    members: list[str]
    job: Job
    has_steered: bool
    """Whether `fair` went by a part of the texts."""
    is_training_text: bool

    @property
    def unseen(self) -> str:
        """The path of the rows to measure on."""
        return self.job / ("held_out.json" if self.has_steered else "whole.json")


def plan_parallel(mix: PlannedCorpus) -> Job:
    """Add the job that reads the parallel texts of a mix."""
    corpora = mix.corpora
    names = list(corpora.parallel(mix.name).values())
    shards = [corpora.shards(n, mix.readers[n], whole=True, in_order=True) for n in names]
    shards += mix.training
    return corpora.context.graph.add(
        "corpus.parallel.read_parallel",
        f"Reading the parallel texts of {mix.name}",
        {"shard_counts": list(map(len, shards))},
        {"shards": [shard.path for some in shards for shard in some]},
        gigabytes=mix.gigabytes,
        context={"mix": mix.name, "names": names},
    )
