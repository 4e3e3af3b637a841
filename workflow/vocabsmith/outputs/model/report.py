"""The model's lines on the console, its column in summary.csv, and the code that loads it."""

from collections.abc import Iterator

from vocabsmith.jsonfiles import Json
from vocabsmith.outputs.model.card import loading_code
from vocabsmith.report.sections import FeatureReport


class ModelReport(FeatureReport):
    """A later output may add to the model's facts its `tuned` part, or its `cost` in words."""

    def model_facts(self) -> Json:
        return dict(self.metrics.get("weights", {}))

    def console_lines(self, model: Json) -> Iterator[str]:
        if model:
            before, after = (model["file_bytes"][side] / 1e6 for side in ("base", "result"))
            cost = f"; {model['cost']}" if "cost" in model else ""
            yield f"Model: {before:,.1f} → {after:,.1f} MB{cost}."

    def columns(self, corpus: str, model: Json) -> Json:
        return {"model_mb": model["file_bytes"]["result"] / 1e6 if model else None}

    def loading_code(self, folder: str, code: str) -> str:
        model = self.model_facts()
        return loading_code(f"{folder}/model", model) if model else code
