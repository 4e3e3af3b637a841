"""Settings of one corpus."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from vocabsmith.config.section import Count, Positive, Section, Text, Texts

SOURCE_KINDS = ("files", "dataset", "builtin", "mix")


class Corpus(Section):
    """A body of text. Give one of `files`, `dataset`, `builtin` and `mix`."""

    files: Texts = []
    """Paths, globs, folders or http(s) URLs."""
    dataset: Text | None = None
    """A dataset on the Hugging Face Hub, streamed through `datasets`."""
    builtin: Literal["python-docs"] | None = None
    """The running Python's reference text and library source. Needs no download."""
    mix: dict[str, Positive] = {}
    """Other corpora, each with its share of the word counts, whatever their sizes."""
    column: Text | None = None
    """The column that holds the text. Optional where there is one obvious choice."""
    holdout: Annotated[float, Field(ge=0, lt=1)] | Text = Field(0.05, union_mode="left_to_right")
    """The share of documents set aside for checks, chosen by a hash of the text; or the name of
    another corpus, which is used whole."""
    name: Text | None = None
    """With `dataset`: the configuration, for datasets that have several."""
    split: Text = "train"
    """With `dataset`, or a `save_to_disk` folder: the split to read."""
    revision: Text = "main"
    """With `dataset`: a branch, tag or commit. It is resolved to a commit and recorded."""
    limit: Count | None = None
    """Read only this many documents, from the start."""
    shard_mb: Positive = 64
    """Megabytes of text per counting job. It never changes a result."""

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        kinds = self.given(*SOURCE_KINDS)
        if len(kinds) != 1:
            found = f"it has {' and '.join(kinds)}" if kinds else "it has none"
            raise ValueError(f"a corpus needs exactly one of {', '.join(SOURCE_KINDS)}; {found}.")
        if not self.dataset and (stray := self.given("name", "revision")):
            raise ValueError(f"{stray[0]} applies only to a Hub dataset. Remove it.")
        others = [field for field in type(self).model_fields if field != "mix"]
        if self.mix and (stray := self.given(*others)):
            raise ValueError(f"a mix has no {stray[0]} of its own. Set it on the mixed corpora.")
        return self
