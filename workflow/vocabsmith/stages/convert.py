"""Rewrite a tokenized dataset to the new ids."""

from dataclasses import asdict, replace
from pathlib import Path

from vocabsmith.cache.task import Task
from vocabsmith.checks.dataset_checks import dataset_check
from vocabsmith.conversion.convert import convert_dataset
from vocabsmith.jsonfiles import Json
from vocabsmith.stages.stored_models import base_and_result


def run(task: Task) -> Json:
    base, result = base_and_result(task)
    source, target = Path(task.settings["path"]), task.output / "dataset"
    facts = convert_dataset(source, base, result, target, same_split=task.settings["same_split"])
    check = dataset_check(source, target, base, result)
    return {**facts, "checks": [asdict(replace(check, detail=f"{source}: {check.detail}"))]}
