"""End a run: publish the index, sum up, and only then fail if any check did."""

from vocabsmith.cache.folders import Results, write_atomically
from vocabsmith.cache.job import Job
from vocabsmith.cache.publishing import drop_markers, write_listing
from vocabsmith.cache.task import Task
from vocabsmith.errors import VocabsmithError
from vocabsmith.report.console import summary
from vocabsmith.stages.messages import tell


def run(job: Job, results: Results) -> None:
    task, index = Task(job, results, results.root / job.output), results.root / "index.html"
    drop_markers(results.root)
    write_atomically(index, task.input("index").path("index.html").read_bytes().decode())
    reports = [stored.facts for stored in task.inputs("reports")]
    if not all(report["passed"] for report in reports):
        raise VocabsmithError(summary(reports, results.root))
    tell(results, job, summary(reports, results.root), lasting=True)
    write_listing(results.root, [index])
    task.output.touch()
