"""Plan one entry, from its base to its published folder."""

from dataclasses import dataclass, field, replace

from vocabsmith.cache.folders import PUBLISHED
from vocabsmith.cache.job import Job
from vocabsmith.config.entry import Entry
from vocabsmith.jsonfiles import Json
from vocabsmith.planning.bases import SourceModel, find_base
from vocabsmith.planning.chain import Chain, State
from vocabsmith.planning.context import Context, about
from vocabsmith.planning.corpora import Corpora, Text
from vocabsmith.planning.followers import plan_conversion, plan_model
from vocabsmith.planning.manifest import planned_manifest
from vocabsmith.planning.preflight import refuse_impossible_model, refuse_without_torch


@dataclass(frozen=True)
class Origin:
    """What an entry starts from. A planned entry is the origin of those based on it."""

    state: State | None = None
    corpus: str | None = None
    record: Json | None = None
    facts: Json = field(default_factory=dict)
    """Of the first base in the line."""
    readers: dict[str, Job | None] = field(default_factory=dict)
    """By corpus: the base that first read it. Stored ids stay that tokenizer's down the line."""
    model: SourceModel | None = None
    is_closed_list: bool = False
    report: Job | None = None
    publication: Job | None = None


def plan_entry(corpora: Corpora, name: str, parent: Origin | None) -> Origin:
    context, entry = corpora.context, corpora.context.config.entries[name]
    refuse_without_torch(entry)
    with about(f"tokenizers.{name}.base"):
        origin = _inherited(parent, entry) if parent else _first_origin(context, name, entry)
    return _EntryPlan(corpora, name, entry, origin).published()


class _EntryPlan:
    def __init__(self, corpora: Corpora, name: str, entry: Entry, origin: Origin) -> None:
        self._context, self._name, self._entry, self._origin = corpora.context, name, entry, origin
        self._start = origin.state
        self._base = origin.state.tokenizer if origin.state else None
        self._text = text = Text.of(corpora, entry.corpus, self._base, origin.readers)
        if self._start and text and (stored_ids := text.stored_ids(self._start.tokenizer)):
            self._start = replace(self._start, frequencies=stored_ids)
        self._chain = Chain(corpora.context, name, text, origin.facts.get("constraints", {}))
        self._steps, self._result = self._plan_steps()
        self._samples = text.samples("held_out", int(entry.checks.sample_mb * 1e6)) if text else []
        self._is_closed_list = origin.is_closed_list or any(step.vocab for step in entry.steps)

    def published(self) -> Origin:
        origin, entry, result = self._origin, self._entry, self._result.tokenizer
        tokenizers = {"base": self._base, "result": result}
        model_jobs = self._plan_model(tokenizers)
        model = model_jobs.pop("model", None)
        with about(f"tokenizers.{self._name}.convert"):
            datasets = {
                key: plan_conversion(self._context, entry, path, tokenizers)
                for key, path in entry.convert.items()
            }
        report = self._plan_report(model_jobs, datasets)
        publication = self._context.graph.add(
            "publish",
            f"Publishing {self._name}",
            {"datasets": list(datasets)},
            {"report": report, "result": result, "model": model, "datasets": [*datasets.values()]},
            output=lambda key: f"{self._name}/{PUBLISHED}{key}",
        )
        return replace(
            origin,
            state=self._result,
            corpus=entry.corpus,
            record={"entry": self._name, **report.settings["manifest"]},
            readers=origin.readers | (self._text.readers if self._text else {}),
            model=SourceModel(origin.model.gigabytes, model) if origin.model and model else None,
            is_closed_list=self._is_closed_list,
            report=report,
            publication=publication,
        )

    def _plan_steps(self) -> tuple[list[Job], State]:
        state, jobs = self._start, []
        written = self._context.config.as_written(self._name)
        for number, (step, swept) in enumerate(zip(self._entry.steps, written.steps, strict=True)):
            with about(f"tokenizers.{self._name}.steps[{number}]"):
                state = self._chain.after(state, step, swept.sweep)
            jobs.append(state.tokenizer)
        assert state is not None, "the config refuses an entry with neither a base nor steps"
        return jobs, state

    def _plan_model(self, tokenizers: dict[str, Job | None]) -> dict[str, Job]:
        entry, source = self._entry, self._origin.model
        if not (entry.weights and source):
            return {}
        refuse_impossible_model(entry, self._origin.facts["model_config"], str(entry.base))
        return plan_model(
            self._context, self._name, entry, source, tokenizers, self._text, self._samples
        )

    def _plan_report(self, model_jobs: dict[str, Job], datasets: dict[str, Job]) -> Job:
        context, entry, text, chain = self._context, self._entry, self._text, self._chain
        shared = {"corpora": [*text.shares] if text else [], "is_closed_list": self._is_closed_list}
        edits: dict[str, Job | list[Job] | None]
        edits = {"base": self._base, "steps": self._steps, "samples": self._samples}
        checking = {
            "steps": [{s.kind: s.settings.model_dump(exclude_defaults=True)} for s in entry.steps],
            "checks": entry.checks.model_dump(),
            "source_class": self._origin.facts.get("source_class"),
        }
        assessment = context.graph.add("check", f"Checking {self._name}", shared | checking, edits)
        sources = text.sources() if text else []
        downloads = [file.download for corpus in sources for file in corpus.files if file.download]
        settings = {
            "name": self._name,
            "folder": (context.results.root / self._name).as_posix(),
            "datasets": list(datasets),
            "urls": [job.key for job in downloads],
            "manifest": planned_manifest(
                context.config, entry, self._origin.record, sources, self._steps, datasets
            ),
        }
        edits |= model_jobs
        edits |= {
            "result": self._result.tokenizer,
            "assessment": assessment,
            "words": chain.words(self._result),
            "frequencies": chain.frequencies(self._result),
            "base_frequencies": chain.frequencies(self._start) if self._start else None,
            "datasets": list(datasets.values()),
            "downloads": downloads,
            "parent": self._origin.report,
        }
        title = f"Writing the report of {self._name}"
        return context.graph.add("report", title, shared | settings, edits)


def _first_origin(context: Context, name: str, entry: Entry) -> Origin:
    if entry.base is None:
        return Origin()
    base = find_base(context, entry, entry.base)
    state = Chain(context, name, None, {}).start(base.job)
    facts = context.graph.build_now(base.job).facts
    return Origin(state, record=base.record, facts=facts, model=base.model)


def _inherited(parent: Origin, entry: Entry) -> Origin:
    """The parent's counts hold only for the parent's corpus."""
    if parent.state is None or parent.corpus == entry.corpus:
        return parent
    state = replace(parent.state, front_end=parent.state.tokenizer, frequencies=None)
    return replace(parent, state=state)
