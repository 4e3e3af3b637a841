"""Add tokens after the old ones."""

from vocabsmith.errors import VocabsmithError
from vocabsmith.steps.extend.settings import Extend
from vocabsmith.steps.extend.word_forms import refuse_impossible
from vocabsmith.steps.step import CountPlan, Outcome, Outline, Step, StepInputs
from vocabsmith.tokenizer.tokenizer import Tokenizer


class ExtendStep(Step[Extend]):
    title = "Extending"

    def apply(self, tokenizer: Tokenizer | None, inputs: StepInputs) -> Outcome:
        from vocabsmith.steps.extend.edit import extend

        assert tokenizer is not None
        return extend(tokenizer, self.settings, inputs.words, inputs.members)

    def plan_counts(self, outline: Outline) -> CountPlan:
        # Without a pre-tokenizer, a given word can span the places at which words were cut.
        changes_words = bool(self.settings.words) and not outline.front_end.splits_words
        return CountPlan(["words", "parallel"] if self.settings.fair else ["words"], changes_words)

    def refuse(self, tokenizer: Tokenizer) -> None:
        from vocabsmith.steps.id_rules import require_room

        require_room(tokenizer, self.constraints, self.settings)
        refuse_impossible(tokenizer, self.settings)
        if self.settings.fair and tokenizer.family == "WordLevel":
            raise VocabsmithError(
                "extend: fair chooses one merge at a time, and WordLevel has only whole words. "
                "Remove fair."
            )
