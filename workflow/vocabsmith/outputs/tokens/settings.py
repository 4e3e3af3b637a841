"""The setting `tokenize`."""

from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BeforeValidator, Field, field_validator, model_validator

from vocabsmith.config.corpus import Roles
from vocabsmith.config.entry import Entry
from vocabsmith.config.section import Count, Section, Text, or_switch

TokenFormat: TypeAlias = Literal["datasets", "bin", "megatron"]


def _as_seed(given: Any) -> Any:
    # Read as a number, false would be the seed 0.
    return {"true": 0, "false": None}.get(str(given).lower(), given)


class Tokenize(Section):
    """Write the corpus and its holdout as the result's ids, to train a model on. Each document
    is followed by the end-of-text token."""

    formats: list[TokenFormat] = Field(default=["datasets"], min_length=1)
    """`datasets` is a folder for `load_from_disk`, `bin` is nanoGPT's flat files, and `megatron`
    is Megatron's indexed pair."""
    length: Annotated[Count, Field(le=2**24)] | None = None
    """Pack the `datasets` form into rows of this many ids. By default a row is a document."""
    pack: Literal["cut", "whole"] = "cut"
    """With `length`: `cut` fills each row, wherever that cuts a document. `whole` never cuts one
    that fits a row, and writes each row's `seq_lengths` and `position_ids`."""
    loss: Roles = []
    """With chats: the roles whose turns are learnt, such as `[assistant]`. The dataset gets
    `labels`, and each flat file a `.mask`."""
    shuffle: Annotated[Annotated[int, Field(ge=0, lt=2**64)] | None, BeforeValidator(_as_seed)] = (
        None
    )
    """A seed for the order of the documents. By default they keep the corpus's order."""
    tokens: Count | None = None
    """Write at most this many training tokens, in whole documents. A mix's members get their
    shares of it. By default all the text is written."""
    shard_tokens: Count | None = None
    """Write `bin` and `megatron` as `train-00000.bin` and so on, each of whole documents and at
    most this many tokens."""
    corpus: Text | None = None
    """The corpus to write. By default it is the entry's."""
    bos: bool = True
    """Write what the tokenizer's template puts before a text, such as `<s>`, before each document
    that does not already start with it."""

    @property
    def cut_length(self) -> int | None:
        """The length of every row, if documents are cut to fill them."""
        return self.length if self.pack == "cut" else None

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
        if self.pack == "whole" and not self.length:
            raise ValueError("pack: whole needs the length of a row. Set length.")
        if self.shard_tokens and self.formats == ["datasets"]:
            raise ValueError(
                "shard_tokens cuts flat files, and a dataset has its own. Add bin or megatron to "
                "formats, or remove shard_tokens."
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
