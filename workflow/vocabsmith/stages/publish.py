"""Copy a result out of the store. One that failed its checks gets only its report."""

from vocabsmith.cache.folders import Results
from vocabsmith.cache.job import Job
from vocabsmith.cache.publishing import publish
from vocabsmith.cache.task import Task
from vocabsmith.stages.messages import tell

_ACCOUNTS = ("report.html", "report.json", "manifest.json")
_TABLES = ("frequencies.arrow", "id_map.arrow", "reasons.arrow")


def run(job: Job, results: Results) -> None:
    task = Task(job, results, results.root / job.output)
    report = task.input("report")
    passed = report.facts["passed"]
    items = {name: report.path(name) for name in _ACCOUNTS + _TABLES * passed}
    if passed:
        items["tokenizer"] = task.input("result").path("tokenizer")
        if model := task.optional_input("model"):
            items["model"] = model.path("model")
        for name, dataset in zip(job.settings["datasets"], task.inputs("datasets"), strict=True):
            items[f"datasets/{name}"] = dataset.path("dataset")
    if moved := publish(results, task.output, items, passed=passed):
        places = ", ".join(map(str, moved))
        tell(
            results,
            job,
            f"Files that vocabsmith did not write were in the way. They are now in {places}.",
            lasting=True,
        )
