"""Plan one entry, from its base to its report."""

from dataclasses import dataclass, replace

from vocabsmith.config.corpus import Corpus, is_url
from vocabsmith.config.entry import Entry
from vocabsmith.config.extend import Extend
from vocabsmith.config.step import DEFAULT_DOCUMENTS
from vocabsmith.config.train import Train
from vocabsmith.config.vocab import Vocab
from vocabsmith.corpus import Part
from vocabsmith.corpus.downloads import redacted
from vocabsmith.errors import about
from vocabsmith.jsonfiles import Json
from vocabsmith.model.files import CARD
from vocabsmith.model.loading import require_torch
from vocabsmith.outputs import OUTPUTS
from vocabsmith.outputs.output import Materials, Planned, PlannedSamples, PlannedShard, SourceModel
from vocabsmith.pipeline.bases import Base, find_base, stored_ends
from vocabsmith.pipeline.chain import PlannedChain
from vocabsmith.pipeline.corpora import Corpora, EntryTokenizers, PlannedCorpus
from vocabsmith.pipeline.job import Job
from vocabsmith.pipeline.keys.code_versions import installed_version
from vocabsmith.pipeline.manifests import pending_hashes
from vocabsmith.pipeline.measuring import Measured
from vocabsmith.steps.chain import Link
from vocabsmith.steps.end_of_text import end_of_text_tokens
from vocabsmith.steps.step import step_for

TABLES = ("frequencies.arrow", "id_map.arrow", "reasons.arrow")
_LIBRARIES = ("vocabsmith", "tokenizers", "transformers", "datasets", "pyarrow", "numpy", "torch")


@dataclass(frozen=True)
class PlannedEntry:
    """What is published of an entry, and what an entry that is based on it starts from."""

    as_base: Base
    link: Link[str]
    corpus: str | None
    readers: dict[str, str | None]
    """By corpus: the base that first read it. Stored ids stay that tokenizer's down the line."""
    line: dict[str, str]
    """By name: the path of each tokenizer from the first base down to this result."""
    report: Job
    published: dict[str, str]
    """By its place in the result's folder: the path of everything but report.json."""
    fitted: frozenset[str]
    """The corpora that it or an entry before it was fitted to, with mixes taken apart."""
    seen: list[list[PlannedShard]]
    """The shards of each of those."""
    measured: Measured


class EntryPlanner:
    def __init__(
        self, corpora: Corpora, name: str, parent: PlannedEntry | None, adopted: PlannedEntry | None
    ) -> None:
        """`parent` and `adopted` are the entries that this one names, if it names any."""
        self._tokenizers = EntryTokenizers()
        corpora = corpora.for_entry(self._tokenizers)
        context = self._context = corpora.context
        entry = self._entry = context.config.entries[name]
        self._name, self._parent, self._corpora = name, parent, corpora
        for setting in entry.given("calibrate", "evaluate"):
            require_torch(setting)
        with about(f"tokenizers.{name}.base"):
            found = parent.as_base if parent else find_base(context, entry)
        self._base = found.declaring(entry.id_fields)
        self._line = parent.line if parent else {}
        if not parent and self._base.tokenizer:
            self._line = {str(entry.base): self._base.tokenizer}
        self._readers = dict(parent.readers) if parent else {}
        named = {m.name: m for corpus in entry.corpus_names for m in corpora.members(corpus)}
        self._members = list(named.values())
        for member in self._members:
            self._readers[member.name] = self._readers.get(member.name) or self._base.tokenizer
        enough = max((step.documents_needed for step in entry.chain), default=DEFAULT_DOCUMENTS)
        self._corpus = None
        if entry.corpus:
            self._corpus = PlannedCorpus(
                corpora, entry.corpus, self._readers, enough, bool(entry.evaluate)
            )
        own = corpora.shares(entry.corpus) if entry.corpus else ()
        self._fitted = frozenset(own).union(*(e.fitted for e in (parent, adopted) if e))
        self._seen_before = [shards for e in (parent, adopted) if e for shards in e.seen]
        self._chain = PlannedChain(context, name, self._corpus)
        self._start = None
        if parent:
            is_same = (parent.corpus, parent.measured.is_evaluated) == (
                entry.corpus,
                bool(entry.evaluate),
            )
            self._start = parent.link if is_same else parent.link.for_another_corpus()
        elif self._base.tokenizer:
            self._start = self._chain.start(self._base.tokenizer)
        self._adopted = self._find_adopted(adopted)

    def _find_adopted(self, entry: PlannedEntry | None) -> tuple[Base, Link[str]] | None:
        if entry:
            return entry.as_base, entry.link
        if (asked := self._entry.adopted) is None:
            return None
        with about(f"tokenizers.{self._name}.steps[0].adopt"):
            found = find_base(self._context, Entry(base=asked.tokenizer, revision=asked.revision))
        return found, self._chain.start(str(found.tokenizer))

    @property
    def _spelling(self) -> Base:
        """The tokenizer whose pipeline and settings the result has."""
        return self._adopted[0] if self._adopted else self._base

    @property
    def _seen(self) -> list[list[PlannedShard]]:
        """The shards of each corpus that this entry, or one before it, is fitted to."""
        own = self._corpus.training if self._corpus else []
        return [*self._seen_before, *(one for one in own if one not in self._seen_before)]

    def plan(self) -> PlannedEntry:
        context, base, links = self._context, self._base, self._plan_steps()
        last = links[-1] if links else self._start
        assert last and last.tokenizer, "the config refuses an entry with neither a base nor steps"
        tokenizers = {"base": base.tokenizer, "result": last.tokenizer}
        earlier = dict(list(self._line.items())[:-1])
        adopted = self._adopted[0].origin if self._adopted else None
        origin = base.origin.after(self._entry.chain, [link.tokenizer for link in links], adopted)
        chat_reader = None if origin.keeps_special_tokens else last.tokenizer
        measured = Measured(
            self._name, tokenizers, self._measured_samples(), bool(self._entry.evaluate)
        )
        materials = Materials(
            context,
            self._name,
            self._entry,
            tokenizers,
            base.model,
            self._samples,
            self._model_samples(),
            origin,
            self._chain.counts(last, "frequencies"),
            lambda corpus: self._corpora.in_order(corpus, self._readers, chat_reader),
            earlier,
        )
        outputs = [output.plan(materials) for output in OUTPUTS]
        manifest = self._manifest(outputs)
        outputs.append(self._plan_test_on(measured))
        report = self._plan_report(links, last, outputs, manifest, origin.outline.start)
        published = {name: report / name for name in ("report.html", "manifest.json", *TABLES)}
        published["tokenizer"] = last.tokenizer
        published |= {name: path for output in outputs for name, path in output.published.items()}
        model = None
        if base.model and "model" in published:
            model = SourceModel(base.model.gigabytes, base.model.config, published["model"])
            published[f"model/{CARD}"] = report / CARD
        record = {"entry": self._name, **manifest}
        as_base = replace(
            base,
            tokenizer=last.tokenizer,
            original=last.tokenizer,
            record=record,
            model=model,
            origin=origin,
        )
        as_base = replace(
            as_base, source_class=self._spelling.source_class, ends=self._tokenizers.ends
        )
        corpus, line = self._entry.corpus, self._line | {self._name: last.tokenizer}
        return PlannedEntry(
            as_base,
            last,
            corpus,
            self._readers,
            line,
            report,
            published,
            self._fitted,
            self._seen,
            measured,
        )

    def _plan_steps(self) -> list[Link[str]]:
        links: list[Link[str]] = []
        self._know_tokenizers([*self._base.ends, *self._spelling.ends], self._start)
        for number, settings in enumerate(self._entry.chain):
            with about(f"tokenizers.{self._name}.steps[{number}]"):
                base, adopted = (not links and self._adopted) or (self._base, None)
                step = step_for(settings, base.constraints, self._context.root)
                links.append(self._chain.after(links[-1] if links else self._start, step, adopted))
            if isinstance(settings, Vocab):
                self._know_tokenizers(
                    stored_ends(self._context, str(links[-1].tokenizer)), links[-1]
                )
            elif settings.changes_special_tokens or not self._tokenizers.front_ends:
                self._tokenizers.front_ends.append(links[-1].counted_with)
            if settings.sets_chat_template:
                chats = (member.name for member in self._members if member.content == "messages")
                self._readers.update(dict.fromkeys(chats, links[-1].tokenizer))
        return links

    def _know_tokenizers(self, ends: list[str], start: Link[str] | None) -> None:
        """Tell the corpora what the steps start from, before any of them asks for counts."""
        known, chain = self._tokenizers, self._entry.chain
        with about(f"tokenizers.{self._name}.steps[0]"):
            known.ends = end_of_text_tokens(ends, chain, has_base=start is not None)
        known.front_ends = [start.counted_with] if start else []
        if start and not any(isinstance(step, Train | Extend) for step in chain):
            known.speller = self._spelling.tokenizer or start.tokenizer

    def _sample_jobs(
        self, part: Part, size: int | None, *, is_for_model: bool = False
    ) -> dict[str, Job]:
        size = size or int(self._entry.checks.sample_mb * 1e6)
        seen = self._seen if part == "held_out" else []
        return (
            self._corpus.samples(part, size, seen, is_for_model=is_for_model)
            if self._corpus
            else {}
        )

    def _samples(self, part: Part, size: int | None) -> list[str]:
        return [job / "sample.json" for job in self._sample_jobs(part, size).values()]

    def _test_samples(self, *, is_for_model: bool = False) -> dict[str, Job]:
        """Of the `test_on` corpora and their members, but for those of the entry's own."""
        corpora, size = self._corpora, int(self._entry.checks.sample_mb * 1e6)
        own = self._sample_jobs("held_out", None)
        names = (name for corpus in self._entry.test_on for name in corpora.shares(corpus))
        return {
            name: PlannedCorpus(corpora, name, self._readers).samples(
                "held_out" if name in self._fitted else None,
                size,
                self._seen,
                is_for_model=is_for_model,
            )[name]
            for name in names
            if name not in own
        }

    def _measured_samples(self) -> PlannedSamples:
        jobs, entry = self._sample_jobs("held_out", None) | self._test_samples(), self._entry
        members = {c: list(self._corpora.shares(c)) for c in (entry.corpus, *entry.test_on) if c}
        paths = {name: job / "sample.json" for name, job in jobs.items()}
        return PlannedSamples(members, paths, entry.corpus)

    def _model_samples(self) -> PlannedSamples:
        """Only text that the result has not seen, for `calibrate` and `evaluate`."""
        entry, corpora = self._entry, self._corpora
        if not (entry.calibrate or entry.evaluate):
            return PlannedSamples({}, {})
        tested = entry.test_on if entry.evaluate else []
        jobs = self._sample_jobs("held_out", None, is_for_model=True)
        jobs |= self._test_samples(is_for_model=True) if tested else {}
        members = {corpus: list(corpora.shares(corpus)) for corpus in tested}
        own = list(corpora.shares(entry.corpus)) if entry.corpus else []
        # With `holdout: 0` and `test_on`, the user has chosen to measure on that other text.
        own = [name for name in own if corpora.member(name).settings.holdout or not tested]
        corpus = entry.corpus if own else None
        paths = {name: job / "sample.json" for name, job in jobs.items()}
        return PlannedSamples(({corpus: own} if corpus else {}) | members, paths, corpus)

    def _plan_test_on(self, measured: Measured) -> Planned:
        jobs, every = self._test_samples(), measured.samples.with_members_apart()
        own = {every.own, *self._sample_jobs("held_out", None)}
        parts = [(["samples", name], job / "report_part.json") for name, job in jobs.items()]
        if others := [name for name in every.members if name not in own]:
            job = measured.measure(self._context.graph, every.only(others), ", ".join(others))
            parts.append((["corpora"], job / "report_part.json"))
        return Planned(report_parts=parts)

    def _samples_of_ids(self, samples: dict[str, Job]) -> dict[str, Job]:
        """One for each corpus of ids, fitted to or not, to tell whether they are the base's."""
        corpora = self._corpora
        return {
            name: samples.get(name)
            or PlannedCorpus(corpora, name, self._readers).samples("held_out", 1)[name]
            for corpus in self._entry.corpus_names
            for name in corpora.shares(corpus)
            if corpora.member(name).content == "input_ids"
        }

    def _plan_report(
        self,
        links: list[Link[str]],
        last: Link[str],
        outputs: list[Planned],
        manifest: Json,
        ancestor: str | None,
    ) -> Job:
        graph, entry, chain, start = self._context.graph, self._entry, self._chain, self._start
        samples = self._sample_jobs("held_out", None)
        edits = {"base": self._base.tokenizer, "outcomes": [str(link.outcome) for link in links]}
        of_ids = self._samples_of_ids(samples)
        line = self._line if of_ids else {}
        readers = {path: name for name, path in line.items()}
        steps = [step_for(settings, root=self._context.root) for settings in entry.chain]
        check = graph.add(
            "steps.assessment.check_tokenizer",
            f"Checking {self._name}",
            {
                "steps": entry.steps,
                "constraints": self._base.constraints,
                "given": [[need for need, path in link.given.items() if path] for link in links],
                "limits": entry.checks,
                "corpora": list(samples),
                "is_closed": last.is_closed,
                "source_class": self._spelling.source_class,
                "names": list(line),
                "readers": {name: readers[str(self._readers[name])] for name in of_ids},
            },
            {
                **edits,
                "original": self._spelling.original,
                "adopted": self._adopted and self._adopted[0].tokenizer,
                "edited": [str(link.tokenizer) for link in links],
                **{
                    need: [path for link in links if (path := link.given.get(need))]
                    for need in ("words", "phrases", "frequencies")
                },
                "samples": self._samples("held_out", None),
                "sampled": [job / "report_part.json" for job in samples.values()],
                "evidence": [job / "evidence.json" for job in of_ids.values()],
                "line": list(line.values()),
            },
            code=["steps.assessment", *(f"steps.{step.kind}" for step in entry.chain)],
            context={"root": self._context.root},
            user_files=[file for step in steps for file in chain.user_files(step)],
        )
        # Notes on the result come before those on how files were read.
        parts: list[tuple[list[str], str]] = [([], check / "report_part.json")]
        parts += [(["samples", name], job / "report_part.json") for name, job in samples.items()]
        parts += [part for output in outputs for part in output.report_parts]
        mix = self._context.config.corpora[entry.corpus].mix if entry.corpus else {}
        libraries = {library: installed_version(library) for library in _LIBRARIES}
        return graph.add(
            "pipeline.jobs.reports.write_report",
            f"Writing the report of {self._name}",
            {
                "name": self._name,
                "folder": (graph.results.root / self._name).as_posix(),
                "planned": {**manifest, "libraries": libraries},
                "places": [place for place, _ in parts],
                "is_closed": last.is_closed,
                "shares": list(mix.items()),
            },
            {
                **edits,
                "result": last.tokenizer,
                "ancestor": ancestor,
                "words": chain.counts(last, "words"),
                "frequencies": chain.counts(last, "frequencies"),
                "base_frequencies": chain.counts(start, "frequencies") if start else None,
                "evidence": [job / "evidence.json" for job in samples.values()],
                "report_parts": [path for _, path in parts],
                "illustrations": check / "illustrations.json",
                "hashes": self._corpora.hashes(pending_hashes(manifest["inputs"])),
                "base_report": self._parent.report / "report.json" if self._parent else None,
            },
            gigabytes=self._corpus.word_gigabytes if self._corpus else 0,
        )

    def _manifest(self, outputs: list[Planned]) -> Json:
        """What planning knows of it: the settings and the inputs."""
        context, entry, members = self._context, self._entry, self._members
        names = [*entry.corpus_names, *(member.name for member in members)]
        corpora = {name: _corpus_settings(context.config.corpora[name]) for name in names}
        inputs = {
            "base": self._base.record,
            "corpora": {member.name: member.record for member in members},
            "vocabulary": None,
        }
        for step in (step_for(settings, root=context.root) for settings in entry.chain):
            files = zip(step.files().items(), self._chain.user_files(step), strict=True)
            inputs |= {key: {"path": name, "sha256": file.sha256} for (key, name), file in files}
        inputs |= {"adopted": self._adopted[0].record} if self._adopted else {}
        inputs |= {name: value for output in outputs for name, value in output.inputs.items()}
        settings = {**entry.model_dump(exclude_none=True), "corpora": corpora}
        if entry.evaluate and self._base.model:
            from vocabsmith.outputs.evaluation.tasks import task_of

            settings["evaluate"].setdefault("excerpts", task_of(self._base.model.config).excerpts)
        return {"settings": settings, "inputs": inputs}


def _corpus_settings(corpus: Corpus) -> Json:
    settings = corpus.model_dump(exclude_defaults=True, exclude={"shard_mb"})
    if corpus.files:
        settings["files"] = [redacted(item) if is_url(item) else item for item in corpus.files]
    return settings
