"""Add, rename or assign control tokens."""

from collections.abc import Iterable, Set
from contextlib import suppress

from vocabsmith.errors import VocabsmithError
from vocabsmith.reading.names import user_path
from vocabsmith.steps.special.settings import Special
from vocabsmith.steps.step import CountPlan, Outcome, Outline, Step, StepInputs
from vocabsmith.tokenizer.front_end import AddedToken
from vocabsmith.tokenizer.tokenizer import Tokenizer


class SpecialStep(Step[Special]):
    title = "Setting the special tokens of"

    def apply(self, tokenizer: Tokenizer | None, inputs: StepInputs) -> Outcome:
        from vocabsmith.steps.special.edit import special

        assert tokenizer is not None
        return special(tokenizer, self.settings, self.chat_template(), self.constraints)

    def plan_counts(self, outline: Outline) -> CountPlan:
        asked, added = self.settings, outline.front_end.added
        specials = (*asked.add, *asked.roles.values())
        unmatched = set(specials) - {token.content for token in added}
        added += tuple(map(AddedToken, (*specials, *asked.rename.values())))
        added += tuple(AddedToken(token, special=False) for token in asked.markers)
        changes_words = bool(asked.rename or asked.markers or unmatched)
        return CountPlan(changes_words=changes_words, after=outline.with_front_end(added=added))

    def files(self) -> dict[str, str]:
        file = self.settings.template_file
        return {"chat_template": file} if file else {}

    def end_tokens(self, known: Set[str], *, has_base: bool) -> Iterable[str]:
        asked = self.settings
        return filter(None, (asked.roles.get("eos"), *map(asked.rename.get, known)))

    def refuse(self, tokenizer: Tokenizer) -> None:
        from vocabsmith.steps.id_rules import require_same_meanings

        edited = self.apply(tokenizer, StepInputs()).tokenizer
        require_same_meanings(tokenizer, edited, self.constraints, self.settings)

    def preview(self, tokenizer: Tokenizer | None) -> Tokenizer | None:
        from vocabsmith.steps.special.edit import special

        # The step itself says what is wrong with its settings.
        with suppress(VocabsmithError):
            return tokenizer and special(tokenizer, self.settings, None, self.constraints).tokenizer
        return tokenizer

    def chat_template(self) -> str | None:
        """Return the template's text, whether the setting is that text or a file."""
        from vocabsmith.reading.decoding import read_text

        if (name := self.settings.template_file) is None:
            return self.settings.chat_template
        if not (file := self.root / user_path(name)).is_file():
            raise VocabsmithError(
                f"special.chat_template: there is no file {file}. Check the path."
            )
        # Jinja reads any line end as a line feed, so this changes no prompt.
        return read_text(file).replace("\r\n", "\n")
