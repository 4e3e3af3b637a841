"""The job that draws the text for checks, metrics or calibration."""

import math
from itertools import accumulate, chain, islice, pairwise, zip_longest
from pathlib import Path

from vocabsmith.corpus import Part, screening
from vocabsmith.corpus import sample as sampling
from vocabsmith.corpus.documents import id_sample
from vocabsmith.corpus.shards import PARTS, Shard, are_too_small
from vocabsmith.corpus.unseen import training_text, unseen_parts, without_copies
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import read_record, write_record
from vocabsmith.tokenizer.control_tokens import ControlTokens, cut_at_quotes
from vocabsmith.tokenizer.front_end import FrontEnd
from vocabsmith.tokenizer.loading import reload_tokenizer

_EVIDENCE_SHARDS, _EVIDENCE_CHARACTERS = 4, 15_000


def draw_sample(
    corpus: str,
    part: Part | None,
    most_bytes: int,
    is_for_model: bool,
    seen_corpora: list[int],
    shards: list[Shard],
    holdout: list[Shard],
    seen: list[Shard],
    front_ends: list[Path],
    speller: Path | None,
    sample: Path,
    evidence: Path,
    report_part: Path,
) -> None:
    """`holdout` has the shards of the corpus that is named as the holdout, if one is.

    Without a `part`, nothing was fitted to the corpus, and all of it is held out. `seen` has the
    corpora that the result was fitted to, in turn, each of as many shards as `seen_corpora` says.

    If no text is unseen, checks get training text, and a model gets none.

    `front_ends` have the special tokens of those who will read the sample. It is cut where it only
    quotes one. `speller` is a tokenizer that has to spell the line ends of passages.
    """
    for setting, group in (("", shards), ("The holdout of ", holdout)):
        if group and not any(shard.documents(*PARTS) for shard in group):
            raise VocabsmithError(
                f"{setting}corpora.{corpus} has no text. Check its files and its column."
            )
    added = (token for file in front_ends for token in read_record(file, FrontEnd).added)
    controls = ControlTokens(added)
    for label, group in (
        (f"corpora.{corpus}", shards),
        (f"The holdout of corpora.{corpus}", holdout),
    ):
        if speller and any(shard.listing.has_passages for shard in group):
            screening.refuse_without_line_end(label, reload_tokenizer(speller))
        screening.refuse_common_spellings(label, group, controls)
    is_split = any(shard.documents("held_out") for shard in shards) and not are_too_small(shards)
    source = holdout if holdout and part != "train" else shards
    parts = (part,) if is_split and part else PARTS
    batches = (batch for shard in source for part in parts for batch in shard.read(part))
    drawn = sampling.draw_sample(batches, most_bytes)
    texts, is_held_out = drawn.texts, is_split or bool(holdout) or not part
    if is_for_model and any(shard.listing.has_passages for shard in source):
        # A plain file may have a sample on each line.
        texts = list(dict.fromkeys(line for t in texts for line in t.split("\n") if line.strip()))
    fitted = (seen[start:stop] for start, stop in pairwise([0, *accumulate(seen_corpora)]))
    copied = chain.from_iterable(map(training_text, fitted))
    sieve = unseen_parts if is_for_model else without_copies
    unseen = (sieve(texts, copied) if seen else texts) if is_held_out else []
    chosen = unseen if unseen or is_for_model else texts
    quoted = map(controls.quote, chosen) if source[0].listing.as_text else chosen
    write_record(sample, cut_at_quotes(quoted))
    notes = screening.reading_notes(shards + holdout)
    if is_split and part:
        notes[:0] = filter(None, [screening.holdout_note(f"corpora.{corpus}", shards)])
    elif part and not holdout:
        cause = "is too small for a" if shards[0].listing.holdout else "is set to have no"
        notes.append(f"The corpus {cause} held-out part, so checks and figures use training text.")
    if is_held_out and len(unseen) < len(texts):
        notes.append(
            f"{len(texts) - len(unseen):,} of {len(texts):,} sampled documents of {corpus} repeat "
            "the training text, and were left out."
            if unseen
            else f"All sampled documents of {corpus} repeat the training text, so its checks and "
            "figures use training text."
        )
    if drawn.clipped:
        limit = sampling.DOCUMENT_CHARACTERS
        notes.append(f"{drawn.clipped:,} sampled documents were cut to {limit:,} characters.")
    trained_on: tuple[Part, ...] = ("train",) if is_split else PARTS
    write_record(evidence, _evidence(shards, trained_on))
    metrics = {
        "is_held_out": bool(unseen),
        "documents": len(chosen),
        "bytes": sum(len(text.encode()) for text in chosen),
        "training_documents": sum(shard.documents(*trained_on) for shard in shards),
        "training_bytes": sum(shard.text_bytes(*trained_on) for shard in shards),
        "skipped_rows": sum(shard.listing.skipped_rows for shard in shards + holdout),
    }
    metrics |= {} if part else {"training_documents": 0, "training_bytes": 0}
    write_record(report_part, {"notes": notes, "metrics": metrics})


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
    is_ids = any(listing.id_counts for listing in listings)
    in_turns = chain.from_iterable(zip_longest(*(shard.listing.id_rows for shard in shards)))
    id_rows = id_sample(filter(None, in_turns))
    return sampling.TrainingEvidence(texts, size, is_ids, id_rows, shards[0].listing.as_text)
