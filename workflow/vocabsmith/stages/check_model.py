"""Check a model folder against its base."""

from dataclasses import asdict

from vocabsmith.cache.task import Task
from vocabsmith.checks.model_folder import model_folder_checks
from vocabsmith.jsonfiles import Json
from vocabsmith.stages.stored_models import MODEL, base_and_result, source_model
from vocabsmith.stages.stored_samples import texts_in


def run(task: Task) -> Json:
    base, result = base_and_result(task)
    model, texts = task.input("model").path(MODEL), texts_in(*task.inputs("samples"))
    checks = model_folder_checks(source_model(task), model, base, result, texts)
    return {"checks": list(map(asdict, checks))}
