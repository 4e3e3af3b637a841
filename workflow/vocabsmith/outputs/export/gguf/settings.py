"""The setting `export.gguf`."""

from typing import Annotated, Self

from pydantic import model_validator

from vocabsmith.config.section import or_switch
from vocabsmith.outputs.export.runtime_settings import RuntimeSettings, Source


class GgufSettings(RuntimeSettings):
    gguf: Annotated[Source | None, or_switch(Source)] = None
    """For llama.cpp. With a `source`, write the whole model. With `true`, write the vocabulary
    alone."""

    @model_validator(mode="after")
    def _check_gguf(self) -> Self:
        if self.gguf and not self.gguf.source and self.gguf.given("revision"):
            raise ValueError("gguf.revision applies only to a source. Give one, or remove it.")
        return self
