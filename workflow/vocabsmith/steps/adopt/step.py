"""Take another tokenizer, and match its tokens with the base's."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from vocabsmith.steps.adopt.settings import Adopt
from vocabsmith.steps.step import Outcome, Step, StepInputs
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.respelling import same_role_tokens, same_text_tokens
from vocabsmith.tokenizer.spelling import is_placeholder
from vocabsmith.tokenizer.tokenizer import Renaming, Tokenizer

MODEL_SETTINGS = ("model_max_length", "model_input_names", "processor_class", "padding_side")
"""The keys of tokenizer_config.json that describe the model, and so stay the base's."""
_MODEL_ROLES = ("eos_token", "pad_token", "mask_token")
_BY_BYTES, _BY_ROLE, _NEW = "same bytes", "same role or name", "new"


class AdoptStep(Step[Adopt]):
    """Takes another tokenizer. Its `constraints` are those of that tokenizer's own model."""

    title = "Adopting a tokenizer for"

    def apply(self, tokenizer: Tokenizer | None, inputs: StepInputs) -> Outcome:
        base, adopted = tokenizer, inputs.adopted
        assert base is not None and adopted is not None
        by_role, by_bytes = same_role_tokens(base, adopted), same_text_tokens(base, adopted)
        former = {token: by_role.get(token) for token in sorted(adopted.special_tokens)}
        record = Renaming(former, True, len(adopted), self._rows_beside(adopted))
        config = {key: value for key, value in adopted.config.items() if key not in MODEL_SETTINGS}
        config |= {key: base.config[key] for key in MODEL_SETTINGS if key in base.config}
        if base.padding or adopted.padding:
            # Where the config is silent, transformers takes the side from tokenizer.json.
            side = (base.padding or {}).get("direction", "right")
            config.setdefault("padding_side", side.lower())
        result = replace(adopted, config=config, renamings=(*base.renamings, record))
        reasons = {
            token: _BY_ROLE if token in by_role else _BY_BYTES if token in by_bytes else _NEW
            for token in result.tokens
            if not is_placeholder(token)
        }
        found = Counter(reasons.values())
        shares = {"by_bytes": found[_BY_BYTES], "by_role": found[_BY_ROLE], "new": found[_NEW]}
        notes = [*_row_notes(found, record), *_input_notes(base, result, by_role)]
        return Outcome(result, notes, reasons, {"adoption": shares})

    def _rows_beside(self, adopted: Tokenizer) -> int:
        """Return how many rows the adopted tokenizer's own model has for it, or 0 if unknown."""
        tokens, rows = self.constraints.tokens, self.constraints.rows or 0
        for earlier in adopted.renamings:
            if earlier.is_adoption:
                tokens, rows = earlier.tokens, earlier.rows
        return rows if tokens <= len(adopted) <= max(tokens, rows) else 0


def _row_notes(found: Counter[str], record: Renaming) -> Iterator[str]:
    """Say how many tokens have no row yet."""
    if found[_NEW]:
        yield (
            f"{found[_BY_BYTES] / found.total():.1%} of the adopted tokens take the row of a "
            f"token with the same bytes, and {found[_BY_ROLE]:,} that of one with their role "
            f"or name. {found[_NEW] / found.total():.1%} are new to the model, so it needs "
            "training, or calibrate if it is causal."
        )
    if 0 < record.rows < record.tokens:
        yield (
            f"The adopted tokenizer's own model has {record.rows:,} rows for its "
            f"{record.tokens:,} tokens. This one gets a row for each, so transformers will not "
            "take the two to share a tokenizer."
        )


def _input_notes(base: Tokenizer, result: Tokenizer, by_role: Mapping[str, str]) -> Iterator[str]:
    """Say what the model is used to, and will no longer get."""
    old, new = Encoder.of(base).frame(), Encoder.of(result).frame()
    if old != [by_role.get(token) for token in new]:
        yield (
            f"The model is used to {old or 'nothing'} around each text, and the adopted "
            f"tokenizer puts {new or 'nothing'} there. The step special sets another template."
        )
    if lost := [r for r in _MODEL_ROLES if base.config.get(r) and not result.config.get(r)]:
        roles = {role.removesuffix("_token"): base.config[role] for role in lost}
        yield (
            f"The adopted tokenizer has no {' or '.join(lost)}, which the base has. If the "
            f"model needs that, add a step: special: {{roles: {roles}}}."
        )
    if "chat_template" in base.config and "chat_template" not in result.config:
        yield (
            "The base has a chat template and the adopted tokenizer has none. To set one, add "
            "a step: special: {chat_template: FILE}."
        )
