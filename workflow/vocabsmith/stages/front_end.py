"""File a front end under its own content, so that all tokenizers that have it share counts."""

import json

from vocabsmith.cache.task import Task
from vocabsmith.jsonfiles import Json


def run(task: Task) -> Json:
    (task.output / "front_end.json").write_text(json.dumps(task.settings))
    return {}
