"""Token files, read back whole, and held against the shards and against `tokenizers` itself."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from vocabsmith.checks.check import Check, ReportPart
from vocabsmith.corpus.screening import reading_notes
from vocabsmith.corpus.shards import PARTS, Shard
from vocabsmith.jsonfiles import Json, read_record, write_record
from vocabsmith.outputs.tokens.order import SplitName, WrittenCorpus, corpus_order, with_shards
from vocabsmith.outputs.tokens.requirements import Requirement, requirements
from vocabsmith.outputs.tokens.samples import Sampler
from vocabsmith.outputs.tokens.saved import (
    SavedSplit,
    Unreadable,
    open_dataset,
    open_flat,
    open_megatron,
    open_shards,
)
from vocabsmith.outputs.tokens.scan import Scan, ScannedSplit
from vocabsmith.outputs.tokens.settings import TokenFormat, Tokenize
from vocabsmith.outputs.tokens.writing import DATASET, MEGATRON, META, STEMS, Meta
from vocabsmith.tokenizer.control_tokens import DocumentEncoder
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.loading import reload_tokenizer


def check_tokens(
    settings: Tokenize,
    corpora: list[WrittenCorpus],
    multiple: int | None,
    max_unknown_rate: float,
    result: Path,
    shards: list[Shard],
    tokens: Path,
    lengths: Path,
    report_part: Path,
) -> None:
    """Read every token file back, and report on it."""
    tokenizer, meta = reload_tokenizer(result), read_record(tokens / META, Meta)
    try:
        saved = _open(tokens, meta)
    except (Unreadable, OSError, ValueError) as error:
        failure = Check.failure("token_files", 1, f"They cannot be read: {error}.")
        return write_record(report_part, ReportPart([failure]))
    encoder = DocumentEncoder(tokenizer, Encoder.from_file(result / "tokenizer.json"))
    sampler = Sampler(tokenizer, encoder, bos=settings.bos)
    splits = {
        split: ScannedSplit(tokenizer, sampler, settings, segments, lengths / split, saved[split])
        for split, segments in corpus_order(corpora, shards).items()
    }
    checks = [
        _files_check(splits, meta, sum(shard.documents(*PARTS) for shard in shards)),
        _ids_check(list(splits.values())),
        _masks_check(list(splits.values())) if settings.loss else None,
        _format_check(list(requirements(settings, multiple, tokenizer, meta, tokens, splits))),
        _unknowns_check(list(splits.values()), max_unknown_rate),
    ]
    notes = list(_notes(settings, corpora, meta, splits))
    if settings.corpus or settings.loss or any(shard.listing.omitted for shard in shards):
        # Those of the entry's own corpus come with its sample, but that has only its `turns`.
        notes += (
            n for one, own in with_shards(corpora, shards) for n in reading_notes(one.name, own)
        )
    metrics: Json = asdict(meta) | {"bytes": _bytes_by_format(tokens, settings.formats)}
    for split, found in splits.items():
        size = metrics["splits"].setdefault(split, {})
        size |= {
            "unknowns": found.fullest.unknowns,
            "rows": found.scans.get("datasets", Scan()).rows,
        }
        size |= {"learnt": found.fullest.learnt} if settings.loss else {}
    return write_record(report_part, ReportPart(list(filter(None, checks)), notes, metrics))


def _open(folder: Path, meta: Meta) -> dict[SplitName, dict[TokenFormat, SavedSplit]]:
    """Open every format that is there, asked for or not."""
    dataset = open_dataset(folder / DATASET) if (folder / DATASET).exists() else {}
    saved: dict[SplitName, dict[TokenFormat, SavedSplit]] = {}
    for split, stem in STEMS.items():
        saved[split] = {"datasets": dataset[split]} if split in dataset else {}
        if flat := open_shards(folder, stem, partial(open_flat, meta.dtype)):
            saved[split]["bin"] = flat
        if indexed := open_shards(folder / MEGATRON, stem, open_megatron):
            saved[split]["megatron"] = indexed
    return saved


def _files_check(splits: dict[SplitName, ScannedSplit], meta: Meta, documents: int) -> Check:
    faults = [fault for found in splits.values() for fault in found.faults()]
    if (placed := sum(found.rows for found in splits.values())) != documents:
        faults.append(f"the splits have {placed:,} of the corpus's {documents:,} documents")
    stated = {split: (size.documents, size.tokens) for split, size in meta.splits.items()}
    if stated != {split: (found.documents, found.tokens) for split, found in splits.items()}:
        faults.append(f"{META} does not give the splits' sizes")
    if faults:
        return Check.failure("token_files", documents, f"In tokens/, {faults[0]}.")
    claim = "Every format has the same ids, all of the corpus's documents, and no id out of range."
    if any(found.documents < found.available for found in splits.values()):
        claim = "Every format has the same ids, no document twice, and no id out of range."
    return Check.success("token_files", documents, claim)


def _ids_check(splits: Sequence[ScannedSplit]) -> Check:
    samples = sum(len(found.samples) for found in splits if found.scans)
    wrong = [
        (found.saved[name].label, text)
        for found in splits
        for name, scan in found.scans.items()
        for text in scan.wrong_texts
    ]
    if wrong:
        label, text = min(wrong, key=lambda pair: len(pair[1]))
        detail = f"In tokens/{label}, a document does not have the ids that tokenizers gives it."
        return Check.failure("token_ids", samples, detail, text[:200])
    claim = "Each sampled document is in its place, with the ids that tokenizer.json gives it."
    return Check.success("token_ids", samples, claim)


def _masks_check(splits: Sequence[ScannedSplit]) -> Check:
    samples = sum(len(found.samples) for found in splits if found.scans)
    for found in splits:
        for name, scan in found.scans.items():
            if scan.wrong_masks or not found.saved[name].masks:
                detail = f"In tokens/{found.saved[name].label}, a document lacks its loss mask."
                return Check.failure("loss_masks", samples, detail, "".join(scan.wrong_masks)[:200])
    claim = "In each sampled document, the mask covers just the turns that were found for `loss`."
    return Check.success("loss_masks", samples, claim)


def _unknowns_check(splits: Sequence[ScannedSplit], limit: float) -> Check | None:
    unknowns = sum(found.fullest.unknowns for found in splits)
    if not unknowns:
        return None
    total = sum(found.fullest.tokens for found in splits)
    detail = f"{unknowns / total:.1%} of the ids in tokens/ are unknown; the limit is {limit:.0%}."
    if unknowns <= limit * total:
        return Check.success("known_text", total, detail)
    advice = " Use a tokenizer that knows this text, or raise checks.max_unknown_rate."
    return Check.failure("known_text", total, detail + advice)


def _format_check(required: list[Requirement]) -> Check:
    for what, is_met, instead in required:
        if not is_met:
            detail = f"{what} is wrong: {instead}. This is a bug in vocabsmith."
            return Check.failure("request_met", len(required), detail)
    claim = (
        "The token files have the formats, id types, order and lengths that were asked for, and "
        "the right tokens around every document."
    )
    return Check.success("request_met", len(required), claim)


def _notes(
    settings: Tokenize,
    corpora: list[WrittenCorpus],
    meta: Meta,
    splits: dict[SplitName, ScannedSplit],
) -> Iterator[str]:
    if sum(not corpus.is_holdout for corpus in corpora) > 1 and not settings.tokens:
        yield (
            "The token files have each corpus of the mix once and whole: its shares weight only "
            "the counts. To write the text in those shares, set tokenize.tokens."
        )
    if "validation" not in splits:
        yield "The token files have no validation split, because no document is held out."
    elif not splits["validation"].packed_tokens:
        yield (
            f"tokens/{DATASET} has no validation split: the {splits['validation'].tokens:,} "
            f"held-out tokens are not one row of {settings.length:,}. Raise the corpus's holdout."
        )
    if "bin" in settings.formats and meta.dtype != "uint16":
        yield f"tokens/train.bin is {meta.dtype}. nanoGPT assumes uint16: change its get_batch."
    if settings.pack == "whole" and (length := settings.length):
        cut = sum(int((block > length).sum()) for one in splits.values() for block in one.lengths())
        if cut:
            yield f"{cut:,} documents are longer than a row of {length:,}, and go on in the next."
    scans = [found.fullest for found in splits.values()]
    if unknowns := sum(scan.unknowns for scan in scans):
        total = sum(scan.tokens for scan in scans)
        yield f"The unknown token is {unknowns:,} of the {total:,} ids in the token files."


def _bytes_by_format(folder: Path, formats: list[TokenFormat]) -> dict[str, int]:
    patterns = {"datasets": f"{DATASET}/*/*", "bin": "*.bin", "megatron": f"{MEGATRON}/*"}
    return {f: sum(file.stat().st_size for file in folder.glob(patterns[f])) for f in formats}
