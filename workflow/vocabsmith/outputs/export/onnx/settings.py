"""The setting `export.onnx`."""

from typing import Annotated, Self

from pydantic import model_validator

from vocabsmith.config.section import or_switch
from vocabsmith.outputs.export.runtime_settings import RuntimeSettings, Source


class OnnxSettings(RuntimeSettings):
    onnx: Annotated[Source | None, or_switch(Source)] = None
    """An encoder for onnxruntime and transformers.js. It needs a `source`."""

    @model_validator(mode="after")
    def _check_onnx(self) -> Self:
        if self.onnx and not self.onnx.source:
            raise ValueError(
                "onnx edits the base's own ONNX file. Name it: onnx: {source: onnx/model.onnx}."
            )
        return self
