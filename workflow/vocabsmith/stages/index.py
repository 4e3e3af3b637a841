"""Write the page that compares all results."""

from vocabsmith.cache.task import Task
from vocabsmith.jsonfiles import Json
from vocabsmith.report.index import write_index_page


def run(task: Task) -> Json:
    reports = [stored.facts for stored in task.inputs("reports")]
    write_index_page(task.output / "index.html", reports, task.settings["sweeps"])
    return {}
