"""Plan `export.onnx`."""

from pathlib import Path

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

    def judge(self, preview: Tokenizer, ancestor: Tokenizer | None) -> None:
        if not (self.result.context.results.root / str(self.original) / CONFIG).is_file():
            raise VocabsmithError(
                f"it needs the model's {CONFIG}. Use the model's folder as the base."
            )

    def judge_source(self, file: Path, first: Tokenizer, label: str) -> None:
        from vocabsmith.outputs.export.onnx.editing import require_base

        require_base(file, first, self.result.context.results.root / str(self.original), label)

    def add_jobs(self) -> None:
        folder = self.add_job(
            "outputs.export.onnx.jobs.export_onnx",
            "Exporting",
            {"id_fields": self.result.base.id_fields},
            original=self.original,
            samples=self.result.corpora.held_out(),
        )
        self.publish(folder, "onnx")
