"""Plan `export.gguf`. With a source, one job edits that file and another checks it."""

from vocabsmith.outputs.export.plan import ExportPlan
from vocabsmith.tokenizer.tokenizer import Tokenizer

_JOBS = "outputs.export.gguf.jobs"


class GgufPlan(ExportPlan):
    def judge(
        self, preview: Tokenizer, ancestor: Tokenizer | None, first: Tokenizer | None
    ) -> None:
        super().judge(preview, ancestor, first)
        # A source on the Hub is judged by the job that reads it, once it is downloaded.
        if first and (source := self.source) and source.folder:
            from vocabsmith.outputs.export.gguf.editing import refuse_dropped_ids, require_base
            from vocabsmith.outputs.export.gguf.gguf_file import Gguf

            model = Gguf.read(source.folder / source.name, source.label)
            require_base(model, first, source.label)
            steps = self.result.lineage.steps_since_ancestor
            if any(step.kind == "subset" and not step.moves_ids for step in steps):
                refuse_dropped_ids(model)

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
