"""Plan `weights`: the base's model with rows that match the result, and its checks."""

from vocabsmith.config.entry import Entry
from vocabsmith.errors import VocabsmithError, about
from vocabsmith.jsonfiles import Json
from vocabsmith.model.architecture import is_whisper
from vocabsmith.model.config_ids import (
    NO_SPARE_ROWS,
    refuse_spare_rows,
    refuse_unsupported,
)
from vocabsmith.outputs.model.settings import ModelEntry
from vocabsmith.outputs.output import ResultPlan
from vocabsmith.pipeline.job import Job


def plan(entry: ModelEntry, result: ResultPlan) -> None:
    if not (entry.weights and (files := result.base.model)):
        return
    refuse_unsupported(result.base.model_config, str(entry.base))
    refuse_spare_rows(result.base.model_config, result.base.constraints.tokens, str(entry.base))
    with about(f"tokenizers.{result.name}"):
        _refuse_unknown_tokens(entry, result)
        if (entry.pad_to_multiple_of or 1) > 1 and is_whisper(result.base.model_config):
            raise VocabsmithError(NO_SPARE_ROWS)
    job = result.context.graph.add(
        "outputs.model.jobs.write_model",
        f"Writing the model of {result.name}",
        {
            "repository": files.repository,
            "id_fields": result.base.id_fields,
            **_row_settings(entry),
        },
        {**result.tokenizers, "source": files.stored},
        gigabytes=files.gigabytes,
        context={"source": files.folder, "label": entry.base, "unfetched": files.unfetched},
        user_files=files.files,
    )
    result.model = job / "model"
    result.add_to_report(job, "weights")
    if not entry.tuning:
        plan_checks(entry, result)


def _row_settings(entry: Entry) -> Json:
    assert isinstance(entry, ModelEntry), "an entry has the settings of every output"
    return {"reset": entry.reset, "multiple": entry.pad_to_multiple_of}


def _refuse_unknown_tokens(entry: ModelEntry, result: ResultPlan) -> None:
    """Raise if `reset` names what is no token, where that is clear before any step has run."""
    first, names = result.lineage.first, entry.reset
    may_add = any(step.adds_tokens or step.makes_vocabulary for step in result.lineage.steps)
    if not (names and first) or names == "untrained" or may_add:
        return

    def look_up() -> list[str]:
        from vocabsmith.outputs.model.resetting import named_tokens
        from vocabsmith.tokenizer.loading import reload_tokenizer

        return named_tokens(reload_tokenizer(result.context.results.root / first), names)

    result.context.memory.recall("refusals", ["reset", first, names], look_up)


def plan_checks(entry: Entry, result: ResultPlan) -> None:
    """Plan the checks of the model that is published. An output that tunes it calls this after."""
    settings = {
        "is_tuned": bool(entry.tuning),
        "accepted": entry.checks.accept,
        "id_fields": result.base.id_fields,
        **_row_settings(entry),
    }
    untuned = result.untuned_model if entry.tuning == "model" else None
    inputs = {"untuned": untuned, "samples": result.corpora.held_out()}
    job = add_model_job(result, "outputs.model.jobs.check_model", "Checking", settings, inputs)
    result.add_to_report(job)


def add_model_job(
    result: ResultPlan, function: str, doing: str, settings: Json, inputs: Json, tokens: int = 0
) -> Job:
    """Add a job that runs the result's `model` and the base's, `source`, on about `tokens`."""
    files = result.base.model
    assert files, "the config refuses an entry that works on a model without asking for one"
    return result.context.graph.add(
        function,
        f"{doing} the model of {result.name}",
        settings,
        {**result.tokenizers, "source": files.stored, "model": result.model, **inputs},
        gigabytes=files.gigabytes,
        tokens=tokens,
        context={"source": files.folder},
        user_files=files.files,
        is_heavy=True,
    )
