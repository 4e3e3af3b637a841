"""Settings for other runtimes' formats: `export`, and a tiktoken file as the base."""

from typing import Any, Self

from pydantic import NonNegativeInt, field_validator, model_validator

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


class Tiktoken(Section):
    """What a tiktoken file leaves out. By default it is read from a `tiktoken.json` beside it."""

    pattern: Text | None = None
    """The regular expression that splits text, or a name: `gpt2`, `gpt4` (also `cl100k_base`),
    `gpt4o` (also `o200k_base`) or `qwen`."""
    special_tokens: dict[Text, NonNegativeInt] | list[Text] = []
    """The special tokens, each with its id. In a plain list, they take the ids after the last
    rank."""
