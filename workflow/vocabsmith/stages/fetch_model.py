"""Download a model into the store, which compute nodes can see."""

import shutil

from vocabsmith.cache.task import Task
from vocabsmith.hub import fetch_files
from vocabsmith.jsonfiles import Json


def run(task: Task) -> Json:
    settings = task.settings
    folder = fetch_files(settings["repository"], settings["commit"], settings["names"])
    for name in settings["names"]:
        target = task.output / "model" / name
        target.parent.mkdir(parents=True, exist_ok=True)
        # A link would let damage to either copy reach the other, and the rebuilt entry too.
        shutil.copyfile(folder / name, target)
    return {}
