"""Settings of the `vocab` step."""

from typing import Any, Literal, Self

from pydantic import model_validator

from vocabsmith.config.section import Count, Text, Texts
from vocabsmith.config.step import Role, StepSettings, Template


class Vocab(StepSettings):
    """Make a tokenizer from a hand-written list. Ids follow the file's order; the special tokens
    that it lacks come after it."""

    makes_vocabulary = True
    is_listed = True

    file: Text
    """One token per line, a JSON list or token-to-id object, a `.vocab` file, or a table's
    column."""
    column: Count | Text | None = None
    """The column that holds the tokens: its heading, or its number from 1 if there are no
    headings. Optional where there is one obvious column."""
    split: Literal[
        "whitespace", "longest", "characters", "wordpiece", "sentencepiece", "kmer", "regex"
    ] = "whitespace"
    """How text is cut into entries. `sentencepiece` is for entries that mark the start of a word
    with `▁`, and uses the file's scores."""
    space: Text | None = None
    """The entry that stands for a space, such as `|` in a CTC vocabulary. With it, `split` is
    `longest` by default, and can be `characters` or `regex`."""
    k: Count | None = None
    """For `split: kmer`: the letters in a k-mer. Default: the commonest length in the list."""
    pattern: Text | None = None
    """For `split: regex`: each match is a token, and so is the text between two matches."""
    unknown: Text | None = None
    """The token for text that the list does not cover. Default: a listed one such as `<unk>`, or
    else `[UNK]`."""
    special_tokens: Texts = []
    """More special tokens, listed in the file or not. Usual names such as `[PAD]` or `<s>` are
    recognised without this."""
    roles: dict[Role, Text] = {}
    """Special tokens by role, such as `{pad: PAD_None}`."""
    template: Template = "none"
    """The special tokens put around each text."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_overlap(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.keys() & {"stride", "overlap", "overlapping"}:
            raise ValueError(
                "a tokenizer.json cannot use a letter twice, so k-mers cannot overlap. Write them "
                "out with spaces between ('ACG CGT GTA'), and use split: whitespace."
            )
        return given

    @model_validator(mode="before")
    @classmethod
    def _keep_spaces(cls, given: Any) -> Any:
        has_space = isinstance(given, dict) and given.get("space")
        return {"split": "longest", **given} if has_space else given

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.space and self.split not in ("longest", "characters", "regex"):
            raise ValueError(
                f"split: {self.split} has its own rule for spaces. Remove space, or use split: "
                "longest, characters or regex."
            )
        if self.space and self.space in (self.unknown, *self.special_tokens, *self.roles.values()):
            raise ValueError(
                f"{self.space!r} cannot be both the space and a special or unknown token. Keep one."
            )
        if self.k and self.split != "kmer":
            raise ValueError("k is used only with split: kmer. Add that, or remove k.")
        if self.pattern and self.split != "regex":
            raise ValueError("pattern is used only with split: regex. Add that, or remove it.")
        if self.split == "regex" and not self.pattern:
            raise ValueError("split: regex needs a pattern. Add one that matches a single token.")
        if self.unknown and self.roles.get("unk", self.unknown) != self.unknown:
            raise ValueError("unknown and roles name different unknown tokens. Keep one.")
        return self

    @property
    def needs_corpus(self) -> bool:
        return False

    def check_base(self, *, has_base: bool) -> None:
        if has_base:
            raise ValueError("vocab makes a tokenizer from its file alone. Remove base.")
