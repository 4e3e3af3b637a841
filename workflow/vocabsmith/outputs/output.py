"""What an output is made of, and what it is given to plan its jobs.

An output is a folder that is listed in `features.OUTPUTS`. It holds:

- `settings.py`: a subclass of `Entry` that adds the output's setting, and checks it;
- `plan.py`: a function `plan(entry, result)`, which adds the output's jobs to a `ResultPlan`;
- if it has something to show, `templates/` and `report.py`, as `report/sections.py` describes.

Its rules are in `workflow/rules/outputs/NAME.smk`. Every run imports `settings.py` and `plan.py`,
so those two must not import a heavy library at the top.
"""

from dataclasses import dataclass, field
from importlib import import_module

from vocabsmith import features
from vocabsmith.config.entry import Entry
from vocabsmith.jsonfiles import Json
from vocabsmith.pipeline.job import Job
from vocabsmith.pipeline.keys.context import Context
from vocabsmith.pipeline.planning.bases import Base, Lineage
from vocabsmith.pipeline.planning.samples import EntryCorpora


@dataclass
class ResultPlan:
    """One result, before any of its jobs has run. Its paths are those that the jobs will write."""

    context: Context
    """`context.graph.add` adds a job."""
    name: str
    base: Base
    lineage: Lineage
    """How the result comes about, from the first base on."""
    tokenizer: str
    frequencies: str | None
    """The count of each of the result's tokens in the training text. None without a corpus."""
    corpora: EntryCorpora
    manifest: Json
    """Its `settings` and `inputs`. An output adds the files that it reads to `inputs`."""
    published: dict[str, str] = field(default_factory=dict)
    """The path of each file or folder to publish, by its place in the result's folder."""
    report_parts: list[tuple[list[str], str]] = field(default_factory=list)
    model: str | None = None
    """The model that is published, once an output has planned one."""
    untuned_model: str | None = None
    """That model before it was tuned, if it is."""

    @property
    def tokenizers(self) -> dict[str, str | None]:
        """The inputs `base` and `result`, which many jobs take."""
        return {"base": self.base.tokenizer, "result": self.tokenizer}

    def add_to_report(self, job: Job, *keys: str) -> None:
        """Put the job's `report_part.json` into the report, with its metrics under these keys."""
        self.report_parts.append((list(keys), job / "report_part.json"))


def plan_outputs(entry: Entry, result: ResultPlan) -> None:
    """Let each output add its jobs. One that the entry does not ask for adds none."""
    for name in features.OUTPUTS:
        import_module(f"vocabsmith.outputs.{name}.plan").plan(entry, result)
