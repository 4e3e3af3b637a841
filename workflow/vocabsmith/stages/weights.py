"""Write the base's model with rows that match the result."""

from vocabsmith.cache.task import Task
from vocabsmith.jsonfiles import Json
from vocabsmith.model.weights import write_model
from vocabsmith.stages.stored_models import MODEL, base_and_result, source_model


def run(task: Task) -> Json:
    base, result = base_and_result(task)
    label = task.job.context["label"]
    return write_model(source_model(task), base, result, task.output / MODEL, label)
