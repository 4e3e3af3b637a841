"""The job that draws the text for checks, metrics or calibration."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, chain, islice, pairwise, zip_longest
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vocabsmith.corpus import Part, screening
from vocabsmith.corpus.documents import ReadLog, id_sample
from vocabsmith.corpus.sample import TrainingEvidence
from vocabsmith.corpus.shards import PARTS, Shard, are_too_small
from vocabsmith.corpus.unseen import training_text, unseen_parts, without_copies
from vocabsmith.jsonfiles import Json, read_record, write_record
from vocabsmith.tokenizer.control_tokens import ControlTokens, cut_at_quotes
from vocabsmith.tokenizer.front_end import FrontEnd
from vocabsmith.tokenizer.loading import reload_tokenizer

_EVIDENCE_SHARDS, _EVIDENCE_CHARACTERS = 4, 15_000
DOCUMENT_CHARACTERS = 20_000


@dataclass(frozen=True)
class TextSample:
    texts: list[str]
    clipped: int
    """How many of them are only the start of a longer document."""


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
    """Draw a sample of a corpus's `part`, with notes on it and evidence of the training text.

    Without a `part`, nothing was fitted to the corpus, and all of it is held out. `holdout` has the
    shards of the corpus that is named as the holdout, if one is.

    Copies of `seen` are left out. It has the corpora that the result was fitted to, each of as many
    shards as `seen_corpora` says. If no text is left, checks get training text, and a model gets
    none.

    The sample is cut where it only quotes a special token of `front_ends`. `speller` is a tokenizer
    that has to spell the line ends of passages.
    """
    added = (token for file in front_ends for token in read_record(file, FrontEnd).added)
    controls = ControlTokens(added)
    _screen(f"corpora.{corpus}", shards, controls, speller)
    if holdout:
        _screen(f"The holdout of corpora.{corpus}", holdout, controls, speller)
    is_split = any(shard.documents("held_out") for shard in shards) and not are_too_small(shards)
    source = holdout if holdout and part != "train" else shards
    parts = (part,) if is_split and part else PARTS
    batches = (batch for shard in source for part in parts for batch in shard.read(part))
    drawn = sample_documents(batches, most_bytes)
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
    notes = screening.reading_notes(corpus, shards + holdout)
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
        notes.append(
            f"{drawn.clipped:,} sampled documents were cut to {DOCUMENT_CHARACTERS:,} characters."
        )
    trained_on: tuple[Part, ...] = ("train",) if is_split else PARTS
    write_record(evidence, _evidence(shards, trained_on))
    metrics: Json = {
        "is_held_out": bool(unseen),
        "documents": len(chosen),
        "bytes": sum(len(text.encode()) for text in chosen),
        "training_documents": sum(shard.documents(*trained_on) for shard in shards),
        "training_bytes": sum(shard.text_bytes(*trained_on) for shard in shards),
        "skipped_rows": sum(shard.listing.skipped_rows for shard in shards + holdout),
    }
    if removed := ReadLog.merged([shard.listing for shard in shards]).removed:
        metrics["removed"] = removed
    metrics |= {} if part else {"training_documents": 0, "training_bytes": 0}
    write_record(report_part, {"notes": notes, "metrics": metrics})


def _screen(label: str, shards: list[Shard], controls: ControlTokens, speller: Path | None) -> None:
    """Stop if a corpus is empty, or if the user has to say how it is meant."""
    screening.refuse_empty(label, shards)
    if speller and any(shard.listing.has_passages for shard in shards):
        screening.refuse_without_line_end(label, reload_tokenizer(speller))
    screening.refuse_common_spellings(label, shards, controls)


def sample_documents(batches: Iterable[pa.RecordBatch], most_bytes: int) -> TextSample:
    """Take the distinct documents with the smallest hashes: at least one, up to `most_bytes`.

    So the sample depends on the documents alone, not on their order or their files.
    """
    chosen: pa.Table | None = None
    # Once the sample is full, no document at or above the first hash left out can enter it.
    ceiling: int | None = None
    for batch in batches:
        if ceiling is not None:
            batch = batch.filter(pa.array(batch["hash"].to_numpy() < np.uint64(ceiling)))
        if not len(batch):
            continue
        texts = pc.utf8_slice_codeunits(batch["text"], 0, DOCUMENT_CHARACTERS)
        is_clipped = pc.less(pc.binary_length(texts), pc.binary_length(batch["text"]))
        rows = pa.table({"text": texts, "hash": batch["hash"], "clipped": is_clipped})
        rows = rows if chosen is None else pa.concat_tables([chosen, rows])
        hashes, firsts = np.unique(rows["hash"].to_numpy(), return_index=True)
        sizes = pc.binary_length(rows["text"]).to_numpy()[firsts].cumsum()
        fitting = max(int(np.searchsorted(sizes, most_bytes, side="right")), 1)
        ceiling = int(hashes[fitting]) if fitting < len(hashes) else ceiling
        chosen = rows.take(pa.array(firsts[:fitting]))
    if chosen is None:
        return TextSample([], 0)
    return TextSample(chosen["text"].to_pylist(), sum(chosen["clipped"].to_pylist()))


def _evidence(shards: list[Shard], parts: tuple[Part, ...]) -> TrainingEvidence:
    """Take documents from the start of a few shards, so that no more has to be read."""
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
    return TrainingEvidence(texts, size, is_ids, id_rows, shards[0].listing.as_text)
