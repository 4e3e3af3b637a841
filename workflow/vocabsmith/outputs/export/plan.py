"""`export`: the result in other runtimes' formats, each checked in its own runtime."""

from collections.abc import Sequence

from vocabsmith.config.export import Export
from vocabsmith.config.reorder import Reorder
from vocabsmith.config.step import StepSettings
from vocabsmith.config.subset import Subset
from vocabsmith.errors import VocabsmithError, about
from vocabsmith.jsonfiles import Json
from vocabsmith.model.files import CONFIG
from vocabsmith.outputs.export.sources import SourceFile, find_source
from vocabsmith.outputs.output import Materials, Output, Planned
from vocabsmith.pipeline.keys.code_versions import code_version
from vocabsmith.steps.step import step_for
from vocabsmith.tokenizer.tokenizer import Tokenizer

_JOBS = "outputs.export.jobs"


class Exports(Output):
    def plan(self, materials: Materials) -> Planned:
        planned, asked = Planned(), materials.entry.export or Export()
        for setting in asked.given(*Export.model_fields):
            with about(f"tokenizers.{materials.name}.export.{setting}"):
                source = asked.sources.get(setting)
                found = find_source(materials.context, source, materials.origin) if source else None
                _refuse_early(materials, setting, found)
            if found:
                planned.inputs[f"{setting}_source"] = found.record
            _add_jobs(materials, setting, found, planned)
        return planned


def _add_jobs(
    materials: Materials, setting: str, source: SourceFile | None, planned: Planned
) -> None:
    from vocabsmith.outputs.export.table import EXPORTS, runtime_of

    origin, result = materials.origin, materials.tokenizers["result"]
    samples = materials.samples("held_out", None)

    def add(function: str, doing: str, own: Json, **inputs: str | list[str] | None) -> str:
        job = materials.context.graph.add(
            f"{_JOBS}.{function}",
            f"{doing} {materials.name} as {setting}",
            own | ({"file": source.name} if source else {"setting": setting}),
            {"ancestor": origin.outline.start, "result": result, **inputs},
            gigabytes=source.gigabytes if source else 0,
            context={"source": source.folder, "label": source.label} if source else {},
            user_files=source.files if source else [],
        )
        planned.report_parts.append((["exports", setting], job / "report_part.json"))
        return job / "export"

    # Installing the runtime, or another build of it, runs its checks again.
    program = {
        "program": runtime_of(setting).build(),
        "limit": materials.entry.checks.max_mismatch_rate,
    }
    weights = {"first": origin.tokenizer, "model": materials.made.get("model")}
    weights["source"] = source.stored if source else None
    if source is None:
        folder = add("export_tokenizer", "Exporting", program, samples=samples)
        names = EXPORTS[setting].files
    elif setting == "gguf":
        folder = add("write_gguf", "Writing", {}, **weights, untuned=materials.made.get("untuned"))
        add("check_gguf", "Checking", program, **weights, written=folder, samples=samples)
        names = ("model.gguf",)
    else:
        own = {"id_fields": origin.id_fields}
        folder = add(
            "export_onnx", "Exporting", own, **weights, original=origin.original, samples=samples
        )
        names = ("onnx",)
    planned.published |= {f"export/{name}": f"{folder}/{name}" for name in names}


def _refuse_early(materials: Materials, setting: str, source: SourceFile | None) -> None:
    """A pass is remembered, so that a rerun need not load the tokenizer."""
    from vocabsmith.outputs.export.runtime import require
    from vocabsmith.outputs.export.table import runtime_of

    require(runtime_of(setting).libraries, "it")
    context, origin = materials.context, materials.origin
    if source and not origin.has_base:
        raise VocabsmithError("a source is the base's model, and there is no base. Remove source.")
    if setting == "onnx" and not (context.results.root / str(origin.original) / CONFIG).is_file():
        raise VocabsmithError(f"it needs the model's {CONFIG}. Use the model's folder as the base.")
    steps = [{step.kind: step.model_dump()} for step in origin.outline.steps]
    question = [setting, origin.tokenizer, origin.outline.start, steps, source and source.record]
    question += [origin.original, code_version("outputs.export.plan")]
    context.memory.recall("refusals", question, lambda: _judge(materials, setting, source))


def _judge(materials: Materials, setting: str, source: SourceFile | None) -> None:
    from vocabsmith.outputs.export import jobs as export_jobs
    from vocabsmith.outputs.export.table import runtime_of
    from vocabsmith.tokenizer.loading import reload_tokenizer

    origin, root = materials.origin, materials.context.results.root
    start = reload_tokenizer(root / origin.outline.start) if origin.outline.start else None
    first = reload_tokenizer(root / str(origin.tokenizer)) if source else None
    steps = origin.outline.steps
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
            export_jobs.require_onnx_source(file, first, root / str(origin.original), label)


def _foreseen(tokenizer: Tokenizer | None, steps: Sequence[StepSettings]) -> Tokenizer:
    for settings in steps:
        tokenizer = step_for(settings).foresee(tokenizer)
    assert tokenizer is not None, "an entry starts from a base, a list or training"
    return tokenizer
