"""The `subset` step: keep some of the tokens."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from vocabsmith.config.subset import Subset
from vocabsmith.jsonfiles import Json
from vocabsmith.steps.step import Counts, Need, Outcome, Step, Traits
from vocabsmith.tokenizer.tokenizer import Tokenizer

if TYPE_CHECKING:
    from vocabsmith.checks.check import Check
    from vocabsmith.checks.request import Reading
    from vocabsmith.checks.subject import Edit, Probes


class SubsetStep(Step[Subset]):
    doing = "Subsetting"

    def needs(self, traits: Traits) -> list[Need]:
        if traits.has_bytes or self.settings.dropped == "replace":
            return ["words", "frequencies"]
        return ["words", "frequencies", "held_out_words"]

    def changes_words(self, traits: Traits) -> bool:
        """It does if it can drop an added token that occurs, or split text anew."""
        added, dropped = traits.front_end.added, self.settings.drop_tokens
        if traits.splits_by_entries or any(token.content in dropped for token in added):
            return True
        keeps_words = traits.front_end.splits_words and all(token.special for token in added)
        return self.settings.dropped == "replace" and not keeps_words

    def refuse(self, tokenizer: Tokenizer) -> None:
        from vocabsmith.steps.subset.edit import refuse_impossible

        refuse_impossible(tokenizer, self.settings, self.constraints)

    def foresee(self, tokenizer: Tokenizer | None) -> Tokenizer | None:
        asked = self.settings
        if tokenizer and asked.dropped == "replace":
            model = {"type": "WordLevel", "unk_token": asked.replacement or tokenizer.unknown}
            return replace(tokenizer, model=model, merges=())
        if tokenizer and asked.segmentation == "shortest":
            return replace(tokenizer, model=tokenizer.model | {"type": "Unigram"}, merges=())
        return tokenizer

    def apply(self, tokenizer: Tokenizer | None, counts: Counts) -> Outcome:
        from vocabsmith.steps.subset.edit import subset
        from vocabsmith.steps.subset.protection import Evidence

        assert tokenizer is not None
        evidence = None
        if counts.words is not None and counts.frequencies is not None:
            evidence = Evidence(counts.words, counts.frequencies, counts.held_out_words)
        return subset(tokenizer, self.settings, evidence, self.constraints)

    def checks(self, edit: "Edit", probes: "Probes") -> Iterator["Check"]:
        from vocabsmith.checks.edit_checks import same_tokens_check
        from vocabsmith.steps.subset.checks import loss_checks, survivor_checks

        if not self.loses_text(edit):
            yield from loss_checks(edit, probes)
        yield from survivor_checks(edit, self.settings, probes.texts)
        prompts = self.constraints.following(edit.before.tokenizer).prompts
        if prompts and not self.settings.given("dropped", "segmentation"):
            yield same_tokens_check(edit.before, edit.after, prompts, "fixed_prompts")

    def readings(self, edit: "Edit") -> Iterator["Reading"]:
        from vocabsmith.steps.subset.request import subset_readings

        return subset_readings(edit, self.settings)

    def loses_text(self, edit: "Edit") -> bool:
        result = edit.after.tokenizer
        letters = (token.removeprefix(result.prefix) for token in self.settings.drop_tokens)
        is_closed = edit.is_closed or result.family == "WordLevel"
        return not result.byte_alphabet and (is_closed or 1 in map(len, letters))

    def sets_unknown(self) -> bool:
        return bool(self.settings.given("dropped", "segmentation"))

    def metrics(self, edit: "Edit", probes: "Probes") -> Json:
        from vocabsmith.steps.subset.checks import unknown_rates

        if edit.before.tokenizer.byte_alphabet or not probes.held_out:
            return {}
        return {"new_unknowns": unknown_rates(edit, probes.held_out)}
