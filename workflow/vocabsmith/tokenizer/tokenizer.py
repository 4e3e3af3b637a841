"""A whole tokenizer as plain data."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Self

from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer import spelling
from vocabsmith.tokenizer.components import part_types, parts, stored_ids, with_ids
from vocabsmith.tokenizer.front_end import AddedToken, FrontEnd, find_seams
from vocabsmith.tokenizer.roles import role_tokens, without_tokens


@dataclass(frozen=True)
class Renaming:
    """The record of a step after which a token's name does not say which token it was."""

    former: dict[str, str | None]
    """By each control token's name: the name that it had, or None if it is new."""
    is_adoption: bool = False
    """Whether all other tokens are another tokenizer's, and follow by their bytes."""
    tokens: int = 0
    rows: int = 0
    """How many tokens that tokenizer has, and how many rows its own model."""


@dataclass(frozen=True, eq=False, repr=False)
class Tokenizer:
    """A tokenizer in which everything refers to tokens by name.

    A token's id is its position in `tokens`. `to_spec` derives every other id from that, so an
    edit cannot leave a stale one behind.
    """

    tokens: tuple[str, ...]
    """Every token, added ones included, in id order."""
    model: Json
    """tokenizer.json's `model` without `vocab` and `merges`. Unigram has `unk_token` here too."""
    merges: tuple[tuple[str, str], ...] = ()
    scores: Mapping[str, float] = field(default_factory=dict)
    added: tuple[AddedToken, ...] = ()
    normalizer: Json | None = None
    pre_tokenizer: Json | None = None
    post_processor: Json | None = None
    decoder: Json | None = None
    padding: Json | None = None
    truncation: Json | None = None
    config: Json = field(default_factory=dict)
    """What tokenizer_config.json adds: roles such as `eos_token`, limits, the chat template."""
    source_class: str | None = None
    """The transformers class that the original tokenizer named or implied."""
    renamings: tuple[Renaming, ...] = ()
    """Since the first base, in order."""

    def __len__(self) -> int:
        return len(self.tokens)

    @cached_property
    def ids(self) -> dict[str, int]:
        return {token: token_id for token_id, token in enumerate(self.tokens)}

    @cached_property
    def added_tokens(self) -> frozenset[str]:
        return frozenset(token.content for token in self.added)

    @cached_property
    def special_tokens(self) -> frozenset[str]:
        return frozenset(token.content for token in self.added if token.special)

    @cached_property
    def special_ids(self) -> frozenset[int]:
        return frozenset(self.ids[token] for token in self.special_tokens)

    @cached_property
    def referenced_tokens(self) -> frozenset[str]:
        """Tokens that the post-processor, the padding, the model or a role names."""
        stored = [token for _, token, _ in stored_ids(self.post_processor, self.padding)]
        named = [*stored, *role_tokens(self.config).values(), self.unknown]
        return frozenset(token for token in named if token is not None and token in self.ids)

    @cached_property
    def dropped_ids(self) -> list[int]:
        """Ids that `ids: keep` took out of use."""
        return [i for i, token in enumerate(self.tokens) if spelling.is_placeholder(token)]

    @property
    def family(self) -> str:
        """BPE, WordPiece, Unigram or WordLevel."""
        return str(self.model["type"])

    @property
    def unknown(self) -> str | None:
        return self.model.get("unk_token")

    @property
    def unknown_id(self) -> int | None:
        return self.ids.get(self.unknown) if self.unknown else None

    def role_id(self, role: str) -> int | None:
        """The id of the token that has a role such as `eos_token`."""
        return self.ids.get(token) if (token := self.config.get(role)) else None

    @cached_property
    def prefix(self) -> str:
        """The mark on a piece that continues a word, such as WordPiece's ##."""
        return self.model.get("continuing_subword_prefix") or ""

    @property
    def suffix(self) -> str:
        """The mark on a piece that ends a word, such as CLIP's </w>."""
        return self.model.get("end_of_word_suffix") or ""

    @cached_property
    def is_byte_level(self) -> bool:
        return "ByteLevel" in part_types(self.pre_tokenizer) + part_types(self.normalizer)

    @cached_property
    def byte_alphabet(self) -> tuple[str, ...]:
        """The 256 tokens that would let the model spell anything; empty if it has no such way."""
        if self.is_byte_level and self.family != "WordLevel":
            return spelling.BYTE_LEVEL_ALPHABET
        has_bytes = any(token in self.ids for token in spelling.FALLBACK_ALPHABET)
        return spelling.FALLBACK_ALPHABET if self.model.get("byte_fallback") and has_bytes else ()

    @property
    def kind(self) -> str:
        """The family as people name it, such as "byte-level BPE"."""
        if self.is_byte_level:
            return f"byte-level {self.family}"
        return f"byte-fallback {self.family}" if self.byte_alphabet else self.family

    @cached_property
    def front_end(self) -> FrontEnd:
        added = tuple(sorted(self.added, key=lambda token: token.content))
        front_end = FrontEnd(added, self.normalizer, self.pre_tokenizer)
        if front_end.splits_words or not front_end.space_mark or not self._merges_characters():
            return front_end
        merged = (left + right for left, right in self.merges)
        return replace(front_end, seams=find_seams(merged, front_end.space_mark))

    def _merges_characters(self) -> bool:
        """Whether merges of neighbouring characters alone decide how a word is encoded."""
        return (
            self.kind == "byte-fallback BPE"
            and not (self.prefix or self.suffix or self.model.get("ignore_merges"))
            and all(token in self.ids for token in self.byte_alphabet)
            and not any(part in spelling.FALLBACK_BYTES for merge in self.merges for part in merge)
        )

    @cached_property
    def _space_mark(self) -> str | None:
        return FrontEnd((), self.normalizer, self.pre_tokenizer).space_mark

    @property
    def adds_leading_space(self) -> bool:
        """Whether a text's first word is encoded as if a space stood before it."""
        return any(
            part["type"] == "Prepend"
            or part.get("prepend_scheme", "never") != "never"
            or part.get("add_prefix_space")
            for part in parts(self.normalizer) + parts(self.pre_tokenizer)
        )

    def merged(self, left: str, right: str) -> str:
        """The token that a merge makes."""
        return left + right[len(self.prefix) :]

    def continues_word(self, token: str) -> bool:
        return bool(self.prefix) and token.startswith(self.prefix) and token != self.prefix

    def unmarked(self, token: str) -> str:
        return token.removeprefix(self.prefix).removesuffix(self.suffix)

    def token_bytes(self, token: str) -> bytes:
        """The text that a token stands for. A WordPiece token keeps its ##."""
        if token in self.added_tokens:
            return token.encode()
        if self.is_byte_level:
            return spelling.byte_level_bytes(token)
        if token in spelling.FALLBACK_BYTES and self.byte_alphabet:
            return bytes([spelling.FALLBACK_BYTES[token]])
        return (token.replace(self._space_mark, " ") if self._space_mark else token).encode()

    def readable(self, token: str) -> str:
        """A token as people read it: " café", not "ĠcafÃ©". A stray byte shows as \\xNN."""
        return self.token_bytes(token).decode(errors="backslashreplace")

    def readable_at(self, token_id: int) -> str:
        return self.readable(self.tokens[token_id])

    def with_tokens(self, tokens: Iterable[str]) -> Self:
        """The same tokenizer with these tokens, in this order. Merges and added tokens that lose
        a token go with it."""
        ordered = tuple(tokens)
        kept = set(ordered)
        return replace(
            self,
            tokens=ordered,
            merges=tuple(
                (left, right)
                for left, right in self.merges
                if left in kept and right in kept and self.merged(left, right) in kept
            ),
            added=tuple(token for token in self.added if token.content in kept),
            config=without_tokens(self.config, self.ids.keys() - kept),
        )

    def to_spec(self) -> Json:
        """The content of tokenizer.json."""
        post_processor, padding = with_ids(self.post_processor, self.padding, self.ids.__getitem__)
        added = sorted(self.added, key=lambda token: self.ids[token.content])
        return {
            "version": "1.0",
            "truncation": self.truncation,
            "padding": padding,
            "added_tokens": [{"id": self.ids[token.content], **asdict(token)} for token in added],
            "normalizer": self.normalizer,
            "pre_tokenizer": self.pre_tokenizer,
            "post_processor": post_processor,
            "decoder": self.decoder,
            "model": self.model_spec(),
        }

    def model_spec(self) -> Json:
        model = dict(self.model)
        if self.family == "Unigram":
            unknown = model.pop("unk_token", None)
            model["unk_id"] = None if unknown is None else self.ids[unknown]
            model["vocab"] = [(token, self.scores.get(token, 0.0)) for token in self.tokens]
        else:
            model["vocab"] = self.ids
        if self.family == "BPE":
            model["merges"] = self.merges
        return model
