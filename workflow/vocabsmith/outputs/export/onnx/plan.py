"""Plan `export.onnx`."""

from vocabsmith.errors import VocabsmithError
from vocabsmith.model.files import CONFIG
from vocabsmith.outputs.export.plan import ExportPlan
from vocabsmith.tokenizer.tokenizer import Tokenizer


class OnnxPlan(ExportPlan):
    @staticmethod
    def files_beside(source: str, available: list[str]) -> list[str]:
        """Choose a large model's weights, and the tokenizer that shows whose model it is."""
        data = (name for name in available if name.startswith((f"{source}_data", f"{source}.data")))
        return [*sorted(data), *{"tokenizer.json"}.intersection(available)]

    def judge(
        self, preview: Tokenizer, ancestor: Tokenizer | None, first: Tokenizer | None
    ) -> None:
        original = self.result.context.results.root / str(self.original)
        if not (original / CONFIG).is_file():
            raise VocabsmithError(
                f"it needs the model's {CONFIG}. Use the model's folder as the base."
            )
        super().judge(preview, ancestor, first)
        # A source on the Hub is judged by the job that reads it, once it is downloaded.
        if first and (source := self.source) and source.folder:
            from vocabsmith.outputs.export.onnx.editing import require_base

            require_base(source.folder / source.name, first, original, source.label)

    def add_jobs(self) -> None:
        folder = self.add_job(
            "outputs.export.onnx.jobs.export_onnx",
            "Exporting",
            {"id_fields": self.result.base.id_fields},
            original=self.original,
            samples=self.result.corpora.held_out(),
        )
        self.publish(folder, "onnx")
