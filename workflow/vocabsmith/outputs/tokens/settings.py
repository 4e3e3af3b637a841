"""The setting `tokenize`."""

from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import Field, field_validator, model_validator

from vocabsmith.config.entry import Entry
from vocabsmith.config.section import Count, Section, Text, or_switch

TokenFormat: TypeAlias = Literal["datasets", "bin", "megatron"]


class Tokenize(Section):
    """Write the corpus and its holdout as the result's ids, to train a model on. Each document
    is followed by the end-of-text token."""

    formats: list[TokenFormat] = Field(default=["datasets"], min_length=1)
    """`datasets` is a folder for `load_from_disk`, `bin` is nanoGPT's flat files, and `megatron`
    is Megatron's indexed pair."""
    length: Annotated[Count, Field(le=2**24)] | None = None
    """Pack the `datasets` form into rows of this many ids. By default a row is a document."""
    corpus: Text | None = None
    """The corpus to write. By default it is the entry's."""
    bos: bool = True
    """Write what the tokenizer's template puts before a text, such as `<s>`, before each document
    that does not already start with it."""

    @field_validator("formats", mode="before")
    @classmethod
    def _expand_single_format(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if len(set(self.formats)) < len(self.formats):
            raise ValueError("formats has the same format twice. Remove one.")
        if self.length and "datasets" not in self.formats:
            raise ValueError(
                "length packs only the datasets format; the trainer cuts the others itself. "
                "Remove length, or add datasets to formats."
            )
        return self


class TokensEntry(Entry):
    tokenize: Annotated[Tokenize | None, or_switch(Tokenize)] = None
    """Write the corpus as ids, to train a model on: `true`, or settings."""

    def states_vocab_size(self) -> bool:
        return self.tokenize is not None

    def check_output(self) -> None:
        if self.tokenize and not (self.tokenize.corpus or self.corpus):
            raise ValueError(
                "tokenize needs text. Give the entry a corpus, or set tokenize.corpus."
            )

    def output_corpora(self) -> dict[str, str]:
        corpus = self.tokenize and self.tokenize.corpus
        return {"tokenize.corpus": corpus} if corpus else {}
