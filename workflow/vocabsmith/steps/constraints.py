"""What the model asks of an edit, and placing tokens so that it gets it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from vocabsmith.errors import VocabsmithError, suggestion
from vocabsmith.jsonfiles import Json, read_json
from vocabsmith.model.architecture import OLD_EOS_ID, Pooling, pooling_of, with_one_text_config
from vocabsmith.model.config_ids import fixed_tokens, last_tokens, needed_tokens, stated_rows
from vocabsmith.model.files import CONFIG, GENERATION_CONFIG
from vocabsmith.model.id_fields import Declared, number_fields
from vocabsmith.model.prompts import fixed_prompts
from vocabsmith.tokenizer.files import SIDE_CONFIG
from vocabsmith.tokenizer.renaming import renamed_in
from vocabsmith.tokenizer.roles import CLASS_KEY
from vocabsmith.tokenizer.tokenizer import Tokenizer

_FAIRSEQ_START = ("<s>", "<pad>", "</s>", "<unk>")
_NAME_TAG = re.compile(r"(?i)[BI]-(per|loc|org)\w*")


@dataclass(frozen=True)
class Constraints:
    """What the base's model needs of an edit: tokens that stay, and ids that do not move."""

    fixed: dict[str, int] = field(default_factory=dict)
    """Tokens whose id must not move."""
    needed: list[str] = field(default_factory=list)
    """Tokens that the model's configs name."""
    rows: int | None = None
    """The model's vocab_size."""
    tokens: int = 0
    """How many tokens the model's own tokenizer has."""
    prompts: list[str] = field(default_factory=list)
    """Text that the model's configs put into its input."""
    pooling: Pooling | None = None
    """How the model finds the end of a text, if it is a CLIP."""
    id_fields: dict[str, bool] = field(default_factory=dict)
    """The entry's setting."""
    tags_names: bool = False
    """Whether the model tags the names of people, places or organisations."""

    def following(self, tokenizer: Tokenizer) -> Self:
        """Return these under the tokens' current names. Markers that a step added have to stay."""
        fixed, needed, prompts = self.fixed, self.needed, self.prompts
        for renaming in tokenizer.renamings:
            new = {old: name for name, old in reversed(renaming.former.items()) if old}
            fixed = {new.get(token, token): token_id for token, token_id in fixed.items()}
            markers = [t for t in renaming.former if t not in tokenizer.special_tokens]
            needed = [*(new.get(token, token) for token in needed), *markers]
            prompts = renamed_in(prompts, new, is_text=True)
        return replace(self, fixed=fixed, needed=needed, prompts=prompts)

    def pins(self, tokenizer: Tokenizer) -> dict[str, int]:
        """Return the id that each fixed token of this tokenizer must have."""
        fixed = dict(self.fixed)
        # mBART's classes, which switch its languages, take fairseq's first ids for granted.
        is_mbart = tokenizer.config.get(CLASS_KEY, "").startswith("MBart")
        if is_mbart and tokenizer.tokens[:4] == _FAIRSEQ_START:
            fixed |= {token: i for i, token in enumerate(_FAIRSEQ_START)}
        return {token: i for token, i in fixed.items() if token in tokenizer.ids}

    def unmoved_tokens(self, tokenizer: Tokenizer) -> tuple[str, ...]:
        """Return the tokens that a new order leaves in place, beside the pinned ones.

        CLIP's end of a text is one: at id 2, transformers would no longer look for it.
        """
        is_kept = self.pooling == "eos" and (tokenizer.role_id("eos_token") or 0) > OLD_EOS_ID
        return (tokenizer.config["eos_token"],) if is_kept else self.last_tokens(tokenizer)

    def last_tokens(self, tokenizer: Tokenizer) -> tuple[str, ...]:
        """Return the tokens that must end the vocabulary, in this order."""
        return last_tokens(tokenizer, self.pooling)


def read_constraints(
    files: dict[str, Path], base: Tokenizer, declared: Declared | None = None
) -> Constraints:
    """Read the constraints of the model beside a tokenizer, whose `files` are given by name."""
    configs, declared = _configs(files), dict(declared or {})
    model, every = configs.get(CONFIG, {}), list(configs.values())
    fixed = fixed_tokens(model, base)
    return Constraints(
        fixed,
        sorted(needed_tokens([*every, base.config], base, declared) | fixed.keys()),
        next(iter(stated_rows(model)), None),
        len(base),
        fixed_prompts(every, base.config),
        pooling_of(model),
        declared,
        any(_NAME_TAG.fullmatch(str(tag)) for tag in (model.get("id2label") or {}).values()),
    )


def require_fields(files: dict[str, Path], base: Tokenizer, declared: Declared) -> None:
    """Raise if `id_fields` names a field that no config has."""
    fields = [one for c in (*_configs(files).values(), base.config) for one, _ in number_fields(c)]
    known = {name for one in fields for name in (one.name, one.key)}
    for name in (name for name in declared if name not in known):
        advice = suggestion(name[:100], known) or " Remove it."
        raise VocabsmithError(f"id_fields: the base's configs have no {name[:100]!r}.{advice}")


def _configs(files: dict[str, Path]) -> dict[str, Json]:
    own = (CONFIG, GENERATION_CONFIG, "chat_template.json")
    names = (name for name in files if name in own or SIDE_CONFIG.fullmatch(name))
    return {name: with_one_text_config(read_json(files[name])) for name in names}


def arrange(tokens: Sequence[str], pins: Mapping[str, int]) -> list[str]:
    """Return `tokens` in their order, except that each pinned one stands at its id."""
    arranged = [token for token in tokens if token not in pins]
    for token, token_id in sorted(pins.items(), key=lambda pin: pin[1]):
        if token_id >= len(tokens):
            raise VocabsmithError(
                f"{token!r} must have id {token_id:,}, but the vocabulary has only "
                f"{len(tokens):,} tokens. Pin it to a smaller id, or keep more tokens."
            )
        arranged.insert(token_id, token)
    return arranged


def find_tokens(
    tokenizer: Tokenizer,
    names: Sequence[str],
    setting: str,
    fix: str = "Remove it, or use keep for a longer text.",
) -> list[str]:
    """Return the tokens that a setting names, as the vocabulary spells them or as they read."""

    def is_spelling(name: str) -> bool:
        # In a byte-level vocabulary, "é" also spells a stray byte, which few people mean.
        is_text = tokenizer.readable(name).encode() == tokenizer.token_bytes(name)
        return name in tokenizer.ids and is_text

    if all(map(is_spelling, names)):
        return list(names)
    by_text = {tokenizer.readable(token): token for token in tokenizer.tokens}
    for name in names:
        if name not in tokenizer.ids and name not in by_text:
            advice = suggestion(name, by_text) or f" {fix}"
            raise VocabsmithError(f"{setting}: {name!r} is not a token of the vocabulary.{advice}")
    return [name if is_spelling(name) else by_text.get(name, name) for name in names]
