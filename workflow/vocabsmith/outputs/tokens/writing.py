"""Join the encoded shares into each format that was asked for."""

import pickle
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from vocabsmith.corpus.screening import (
    holdout_note,
    refuse_common_spellings,
    refuse_empty,
    refuse_without_line_end,
)
from vocabsmith.corpus.shards import Shard
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import write_json
from vocabsmith.limits import padded
from vocabsmith.outputs.saved_datasets import SPLITS_FILE
from vocabsmith.outputs.tokens.arrangement import Positions, arranged, members
from vocabsmith.outputs.tokens.dataset import write_dataset
from vocabsmith.outputs.tokens.flat import FlatFile, flat_files, write_flat, write_starts
from vocabsmith.outputs.tokens.framing import end_of_text_id, opening_ids
from vocabsmith.outputs.tokens.megatron import ID_TYPES, type_code, write_megatron_index
from vocabsmith.outputs.tokens.order import (
    Segment,
    SplitName,
    WrittenCorpus,
    corpus_order,
    with_shards,
)
from vocabsmith.outputs.tokens.settings import TokenFormat, Tokenize
from vocabsmith.outputs.tokens.shares import LENGTH, EncodedShare, Lengths, id_type
from vocabsmith.outputs.tokens.stream import IdStream
from vocabsmith.tokenizer.control_tokens import ControlTokens
from vocabsmith.tokenizer.loading import reload_tokenizer
from vocabsmith.tokenizer.tokenizer import Tokenizer

META, DATASET, MEGATRON, ORDER = "meta.json", "dataset", "megatron", ".order"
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
    files: list[FlatFile] = field(default_factory=list)
    """Of `bin` and `megatron`."""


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
    pack: str = "cut"
    loss: list[str] = field(default_factory=list)
    shuffle: int | None = None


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
    """Write each format to `tokens`. `lengths` gets the documents' lengths and order, to check."""
    tokenizer = reload_tokenizer(result)
    end, kind = end_of_text_id(tokenizer), id_type(len(tokenizer))
    order = corpus_order(corpora, shards)
    _screen(corpora, shards, tokenizer)
    tokens.mkdir()
    lengths.mkdir()
    in_dataset, sizes = [], {}
    for split, segments in order.items():
        stream = IdStream(segments, encoded_shares, kind)
        stream, rows = arranged(stream, settings, is_training=split == "train")
        size = sizes[split] = _size(stream, STEMS[split], settings)
        _refuse_unfit(settings, stream, size.tokens if split == "train" else None)
        with (lengths / split).open("wb") as file:
            file.writelines(block.astype(LENGTH).data for block in stream.lengths())
        if stream.order is not None:
            stream.order.astype(LENGTH).tofile(lengths / f"{split}{ORDER}")
        flat = partial(
            write_flat, stream, size.files, lengths / split, has_masks=bool(settings.loss)
        )
        if "bin" in settings.formats:
            flat(tokens, kind, write_starts)
        if "megatron" in settings.formats:
            code = type_code(len(tokenizer))
            flat(tokens / MEGATRON, ID_TYPES[code], partial(write_megatron_index, code))
        if "datasets" in settings.formats and size.tokens >= (settings.cut_length or 0):
            write_dataset(stream, size.tokens, settings, rows, tokens / DATASET / split)
            in_dataset.append(split)
    if in_dataset:
        write_json(tokens / DATASET / SPLITS_FILE, {"splits": in_dataset})
    vocab_size = padded(len(tokenizer), multiple)
    if "bin" in settings.formats:
        # nanoGPT sizes its model by this file.
        (tokens / "meta.pkl").write_bytes(pickle.dumps({"vocab_size": vocab_size}, protocol=4))
    vocabulary = kind.name, vocab_size, tokenizer.tokens[end], end
    opening = opening_ids(tokenizer, bos=settings.bos)
    asked = settings.pack, settings.loss, settings.shuffle
    meta = Meta(1, settings.formats, *vocabulary, settings.length, sizes, opening, *asked)
    write_json(tokens / META, asdict(meta))


def _screen(corpora: list[WrittenCorpus], shards: list[Shard], tokenizer: Tokenizer) -> None:
    for corpus, own in with_shards(corpora, shards):
        label = f"corpora.{corpus.name}"
        refuse_empty(label, own)
        if any(shard.listing.has_passages for shard in own):
            refuse_without_line_end(label, tokenizer, is_written=True)
        refuse_common_spellings(label, own, ControlTokens(tokenizer.added))
        holdout_note(label, own)


def _size(stream: IdStream, stem: str, settings: Tokenize) -> SplitSize:
    corpora = corpus_sizes(stream.segments, stream.lengths(), stream.order)
    is_flat = settings.formats != ["datasets"]
    files = flat_files(stem, stream.lengths(), settings.shard_tokens) if is_flat else []
    documents, tokens = sum(c.documents for c in corpora), sum(c.tokens for c in corpora)
    return SplitSize(documents, tokens, corpora, files)


def corpus_sizes(
    segments: list[Segment], lengths: Iterable[Lengths], order: Positions | None
) -> list[CorpusSize]:
    """Add up the documents of each corpus. They are those at the positions `order`, or all."""
    corpora, first = members(segments), 0
    documents, tokens = np.zeros((2, len(corpora)), np.int64)
    for block in lengths:
        places = np.arange(first, first := first + len(block))
        starts = [own.start for _, own in corpora]
        owners = np.searchsorted(starts, places if order is None else order[places], "right") - 1
        np.add.at(documents, owners, 1)
        np.add.at(tokens, owners, block)
    sizes = zip(corpora, documents.tolist(), tokens.tolist(), strict=True)
    return [CorpusSize(corpus.name, *size) for (corpus, _), *size in sizes]


def _refuse_unfit(settings: Tokenize, stream: IdStream, training_tokens: int | None) -> None:
    """Raise if a split does not fit a format, or if it is the training split and of no use."""
    longest = max(int(block.max()) for block in stream.lengths())
    fix = None
    if "datasets" in settings.formats and not settings.length and longest > _LONGEST_ROW:
        fix = "a row of a dataset. Set tokenize.length"
    elif "megatron" in settings.formats and longest > _LONGEST_SEQUENCE:
        fix = "Megatron's index. Split the file"
    if fix:
        raise VocabsmithError(
            f"A plain file has {longest:,} tokens, which is too many for {fix}, or set the "
            "corpus's `document`."
        )
    if training_tokens is None:
        return
    if training_tokens < (settings.cut_length or 0):
        raise VocabsmithError(
            f"tokenize.length is {settings.length:,}, but the training text has only "
            f"{training_tokens:,} tokens, which is not one full row. Lower length, or remove it."
        )
    chats = (segment for segment in stream.segments if segment.shard.listing.marked_roles)
    for name, own in groupby(chats, lambda segment: segment.corpus.name):
        if not any(map(np.any, IdStream(list(own), stream.all_shares, stream.id_type).masks())):
            raise VocabsmithError(
                f"tokenize.loss: no chat of {name} has a turn of {' or '.join(settings.loss)}, so "
                "none would be learnt from. Name the role that its answers have."
            )
