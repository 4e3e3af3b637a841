"""The job that draws the text for checks, metrics or calibration."""

import math
from itertools import islice
from pathlib import Path

from vocabsmith.checks.check import ReportPart
from vocabsmith.corpus import sample as sampling
from vocabsmith.corpus.shards import PARTS, Part, Shard, are_too_small
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import write_record

_MOST_NOTES = 10
_EVIDENCE_SHARDS, _EVIDENCE_CHARACTERS = 4, 15_000


def draw_sample(
    corpus: str,
    part: Part,
    most_bytes: int,
    shards: list[Shard],
    holdout: list[Shard],
    sample: Path,
    evidence: Path,
    report_part: Path,
) -> None:
    """`holdout` has the shards of the corpus that is named as the holdout, if one is."""
    for setting, group in (("", shards), ("The holdout of ", holdout)):
        if group and not any(shard.documents(*PARTS) for shard in group):
            raise VocabsmithError(
                f"{setting}corpora.{corpus} has no text. Check its files and its column."
            )
    is_split = any(shard.documents("held_out") for shard in shards) and not are_too_small(shards)
    source = holdout if holdout and part == "held_out" else shards
    parts = (part,) if is_split else PARTS
    batches = (batch for shard in source for part in parts for batch in shard.read(part))
    drawn = sampling.draw_sample(batches, most_bytes)
    write_record(sample, drawn.texts)
    notes = [note for shard in shards + holdout for note in shard.listing.notes]
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"{len(notes) - _MOST_NOTES:,} more notes like these were left out."]
    if not (is_split or holdout):
        cause = "is too small for a" if shards[0].listing.holdout else "is set to have no"
        notes.append(f"The corpus {cause} held-out part, so checks and figures use training text.")
    if drawn.clipped:
        limit = sampling.DOCUMENT_CHARACTERS
        notes.append(f"{drawn.clipped:,} sampled documents were cut to {limit:,} characters.")
    trained_on: tuple[Part, ...] = ("train",) if is_split else PARTS
    write_record(evidence, _evidence(shards, trained_on))
    metrics = {
        "is_held_out": is_split or bool(holdout),
        "documents": len(drawn.texts),
        "bytes": sum(len(text.encode()) for text in drawn.texts),
        "training_documents": sum(shard.documents(*trained_on) for shard in shards),
        "training_bytes": sum(shard.text_bytes(*trained_on) for shard in shards),
        "skipped_rows": sum(shard.listing.skipped_rows for shard in shards + holdout),
    }
    write_record(report_part, ReportPart([], notes, metrics))


def _evidence(shards: list[Shard], parts: tuple[Part, ...]) -> sampling.TrainingEvidence:
    """Documents from the start of a few shards, so that no more has to be read."""
    texts = []
    for shard in shards[:: math.ceil(len(shards) / _EVIDENCE_SHARDS)]:
        room = _EVIDENCE_CHARACTERS
        for batch in islice((batch for part in parts for batch in shard.read(part)), 1):
            for text in batch["text"][:500].to_pylist():
                if len(text) <= room:
                    texts.append(text)
                    room -= len(text)
    listings = [shard.listing.parts[part] for shard in shards for part in parts]
    size = sum(listing.nonspace_bytes for listing in listings)
    return sampling.TrainingEvidence(texts, size, any(listing.id_counts for listing in listings))
