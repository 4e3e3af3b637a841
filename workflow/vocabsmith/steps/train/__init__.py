"""The `train` step: a new vocabulary from word counts."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from vocabsmith.config.train import Train
from vocabsmith.jsonfiles import Json, read_record, write_record
from vocabsmith.steps.step import Counts, Need, Outcome, Step, Traits
from vocabsmith.steps.train.blank import Learned, blank_tokenizer, training_front_end
from vocabsmith.tokenizer.phrases import cutting_phrases, cutting_words
from vocabsmith.tokenizer.tokenizer import Tokenizer

if TYPE_CHECKING:
    from vocabsmith.checks.check import Check
    from vocabsmith.checks.request import Reading
    from vocabsmith.checks.subject import Edit, Probes


class TrainStep(Step[Train]):
    doing = "Training"
    learns_sweeps = True

    def first_traits(self) -> Traits:
        blank = blank_tokenizer(self.settings, None)
        has_bytes = blank.is_byte_level or bool(blank.model.get("byte_fallback"))
        return Traits(training_front_end(self.settings, None), has_bytes)

    def needs(self, traits: Traits) -> list[Need]:
        return ["words", "phrases"] if self.settings.superwords else ["words"]

    def traits_before(self, traits: Traits) -> Traits:
        return _cutting(traits, cutting_words(traits.front_end.pre_tokenizer))

    def traits_after(self, traits: Traits) -> Traits:
        cuts = self.settings.superwords and cutting_phrases(traits.front_end.pre_tokenizer)
        return _cutting(traits, cuts) if cuts else traits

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

    def foresee(self, tokenizer: Tokenizer | None) -> Tokenizer:
        blank = blank_tokenizer(self.settings, tokenizer)
        if not self.settings.superwords:
            return blank
        return replace(blank, pre_tokenizer=cutting_phrases(blank.pre_tokenizer))

    def learn(self, base: Tokenizer | None, counts: Counts, target: Path) -> None:
        from vocabsmith.steps.train.edit import learn

        sizes = self.settings.sizes
        write_record(target, learn(self.settings, base, counts.words, sizes, counts.phrases))

    def apply(self, tokenizer: Tokenizer | None, counts: Counts) -> Outcome:
        from vocabsmith.steps.train.edit import train

        learned = read_record(counts.learned, Learned) if counts.learned else None
        outcome = train(self.settings, tokenizer, counts.words, learned, counts.phrases)
        return replace(outcome, tokenizer=self.constraints.met_by(outcome.tokenizer))

    def checks(self, edit: "Edit", probes: "Probes") -> Iterator["Check"]:
        from vocabsmith.checks.edit_checks import round_trip_check, trained_round_trip_check

        if self.loses_text(edit):
            return
        if edit.source is None:
            yield trained_round_trip_check(edit.after, probes.texts)
        else:
            yield round_trip_check(edit.before, edit.after, probes.texts)

    def readings(self, edit: "Edit") -> Iterator["Reading"]:
        from vocabsmith.steps.train.request import train_readings

        return train_readings(edit, self.settings)

    def metrics(self, edit: "Edit", probes: "Probes") -> Json:
        if not (self.settings.superwords and probes.held_out):
            return {}
        from vocabsmith.steps.train.superwords import superword_figures

        return {"superwords": superword_figures(edit, self.settings, probes.held_out)}

    def loses_text(self, edit: "Edit") -> bool:
        return not edit.after.tokenizer.byte_alphabet


def _cutting(traits: Traits, pre_tokenizer: Json | None) -> Traits:
    return replace(traits, front_end=replace(traits.front_end, pre_tokenizer=pre_tokenizer))
