"""Token files, read back whole, and held against the shards and against `tokenizers` itself."""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64

from vocabsmith.checks.check import Check, ReportPart
from vocabsmith.checks.request import Reading, request_check
from vocabsmith.config.outputs import TokenFormat, Tokenize
from vocabsmith.corpus.shards import PARTS, Shard
from vocabsmith.jsonfiles import Json, read_record, write_record
from vocabsmith.token_files import reading
from vocabsmith.token_files.framing import end_of_text_id, unframer
from vocabsmith.token_files.order import Member, Run, Split, corpus_order
from vocabsmith.token_files.pieces import LENGTH
from vocabsmith.token_files.stream import Taker, read_blocks
from vocabsmith.token_files.writing import DATASET, MEGATRON, META, STEMS, Meta
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.loading import reload_tokenizer
from vocabsmith.tokenizer.tokenizer import Tokenizer

# Of each split. The library encodes about a megabyte a second.
_SAMPLED_RUNS, _SAMPLED_DOCUMENTS, _SAMPLED_BYTES = 8, 400, 1_000_000
_LONGEST_SAMPLE = 4_000_000
_MOST_READING_NOTES = 10


@dataclass(frozen=True)
class _Sample:
    text: str
    ids: NDArray[np.int64]
    start: int
    """How many ids of the split come before it."""

    def differs(self, block: NDArray[np.int64], position: int) -> bool:
        """Where it overlaps with a block of the split, which starts at `position`."""
        ours, theirs = (
            self.ids[max(position - self.start, 0) :],
            block[max(self.start - position, 0) :],
        )
        return bool((ours[: len(theirs)] != theirs[: len(ours)]).any())


@dataclass
class _Scan:
    """What one pass over a split finds, in one format."""

    tokens: int = 0
    rows: int | None = None
    is_in_range: bool = True
    unknowns: int = 0
    ends: int = 0
    digest: int = 0
    """Of the ids that every format has, which is all but those that packing leaves out."""
    wrong_texts: list[str] = field(default_factory=list)
    """The sampled documents that have other ids in their place."""


def check_tokens(
    settings: Tokenize,
    members: list[Member],
    result: Path,
    shards: list[Shard],
    tokens: Path,
    lengths: Path,
    report_part: Path,
) -> None:
    tokenizer, meta = reload_tokenizer(result), read_record(tokens / META, Meta)
    try:
        saved = _open(tokens, meta)
    except (reading.Unreadable, OSError, ValueError) as error:
        failure = Check.failure("token_files", 1, f"They cannot be read: {error}.")
        return write_record(report_part, ReportPart([failure]))
    splits = {
        split: _SplitCheck(tokenizer, settings, runs, lengths / split, saved[split])
        for split, runs in corpus_order(members, shards).items()
    }
    checks = [
        _files_check(splits, meta, sum(shard.documents(*PARTS) for shard in shards)),
        _ids_check(list(splits.values())),
        request_check(_readings(settings, tokenizer, meta, tokens, splits)),
    ]
    notes = list(_notes(settings, members, meta, splits))
    if settings.corpus:
        # Those of the entry's own corpus come with its sample.
        notes += [note for shard in shards for note in shard.listing.notes][:_MOST_READING_NOTES]
    metrics: Json = asdict(meta) | {"bytes": _bytes_by_format(tokens, settings.formats)}
    for split, found in splits.items():
        size = metrics["splits"].setdefault(split, {})
        size |= {
            "unknowns": found.fullest.unknowns,
            "rows": found.scans.get("datasets", _Scan()).rows,
        }
    return write_record(report_part, ReportPart(list(filter(None, checks)), notes, metrics))


def _open(folder: Path, meta: Meta) -> dict[Split, dict[TokenFormat, reading.SavedSplit]]:
    """Whatever is there, asked for or not."""
    dataset = reading.open_dataset(folder / DATASET) if (folder / DATASET).exists() else {}
    saved: dict[Split, dict[TokenFormat, reading.SavedSplit]] = {}
    for split, stem in STEMS.items():
        saved[split] = {"datasets": dataset[split]} if split in dataset else {}
        if (flat := folder / f"{stem}.bin").exists():
            saved[split]["bin"] = reading.open_flat(flat, meta.dtype)
        if (folder / MEGATRON / f"{stem}.bin").exists():
            saved[split]["megatron"] = reading.open_megatron(folder / MEGATRON / stem)
    return saved


class _SplitCheck:
    def __init__(
        self,
        tokenizer: Tokenizer,
        settings: Tokenize,
        runs: list[Run],
        lengths: Path,
        saved: dict[TokenFormat, reading.SavedSplit],
    ) -> None:
        self._tokenizer, self._lengths, self._length = tokenizer, lengths, settings.length
        self.saved = saved
        self.documents = sum(len(run.documents) for run in runs)
        """As the shards count them."""
        self.tokens = sum(int(block.sum()) for block in self._document_lengths())
        self.packed_tokens = self.tokens - self.tokens % (settings.length or 1)
        self.samples = self._draw(runs)
        self.scans = {name: self._scan(split) for name, split in saved.items()}
        self.fullest = max(self.scans.values(), key=lambda scan: scan.tokens, default=_Scan())

    def faults(self) -> Iterator[str]:
        if (encoded := sum(map(len, self._document_lengths()))) != self.documents:
            yield f"{encoded:,} documents were encoded, but the corpus has {self.documents:,}"
        for name, scan in self.scans.items():
            split, is_packed = self.saved[name], name == "datasets" and bool(self._length)
            if scan.tokens != (expected := self.packed_tokens if is_packed else self.tokens):
                yield f"{split.label} has {scan.tokens:,} ids, not {expected:,}"
            elif not scan.is_in_range:
                yield f"{split.label} has ids that the tokenizer lacks"
            elif scan.digest != self.fullest.digest:
                yield f"{split.label} does not have the same ids as the other formats"
            elif not (is_packed or self._has_documents_as_rows(split)):
                yield f"the rows of {split.label} are not its documents"

    def ends_each_document(self, split: reading.SavedSplit) -> bool:
        end, position = end_of_text_id(self._tokenizer), 0
        lasts, pending = _last_positions(self._document_lengths()), np.zeros(0, np.int64)
        for block in split.ids():
            stop = position + len(block)
            while (not len(pending) or pending[-1] < stop) and len(more := next(lasts, ())):
                pending = np.append(pending, more)
            inside, pending = np.split(pending, [np.searchsorted(pending, stop)])
            if (block[inside - position] != end).any():
                return False
            position = stop
        return True

    def _document_lengths(self) -> Iterator[NDArray[Any]]:
        return read_blocks(self._lengths, LENGTH) if self._lengths.exists() else iter(())

    def _has_documents_as_rows(self, split: reading.SavedSplit) -> bool:
        if split.rows is None:
            return True
        expected = Taker(self._document_lengths())
        return all(np.array_equal(rows, expected.take(len(rows))) for rows in split.rows())

    def _scan(self, split: reading.SavedSplit) -> _Scan:
        tokenizer, digest = self._tokenizer, xxh3_64()
        end, unknown = end_of_text_id(tokenizer), tokenizer.ids.get(tokenizer.unknown or "")
        scan = _Scan()
        for block in (block.astype(np.int64) for block in split.ids()):
            scan.is_in_range &= bool(((block >= 0) & (block < len(tokenizer))).all())
            scan.ends += int((block == end).sum())
            scan.unknowns += int((block == unknown).sum()) if unknown not in (None, end) else 0
            digest.update(block[: max(self.packed_tokens - scan.tokens, 0)].tobytes())
            scan.wrong_texts += (s.text for s in self.samples if s.differs(block, scan.tokens))
            scan.tokens += len(block)
        scan.rows, scan.digest = split.rows and sum(map(len, split.rows())), digest.intdigest()
        return scan

    def _draw(self, runs: list[Run]) -> list[_Sample]:
        """Documents spread over the split, from its first to its last."""
        firsts = [0, *accumulate(len(run.documents) for run in runs)]
        chosen, texts = _spread(len(runs), _SAMPLED_RUNS), {}
        for number in chosen:
            unframe = unframer(self._tokenizer, runs[number].member.content)
            for position, text in _texts(runs[number], len(chosen)):
                texts[firsts[number] + position] = unframe(text)
        encoder, end = Encoder.of(self._tokenizer), end_of_text_id(self._tokenizer)
        starts = _starts(self._document_lengths(), list(texts))
        return [
            _Sample(text, np.array([*encoder.encode([text])[0], end]), start)
            for text, start in zip(texts.values(), starts, strict=False)
        ]


def _spread(total: int, most: int) -> list[int]:
    return sorted(set(np.linspace(0, total - 1, min(total, most)).round().astype(int).tolist()))


def _texts(run: Run, runs: int) -> Iterator[tuple[int, str]]:
    """One run's share of the sample, each text after its position in the run."""
    mean = run.shard.text_bytes(run.part) / run.shard.documents(run.part)
    count = max(int(min(_SAMPLED_DOCUMENTS, _SAMPLED_BYTES / mean) / runs), 2)
    wanted, first = [run.documents[i] for i in _spread(len(run.documents), count)], 0
    for batch in run.shard.read(run.part):
        for row in (row for row in wanted if first <= row < first + len(batch)):
            if (text := batch["text"][row - first]).as_buffer().size <= _LONGEST_SAMPLE:
                yield row - run.documents.start, text.as_py()
        first += len(batch)


def _last_positions(lengths: Iterable[NDArray[Any]]) -> Iterator[NDArray[np.int64]]:
    last = -1
    for block in lengths:
        yield (positions := last + block.cumsum(dtype=np.int64))
        last = int(positions[-1])


def _starts(lengths: Iterable[NDArray[Any]], documents: list[int]) -> Iterator[int]:
    """How many ids come before each of some documents, which are in rising order."""
    first = position = 0
    for block in lengths:
        starts = position + block.cumsum(dtype=np.int64) - block
        yield from (int(starts[d - first]) for d in documents if first <= d < first + len(block))
        first, position = first + len(block), position + int(block.sum())


def _files_check(splits: dict[Split, _SplitCheck], meta: Meta, documents: int) -> Check:
    faults = [fault for found in splits.values() for fault in found.faults()]
    if (placed := sum(found.documents for found in splits.values())) != documents:
        faults.append(f"the splits have {placed:,} of the corpus's {documents:,} documents")
    stated = {split: (size.documents, size.tokens) for split, size in meta.splits.items()}
    if stated != {split: (found.documents, found.tokens) for split, found in splits.items()}:
        faults.append(f"{META} does not give the splits' sizes")
    if faults:
        return Check.failure("token_files", documents, f"In tokens/, {faults[0]}.")
    claim = "The formats agree, have as many documents as the corpus, and only the result's ids."
    return Check.success("token_files", documents, claim)


def _ids_check(splits: Sequence[_SplitCheck]) -> Check:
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
    claim = "Documents spread over each split stand in their place, with the ids of tokenizers."
    return Check.success("token_ids", samples, claim)


def _readings(
    settings: Tokenize,
    tokenizer: Tokenizer,
    meta: Meta,
    folder: Path,
    splits: dict[Split, _SplitCheck],
) -> Iterator[Reading]:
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
            if kind == "datasets" and settings.length and split.rows:
                is_packed = all((rows == settings.length).all() for rows in split.rows())
                yield "length", is_packed, f"{split.label} has rows of another length"
    is_named = (meta.eos_token, meta.eos_token_id) == (end, tokenizer.ids[end])
    yield "end-of-text token", is_named, f"{META} gives the id {meta.eos_token_id:,}"
    sizes = {meta.vocab_size}
    if "bin" in settings.formats:
        sizes.add(pickle.loads((folder / "meta.pkl").read_bytes())["vocab_size"])
    yield "vocab_size", sizes == {size}, f"it is given as {sorted(sizes)}, not {size:,}"


def _notes(
    settings: Tokenize, members: list[Member], meta: Meta, splits: dict[Split, _SplitCheck]
) -> Iterator[str]:
    if sum(not member.is_holdout for member in members) > 1:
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
    inner = sum(found.fullest.ends - found.documents for found in splits.values())
    if inner > 0 and all(member.content == "text" for member in members):
        yield (
            f"The text itself has {meta.eos_token} {inner:,} time{'s' * (inner > 1)}, and there "
            "too it became the end-of-text token."
        )


def _bytes_by_format(folder: Path, formats: list[TokenFormat]) -> dict[str, int]:
    patterns = {"datasets": f"{DATASET}/*/*", "bin": "*.bin", "megatron": f"{MEGATRON}/*"}
    return {f: sum(file.stat().st_size for file in folder.glob(patterns[f])) for f in formats}
