"""The setting `export`."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import field_validator, model_validator

from vocabsmith.config.entry import Entry
from vocabsmith.config.section import Section, Text, switched


class Source(Section):
    """The base's model in the format of an export."""

    source: Text | None = None
    """A path; a file in the base's folder or Hub repository, such as `onnx/model.onnx`; or a file
    in another repository, as `owner/name/file`."""
    revision: Text = "main"
    """With a source in another repository: a branch, tag or commit."""


class Export(Section):
    """Write the result for other runtimes, and check it in each. Needs the extra `export`."""

    gguf: Source | None = None
    """For llama.cpp. With a `source`, write the whole model. With `true`, write the vocabulary
    alone."""
    sentencepiece: bool = False
    """A `tokenizer.model`."""
    tiktoken: bool = False
    """A list of ranks, with its pattern and special tokens."""
    onnx: Source | None = None
    """An encoder for onnxruntime and transformers.js. It needs a `source`."""

    @field_validator("gguf", "onnx", mode="before", json_schema_input_type=Source | bool | None)
    @classmethod
    def _expand_switch(cls, given: Any) -> Any:
        return switched(given)

    @model_validator(mode="after")
    def _check_sources(self) -> Self:
        if self.onnx and not self.onnx.source:
            raise ValueError(
                "onnx edits the base's own ONNX file. Name it: onnx: {source: onnx/model.onnx}."
            )
        if self.gguf and not self.gguf.source and self.gguf.given("revision"):
            raise ValueError("gguf.revision applies only to a source. Give one, or remove it.")
        return self

    @property
    def sources(self) -> dict[str, Source]:
        return {name: one for name, one in self if isinstance(one, Source) and one.source}


class ExportEntry(Entry):
    export: Export | None = None
    """Write the result for llama.cpp, SentencePiece, tiktoken or ONNX."""

    def check_bases(self, name: str, bases: Mapping[str, Self]) -> None:
        line = {name: self, **bases}
        tuned = next((other for other, entry in line.items() if entry.tuning == "model"), None)
        if tuned and self.export and (sources := list(self.export.sources)):
            raise ValueError(
                f"tokenizers.{name}.export.{sources[0]}: it keeps every layer of its source, so "
                f"it would lack what tune: model changes in {tuned!r}. Remove the source, and "
                "convert the folder model/ with the runtime's own tool."
            )
