"""Settings of the `train` step."""

import re
from collections import Counter
from typing import Annotated, Any, Literal, Self, TypeAlias, get_args

from pydantic import Field, model_validator

from vocabsmith.config.learning import Learning
from vocabsmith.config.section import Allowance, Amount, Count, Sweep, Text, Texts
from vocabsmith.config.step import Role, Template
from vocabsmith.errors import suggestion
from vocabsmith.tokenizer.components import NAMED_PATTERNS

Split: TypeAlias = Literal[
    "qwen35", "qwen", "gpt4o", "gpt4", "gpt2", "whitespace", "punctuation", "none"
]
_MODEL_SPLITS = ("qwen35", "qwen", "gpt4o", "gpt4", "gpt2")
_BY_PATTERN = {NAMED_PATTERNS[split]: split for split in _MODEL_SPLITS}
_SPLIT_NAMES = {split: split for split in get_args(Split)}
_SPLIT_NAMES |= {name: _BY_PATTERN[pattern] for name, pattern in NAMED_PATTERNS.items()}

PIPELINE_SETTINGS = (
    "alphabet",
    "split",
    "pattern",
    "split_digits",
    "lowercase",
    "normalize",
    "special_tokens",
    "roles",
    "template",
)


class Train(Learning):
    """Learn a new vocabulary from the corpus. With a base, the pipeline and the special tokens
    are the base's, so the settings from `alphabet` to `template` do not apply."""

    makes_vocabulary = True

    algorithm: Literal["bpe", "wordpiece", "unigram", "wordlevel"] | None = None
    """Default: the base's algorithm, or else `bpe`."""
    size: Sweep
    """How many tokens, special ones included. A list is a sweep."""
    superwords: Annotated[Allowance, Field(lt=1)] = 0
    """The share of `size` to spend on tokens that may span words, such as ` of the`. Try 0.3. It
    needs byte-level BPE with one of the splits that are named after models."""
    alphabet: Literal["bytes", "byte_fallback", "characters"] | None = None
    """What tokens are built from. `bytes` is byte-level, as in GPT-2. `byte_fallback` is
    characters, with bytes for the rare ones, as in Llama 2. With `characters`, one that the corpus
    lacks is unknown. Default: `bytes` for BPE, `byte_fallback` for Unigram, else `characters`."""
    split: Split | None = None
    """How text is cut into words. Only superwords span them. Default: `qwen35` with
    `alphabet: bytes`, `punctuation` for WordPiece and WordLevel, else `whitespace`."""
    pattern: Text | None = None
    """Your own regular expression, in place of `split`. Each match is a word, and so is the text
    between two matches. The name of a split means that split."""
    split_digits: bool = False
    """Make every digit a word of its own."""
    lowercase: bool = False
    """Lower-case the text first."""
    normalize: Literal["nfc", "nfd", "nfkc", "nfkd"] | None = None
    """A Unicode normal form to put the text in first."""
    special_tokens: Texts | None = None
    """Tokens that take the first ids, in this order. Usual names such as `<s>` or `[PAD]` get
    their roles. Padding, unknown and template tokens are added if missing. Default: BERT's five
    for WordPiece, else `<pad>`, `<bos>`, `<eos>` and `<mask>`."""
    roles: dict[Role, Text] = {}
    """Special tokens by role, such as `{eos: <|im_end|>}`. One token can have several."""
    template: Template | None = None
    """The special tokens put around each text. Default: `cls_sep` for WordPiece, else `none`."""
    reserved: Annotated[Amount, Field(le=100_000)] = 0
    """How many spare special tokens to add within `size`: `<|reserved_0|>` and so on. `special` can
    rename them later, without a change to the model's shape."""
    min_count: Count = 1
    """Learn no token that occurs less often than this. A mix's weights do not count here."""
    max_token_length: Count | None = None
    """Learn no token with more characters than this (bytes, if byte-level). Default: 16 for
    Unigram, else no limit."""

    @property
    def sizes(self) -> list[int]:
        return sorted(self.sweep) if isinstance(self.size, list) else [self.size]

    @property
    def changes_special_tokens(self) -> bool:
        return self.reserved > 0

    @property
    def named_split(self) -> str | None:
        """`split`, or the split that is the same but for cutting digits apart, if that is asked."""
        return "qwen" if self.split == "gpt4" and self.split_digits else self.split

    def superword_count(self, size: int) -> int:
        return round(self.superwords * size)

    @model_validator(mode="before")
    @classmethod
    def _take_name_for_split(cls, given: Any) -> Any:
        """Read a pattern such as gpt4o as that split. As a regex it would match almost nothing."""
        pattern = given.get("pattern") if isinstance(given, dict) else None
        if not isinstance(pattern, str) or given.get("split"):
            return given
        if split := _SPLIT_NAMES.get(pattern.lower()):
            return {**given, "pattern": None, "split": split}
        if re.fullmatch(r"\w[\w.-]{1,40}", pattern):
            raise ValueError(
                f"pattern: {pattern!r} is not the name of a split, and as a regular expression it "
                f"would cut only at that text.{suggestion(pattern, _SPLIT_NAMES)} Set split to one "
                f"of {', '.join(get_args(Split))}; or write '(?:{pattern})' if that is meant."
            )
        return given

    @model_validator(mode="after")
    def _check_superwords(self) -> Self:
        allowed = {"algorithm": ("bpe",), "alphabet": ("bytes",), "split": _MODEL_SPLITS}
        for name in ("algorithm", "alphabet", "split", "pattern"):
            if self.superwords and getattr(self, name) not in (None, *allowed.get(name, ())):
                raise ValueError(
                    f"superwords needs byte-level BPE with a split among {', '.join(_MODEL_SPLITS)}"
                    f", but this step has {name}: {getattr(self, name)}. Remove {name}, or remove "
                    "superwords."
                )
        return self

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.split and self.pattern:
            raise ValueError("split and pattern each say how text is cut into words. Keep one.")
        for token, uses in Counter(self.special_tokens or []).items():
            if uses > 1:
                raise ValueError(f"special_tokens lists {token!r} twice. Remove one.")
        if self.algorithm in ("wordpiece", "wordlevel"):
            if self.alphabet not in (None, "characters"):
                raise ValueError(
                    f"{self.algorithm} cannot spell words from bytes. Remove alphabet, or use "
                    "bpe or unigram."
                )
            if self.split in (*_MODEL_SPLITS, "none"):
                raise ValueError(
                    f"split: {self.split} keeps spaces in words, and {self.algorithm} does not. "
                    "Use whitespace, punctuation or a pattern."
                )
        elif self.split == "punctuation":
            raise ValueError(
                "split: punctuation discards spaces, so it is for wordpiece and wordlevel. "
                "qwen35 and gpt2 cut at punctuation and keep them."
            )
        return self
