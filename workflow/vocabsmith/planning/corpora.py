"""Plan what is made from corpora: word counts and samples."""

from dataclasses import dataclass

from vocabsmith.cache.job import Job
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.planning.context import Context, about
from vocabsmith.planning.graph import Inputs
from vocabsmith.planning.resources import distinct_word_gigabytes
from vocabsmith.planning.sources import Shard, Sources, find_corpus, plan_shards

_FAN_IN = 32


class Corpora:
    """Looks at each corpus once, however many entries use it."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self._sources: dict[str, Sources] = {}
        self._shards: dict[tuple[str, float, str | None], list[Shard]] = {}

    def sources(self, name: str) -> Sources:
        if name not in self._sources:
            with about(f"corpora.{name}"):
                self._sources[name] = find_corpus(self.context, name)
        return self._sources[name]

    def shards(self, name: str, base: Job | None, *, whole: bool = False) -> list[Shard]:
        sources = self.sources(name)
        if sources.content == "text":
            base = None
        elif base is None:
            raise VocabsmithError(
                f"the corpus {name!r} holds {sources.content}, which only a base can turn into "
                "text. Give the entry a base, or use a column of plain text."
            )
        holdout = sources.settings.holdout
        share = 0.0 if whole or isinstance(holdout, str) else holdout
        key = (name, share, base.key if base else None)
        if key not in self._shards:
            self._shards[key] = plan_shards(self.context, sources, share, base)
        return self._shards[key]


@dataclass(frozen=True)
class Text:
    """One entry's corpus, which may be a mix."""

    corpora: Corpora
    name: str
    readers: dict[str, Job | None]
    """By corpus: the tokenizer that turns its messages or ids into text."""

    @classmethod
    def of(
        cls, corpora: Corpora, name: str | None, base: Job | None, earlier: dict[str, Job | None]
    ) -> "Text | None":
        if name is None:
            return None
        names = (corpus.name for corpus in cls(corpora, name, {}).sources())
        return cls(corpora, name, {corpus: earlier.get(corpus) or base for corpus in names})

    @property
    def shares(self) -> dict[str, float]:
        return self.corpora.context.config.corpora[self.name].mix or {self.name: 1}

    @property
    def word_gigabytes(self) -> float:
        shards = [shard for part in self.shares for shard in self._training(part)]
        return distinct_word_gigabytes(sum(shard.estimated_bytes for shard in shards) / 1e9)

    def words(self, front_end: Job) -> Job:
        tables = [
            self._counted(part, self._training(part), "train", front_end) for part in self.shares
        ]
        if len(tables) == 1:
            return tables[0]
        return self._merged(self.name, tables, {"shares": list(self.shares.values())})

    def held_out_words(self, front_end: Job) -> Job:
        tables = [
            self._counted(part, named, "train", front_end)
            if (named := self._named_holdout(part))
            else self._counted(part, self._training(part), "held_out", front_end)
            for part in self.shares
        ]
        return tables[0] if len(tables) == 1 else self._merged(self.name, tables, {})

    def stored_ids(self, tokenizer: Job) -> Job | None:
        """The base's frequencies, if the corpus is its ids already."""
        is_its_own = self.readers.get(self.name) is tokenizer
        if not is_its_own or self.corpora.sources(self.name).content != "input_ids":
            return None
        inputs: Inputs = {"vocabulary": tokenizer, "shards": _jobs(self._training(self.name))}
        return self.corpora.context.graph.add(
            "id_counts", f"Counting ids in {self.name}", {}, inputs
        )

    def samples(self, part: str, most_bytes: int) -> list[Job]:
        """One per corpus of a mix."""
        return [
            self.corpora.context.graph.add(
                "sample",
                f"Sampling {name}",
                {"part": part, "bytes": most_bytes // len(self.shares)},
                {
                    "shards": _jobs(self._training(name)),
                    "holdout": _jobs(self._named_holdout(name)),
                },
                gigabytes=sum(shard.estimated_bytes for shard in self._training(name)) / 1e9,
                context={"corpus": name},
            )
            for name in self.shares
        ]

    def sources(self) -> list[Sources]:
        """Every corpus that is read, holdouts included."""
        parts = [self.corpora.sources(name) for name in self.shares]
        holdouts = [part.settings.holdout for part in parts]
        named = [self.corpora.sources(name) for name in holdouts if isinstance(name, str)]
        return list({sources.name: sources for sources in parts + named}.values())

    def _training(self, name: str) -> list[Shard]:
        return self.corpora.shards(name, self.readers[name])

    def _named_holdout(self, name: str) -> list[Shard]:
        holdout = self.corpora.sources(name).settings.holdout
        return (
            self.corpora.shards(holdout, self.readers[holdout], whole=True)
            if isinstance(holdout, str)
            else []
        )

    def _counted(self, name: str, shards: list[Shard], part: str, front_end: Job) -> Job:
        graph = self.corpora.context.graph
        plan = [(shard, share) for shard in shards for share in range(_shares(shard, part))]
        tables = [
            graph.add(
                "count",
                f"Counting words in {name} ({number} of {len(plan)})",
                {"part": part, "share": [share, _shares(shard, part)]},
                {"shard": shard.job, "front_end": front_end},
                gigabytes=shard.estimated_bytes / shard.shares / 1e9,
            )
            for number, (shard, share) in enumerate(plan, start=1)
        ]
        while len(tables) > _FAN_IN:
            starts = range(0, len(tables), _FAN_IN)
            tables = [self._merged(name, tables[i : i + _FAN_IN], {}, True) for i in starts]
        holdout = shards[0].job.settings["holdout"] if part == "train" else None
        return self._merged(name, tables, {"holdout": holdout})

    def _merged(
        self, name: str, tables: list[Job], settings: Json, is_one_of_many: bool = False
    ) -> Job:
        return self.corpora.context.graph.add(
            "merge",
            f"Merging the counts of {name}",
            settings,
            {"counts": tables},
            gigabytes=0 if is_one_of_many else self.word_gigabytes,
            context={"corpus": name},
        )


def _shares(shard: Shard, part: str) -> int:
    if part == "train":
        return shard.shares
    return max(round(shard.shares * shard.job.settings["holdout"]), 1)


def _jobs(shards: list[Shard]) -> list[Job]:
    return [shard.job for shard in shards]
