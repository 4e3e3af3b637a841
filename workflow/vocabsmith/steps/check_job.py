"""The job that checks and measures a result's tokenizer."""

from collections.abc import Hashable
from functools import lru_cache
from pathlib import Path

import numpy as np

from vocabsmith.checks.acceptance import accepting
from vocabsmith.checks.check import ReportPart, StepPart
from vocabsmith.checks.id_origin import id_origin
from vocabsmith.checks.reloaded import ReloadedTokenizer
from vocabsmith.config.entry import Checks
from vocabsmith.config.step_item import StepItem
from vocabsmith.corpus.sample import TrainingEvidence, read_samples, taking_turns
from vocabsmith.counting.word_files import WordCounts
from vocabsmith.jsonfiles import read_record, write_record
from vocabsmith.learning.training_words import read_members
from vocabsmith.pipeline.store import folder_checksums
from vocabsmith.steps.assessment import Assessment
from vocabsmith.steps.constraints import Constraints
from vocabsmith.steps.step import InputName, step_for
from vocabsmith.steps.step_checks import Edit
from vocabsmith.tokenizer.loading import reload_tokenizer


def check_tokenizer(
    steps: list[StepItem],
    constraints: Constraints,
    root: Path,
    given: list[list[InputName]],
    limits: Checks,
    corpora: list[str],
    is_closed: bool,
    source_class: str | None,
    names: list[str],
    readers: dict[str, str],
    base: Path | None,
    original: Path | None,
    adopted: Path | None,
    edited: list[Path],
    outcomes: list[Path],
    words: list[WordCounts],
    phrases: list[WordCounts],
    frequencies: list[Path],
    parallel: list[Path],
    samples: list[Path],
    sampled: list[Path],
    evidence: list[Path],
    line: list[Path],
    report_part: Path,
    illustrations: Path,
) -> None:
    """Assess a result, and test whether each corpus of ids holds the ids of its reader.

    `given` names the inputs that each step had, which stand in the lists of those names. `names`
    are those of `line`, the tokenizers down to the base. Each corpus of ids has its `evidence`,
    and in `readers` the one of them that read it.
    """
    edits = []
    for item, inputs, folder, outcome in zip(steps, given, edited, outcomes, strict=True):
        own_words = words.pop(0) if "words" in inputs else None
        own_phrases = phrases.pop(0) if "phrases" in inputs else None
        edit = Edit(
            step_for(item.settings, constraints, root),
            folder,
            read_record(outcome, StepPart),
            own_words.table if own_words else None,
            own_phrases.table if own_phrases else None,
            np.load(frequencies.pop(0)) if "frequencies" in inputs else None,
            ReloadedTokenizer(adopted) if adopted and "adopted" in inputs else None,
            read_members(
                own_phrases or own_words, parallel.pop(0) if "parallel" in inputs else None
            ),
        )
        edits.append(edit)
    texts = {name: read_samples([sample]) for name, sample in zip(corpora, samples, strict=True)}
    seen = [
        name
        for name, file in zip(corpora, sampled, strict=True)
        if not read_record(file, ReportPart).metrics["is_held_out"]
    ]
    start = _shared_base(base, folder_checksums(base), *samples) if base else None
    held_out = taking_turns(texts.values())
    assessment = Assessment(start, edits, held_out, texts, seen, limits, is_closed, original)
    part, drawn = assessment.report(source_class)
    for (corpus, reader), file in zip(readers.items(), evidence, strict=True):
        rows, at = read_record(file, TrainingEvidence).id_rows, names.index(reader)
        earlier = dict(zip(names[:at], line, strict=False))
        origin = id_origin(f"corpora.{corpus}", rows, reload_tokenizer(line[at]), earlier)
        origin = accepting(origin, limits.accept)
        part = ReportPart(origin.checks + part.checks, origin.notes + part.notes, part.metrics)
    write_record(report_part, part)
    write_record(illustrations, drawn)


@lru_cache(maxsize=1)
def _shared_base(folder: Path, *cache_key: Hashable) -> ReloadedTokenizer:
    """Return the base of the job before, if it is the same, so a sweep encodes its sample once."""
    return ReloadedTokenizer(folder)
