"""Plan `export.gguf`. With a source, one job edits that file and another checks it."""

from pathlib import Path

from vocabsmith.outputs.export.plan import ExportPlan
from vocabsmith.tokenizer.tokenizer import Tokenizer

_JOBS = "outputs.export.gguf.jobs"


class GgufPlan(ExportPlan):
    def judge_source(self, file: Path, first: Tokenizer, label: str) -> None:
        from vocabsmith.outputs.export.gguf.editing import refuse_dropped_ids, require_base
        from vocabsmith.outputs.export.gguf.gguf_file import Gguf

        require_base(source := Gguf.read(file, label), first, label)
        steps = self.result.lineage.steps_since_ancestor
        if any(step.kind == "subset" and not step.moves_ids for step in steps):
            refuse_dropped_ids(source)

    def add_jobs(self) -> None:
        if not self.source:
            super().add_jobs()
            return
        untuned, samples = self.result.untuned_model, self.result.corpora.held_out()
        folder = self.add_job(f"{_JOBS}.write_gguf", "Writing", {}, untuned=untuned)
        self.add_job(
            f"{_JOBS}.check_gguf", "Checking", self.check_settings, written=folder, samples=samples
        )
        self.publish(folder, "model.gguf")
