"""Token files, read back whole, and held against the shards and against `tokenizers` itself."""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from vocabsmith.checks.check import Check, ReportPart
from vocabsmith.corpus.screening import reading_notes
from vocabsmith.corpus.shards import PARTS, Shard
from vocabsmith.jsonfiles import Json, read_record, write_record
from vocabsmith.limits import padded
from vocabsmith.outputs.tokens.order import SplitName, WrittenCorpus, corpus_order
from vocabsmith.outputs.tokens.saved import (
    SavedSplit,
    Unreadable,
    open_dataset,
    open_flat,
    open_megatron,
)
from vocabsmith.outputs.tokens.scan import Scan, ScannedSplit
from vocabsmith.outputs.tokens.settings import TokenFormat, Tokenize
from vocabsmith.outputs.tokens.writing import DATASET, MEGATRON, META, STEMS, Meta
from vocabsmith.tokenizer.control_tokens import DocumentEncoder
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.loading import reload_tokenizer
from vocabsmith.tokenizer.tokenizer import Tokenizer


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
    splits = {
        split: ScannedSplit(tokenizer, encoder, settings, segments, lengths / split, saved[split])
        for split, segments in corpus_order(corpora, shards).items()
    }
    checks = [
        _files_check(splits, meta, sum(shard.documents(*PARTS) for shard in shards)),
        _ids_check(list(splits.values())),
        _format_check(list(_requirements(settings, multiple, tokenizer, meta, tokens, splits))),
        _unknowns_check(list(splits.values()), max_unknown_rate),
    ]
    notes = list(_notes(settings, corpora, meta, splits))
    if settings.corpus or any(shard.listing.omitted for shard in shards):
        # Those of the entry's own corpus come with its sample, but that has only its `turns`.
        notes += reading_notes(shards)
    metrics: Json = asdict(meta) | {"bytes": _bytes_by_format(tokens, settings.formats)}
    for split, found in splits.items():
        size = metrics["splits"].setdefault(split, {})
        size |= {
            "unknowns": found.fullest.unknowns,
            "rows": found.scans.get("datasets", Scan()).rows,
        }
    return write_record(report_part, ReportPart(list(filter(None, checks)), notes, metrics))


def _open(folder: Path, meta: Meta) -> dict[SplitName, dict[TokenFormat, SavedSplit]]:
    """Open every format that is there, asked for or not."""
    dataset = open_dataset(folder / DATASET) if (folder / DATASET).exists() else {}
    saved: dict[SplitName, dict[TokenFormat, SavedSplit]] = {}
    for split, stem in STEMS.items():
        saved[split] = {"datasets": dataset[split]} if split in dataset else {}
        if (flat := folder / f"{stem}.bin").exists():
            saved[split]["bin"] = open_flat(flat, meta.dtype)
        if (folder / MEGATRON / f"{stem}.bin").exists():
            saved[split]["megatron"] = open_megatron(folder / MEGATRON / stem)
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


def _format_check(requirements: list[tuple[str, bool, str]]) -> Check:
    for what, is_met, instead in requirements:
        if not is_met:
            detail = f"{what} is wrong: {instead}. This is a bug in vocabsmith."
            return Check.failure("request_met", len(requirements), detail)
    claim = (
        "The token files have the formats, id types and row length that were asked for, and the "
        "right tokens around every document."
    )
    return Check.success("request_met", len(requirements), claim)


def _requirements(
    settings: Tokenize,
    multiple: int | None,
    tokenizer: Tokenizer,
    meta: Meta,
    folder: Path,
    splits: dict[SplitName, ScannedSplit],
) -> Iterator[tuple[str, bool, str]]:
    """Yield each thing that the formats require, whether it holds, and what was found if not."""
    size, end = len(tokenizer), tokenizer.config["eos_token"]
    types = {
        "datasets": "int32",
        "bin": "uint16" if size <= 65_536 else "uint32",
        "megatron": "uint16" if size < 65_500 else "int32",
    }
    for name, found in splits.items():
        asked = {f for f in settings.formats if f != "datasets" or found.packed_tokens}
        yield "formats", found.saved.keys() == asked, f"{name} is saved as {sorted(found.saved)}"
        for kind, split in found.saved.items():
            yield "dtype", split.id_type == types[kind], f"{split.label} is {split.id_type.name}"
            is_ended = found.ends_each_document(split)
            yield "end-of-text token", is_ended, f"{end!r} does not end all of {split.label}"
            if found.opening:
                is_opened = found.opens_each_document(split)
                yield "bos", is_opened, f"a document of {split.label} does not start with it"
            if kind == "datasets" and settings.length and split.rows:
                is_packed = all((rows == settings.length).all() for rows in split.rows())
                yield "length", is_packed, f"{split.label} has rows of another length"
    is_named = (meta.eos_token, meta.eos_token_id) == (end, tokenizer.ids[end])
    yield "end-of-text token", is_named, f"{META} gives the id {meta.eos_token_id:,}"
    is_named = meta.bos_token_ids == splits["train"].opening
    yield "bos", is_named, f"{META} gives the ids {meta.bos_token_ids}"
    sizes, rows = {meta.vocab_size}, padded(size, multiple)
    if "bin" in settings.formats:
        sizes.add(pickle.loads((folder / "meta.pkl").read_bytes())["vocab_size"])
    yield "vocab_size", sizes == {rows}, f"it is given as {sorted(sizes)}, not {rows:,}"


def _notes(
    settings: Tokenize,
    corpora: list[WrittenCorpus],
    meta: Meta,
    splits: dict[SplitName, ScannedSplit],
) -> Iterator[str]:
    if sum(not corpus.is_holdout for corpus in corpora) > 1:
        yield (
            "The token files have each corpus of the mix once and whole, one after another: its "
            f"shares weight only the counts. tokens/{META} gives the size of each."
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
    scans = [found.fullest for found in splits.values()]
    if unknowns := sum(scan.unknowns for scan in scans):
        total = sum(scan.tokens for scan in scans)
        yield f"The unknown token is {unknowns:,} of the {total:,} ids in the token files."


def _bytes_by_format(folder: Path, formats: list[TokenFormat]) -> dict[str, int]:
    patterns = {"datasets": f"{DATASET}/*/*", "bin": "*.bin", "megatron": f"{MEGATRON}/*"}
    return {f: sum(file.stat().st_size for file in folder.glob(patterns[f])) for f in formats}
