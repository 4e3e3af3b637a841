"""The `adopt` step: the base's model takes another tokenizer."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from vocabsmith.config.adopt import Adopt
from vocabsmith.steps.step import Counts, Outcome, Step
from vocabsmith.tokenizer.respelling import same_role_tokens, same_text_tokens
from vocabsmith.tokenizer.spelling import is_placeholder
from vocabsmith.tokenizer.tokenizer import Renaming, Tokenizer

if TYPE_CHECKING:
    from vocabsmith.checks.check import Check
    from vocabsmith.checks.subject import Edit, Probes

# These describe the model, which stays the base's.
_MODEL_SETTINGS = ("model_max_length", "model_input_names", "processor_class", "padding_side")
_MODEL_ROLES = ("eos_token", "pad_token", "mask_token")
_BY_BYTES, _BY_ROLE, _NEW = "same bytes", "same role or name", "new"


class AdoptStep(Step[Adopt]):
    """Its `constraints` are those of the adopted tokenizer's own model."""

    doing = "Adopting a tokenizer for"

    def apply(self, tokenizer: Tokenizer | None, counts: Counts) -> Outcome:
        from vocabsmith.tokenizer.encoder import Encoder

        base, adopted = tokenizer, counts.adopted
        assert base is not None and adopted is not None
        by_role, by_bytes = same_role_tokens(base, adopted), same_text_tokens(base, adopted)
        former = {token: by_role.get(token) for token in sorted(adopted.special_tokens)}
        record = Renaming(former, True, len(adopted), self._rows_beside(adopted))
        config = {key: value for key, value in adopted.config.items() if key not in _MODEL_SETTINGS}
        config |= {key: base.config[key] for key in _MODEL_SETTINGS if key in base.config}
        if base.padding or adopted.padding:
            # Where the config is silent, transformers takes the side from tokenizer.json.
            config.setdefault(
                "padding_side", (base.padding or {}).get("direction", "right").lower()
            )
        result = replace(adopted, config=config, renamings=(*base.renamings, record))
        reasons = {
            token: _BY_ROLE if token in by_role else _BY_BYTES if token in by_bytes else _NEW
            for token in result.tokens
            if not is_placeholder(token)
        }
        found = Counter(reasons.values())
        shares = {"by_bytes": found[_BY_BYTES], "by_role": found[_BY_ROLE], "new": found[_NEW]}
        notes = []
        if found[_NEW]:
            notes.append(
                f"{found[_BY_BYTES] / len(reasons):.1%} of the adopted tokens take the row of a "
                f"token with the same bytes, and {found[_BY_ROLE]:,} that of one with their role "
                f"or name. {found[_NEW] / len(reasons):.1%} are new to the model, so it needs "
                "training, or calibrate if it is causal."
            )
        if 0 < record.rows < len(adopted):
            notes.append(
                f"The adopted tokenizer's own model has {record.rows:,} rows for its "
                f"{len(adopted):,} tokens. This one gets a row for each, so transformers will not "
                "take the two to share a tokenizer."
            )
        old, new = Encoder.of(base).frame(), Encoder.of(adopted).frame()
        if old != [by_role.get(token) for token in new]:
            notes.append(
                f"The model is used to {old or 'nothing'} around each text, and the adopted "
                f"tokenizer puts {new or 'nothing'} there. The step special sets another template."
            )
        if lost := [r for r in _MODEL_ROLES if base.config.get(r) and not config.get(r)]:
            roles = {role.removesuffix("_token"): base.config[role] for role in lost}
            notes.append(
                f"The adopted tokenizer has no {' or '.join(lost)}, which the base has. If the "
                f"model needs that, add a step: special: {{roles: {roles}}}."
            )
        if "chat_template" in base.config and "chat_template" not in config:
            notes.append(
                "The base has a chat template and the adopted tokenizer has none. To set one, add "
                "a step: special: {chat_template: FILE}."
            )
        return Outcome(result, notes, reasons, {"adoption": shares})

    def _rows_beside(self, adopted: Tokenizer) -> int:
        """Those of its own model, as `weights` leaves them if steps have edited it; or 0."""
        tokens, rows = self.constraints.tokens, self.constraints.rows or 0
        for earlier in adopted.renamings:
            if earlier.is_adoption:
                tokens, rows = earlier.tokens, earlier.rows
        return rows if tokens <= len(adopted) <= max(tokens, rows) else 0

    def checks(self, edit: "Edit", probes: "Probes") -> Iterator["Check"]:
        from vocabsmith.steps.adopt.checks import adoption_checks

        return adoption_checks(edit, probes.texts)

    def changed_settings(self, before: Tokenizer) -> set[str]:
        return set(_MODEL_SETTINGS)

    def loses_text(self, edit: "Edit") -> bool:
        return not edit.after.tokenizer.byte_alphabet
