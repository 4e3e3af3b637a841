"""Check and measure a tokenizer. A failed check is a result here; it fails the run later."""

from vocabsmith.cache.task import Task
from vocabsmith.checks.assessment import assess
from vocabsmith.checks.subject import Edit, Subject
from vocabsmith.checks.suite import Candidate
from vocabsmith.config.entry import Checks, Step
from vocabsmith.jsonfiles import Json
from vocabsmith.stages.stored_samples import texts_in


def run(task: Task) -> Json:
    settings, stored_base = task.settings, task.optional_input("base")
    latest = base = Subject(stored_base.path("tokenizer")) if stored_base else None
    edits = []
    for step, stored in zip(settings["steps"], task.inputs("steps"), strict=True):
        before, latest = latest, Subject(stored.path("tokenizer"))
        edits.append(Edit(Step.model_validate(step).settings, before, latest, stored.facts["step"]))
    assert latest is not None, "an entry has a base or a step"
    return assess(
        Candidate(latest, base, edits, settings["is_closed_list"]),
        dict(zip(settings["corpora"], map(texts_in, task.inputs("samples")), strict=True)),
        Checks.model_validate(settings["checks"]),
        settings["source_class"],
    )
