"""What the model asks of an edit, and placing tokens so that it gets it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from vocabsmith.errors import VocabsmithError, suggestion
from vocabsmith.jsonfiles import read_json
from vocabsmith.model.config_ids import fixed_tokens, needed_tokens, stated_rows
from vocabsmith.model.files import CONFIG, GENERATION_CONFIG
from vocabsmith.tokenizer.tokenizer import Tokenizer


@dataclass(frozen=True)
class Constraints:
    fixed: dict[str, int] = field(default_factory=dict)
    """Tokens whose id must not move."""
    needed: list[str] = field(default_factory=list)
    """Tokens that the model's configs name."""
    rows: int | None = None
    """The model's vocab_size."""
    tokens: int = 0
    """How many tokens the model's own tokenizer has."""

    def following(self, tokenizer: Tokenizer) -> Self:
        """With the names that the tokens have by now. Markers that a step added have to stay."""
        fixed, needed = self.fixed, self.needed
        for renaming in tokenizer.renamings:
            new = {old: name for name, old in reversed(renaming.former.items()) if old}
            fixed = {new.get(token, token): token_id for token, token_id in fixed.items()}
            markers = [t for t in renaming.former if t not in tokenizer.special_tokens]
            needed = [*(new.get(token, token) for token in needed), *markers]
        return replace(self, fixed=fixed, needed=needed)

    def pins(self, tokenizer: Tokenizer) -> dict[str, int]:
        return {token: i for token, i in self.fixed.items() if token in tokenizer.ids}

    def met_by(self, tokenizer: Tokenizer) -> Tokenizer:
        """A newly trained vocabulary, with the fixed tokens moved to their ids."""
        return tokenizer.with_tokens(arrange(tokenizer.tokens, self.pins(tokenizer)))


def read_constraints(files: dict[str, Path], base: Tokenizer) -> Constraints:
    """Those of the model beside a tokenizer. `files` are the tokenizer's, by name."""
    model, generation = (
        read_json(files[name]) if name in files else {} for name in (CONFIG, GENERATION_CONFIG)
    )
    rows = next(iter(stated_rows(model)), None)
    needed = sorted(needed_tokens(model, generation, base))
    return Constraints(fixed_tokens(model, base), needed, rows, len(base))


def arrange(tokens: Sequence[str], pins: Mapping[str, int]) -> list[str]:
    """`tokens` in their order, except that each pinned one stands at its id."""
    arranged = [token for token in tokens if token not in pins]
    for token, token_id in sorted(pins.items(), key=lambda pin: pin[1]):
        if token_id >= len(tokens):
            raise VocabsmithError(
                f"{token!r} must have id {token_id:,}, but the vocabulary has only "
                f"{len(tokens):,} tokens. Pin it to a smaller id, or keep more tokens."
            )
        arranged.insert(token_id, token)
    return arranged


def find_tokens(tokenizer: Tokenizer, names: Sequence[str], setting: str) -> list[str]:
    """The tokens that a setting names, as the vocabulary spells them or as they read."""

    def is_spelling(name: str) -> bool:
        # In a byte-level vocabulary, "é" also spells a stray byte, which few people mean.
        is_text = tokenizer.readable(name).encode() == tokenizer.token_bytes(name)
        return name in tokenizer.ids and is_text

    if all(map(is_spelling, names)):
        return list(names)
    by_text = {tokenizer.readable(token): token for token in tokenizer.tokens}
    for name in names:
        if name not in tokenizer.ids and name not in by_text:
            advice = suggestion(name, by_text) or " Remove it, or use keep for a longer text."
            raise VocabsmithError(f"{setting}: {name!r} is not a token of the vocabulary.{advice}")
    return [name if is_spelling(name) else by_text.get(name, name) for name in names]
