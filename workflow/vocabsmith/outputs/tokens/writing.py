"""Join the pieces into each format that was asked for."""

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
from vocabsmith.outputs.convert.dataset_files import SPLITS_FILE
from vocabsmith.outputs.tokens.dataset import write_dataset
from vocabsmith.outputs.tokens.framing import end_of_text_id, opening_ids
from vocabsmith.outputs.tokens.megatron import write_megatron
from vocabsmith.outputs.tokens.order import Member, Run, Split, corpus_order
from vocabsmith.outputs.tokens.settings import TokenFormat, Tokenize
from vocabsmith.outputs.tokens.shares import LENGTH, Piece, id_type
from vocabsmith.outputs.tokens.stream import Stream
from vocabsmith.tokenizer.control_tokens import ControlTokens
from vocabsmith.tokenizer.loading import reload_tokenizer
from vocabsmith.tokenizer.tokenizer import Tokenizer

META, DATASET, MEGATRON = "meta.json", "dataset", "megatron"
STEMS: dict[Split, str] = {"train": "train", "validation": "val"}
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
    splits: dict[Split, SplitSize]
    bos_token_ids: list[int] = field(default_factory=list)
    """What each document starts with."""


def write_tokens(
    settings: Tokenize,
    members: list[Member],
    result: Path,
    shards: list[Shard],
    pieces: list[Piece],
    tokens: Path,
    lengths: Path,
) -> None:
    """`lengths` gets each document's, by which the checks find it in any format."""
    tokenizer = reload_tokenizer(result)
    end, kind = end_of_text_id(tokenizer), id_type(len(tokenizer))
    order = corpus_order(members, shards)
    streams = {split: Stream(runs, pieces, kind) for split, runs in order.items()}
    _screen(members, order, tokenizer)
    sizes = {split: _size(stream) for split, stream in streams.items()}
    _refuse_too_little(settings, members, sizes)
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
    if "bin" in settings.formats:
        # nanoGPT sizes its model by this file.
        (tokens / "meta.pkl").write_bytes(pickle.dumps({"vocab_size": len(tokenizer)}, protocol=4))
    vocabulary = kind.name, len(tokenizer), tokenizer.tokens[end], end
    opening = opening_ids(tokenizer, bos=settings.bos)
    meta = Meta(1, settings.formats, *vocabulary, settings.length, sizes, opening)
    write_json(tokens / META, asdict(meta))


def _screen(members: list[Member], order: dict[Split, list[Run]], tokenizer: Tokenizer) -> None:
    for member in members:
        runs = (run for runs in order.values() for run in runs if run.member == member)
        shards, label = list(dict.fromkeys(run.shard for run in runs)), f"corpora.{member.name}"
        if any(shard.listing.has_passages for shard in shards):
            refuse_without_line_end(label, tokenizer, is_written=True)
        refuse_common_spellings(label, shards, ControlTokens(tokenizer.added))
        if shards:
            holdout_note(label, shards)


def _size(stream: Stream) -> SplitSize:
    corpora = []
    for name, runs in groupby(stream.runs, lambda run: run.member.name):
        documents = tokens = 0
        for lengths in replace(stream, runs=list(runs)).lengths():
            documents, tokens = documents + len(lengths), tokens + int(lengths.sum())
        corpora.append(CorpusSize(name, documents, tokens))
    return SplitSize(sum(c.documents for c in corpora), sum(c.tokens for c in corpora), corpora)


def _refuse_long_rows(settings: Tokenize, streams: Iterable[Stream]) -> None:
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
    settings: Tokenize, members: list[Member], sizes: dict[Split, SplitSize]
) -> None:
    written = {corpus.name for size in sizes.values() for corpus in size.corpora}
    for member in members:
        if member.name not in written:
            raise VocabsmithError(
                f"corpora.{member.name} has no text. Check its files and its column."
            )
    if (tokens := sizes["train"].tokens) < (settings.length or 0):
        raise VocabsmithError(
            f"tokenize.length is {settings.length:,}, but the training text has only {tokens:,} "
            "tokens, which is not one full row. Lower length, or remove it."
        )
