"""Join the encoded shares into each format that was asked for."""

import pickle
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from itertools import groupby
from pathlib import Path

from vocabsmith.corpus.screening import (
    holdout_note,
    refuse_common_spellings,
    refuse_without_line_end,
)
from vocabsmith.corpus.shards import Shard
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import write_json
from vocabsmith.limits import padded
from vocabsmith.outputs.saved_datasets import SPLITS_FILE
from vocabsmith.outputs.tokens.dataset import write_dataset
from vocabsmith.outputs.tokens.framing import end_of_text_id, opening_ids
from vocabsmith.outputs.tokens.megatron import write_megatron
from vocabsmith.outputs.tokens.order import Segment, SplitName, WrittenCorpus, corpus_order
from vocabsmith.outputs.tokens.settings import TokenFormat, Tokenize
from vocabsmith.outputs.tokens.shares import LENGTH, EncodedShare, id_type
from vocabsmith.outputs.tokens.stream import IdStream
from vocabsmith.tokenizer.control_tokens import ControlTokens
from vocabsmith.tokenizer.loading import reload_tokenizer
from vocabsmith.tokenizer.tokenizer import Tokenizer

META, DATASET, MEGATRON = "meta.json", "dataset", "megatron"
STEMS: dict[SplitName, str] = {"train": "train", "validation": "val"}
_LONGEST_ROW, _LONGEST_SEQUENCE = 2**28, 2**31 - 1


@dataclass(frozen=True)
class CorpusSize:
    name: str
    documents: int
    tokens: int


@dataclass(frozen=True)
class SplitSize:
    documents: int
    tokens: int
    corpora: list[CorpusSize]
    """In the order in which they are written."""


@dataclass(frozen=True)
class Meta:
    """meta.json."""

    format_version: int
    formats: list[TokenFormat]
    dtype: str
    """Of the flat files."""
    vocab_size: int
    eos_token: str
    eos_token_id: int
    length: int | None
    splits: dict[SplitName, SplitSize]
    bos_token_ids: list[int] = field(default_factory=list)
    """What each document starts with."""


def write_tokens(
    settings: Tokenize,
    corpora: list[WrittenCorpus],
    multiple: int | None,
    result: Path,
    shards: list[Shard],
    encoded_shares: list[EncodedShare],
    tokens: Path,
    lengths: Path,
) -> None:
    """Write each format to `tokens`, and each document's length to `lengths` for the checks."""
    tokenizer = reload_tokenizer(result)
    end, kind = end_of_text_id(tokenizer), id_type(len(tokenizer))
    order = corpus_order(corpora, shards)
    streams = {split: IdStream(segments, encoded_shares, kind) for split, segments in order.items()}
    _screen(corpora, order, tokenizer)
    sizes = {split: _size(stream) for split, stream in streams.items()}
    _refuse_too_little(settings, corpora, sizes)
    _refuse_long_rows(settings, streams.values())
    tokens.mkdir()
    lengths.mkdir()
    in_dataset = []
    for split, stream in streams.items():
        size, stem = sizes[split], STEMS[split]
        with (lengths / split).open("wb") as file:
            file.writelines(block.astype(LENGTH).data for block in stream.lengths())
        if "bin" in settings.formats:
            with (tokens / f"{stem}.bin").open("wb") as file:
                file.writelines(block.data for block in stream.ids())
        if "megatron" in settings.formats:
            write_megatron(stream, size.documents, len(tokenizer), tokens / MEGATRON / stem)
        if "datasets" in settings.formats and size.tokens >= (settings.length or 0):
            write_dataset(stream, size.tokens, settings.length, tokens / DATASET / split)
            in_dataset.append(split)
    if in_dataset:
        write_json(tokens / DATASET / SPLITS_FILE, {"splits": in_dataset})
    vocab_size = padded(len(tokenizer), multiple)
    if "bin" in settings.formats:
        # nanoGPT sizes its model by this file.
        (tokens / "meta.pkl").write_bytes(pickle.dumps({"vocab_size": vocab_size}, protocol=4))
    vocabulary = kind.name, vocab_size, tokenizer.tokens[end], end
    opening = opening_ids(tokenizer, bos=settings.bos)
    meta = Meta(1, settings.formats, *vocabulary, settings.length, sizes, opening)
    write_json(tokens / META, asdict(meta))


def _screen(
    corpora: list[WrittenCorpus], order: dict[SplitName, list[Segment]], tokenizer: Tokenizer
) -> None:
    for corpus in corpora:
        segments = (
            segment
            for segments in order.values()
            for segment in segments
            if segment.corpus == corpus
        )
        shards, label = (
            list(dict.fromkeys(segment.shard for segment in segments)),
            f"corpora.{corpus.name}",
        )
        if any(shard.listing.has_passages for shard in shards):
            refuse_without_line_end(label, tokenizer, is_written=True)
        refuse_common_spellings(label, shards, ControlTokens(tokenizer.added))
        if shards:
            holdout_note(label, shards)


def _size(stream: IdStream) -> SplitSize:
    sizes = []
    for name, segments in groupby(stream.segments, lambda segment: segment.corpus.name):
        documents = tokens = 0
        for lengths in replace(stream, segments=list(segments)).lengths():
            documents, tokens = documents + len(lengths), tokens + int(lengths.sum())
        sizes.append(CorpusSize(name, documents, tokens))
    return SplitSize(sum(c.documents for c in sizes), sum(c.tokens for c in sizes), sizes)


def _refuse_long_rows(settings: Tokenize, streams: Iterable[IdStream]) -> None:
    longest = max(int(block.max()) for stream in streams for block in stream.lengths())
    if "datasets" in settings.formats and not settings.length and longest > _LONGEST_ROW:
        fix = "a row of a dataset. Set tokenize.length"
    elif "megatron" in settings.formats and longest > _LONGEST_SEQUENCE:
        fix = "Megatron's index. Split the file"
    else:
        return
    raise VocabsmithError(
        f"A plain file has {longest:,} tokens, which is too many for {fix}, or set the corpus's "
        "`document`."
    )


def _refuse_too_little(
    settings: Tokenize, corpora: list[WrittenCorpus], sizes: dict[SplitName, SplitSize]
) -> None:
    written = {corpus.name for size in sizes.values() for corpus in size.corpora}
    for corpus in corpora:
        if corpus.name not in written:
            raise VocabsmithError(
                f"corpora.{corpus.name} has no text. Check its files and its column."
            )
    if (tokens := sizes["train"].tokens) < (settings.length or 0):
        raise VocabsmithError(
            f"tokenize.length is {settings.length:,}, but the training text has only {tokens:,} "
            "tokens, which is not one full row. Lower length, or remove it."
        )
