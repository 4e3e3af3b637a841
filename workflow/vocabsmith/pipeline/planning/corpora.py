"""Plan what is made from corpora: word counts and samples."""

from collections import ChainMap
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from vocabsmith.config.corpus import Content
from vocabsmith.config.step import RECORDED_DOCUMENTS
from vocabsmith.corpus import Part
from vocabsmith.errors import VocabsmithError, about
from vocabsmith.jsonfiles import Json
from vocabsmith.pipeline.job import Job
from vocabsmith.pipeline.keys.context import Context
from vocabsmith.pipeline.planning.shards import PlannedShard, plan_dedup, plan_shards
from vocabsmith.pipeline.planning.sources import FoundCorpus, find_corpus

_FAN_IN = 32
# A larger corpus has enough documents to hold out, and would take long to write anew.
_SMALL_CORPUS_BYTES = 256 << 20
_SMALL_CORPUS_HOLDOUT = 0.2


@dataclass
class EntryTokenizers:
    """What reading and sampling have to know of an entry's tokenizers. Planning fills it in."""

    ends: list[str] = field(default_factory=list)
    """Their end-of-text tokens."""
    front_ends: list[str] = field(default_factory=list)
    """Paths. Between them, these have all the special tokens."""
    speller: str | None = None
    """The path of one that has all the result's characters, unless a step learns some."""


@dataclass(frozen=True)
class OrderedCorpus:
    """A corpus that is not a mix, with its shards in the order of its documents."""

    name: str
    content: Content
    is_holdout: bool
    shards: list[PlannedShard]


class Corpora:
    """The config's corpora. Each is looked at once, however many entries use it."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.tokenizers = EntryTokenizers()
        self._members: dict[str, FoundCorpus] = {}
        self._shards: dict[tuple[Any, ...], list[PlannedShard]] = {}
        self.counted: dict[tuple[str, str, str, int], str] = {}
        """By first shard, part, front end and `enough`: the path of the word counts."""

    def for_entry(self, tokenizers: EntryTokenizers) -> Self:
        """Return a view that reads the corpora for one entry, and shares all that is known."""
        view = copy(self)
        view.tokenizers = tokenizers
        return view

    def member(self, name: str) -> FoundCorpus:
        if name not in self._members:
            with about(f"corpora.{name}"):
                self._members[name] = find_corpus(self.context, name)
        return self._members[name]

    def hashes(self, pending: list[str]) -> list[str]:
        paths = ChainMap(*(member.hashes for member in self._members.values()))
        return list(dict.fromkeys(paths[one] for one in pending))

    def shares(self, name: str) -> dict[str, float]:
        return self.context.config.corpora[name].mix or {name: 1}

    def parallel(self, name: str) -> dict[str, str]:
        """The parallel text of each member, in the order of the mix. Most corpora have none."""
        given = self.context.config.corpora[name].parallel
        return {member: given[member] for member in self.shares(name) if member in given}

    def members(self, name: str) -> list[FoundCorpus]:
        """Every corpus that is read for this one, holdouts and parallel texts included."""
        holdouts = [self.member(part).settings.holdout for part in self.shares(name)]
        names = [*self.shares(name), *(other for other in holdouts if isinstance(other, str))]
        names += self.parallel(name).values()
        return [self.member(name) for name in dict.fromkeys(names)]

    def shards(
        self,
        name: str,
        base: str | None,
        *,
        whole: bool = False,
        in_order: bool = False,
        marked_roles: Sequence[str] = (),
    ) -> list[PlannedShard]:
        """Plan a corpus's shards. `base` reads its chats or ids, and `whole` holds nothing out."""
        member = self.member(name)
        if member.content == "text":
            base = None
        elif base is None:
            raise VocabsmithError(
                f"the corpus {name!r} holds {member.content}, which only a base can turn into "
                "text. Give the entry a base, or use a column of plain text."
            )
        holdout = member.settings.holdout
        share = 0.0 if whole or isinstance(holdout, str) else holdout
        # Other formats are read once, whatever the end-of-text tokens are.
        has_ends = member.may_be_plain and not member.settings.keeps_end_lines
        ends = tuple(self.tokenizers.ends) if has_ends else ()
        roles, dedup = tuple(marked_roles) * (member.content == "messages"), member.settings.dedup
        if (asked := (name, share, base, ends, roles, in_order)) not in self._shards:
            reading = self.context, member, 0.0 if dedup else share, base, ends
            shards = plan_shards(*reading, in_order=in_order, marked_roles=roles)
            self._shards[asked] = (
                plan_dedup(self.context, member, shards, share) if dedup else shards
            )
        return self._shards[asked]

    def in_order(
        self,
        name: str,
        readers: dict[str, str | None],
        chat_reader: str | None,
        marked_roles: Sequence[str],
    ) -> list[OrderedCorpus]:
        """Plan a corpus's members and named holdouts, each with its documents in order.

        `chat_reader`, if given, renders messages in place of the corpus's own reader. The turns of
        `marked_roles` are put between marks.
        """

        def ordered(part: str, is_holdout: bool) -> OrderedCorpus:
            content = self.member(part).content
            reader = chat_reader if chat_reader and content == "messages" else readers[part]
            shards = self.shards(
                part, reader, whole=is_holdout, in_order=True, marked_roles=marked_roles
            )
            return OrderedCorpus(part, content, is_holdout, shards)

        holdouts = dict.fromkeys(self.member(part).settings.holdout for part in self.shares(name))
        training = [ordered(part, False) for part in self.shares(name)]
        return training + [ordered(other, True) for other in holdouts if isinstance(other, str)]


@dataclass(frozen=True)
class PlannedCorpus:
    """One entry's corpus, which may be a mix."""

    corpora: Corpora
    name: str
    readers: dict[str, str | None]
    """By corpus: the tokenizer that turns its messages or ids into text."""
    enough: int = RECORDED_DOCUMENTS
    """How many of each word's documents are recorded."""
    is_evaluated: bool = False
    """Whether a member with few documents is held out by passage."""
    keeps_members: bool = False
    """Whether a mix's counts also have each member's own."""

    @cached_property
    def gigabytes(self) -> float:
        return sum(_gigabytes(self._training(name)) for name in self.corpora.shares(self.name))

    @property
    def word_gigabytes(self) -> float:
        """About how large its word table is: 20 MB at 100 MB, growing as the 0.7th power."""
        return float(0.02 * (self.gigabytes / 0.1) ** 0.7)

    def words(self, front_end: str, part: Part) -> str:
        """Plan the word counts of a part under a front end, and return their path."""
        shares = self.corpora.shares(self.name)
        tables = [
            self._counted(name, named, "train", front_end)
            if part == "held_out" and (named := self._named_holdout(name))
            else self._counted(name, self._training(name), part, front_end)
            for name in shares
        ]
        settings: Json = {"shares": list(shares.values())} if part == "train" else {}
        settings |= {"keeps_members": True} if settings and self.keeps_members else {}
        return tables[0] if len(tables) == 1 else self._merged(self.name, tables, settings)

    def stored_ids(self, tokenizer: str) -> str | None:
        """Plan the frequencies of a corpus of this tokenizer's ids. None for any other corpus."""
        is_its_own = self.readers.get(self.name) == tokenizer
        if not is_its_own or self.corpora.member(self.name).content != "input_ids":
            return None
        inputs = {"tokenizer": tokenizer, "shards": _paths(self._training(self.name))}
        job = self._add(
            "counting.jobs.count_stored_ids", f"Counting ids in {self.name}", {}, inputs
        )
        return job / "frequencies.npy"

    @property
    def training(self) -> list[list[PlannedShard]]:
        """The shards of each member."""
        return [self._training(name) for name in self.corpora.shares(self.name)]

    def samples(
        self,
        part: Part | None,
        most_bytes: int,
        seen: Sequence[list[PlannedShard]] = (),
        *,
        is_for_model: bool = False,
    ) -> dict[str, Job]:
        """Plan a sample of each member. Without a `part`, it is drawn from all the text.

        Copies of the training text of the corpora in `seen` are left out.
        """
        names, known, jobs = self.corpora.shares(self.name), self.corpora.tokenizers, {}
        for name in names:
            own, holdout, others = self._training(name), self._named_holdout(name), list(seen)
            if part and not (holdout or is_for_model):
                # The same share holds out the same documents, so no pass has to look for those.
                share = None if self.is_evaluated else own[0].holdout
                others = [other for other in seen if other != own and other[0].holdout != share]
            has_lines = any(member.may_be_plain for member in self.corpora.members(name))
            copied = [shard for other in others for shard in other]
            jobs[name] = self._add(
                "corpus.sampling.draw_sample",
                f"Sampling {name}",
                {
                    "part": part,
                    "most_bytes": most_bytes // len(names),
                    "is_for_model": is_for_model,
                    "seen_corpora": [len(other) for other in others],
                },
                {
                    "shards": _paths(own),
                    "holdout": _paths(holdout),
                    "seen": _paths(copied),
                    "front_ends": known.front_ends,
                    "speller": known.speller if has_lines else None,
                },
                gigabytes=_gigabytes(own + copied),
                context={"corpus": name},
            )
        return jobs

    def _training(self, name: str) -> list[PlannedShard]:
        shards, member = self.corpora.shards(name, self.readers[name]), self.corpora.member(name)
        share, size = shards[0].holdout, sum(shard.estimated_bytes for shard in shards)
        # The counts of stored ids cannot be divided among passages.
        can_split = share > 0 and size <= _SMALL_CORPUS_BYTES and member.content != "input_ids"
        if not (self.is_evaluated and can_split):
            return shards
        job = self.corpora.context.graph.add(
            "corpus.unseen.hold_out_passages",
            f"Holding out passages of {name}",
            {"most": share if member.settings.given("holdout") else _SMALL_CORPUS_HOLDOUT},
            {"shards": _paths(shards)},
            gigabytes=size / 1e9,
        )
        return [PlannedShard(job / "shard", share, size, sum(shard.shares for shard in shards))]

    def _named_holdout(self, name: str) -> list[PlannedShard]:
        holdout = self.corpora.member(name).settings.holdout
        if not isinstance(holdout, str):
            return []
        return self.corpora.shards(holdout, self.readers[holdout], whole=True)

    def _counted(self, name: str, shards: list[PlannedShard], part: Part, front_end: str) -> str:
        # A chain asks for its words several times, and a sweep has many chains.
        asked = (name + shards[0].path, part, front_end, self.enough)
        if asked in self.corpora.counted:
            return self.corpora.counted[asked]
        shares = []
        for shard in shards:
            total = shard.shares if part == "train" else round(shard.shares * shard.holdout) or 1
            shares += [(shard, [share, total]) for share in range(total)]
        tables = [
            self._add(
                "counting.jobs.count_words",
                f"Counting words in {name} ({number} of {len(shares)})",
                {"part": part, "share": share, "enough": self.enough},
                {"shard": shard.path, "front_end": front_end},
                gigabytes=shard.estimated_bytes / shard.shares / 1e9,
            )
            / "words"
            for number, (shard, share) in enumerate(shares, start=1)
        ]
        while len(tables) > _FAN_IN:
            starts = range(0, len(tables), _FAN_IN)
            tables = [
                self._merged(name, tables[i : i + _FAN_IN], {}, is_last=False) for i in starts
            ]
        settings = {"holdout": shards[0].holdout} if part == "train" else {}
        return self.corpora.counted.setdefault(asked, self._merged(name, tables, settings))

    def _merged(self, name: str, tables: list[str], settings: Json, *, is_last: bool = True) -> str:
        job = self._add(
            "counting.jobs.merge_counts",
            f"Merging the counts of {name}",
            {**settings, "enough": self.enough},
            {"parts": tables},
            gigabytes=self.word_gigabytes if is_last else 0,
            context={"corpus": name},
        )
        return job / "words"

    def _add(self, function: str, title: str, settings: Json, inputs: Json, **details: Any) -> Job:
        graph = self.corpora.context.graph
        return graph.add(function, title, settings, inputs, **details)


def _paths(shards: list[PlannedShard]) -> list[str]:
    return [shard.path for shard in shards]


def _gigabytes(shards: list[PlannedShard]) -> float:
    return sum(shard.estimated_bytes for shard in shards) / 1e9
