"""What the console, summary.csv and the card say of a model, and the code that loads it."""

import json
from collections.abc import Iterator

from vocabsmith.jsonfiles import Json
from vocabsmith.outputs.model.card import front_matter, licences_of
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
        return self.code_for(f"{folder}/model") if self.model_facts() else code

    def code_for(self, folder: str) -> str:
        """Return the code that loads the model from this very folder."""
        place, facts = json.dumps(folder, ensure_ascii=False), self.model_facts()
        loader, auto_class = facts["loader"], facts["auto_class"]
        if loader not in ("AutoTokenizer", "AutoProcessor"):
            return f"from sentence_transformers import {loader}\n\nmodel = {loader}({place})"
        name = "processor" if loader == "AutoProcessor" else "tokenizer"
        return (
            f"from transformers import {auto_class}, {loader}\n\n"
            f"{name} = {loader}.from_pretrained({place})\n"
            f"model = {auto_class}.from_pretrained({place})"
        )

    @property
    def front_matter(self) -> str:
        return front_matter(self.model_facts()["card"])

    @property
    def licences(self) -> list[str]:
        return licences_of(self.model_facts()["card"])
