"""Plan `evaluate`: measure the model that is published against the base's."""

from vocabsmith.errors import VocabsmithError
from vocabsmith.model.loading import require_torch
from vocabsmith.outputs.evaluation.settings import EvaluationEntry
from vocabsmith.outputs.model.plan import add_model_job
from vocabsmith.outputs.output import ResultPlan

# Enough for the time that any task takes to evaluate.
_EXCERPTS, _TOKENS_PER_EXCERPT = 200, 1000


def plan(entry: EvaluationEntry, result: ResultPlan) -> None:
    if not ((settings := entry.evaluate) and (first := result.lineage.first_base)):
        return
    from vocabsmith.outputs.evaluation.tasks import task_of, unknown_task

    require_torch("evaluate")
    if settings.pairs:
        from vocabsmith.outputs.evaluation.pairs.plan import plan_pairs

        plan_pairs(settings, result)
    if not (entry.corpus or entry.test_on):
        return
    if settings.max_loss and (reason := unknown_task(result.context.results.root / first.original)):
        raise VocabsmithError(
            f"tokenizers.{result.name}.evaluate.max_loss cannot be judged: {reason}"
        )
    samples = result.corpora.for_model()
    job = add_model_job(
        result,
        "outputs.evaluation.jobs.evaluate_model",
        "Evaluating",
        {
            "settings": settings.model_copy(update={"pairs": []}),
            "members": samples.members,
            "corpus": samples.own,
            "is_tuned": bool(entry.tuning),
        },
        {"samples": samples.files},
        tokens=(settings.excerpts or _EXCERPTS) * _TOKENS_PER_EXCERPT * len(samples.files),
    )
    result.add_to_report(job, "evaluation")
    recorded = result.manifest["settings"]["evaluate"]
    recorded.setdefault("excerpts", task_of(first.model_config).excerpts)
