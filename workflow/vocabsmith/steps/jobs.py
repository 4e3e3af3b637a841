"""Jobs that run a step. One function serves them all: the step's object does the work."""

from pathlib import Path

import numpy as np

from vocabsmith.config.step_item import StepItem
from vocabsmith.counting.word_files import WordCounts
from vocabsmith.jsonfiles import write_record
from vocabsmith.learning.training_words import read_members
from vocabsmith.steps.constraints import Constraints
from vocabsmith.steps.step import StepInputs, SweepStep, step_for
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.loading import reload_tokenizer


def apply_step(
    step: StepItem,
    constraints: Constraints,
    root: Path,
    edited: Path,
    front_end: Path,
    outcome: Path,
    tokenizer: Path | None = None,
    words: WordCounts | None = None,
    phrases: WordCounts | None = None,
    held_out_words: WordCounts | None = None,
    frequencies: Path | None = None,
    parallel: Path | None = None,
    learned: Path | None = None,
    adopted: Path | None = None,
    edited_frequencies: Path | None = None,
) -> None:
    """Run one step, and save the tokenizer, its front end and the step's record."""
    inputs = StepInputs(
        words=words.table() if words else None,
        phrases=phrases.table() if phrases else None,
        held_out_words=held_out_words.table() if held_out_words else None,
        frequencies=np.load(frequencies) if frequencies else None,
        members=read_members(words, parallel),
        members_by_phrase=read_members(phrases, parallel),
        adopted=reload_tokenizer(adopted) if adopted else None,
        learned=learned,
    )
    before = reload_tokenizer(tokenizer) if tokenizer else None
    made = step_for(step.settings, constraints, root).run(before, inputs)
    save_tokenizer(made.tokenizer, edited)
    write_record(front_end, made.tokenizer.front_end)
    write_record(outcome, made.record)
    if edited_frequencies and made.frequencies is not None:
        np.save(edited_frequencies, made.frequencies)


def learn_sweep(
    step: StepItem,
    tokenizer: Path | None,
    words: WordCounts,
    phrases: WordCounts | None,
    parallel: Path | None,
    learned: Path,
) -> None:
    """Do the part of a step that all the values of its sweep share."""
    base = reload_tokenizer(tokenizer) if tokenizer else None
    learner = step_for(step.settings)
    assert isinstance(learner, SweepStep)
    inputs = StepInputs(
        words.table(),
        phrases.table() if phrases else None,
        members=read_members(words, parallel),
        members_by_phrase=read_members(phrases, parallel),
    )
    learner.learn(base, inputs, learned)
