"""Plan one entry, from its base to its published folder."""

from dataclasses import dataclass, replace

from vocabsmith.cache.folders import PUBLISHED
from vocabsmith.cache.job import Job
from vocabsmith.config.corpus import is_url
from vocabsmith.config.entry import Entry
from vocabsmith.corpus.downloads import redacted
from vocabsmith.jsonfiles import Json
from vocabsmith.planning.bases import SourceModel, find_base
from vocabsmith.planning.chain import Chain, State
from vocabsmith.planning.context import Context, about
from vocabsmith.planning.corpora import Corpora, Text
from vocabsmith.planning.followers import plan_conversion, plan_model
from vocabsmith.planning.preflight import refuse_impossible_model, refuse_without_torch

_NO_MODEL: Json = {"demands": {}, "source_class": None, "model_config": {}}


@dataclass(frozen=True)
class Origin:
    """What an entry starts from. A planned entry is the origin of those based on it."""

    state: State | None = None
    corpus: str | None = None
    record: Json | None = None
    facts: Json | None = None
    """Of the first base in the line."""
    model: SourceModel | None = None
    is_closed_list: bool = False
    report: Job | None = None
    publication: Job | None = None


def plan_entry(corpora: Corpora, name: str, parent: Origin | None) -> Origin:
    context = corpora.context
    entry, graph = context.config.entries[name], context.graph
    refuse_without_torch(entry)
    with about(f"tokenizers.{name}.base"):
        origin = _inherited(parent, entry) if parent else _first_origin(context, name, entry)
    facts, base = origin.facts or _NO_MODEL, origin.state.vocabulary if origin.state else None
    text = Text(corpora, entry.corpus, base) if entry.corpus else None
    chain = Chain(context, name, text, facts["demands"])
    start = origin.state
    if start and text and (stored_ids := text.stored_ids(start.vocabulary)):
        start = replace(start, frequencies=stored_ids)
    states = _plan_steps(chain, entry, start)
    result = states[-1] if states else start
    assert result is not None, "the config refuses an entry with neither a base nor steps"
    is_closed_list = origin.is_closed_list or any(step.vocab for step in entry.steps)
    samples = text.samples("held_out", int(entry.checks.sample_mb * 1e6)) if text else []
    tokenizers = {"base": base, "result": result.vocabulary}
    shared = {"corpora": list(text.shares) if text else [], "is_closed_list": is_closed_list}
    edited = {"base": base, "steps": [state.vocabulary for state in states], "samples": samples}
    steps = [{step.kind: step.settings.model_dump(exclude_defaults=True)} for step in entry.steps]
    checking = {"steps": steps, "checks": entry.checks.model_dump()}
    checking |= {"source_class": facts["source_class"]}
    assessment = graph.add("check", f"Checking {name}", shared | checking, edited)
    model: dict[str, Job] = {}
    if entry.weights and origin.model:
        refuse_impossible_model(entry, facts["model_config"], str(entry.base))
        model = plan_model(context, name, entry, origin.model, tokenizers, text, samples)
    with about(f"tokenizers.{name}.convert"):
        datasets = [plan_conversion(context, entry, p, tokenizers) for p in entry.convert.values()]
    sources = text.sources() if text else []
    downloads = [file.download for corpus in sources for file in corpus.files if file.download]
    manifest = {
        "settings": _settings_record(context, entry, [corpus.name for corpus in sources]),
        "inputs": {
            "base": origin.record,
            "corpora": {corpus.name: corpus.record for corpus in sources},
            "vocabulary": _vocabulary_record(states),
            "datasets": {
                key: job.settings["sha256"]
                for key, job in zip(entry.convert, datasets, strict=True)
            },
        },
    }
    report = graph.add(
        "report",
        f"Writing the report of {name}",
        {
            **shared,
            "name": name,
            "folder": (context.results.root / name).as_posix(),
            "datasets": list(entry.convert),
            "urls": [job.key for job in downloads],
            "manifest": manifest,
        },
        {
            **edited,
            **{role: job for role, job in model.items() if role != "model"},
            "result": result.vocabulary,
            "assessment": assessment,
            "words": chain.words(result),
            "frequencies": chain.frequencies(result),
            "base_frequencies": chain.frequencies(start) if start else None,
            "datasets": datasets,
            "downloads": downloads,
            "parent": origin.report,
        },
    )
    publication = graph.add(
        "publish",
        f"Publishing {name}",
        {"datasets": list(entry.convert)},
        {
            "report": report,
            "result": result.vocabulary,
            "model": model.get("model"),
            "datasets": datasets,
        },
        output=lambda key: f"{name}/{PUBLISHED}{key}",
    )
    return Origin(
        state=result,
        corpus=entry.corpus,
        record={"entry": name, **manifest},
        facts=facts,
        model=SourceModel(origin.model.gigabytes, model["model"])
        if origin.model and model
        else None,
        is_closed_list=is_closed_list,
        report=report,
        publication=publication,
    )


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
    state = replace(parent.state, front_end=parent.state.vocabulary, frequencies=None)
    return replace(parent, state=state)


def _plan_steps(chain: Chain, entry: Entry, state: State | None) -> list[State]:
    written = chain.context.config.as_written(chain.name)
    states = []
    for number, (step, swept) in enumerate(zip(entry.steps, written.steps, strict=True)):
        with about(f"tokenizers.{chain.name}.steps[{number}]"):
            state = chain.after(state, step, swept.sweep)
        states.append(state)
    return states


def _settings_record(context: Context, entry: Entry, names: list[str]) -> Json:
    corpora = {}
    for name in dict.fromkeys([entry.corpus, *names] if entry.corpus else []):
        corpora[name] = context.config.corpora[name].model_dump(
            exclude_defaults=True, exclude={"shard_mb"}
        )
        if files := corpora[name].get("files"):
            corpora[name]["files"] = [redacted(item) if is_url(item) else item for item in files]
    return {**entry.model_dump(exclude_none=True), "corpora": corpora}


def _vocabulary_record(states: list[State]) -> Json | None:
    job = states[0].vocabulary if states else None
    if job is None or job.stage != "vocab":
        return None
    return {"path": job.settings["step"]["file"], "sha256": job.settings["sha256"]}
