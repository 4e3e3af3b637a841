"""The `special` step: control tokens, their roles and the templates that write them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from vocabsmith.config.special import Special
from vocabsmith.errors import VocabsmithError
from vocabsmith.reading.names import user_path
from vocabsmith.steps.step import Counts, Outcome, Step, Traits
from vocabsmith.tokenizer.front_end import AddedToken
from vocabsmith.tokenizer.tokenizer import Tokenizer

if TYPE_CHECKING:
    from vocabsmith.checks.check import Check
    from vocabsmith.checks.request import Reading
    from vocabsmith.checks.subject import Edit, Probes


class SpecialStep(Step[Special]):
    doing = "Setting the special tokens of"

    def files(self) -> dict[str, str]:
        file = self.settings.template_file
        return {"chat_template": file} if file else {}

    def changes_words(self, traits: Traits) -> bool:
        present = {token.content for token in traits.front_end.added}
        asked = self.settings
        return bool(asked.rename or asked.markers or {*asked.add, *asked.roles.values()} - present)

    def traits_after(self, traits: Traits) -> Traits:
        asked = self.settings
        specials = (*asked.add, *asked.roles.values(), *asked.rename.values())
        new = (*map(AddedToken, specials), *(AddedToken(t, special=False) for t in asked.markers))
        return replace(
            traits, front_end=replace(traits.front_end, added=traits.front_end.added + new)
        )

    def refuse(self, tokenizer: Tokenizer) -> None:
        self.apply(tokenizer, Counts())

    def foresee(self, tokenizer: Tokenizer | None) -> Tokenizer | None:
        from vocabsmith.steps.special.edit import special

        # The step itself says what is wrong with its settings.
        with suppress(VocabsmithError):
            return tokenizer and special(tokenizer, self.settings, None, self.constraints).tokenizer
        return tokenizer

    def apply(self, tokenizer: Tokenizer | None, counts: Counts) -> Outcome:
        from vocabsmith.steps.special.edit import special

        assert tokenizer is not None
        return special(tokenizer, self.settings, self._chat_template(), self.constraints)

    def checks(self, edit: "Edit", probes: "Probes") -> Iterator["Check"]:
        from vocabsmith.steps.special.checks import special_checks

        return special_checks(edit, self.settings, probes.texts)

    def readings(self, edit: "Edit") -> Iterator["Reading"]:
        from vocabsmith.steps.special.checks import setting_readings

        return setting_readings(edit, self.settings, self._chat_template())

    def sets_unknown(self) -> bool:
        return "unk" in self.settings.roles

    def changed_settings(self, before: Tokenizer) -> set[str]:
        asked = self.settings
        changed = {f"{role}_token" for role in asked.roles}
        changed |= {"chat_template"} if asked.chat_template else set()
        changed |= {"template"} if asked.template else set()
        return changed | {
            k for k, v in before.config.items() if any(t in str(v) for t in asked.rename)
        }

    def _chat_template(self) -> str | None:
        from vocabsmith.reading.decoding import read_text

        if (name := self.settings.template_file) is None:
            return self.settings.chat_template
        if not (file := self.root / user_path(name)).is_file():
            raise VocabsmithError(
                f"special.chat_template: there is no file {file}. Check the path."
            )
        # Jinja reads any line end as a line feed, so this changes no prompt.
        return read_text(file).replace("\r\n", "\n")
