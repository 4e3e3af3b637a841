"""Learn a new vocabulary from word counts."""

from collections.abc import Iterator, Set
from dataclasses import replace
from pathlib import Path

from vocabsmith.jsonfiles import read_record, write_record
from vocabsmith.steps.constraints import arrange
from vocabsmith.steps.step import CountPlan, InputName, Outcome, Outline, StepInputs, SweepStep
from vocabsmith.steps.train.blank import (
    Learned,
    blank_tokenizer,
    reserved_names,
    training_front_end,
)
from vocabsmith.steps.train.settings import Train
from vocabsmith.tokenizer.front_end import AddedToken
from vocabsmith.tokenizer.phrases import cutting_phrases, cutting_words
from vocabsmith.tokenizer.tokenizer import Tokenizer


class TrainStep(SweepStep[Train]):
    title = "Training"

    def apply(self, tokenizer: Tokenizer | None, inputs: StepInputs) -> Outcome:
        from vocabsmith.steps.train.edit import train

        learned = read_record(inputs.learned, Learned) if inputs.learned else None
        outcome = train(self.settings, tokenizer, inputs, learned)
        trained = outcome.tokenizer
        tokens = arrange(trained.tokens, self.constraints.pins(trained))
        return replace(outcome, tokenizer=trained.with_tokens(tokens))

    def learn(self, tokenizer: Tokenizer | None, inputs: StepInputs, target: Path) -> None:
        from vocabsmith.steps.train.edit import learn

        write_record(target, learn(self.settings, tokenizer, inputs, self.settings.sizes))

    def plan_counts(self, outline: Outline) -> CountPlan:
        cuts = cutting_words(outline.front_end.pre_tokenizer)
        added = outline.front_end.added
        known = {token.content for token in added}
        added += tuple(AddedToken(t) for t in reserved_names(self.settings) if t not in known)
        before = outline.with_front_end(pre_tokenizer=cuts, added=added)
        needs: list[InputName] = ["words", "parallel"] if self.settings.fair else ["words"]
        if not self.settings.superwords:
            return CountPlan(needs, before=before)
        after = before.with_front_end(pre_tokenizer=cutting_phrases(cuts) or cuts)
        return CountPlan([*needs, "phrases"], before=before, after=after)

    def first_outline(self) -> Outline:
        blank = blank_tokenizer(self.settings, None)
        has_bytes = blank.is_byte_level or bool(blank.model.get("byte_fallback"))
        return Outline(training_front_end(self.settings, None), has_bytes)

    def end_tokens(self, known: Set[str], *, has_base: bool) -> Iterator[str]:
        if has_base:
            return
        if end := blank_tokenizer(self.settings, None).config.get("eos_token"):
            yield end
        if self.settings.special_tokens is None and "eos" not in self.settings.roles:
            # The default name is ours, and no file was written with it in mind.
            yield "<|endoftext|>"

    def refuse(self, tokenizer: Tokenizer) -> None:
        blank_tokenizer(self.settings, tokenizer)

    def caution(self, gigabytes: float) -> str | None:
        if self.settings.split != "none":
            return None
        # The table of words is as large as the text, and the learner takes 90 bytes a character.
        memory = 0.4 + gigabytes + min(90 * gigabytes, 1.5)
        return (
            "split: none makes each document one word, so training is slow on long documents and "
            f"needs about {memory:,.1f} GB of memory. For tokens that span words, superwords is "
            "cheaper."
        )

    def preview(self, tokenizer: Tokenizer | None) -> Tokenizer:
        blank = blank_tokenizer(self.settings, tokenizer)
        if not self.settings.superwords:
            return blank
        return replace(blank, pre_tokenizer=cutting_phrases(blank.pre_tokenizer))
