"""Plan each export of a result, and refuse early what cannot be exact."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from vocabsmith import features
from vocabsmith.errors import VocabsmithError, about
from vocabsmith.jsonfiles import Json
from vocabsmith.outputs.export.runtime import FileRuntime, Runtime, runtime_of
from vocabsmith.outputs.export.settings import Export, ExportEntry
from vocabsmith.outputs.export.source_files import SourceFile, find_source
from vocabsmith.outputs.output import ResultPlan
from vocabsmith.pipeline.keys.code_versions import code_version
from vocabsmith.runtime_formats import require
from vocabsmith.steps.step import step_for
from vocabsmith.tokenizer.tokenizer import Tokenizer


def plan(entry: ExportEntry, result: ResultPlan) -> None:
    asked, first_base = entry.export or Export(), result.lineage.first_base
    for setting in asked.given(*features.RUNTIMES):
        module, kind = f"outputs.export.{setting}.plan", ExportPlan
        if find_spec(f"vocabsmith.{module}"):
            kind = features.subclass_in(module, ExportPlan)
        with about(f"tokenizers.{result.name}.export.{setting}"):
            source = None
            if named := asked.sources.get(setting):
                source = find_source(result.context, named, first_base, kind.files_beside)
                result.manifest["inputs"][f"{setting}_source"] = source.record
            export = kind(result, runtime_of(setting), source, entry.checks.max_mismatch_rate)
            export.refuse_early()
        export.add_jobs()


@dataclass(frozen=True)
class ExportPlan:
    """One export of one result. Unless a subclass says otherwise, it writes the tokenizer alone."""

    result: ResultPlan
    runtime: Runtime
    source: SourceFile | None
    max_mismatch_rate: float

    @staticmethod
    def files_beside(source: str, available: list[str]) -> list[str]:
        """Choose the other files of a source's folder or repository that the jobs read."""
        return []

    def judge(self, preview: Tokenizer, ancestor: Tokenizer | None) -> None:
        """Raise an error if the export cannot be made of a result with the `preview`'s pipeline."""

    def judge_source(self, file: Path, first: Tokenizer, label: str) -> None:
        """Raise an error unless this source can be edited, and holds the tokenizer `first`."""

    def add_jobs(self) -> None:
        assert isinstance(self.runtime, FileRuntime), "any other runtime has jobs of its own"
        folder = self.add_job(
            "outputs.export.jobs.export_tokenizer",
            "Exporting",
            self.check_settings | {"setting": self.runtime.setting},
            samples=self.result.corpora.held_out(),
        )
        self.publish(folder, *self.runtime.files)

    def add_job(
        self, function: str, doing: str, settings: Json, **inputs: str | list[str] | None
    ) -> str:
        """Add a job that has a part in the report, and return the path of its folder `export`.

        It also gets `ancestor` and `result`. With a source, it gets the result's `model`, the
        tokenizer `first`, and the source: its `file` in the folder `source`, and its `label`.
        """
        result, source, setting = self.result, self.source, self.runtime.setting
        inputs |= {"ancestor": result.lineage.ancestor, "result": result.tokenizer}
        details: Json = {}
        if source:
            settings = settings | {"file": source.name}
            inputs |= {"source": source.stored, "first": result.lineage.first}
            inputs |= {"model": result.model}
            details = {"gigabytes": source.gigabytes, "user_files": source.files}
            details["context"] = {"source": source.folder, "label": source.label}
        code = [function.rpartition(".")[0], f"outputs.export.{setting}.runtime"]
        title = f"{doing} {result.name} as {setting}"
        job = result.context.graph.add(function, title, settings, inputs, code=code, **details)
        result.add_to_report(job, "exports", setting)
        return job / "export"

    def publish(self, folder: str, *names: str) -> None:
        self.result.published |= {f"export/{name}": f"{folder}/{name}" for name in names}

    @property
    def check_settings(self) -> Json:
        """The settings of a job that runs the runtime. Another build of that runs it again."""
        assert isinstance(self.runtime, FileRuntime)
        return {"program": self.runtime.program_version(), "limit": self.max_mismatch_rate}

    @property
    def original(self) -> str | None:
        """The path of the first base's own files, which include its configs."""
        return first.original if (first := self.result.lineage.first_base) else None

    def refuse_early(self) -> None:
        """Judge it before anything is counted. A pass is remembered, so a rerun loads nothing."""
        lineage, setting = self.result.lineage, self.runtime.setting
        require(self.runtime.libraries, "it")
        if self.source and not lineage.first_base:
            raise VocabsmithError(
                "a source is the base's model, and there is no base. Remove source."
            )
        steps = [{step.kind: step.model_dump()} for step in lineage.steps_since_ancestor]
        code = (
            f"outputs.export.{name}" for name in ("plan", f"{setting}.plan", f"{setting}.runtime")
        )
        question: list[object] = [setting, lineage.first, lineage.ancestor, steps, self.original]
        question += [self.source.record if self.source else None, code_version(*code)]
        self.result.context.memory.recall("refusals", question, self._load_and_judge)

    def _load_and_judge(self) -> None:
        from vocabsmith.tokenizer.loading import reload_tokenizer

        lineage, root = self.result.lineage, self.result.context.results.root
        preview = ancestor = reload_tokenizer(root / lineage.ancestor) if lineage.ancestor else None
        for settings in lineage.steps_since_ancestor:
            preview = step_for(settings).preview(preview)
        assert preview is not None, "an entry starts from a base, a list or training"
        first = reload_tokenizer(root / str(lineage.first)) if self.source else None
        self.runtime.refuse_inexact(preview, ancestor, first, is_final=False)
        self.judge(preview, ancestor)
        # A source on the Hub is judged by the job that reads it, once it is downloaded.
        if first and (source := self.source) and source.folder:
            self.judge_source(source.folder / source.name, first, source.label)
