"""The corpora of one entry, and the samples of them that its checks and figures are made on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from vocabsmith.config.corpus import Corpus, is_url
from vocabsmith.config.entry import Entry
from vocabsmith.config.step import RECORDED_DOCUMENTS
from vocabsmith.corpus import Part
from vocabsmith.corpus.downloads import redacted
from vocabsmith.corpus.sample import distinct_members
from vocabsmith.jsonfiles import Json
from vocabsmith.pipeline.job import Job
from vocabsmith.pipeline.planning.corpora import (
    Corpora,
    EntryTokenizers,
    OrderedCorpus,
    PlannedCorpus,
)
from vocabsmith.pipeline.planning.parallel import PlannedParallel, plan_parallel
from vocabsmith.pipeline.planning.shards import PlannedShard


@dataclass(frozen=True)
class PlannedSamples:
    """The sample files of several corpora. A job reads them as `Samples`."""

    members: dict[str, list[str]]
    """The members of each corpus. One that is not a mix is its own only member."""
    paths: dict[str, str]
    """The file of each member."""
    own: str | None = None
    """The corpus that the entry is fitted to."""

    @property
    def files(self) -> list[str]:
        return [self.paths[name] for name in distinct_members(self.members)]

    @property
    def own_paths(self) -> dict[str, str]:
        return {name: self.paths[name] for name in self.members.get(self.own or "", [])}

    def only(self, corpora: list[str]) -> Self:
        return replace(self, members={name: self.members[name] for name in corpora}, own=None)

    def with_members_apart(self) -> Self:
        """Add each member of a mix as a corpus of its own."""
        apart = {name: [name] for names in self.members.values() for name in names}
        return replace(self, members=self.members | apart)


class EntryCorpora:
    """Every corpus that one entry names, read with that entry's tokenizers."""

    def __init__(
        self,
        corpora: Corpora,
        entry: Entry,
        base: str | None,
        readers: Mapping[str, str | None],
        earlier: Sequence["EntryCorpora"],
    ) -> None:
        """Find the entry's corpora.

        `readers` are those of the entry that this one is based on. `earlier` belong to the
        entries that it is based on or adopts.
        """
        self.tokenizers = EntryTokenizers()
        self.all = corpora = corpora.for_entry(self.tokenizers)
        self._entry, self._earlier = entry, earlier
        self._sample_bytes = int(entry.checks.sample_mb * 1e6)
        self.members = {m.name: m for name in entry.corpus_names for m in corpora.members(name)}
        self.readers = {**readers, **{name: readers.get(name) or base for name in self.members}}
        """The tokenizer that turns each corpus's ids or messages into text. Stored ids stay those
        of the first base that read them."""
        self.own = None
        if entry.corpus:
            enough = max((s.documents_needed for s in entry.chain), default=RECORDED_DOCUMENTS)
            self.own = PlannedCorpus(
                corpora,
                entry.corpus,
                self.readers,
                enough,
                entry.measures_model,
                entry.needs_parallel,
            )
        self._own_members = list(corpora.shares(entry.corpus)) if entry.corpus else []
        self._fitted: set[str] = set(self._own_members).union(*(one._fitted for one in earlier))
        self.steered_by = {entry.corpus} if entry.needs_parallel else set[str | None]()
        """The mixes whose parallel texts have shaped this entry or an earlier one."""
        self.steered_by.update(*(one.steered_by for one in earlier))

    def parallel_texts(self) -> dict[str, PlannedParallel]:
        """Plan the parallel texts of each mix that the entry names."""
        return {
            name: PlannedParallel(
                list(texts),
                plan_parallel(PlannedCorpus(self.all, name, self.readers)),
                name in self.steered_by,
                not self._fitted.isdisjoint(texts.values()),
            )
            for name in self._entry.corpus_names
            if (texts := self.all.parallel(name))
        }

    def render_chats_with(self, tokenizer: str | None) -> None:
        chats = (name for name, member in self.members.items() if member.content == "messages")
        self.readers.update(dict.fromkeys(chats, tokenizer))

    def in_order(
        self, name: str, chat_reader: str | None, marked_roles: list[str]
    ) -> list[OrderedCorpus]:
        """Return a corpus's members and then their named holdouts, each in its own order."""
        return self.all.in_order(name, self.readers, chat_reader, marked_roles)

    def held_out(self) -> list[str]:
        """Return the sample files that checks use: one for each member of the entry's corpus."""
        return list(_paths(self.sample_jobs()).values())

    def training(self, most_bytes: int) -> list[str]:
        """Return sample files of the training text, one for each member."""
        jobs = self.own.samples("train", most_bytes) if self.own else {}
        return list(_paths(jobs).values())

    def for_tokenizer(self) -> PlannedSamples:
        """Return the samples of the entry's corpus and of its `test_on` corpora."""
        entry = self._entry
        members = {c: list(self.all.shares(c)) for c in (entry.corpus, *entry.test_on) if c}
        return PlannedSamples(members, _paths(self.sample_jobs() | self.test_jobs()), entry.corpus)

    def for_model(self) -> PlannedSamples:
        """Return samples of text that the result has not seen, to measure its model on."""
        entry = self._entry
        tested = entry.test_on if entry.measures_model else []
        jobs = self.sample_jobs(is_for_model=True)
        jobs |= self.test_jobs(is_for_model=True) if tested else {}
        # With `holdout: 0` and `test_on`, the user has chosen to measure on that other text.
        own = [n for n in self._own_members if self.members[n].settings.holdout or not tested]
        members = {entry.corpus: own} if entry.corpus and own else {}
        members |= {corpus: list(self.all.shares(corpus)) for corpus in tested}
        return PlannedSamples(members, _paths(jobs), entry.corpus if own else None)

    def sample_jobs(self, *, is_for_model: bool = False) -> dict[str, Job]:
        """Return the job that samples the held-out text of each member of the entry's corpus."""
        if self.own is None:
            return {}
        seen = self._seen()
        return self.own.samples("held_out", self._sample_bytes, seen, is_for_model=is_for_model)

    def test_jobs(self, *, is_for_model: bool = False) -> dict[str, Job]:
        """Return the job that samples each further member of the `test_on` corpora."""
        names = (name for corpus in self._entry.test_on for name in self.all.shares(corpus))
        jobs: dict[str, Job] = {}
        for name in (name for name in names if name not in self._own_members):
            part: Part | None = "held_out" if name in self._fitted else None
            jobs |= PlannedCorpus(self.all, name, self.readers).samples(
                part, self._sample_bytes, self._seen(), is_for_model=is_for_model
            )
        return jobs

    def stored_id_jobs(self) -> dict[str, Job]:
        """Return a job that samples each corpus of ids, to tell whether those are the base's."""
        own = self.sample_jobs()
        return {
            name: own.get(name)
            or PlannedCorpus(self.all, name, self.readers).samples("held_out", 1)[name]
            for corpus in self._entry.corpus_names
            for name in self.all.shares(corpus)
            if self.members[name].content == "input_ids"
        }

    def settings(self) -> Json:
        """Return the settings of each corpus, for the manifest."""
        names, corpora = [*self._entry.corpus_names, *self.members], self.all.context.config.corpora
        return {name: _recorded(corpora[name]) for name in names}

    def _seen(self) -> list[list[PlannedShard]]:
        """Return the shards of each corpus that this entry or an earlier one is fitted to."""
        before = [shards for one in self._earlier for shards in one._seen()]
        own = self.own.training if self.own else []
        return [*before, *(shards for shards in own if shards not in before)]


def _paths(jobs: Mapping[str, Job]) -> dict[str, str]:
    return {name: job / "sample.json" for name, job in jobs.items()}


def _recorded(corpus: Corpus) -> Json:
    settings = corpus.model_dump(exclude_defaults=True, exclude={"shard_mb"})
    if corpus.files:
        settings["files"] = [redacted(item) if is_url(item) else item for item in corpus.files]
    return settings
