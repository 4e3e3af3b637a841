"""The `extend` step: more tokens, after the old ones."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from vocabsmith.config.extend import Extend
from vocabsmith.steps.step import Counts, Need, Outcome, Step, Traits
from vocabsmith.tokenizer.phrases import cuts_phrases
from vocabsmith.tokenizer.tokenizer import Tokenizer

if TYPE_CHECKING:
    from vocabsmith.checks.check import Check
    from vocabsmith.checks.request import Reading
    from vocabsmith.checks.subject import Edit, Probes


class ExtendStep(Step[Extend]):
    doing = "Extending"

    def needs(self, traits: Traits) -> list[Need]:
        return ["words"]

    def changes_words(self, traits: Traits) -> bool:
        """A given word can span a seam."""
        return bool(self.settings.words) and not traits.front_end.splits_words

    def refuse(self, tokenizer: Tokenizer) -> None:
        from vocabsmith.steps.extend.word_forms import refuse_impossible

        refuse_impossible(tokenizer, self.settings)

    def apply(self, tokenizer: Tokenizer | None, counts: Counts) -> Outcome:
        from vocabsmith.steps.extend.edit import extend

        assert tokenizer is not None
        return extend(tokenizer, self.settings, counts.words)

    def checks(self, edit: "Edit", probes: "Probes") -> Iterator["Check"]:
        from vocabsmith.checks.edit_checks import reachability_check, round_trip_check
        from vocabsmith.steps.extend.checks import extension_checks

        before, after = edit.before, edit.after
        yield round_trip_check(before, after, probes.texts)
        yield from extension_checks(before.tokenizer, after.tokenizer, self.settings, after.encoder)
        yield reachability_check(before, after)

    def readings(self, edit: "Edit") -> Iterator["Reading"]:
        if not isinstance(self.settings.add, int):
            return
        from vocabsmith.checks.rare_tokens import rarity_readings
        from vocabsmith.checks.request import learnt_count

        result, documents = edit.after.tokenizer, self.settings.min_documents
        learnt = [
            token
            for token in result.tokens
            if token not in edit.before.tokenizer.ids
            and edit.reasons.get(token, "learnt") == "learnt"
        ]
        yield learnt_count("add", self.settings.add, len(learnt), edit, documents)
        if edit.words:
            phrases = cuts_phrases(result.pre_tokenizer)
            yield from rarity_readings(result, learnt, edit.words(), documents, phrases=phrases)
