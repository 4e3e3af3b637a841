"""Tune a model's new rows."""

from vocabsmith.cache.task import Task
from vocabsmith.config.model import Calibrate
from vocabsmith.jsonfiles import Json
from vocabsmith.model.calibration import calibrate
from vocabsmith.stages.stored_models import MODEL, base_and_result, source_model
from vocabsmith.stages.stored_samples import texts_in


def run(task: Task) -> Json:
    base, result = base_and_result(task)
    return calibrate(
        task.input("model").path(MODEL),
        base,
        result,
        Calibrate.model_validate(task.settings["calibrate"]),
        texts_in(*task.inputs("training_samples")),
        texts_in(*task.inputs("samples")),
        task.output / MODEL,
        source_model(task),
    )
