"""`export`: the result in other runtimes' formats, each checked in its own runtime."""

from collections.abc import Sequence

from vocabsmith.config.step import StepSettings
from vocabsmith.errors import VocabsmithError, about
from vocabsmith.jsonfiles import Json
from vocabsmith.model.files import CONFIG
from vocabsmith.outputs.export.settings import Export, ExportEntry
from vocabsmith.outputs.export.sources import SourceFile, find_source
from vocabsmith.outputs.output import ResultPlan
from vocabsmith.pipeline.bases import Lineage
from vocabsmith.pipeline.keys.code_versions import code_version
from vocabsmith.steps.reorder.settings import Reorder
from vocabsmith.steps.step import step_for
from vocabsmith.steps.subset.settings import Subset
from vocabsmith.tokenizer.tokenizer import Tokenizer

_JOBS = "outputs.export.jobs"


def plan(entry: ExportEntry, result: ResultPlan) -> None:
    asked = entry.export or Export()
    for setting in asked.given(*Export.model_fields):
        with about(f"tokenizers.{result.name}.export.{setting}"):
            source, first_base = asked.sources.get(setting), result.lineage.first_base
            found = find_source(result.context, source, first_base) if source else None
            _refuse_early(result, setting, found)
        if found:
            result.manifest["inputs"][f"{setting}_source"] = found.record
        _add_jobs(entry, result, setting, found)


def _add_jobs(
    entry: ExportEntry, result: ResultPlan, setting: str, source: SourceFile | None
) -> None:
    from vocabsmith.outputs.export.table import EXPORTS, runtime_of

    lineage = result.lineage
    samples = result.corpora.held_out()

    def add(function: str, doing: str, own: Json, **inputs: str | list[str] | None) -> str:
        job = result.context.graph.add(
            f"{_JOBS}.{function}",
            f"{doing} {result.name} as {setting}",
            own | ({"file": source.name} if source else {"setting": setting}),
            {"ancestor": lineage.ancestor, "result": result.tokenizer, **inputs},
            gigabytes=source.gigabytes if source else 0,
            context={"source": source.folder, "label": source.label} if source else {},
            user_files=source.files if source else [],
        )
        result.add_to_report(job, "exports", setting)
        return job / "export"

    # Installing the runtime, or another build of it, runs its checks again.
    program = {
        "program": runtime_of(setting).build(),
        "limit": entry.checks.max_mismatch_rate,
    }
    weights = {"first": lineage.first, "model": result.model}
    weights["source"] = source.stored if source else None
    if source is None:
        folder = add("export_tokenizer", "Exporting", program, samples=samples)
        names = EXPORTS[setting].files
    elif setting == "gguf":
        folder = add("write_gguf", "Writing", {}, **weights, untuned=result.untuned_model)
        add("check_gguf", "Checking", program, **weights, written=folder, samples=samples)
        names = ("model.gguf",)
    else:
        own = {"id_fields": result.base.id_fields}
        folder = add(
            "export_onnx", "Exporting", own, **weights, original=_original(lineage), samples=samples
        )
        names = ("onnx",)
    result.published |= {f"export/{name}": f"{folder}/{name}" for name in names}


def _refuse_early(result: ResultPlan, setting: str, source: SourceFile | None) -> None:
    """A pass is remembered, so that a rerun need not load the tokenizer."""
    from vocabsmith.outputs.export.runtime import require
    from vocabsmith.outputs.export.table import runtime_of

    require(runtime_of(setting).libraries, "it")
    context, lineage = result.context, result.lineage
    if source and not lineage.first_base:
        raise VocabsmithError("a source is the base's model, and there is no base. Remove source.")
    if (
        setting == "onnx"
        and not (context.results.root / str(_original(lineage)) / CONFIG).is_file()
    ):
        raise VocabsmithError(f"it needs the model's {CONFIG}. Use the model's folder as the base.")
    steps = [{step.kind: step.model_dump()} for step in lineage.steps_since_ancestor]
    question = [setting, lineage.first, lineage.ancestor, steps, source and source.record]
    question += [_original(lineage), code_version("outputs.export.plan")]
    context.memory.recall("refusals", question, lambda: _judge(result, setting, source))


def _judge(result: ResultPlan, setting: str, source: SourceFile | None) -> None:
    from vocabsmith.outputs.export import jobs as export_jobs
    from vocabsmith.outputs.export.table import runtime_of
    from vocabsmith.tokenizer.loading import reload_tokenizer

    lineage, root = result.lineage, result.context.results.root
    start = reload_tokenizer(root / lineage.ancestor) if lineage.ancestor else None
    first = reload_tokenizer(root / str(lineage.first)) if source else None
    steps = lineage.steps_since_ancestor
    export_jobs.refuse_inexact(setting, _foreseen(start, steps), start, first, is_final=False)
    runtime = runtime_of(setting)
    if runtime.merges_by_id and any(isinstance(step, Reorder) for step in steps):
        raise VocabsmithError(
            f"{runtime.name} merges in the order of the ids, so after reorder it would give other "
            "tokens. Remove reorder, or export as gguf, which keeps the merges apart from the ids."
        )
    # A source on the Hub is judged by the job that reads it, once it is downloaded.
    if first and source and source.folder:
        file, label = source.folder / source.name, source.label
        if setting == "gguf":
            keeps_ids = any(isinstance(step, Subset) and step.ids == "keep" for step in steps)
            export_jobs.require_gguf_source(file, first, label, keeps_ids=keeps_ids)
        else:
            export_jobs.require_onnx_source(file, first, root / str(_original(lineage)), label)


def _original(lineage: Lineage) -> str | None:
    return lineage.first_base.original if lineage.first_base else None


def _foreseen(tokenizer: Tokenizer | None, steps: Sequence[StepSettings]) -> Tokenizer:
    for settings in steps:
        tokenizer = step_for(settings).preview(tokenizer)
    assert tokenizer is not None, "an entry starts from a base, a list or training"
    return tokenizer
