"""Jobs that run a step. One function serves them all: the step's object does the work."""

from pathlib import Path

import numpy as np

from vocabsmith.checks.check import StepPart
from vocabsmith.config.step_item import StepItem
from vocabsmith.counting.word_files import WordCounts
from vocabsmith.jsonfiles import write_record
from vocabsmith.steps.constraints import Constraints
from vocabsmith.steps.step import Counts, step_for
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
    learned: Path | None = None,
    adopted: Path | None = None,
    edited_frequencies: Path | None = None,
) -> None:
    counts = Counts(
        words.table() if words else None,
        held_out_words.table() if held_out_words else None,
        np.load(frequencies) if frequencies else None,
        learned,
        reload_tokenizer(adopted) if adopted else None,
        phrases.table() if phrases else None,
    )
    before = reload_tokenizer(tokenizer) if tokenizer else None
    made = step_for(step.settings, constraints, root).run(before, counts)
    save_tokenizer(made.tokenizer, edited)
    write_record(front_end, made.tokenizer.front_end)
    write_record(
        outcome, StepPart([], made.notes, made.metrics, made.reasons, made.baseline_merges)
    )
    if edited_frequencies and made.frequencies is not None:
        np.save(edited_frequencies, made.frequencies)


def learn_sweep(
    step: StepItem,
    tokenizer: Path | None,
    words: WordCounts,
    phrases: WordCounts | None,
    learned: Path,
) -> None:
    base = reload_tokenizer(tokenizer) if tokenizer else None
    counts = Counts(words.table(), phrases=phrases.table() if phrases else None)
    step_for(step.settings).learn(base, counts, learned)
