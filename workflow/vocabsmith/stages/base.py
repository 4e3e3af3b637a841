"""Take in a base tokenizer. This runs while planning, so that a bad one is an early error."""

import hashlib
from pathlib import Path

from vocabsmith.cache.task import Task
from vocabsmith.hub import fetch_files
from vocabsmith.jsonfiles import Json, read_json
from vocabsmith.model.constraints import read_constraints
from vocabsmith.model.files import CONFIG
from vocabsmith.stages.stored_vocabulary import store_outcome
from vocabsmith.steps.outcome import Outcome
from vocabsmith.tokenizer.loading import load_tokenizer


def run(task: Task) -> Json:
    settings, context = task.settings, task.job.context
    if "repository" in settings:
        path = fetch_files(settings["repository"], settings["commit"], settings["names"])
        files = {name: path / name for name in settings["names"]}
    else:
        path = Path(context["path"])
        files = {name: Path(file) for name, file in context["files"].items()}
    tokenizer = load_tokenizer(path, context["label"])
    return {
        **store_outcome(Outcome(tokenizer), task.output),
        "sha256": {name: hashlib.sha256(f.read_bytes()).hexdigest() for name, f in files.items()},
        "source_class": tokenizer.source_class,
        "model_config": read_json(files[CONFIG]) if CONFIG in files else {},
        "constraints": read_constraints(files, tokenizer),
    }
