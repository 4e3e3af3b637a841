"""Measure a model before and after."""

from dataclasses import asdict

from vocabsmith.cache.task import Task
from vocabsmith.checks.model_checks import evaluation_check
from vocabsmith.config.model import Evaluate
from vocabsmith.jsonfiles import Json
from vocabsmith.model.evaluation import evaluate
from vocabsmith.stages.stored_models import MODEL, base_and_result, source_model
from vocabsmith.stages.stored_samples import texts_in


def run(task: Task) -> Json:
    base, result = base_and_result(task)
    settings = Evaluate.model_validate(task.settings["evaluate"])
    model, texts = task.input("model").path(MODEL), texts_in(*task.inputs("samples"))
    facts = evaluate(source_model(task), model, base, result, settings, texts)
    check = evaluation_check(facts, settings)
    return {**facts, "checks": [asdict(check)] if check else []}
