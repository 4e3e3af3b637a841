"""Plan one entry: its base, its steps, its checks, its outputs and its report."""

from dataclasses import dataclass, replace

from vocabsmith.config.entry import Entry
from vocabsmith.errors import about
from vocabsmith.jsonfiles import Json
from vocabsmith.model.files import CARD
from vocabsmith.outputs.output import ResultPlan, plan_outputs
from vocabsmith.pipeline.job import Job
from vocabsmith.pipeline.manifests import pending_hashes
from vocabsmith.pipeline.pins import LOCK, locked_config
from vocabsmith.pipeline.planning.bases import (
    Base,
    Lineage,
    ModelFiles,
    find_base,
    stored_end_tokens,
)
from vocabsmith.pipeline.planning.chain import PlannedChain
from vocabsmith.pipeline.planning.comparisons import Measured, plan_test_on
from vocabsmith.pipeline.planning.corpora import Corpora
from vocabsmith.pipeline.planning.samples import EntryCorpora
from vocabsmith.report.sections import REPORT_CODE
from vocabsmith.runtime_formats import CHECKING_CODE
from vocabsmith.steps.chain import ChainState
from vocabsmith.steps.step import end_of_text_tokens, step_for

TABLES = ("frequencies.arrow", "id_map.arrow", "reasons.arrow")
_LIBRARIES = ("vocabsmith", "tokenizers", "transformers", "datasets", "pyarrow", "numpy", "torch")


@dataclass(frozen=True)
class PlannedEntry:
    """What is published of an entry, and what an entry that is based on it starts from."""

    entry: Entry
    as_base: Base
    state: ChainState[str]
    corpora: EntryCorpora
    measured: Measured
    report: Job
    published: dict[str, str]
    """The path of everything but report.json, by its place in the result's folder."""


class EntryPlanner:
    """Adds one entry's jobs to the graph."""

    def __init__(
        self, corpora: Corpora, name: str, parent: PlannedEntry | None, adopted: PlannedEntry | None
    ) -> None:
        """Find the entry's base. `parent` and `adopted` are the entries that it names, if any."""
        context = self._context = corpora.context
        entry = self._entry = context.config.entries[name]
        self._name, self._parent = name, parent
        with about(f"tokenizers.{name}.base"):
            found = parent.as_base if parent else find_base(context, entry)
        self._base = found.with_id_fields(entry.id_fields)
        readers = parent.corpora.readers if parent else {}
        earlier = [one.corpora for one in (parent, adopted) if one]
        self._corpora = EntryCorpora(corpora, entry, found.tokenizer, readers, earlier)
        self._chain = PlannedChain(context, name, self._corpora.own)
        self._start = self._find_start()
        self._adopted = (adopted.as_base, adopted.state) if adopted else self._find_adopted()
        self._edited = self._adopted[0] if self._adopted else self._base
        """The tokenizer whose pipeline and settings the result has."""

    def _find_start(self) -> ChainState[str] | None:
        if self._parent is None:
            return self._chain.start(self._base.tokenizer) if self._base.tokenizer else None
        before, entry, state = self._parent.entry, self._entry, self._parent.state
        is_same_text = (before.corpus, before.measures_model) == (
            entry.corpus,
            entry.measures_model,
        )
        return state if is_same_text else state.for_another_corpus()

    def _find_adopted(self) -> tuple[Base, ChainState[str]] | None:
        if (asked := self._entry.adopted) is None:
            return None
        with about(f"tokenizers.{self._name}.steps[0].{asked.step}"):
            found = find_base(self._context, Entry(base=asked.tokenizer, revision=asked.revision))
        return found, self._chain.start(str(found.tokenizer))

    def plan(self) -> PlannedEntry:
        entry, base, corpora, states = self._entry, self._base, self._corpora, self._plan_steps()
        last = states[-1] if states else self._start
        assert last and last.tokenizer, "the config refuses an entry with neither a base nor steps"
        result = ResultPlan(
            self._context,
            self._name,
            base,
            self._lineage(states, last.tokenizer),
            last.tokenizer,
            self._chain.counts(last, "frequencies"),
            corpora,
            self._manifest(),
        )
        # Notes on the result come before those on how files were read.
        result.add_to_report(check := self._plan_check(states, last))
        for name, job in corpora.sample_jobs().items():
            result.add_to_report(job, "samples", name)
        plan_outputs(entry, result)
        measured = plan_test_on(entry, result)
        report = self._plan_report(result, states, last, check)

        published = {name: report / name for name in ("report.html", "manifest.json", *TABLES)}
        published |= {LOCK: report / LOCK, "tokenizer": last.tokenizer, **result.published}
        if result.model:
            published |= {"model": result.model, f"model/{CARD}": report / CARD}
        as_base = Base(
            last.tokenizer,
            last.tokenizer,
            self._edited.source_class,
            corpora.tokenizers.ends,
            base.constraints,
            result.lineage,
            {"entry": self._name, **result.manifest},
            base.model and ModelFiles(base.model.gigabytes, result.model),
        )
        return PlannedEntry(entry, as_base, last, corpora, measured, report, published)

    def _plan_steps(self) -> list[ChainState[str]]:
        states: list[ChainState[str]] = []
        known = self._corpora.tokenizers
        self._tell_corpora([*self._base.end_tokens, *self._edited.end_tokens], self._start)
        for number, settings in enumerate(self._entry.chain):
            with about(f"tokenizers.{self._name}.steps[{number}]"):
                base, adopted = (not states and self._adopted) or (self._base, None)
                step = step_for(settings, base.constraints, self._context.root)
                state = self._chain.after(states[-1] if states else self._start, step, adopted)
            states.append(state)
            if settings.is_listed:
                self._tell_corpora(stored_end_tokens(self._context, str(state.tokenizer)), state)
            elif settings.changes_special_tokens or not known.front_ends:
                known.front_ends.append(state.counted_with)
            if settings.sets_chat_template:
                self._corpora.render_chats_with(state.tokenizer)
        return states

    def _tell_corpora(self, end_tokens: list[str], start: ChainState[str] | None) -> None:
        """Tell the corpora what the steps start from, before any step asks for counts."""
        known, chain = self._corpora.tokenizers, self._entry.chain
        with about(f"tokenizers.{self._name}.steps[0]"):
            known.ends = end_of_text_tokens(end_tokens, chain, has_base=start is not None)
        known.front_ends = [start.counted_with] if start else []
        if start and not any(step.learns_characters for step in chain):
            known.speller = self._edited.tokenizer or start.tokenizer

    def _lineage(self, states: list[ChainState[str]], result: str) -> Lineage:
        lineage = self._base.lineage.adopting(self._edited.lineage)
        for step, state in zip(self._entry.chain, states, strict=True):
            lineage = lineage.after(step, str(state.tokenizer))
        return replace(lineage, tokenizers=lineage.tokenizers | {self._name: result})

    def _manifest(self) -> Json:
        """Return what planning knows of the manifest: the settings and the inputs."""
        inputs = {
            "base": self._base.record,
            "corpora": {name: member.record for name, member in self._corpora.members.items()},
            "vocabulary": None,  # The format has this key even where no step reads such a file.
        }
        for step in (step_for(one, root=self._context.root) for one in self._entry.chain):
            files = zip(step.files().items(), self._chain.user_files(step), strict=True)
            for (key, name), file in files:
                # An earlier step may have read a file of the same kind.
                inputs |= {f"{key}_{len(inputs)}": inputs[key]} if inputs.get(key) else {}
                inputs[key] = {"path": name, "sha256": file.sha256}
        inputs |= {"adopted": self._adopted[0].record} if self._adopted else {}
        settings = self._entry.model_dump(exclude_none=True) | {"corpora": self._corpora.settings()}
        return {"settings": settings, "inputs": inputs}

    def _plan_check(self, states: list[ChainState[str]], last: ChainState[str]) -> Job:
        entry, corpora, root = self._entry, self._corpora, self._context.root
        samples, of_ids = corpora.sample_jobs(), corpora.stored_id_jobs()
        line = self._base.lineage.tokenizers if of_ids else {}
        names = {path: name for name, path in line.items()}
        steps = [step_for(settings, root=root) for settings in entry.chain]
        return self._context.graph.add(
            "steps.check_job.check_tokenizer",
            f"Checking {self._name}",
            {
                "steps": entry.steps,
                "constraints": self._base.constraints,
                "given": [[need for need, path in state.given.items() if path] for state in states],
                "limits": entry.checks,
                "corpora": list(samples),
                "is_closed": last.is_closed,
                "source_class": self._edited.source_class,
                "names": list(line),
                "readers": {name: names[str(corpora.readers[name])] for name in of_ids},
            },
            {
                "base": self._base.tokenizer,
                "outcomes": [str(state.outcome) for state in states],
                "original": self._edited.original,
                "adopted": self._adopted and self._adopted[0].tokenizer,
                "edited": [str(state.tokenizer) for state in states],
                **{
                    need: [path for state in states if (path := state.given.get(need))]
                    for need in ("words", "phrases", "frequencies", "parallel")
                },
                "samples": corpora.held_out(),
                "sampled": [job / "report_part.json" for job in samples.values()],
                "evidence": [job / "evidence.json" for job in of_ids.values()],
                "line": list(line.values()),
            },
            code=[
                "steps.check_job",
                *CHECKING_CODE,
                *(f"steps.{s.kind}.{m}" for s in entry.chain for m in ("step", "checks")),
            ],
            context={"root": root},
            user_files=[file for step in steps for file in self._chain.user_files(step)],
        )

    def _plan_report(
        self, result: ResultPlan, states: list[ChainState[str]], last: ChainState[str], check: Job
    ) -> Job:
        context, chain, corpora, start = self._context, self._chain, self._corpora, self._start
        mix = context.config.corpora[self._entry.corpus].mix if self._entry.corpus else {}
        libraries = {library: context.version_of(library) for library in _LIBRARIES}
        return context.graph.add(
            "report.jobs.write_report",
            f"Writing the report of {self._name}",
            {
                "name": self._name,
                "folder": (context.results.root / self._name).as_posix(),
                "planned": {**result.manifest, "libraries": libraries},
                "locked": locked_config(context.config, self._name, result.manifest["inputs"]),
                "places": [place for place, _ in result.report_parts],
                "is_closed": last.is_closed,
                "shares": list(mix.items()),
            },
            {
                **result.tokenizers,
                "outcomes": [str(state.outcome) for state in states],
                "ancestor": result.lineage.ancestor,
                "words": chain.counts(last, "words"),
                "frequencies": result.frequencies,
                "base_frequencies": chain.counts(start, "frequencies") if start else None,
                "evidence": [job / "evidence.json" for job in corpora.sample_jobs().values()],
                "report_parts": [path for _, path in result.report_parts],
                "illustrations": check / "illustrations.json",
                "hashes": corpora.all.hashes(pending_hashes(result.manifest["inputs"])),
                "base_report": self._parent.report / "report.json" if self._parent else None,
            },
            code=["report.jobs", *REPORT_CODE],
            gigabytes=corpora.own.word_gigabytes if corpora.own else 0,
        )
