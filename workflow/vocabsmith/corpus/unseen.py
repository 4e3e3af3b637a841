"""Text that a result was not fitted to: a holdout for a small corpus, and a sieve for copies."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

from vocabsmith.corpus import Part
from vocabsmith.corpus.documents import Documents, ReadLog
from vocabsmith.corpus.shards import PARTS, Shard, are_too_small, write_shard

_ENOUGH_DOCUMENTS, _ENOUGH_BYTES = 20, 50_000
_PASSAGE_CHARACTERS = 500


def hold_out_passages(most: float, shards: list[Shard], shard: Path) -> None:
    """Write a small corpus anew, so that enough of it is held out.

    If few documents are held out, passages of the others join them, up to the share `most` of the
    text. The rest of each stays one document.
    """
    share, listings = shards[0].listing.holdout, [one.listing for one in shards]
    batches: Iterable[list[str]] = _texts(shards, PARTS)
    chosen = None
    if are_too_small(shards) or sum(s.documents("held_out") for s in shards) < _ENOUGH_DOCUMENTS:
        documents = [cut_into_passages(text) for texts in batches for text in texts]
        held = [] if are_too_small(shards) else _texts(shards, PARTS[1:])
        first = [passage for texts in held for text in texts for passage in cut_into_passages(text)]
        size = sum(one.text_bytes(*PARTS) for one in shards)
        share = max(share, min(most, _ENOUGH_BYTES / max(size, 1)))
        chosen = _choose(documents, set(first), share * size)
        rests = ("".join(p for p in passages if p not in chosen) for passages in documents)
        batches = [texts := [*filter(None, rests), *sorted(chosen)]]
        # With a smaller share on record, the corpus would count as too small again.
        share = max(share, 1 / max(len(texts) - 1, 1))
    has_passages = any(listing.has_passages for listing in listings)
    written = (
        Documents(_array(texts), continues=[False] * len(texts) * has_passages) for texts in batches
    )
    write_shard(written, shard, share, None, ReadLog.merged(listings), held_out=chosen)


def cut_into_passages(text: str) -> list[str]:
    """Cut a text into short passages, at line ends if it can, or else at sentences or words."""
    passages, start = [], 0
    while len(text) - start > _PASSAGE_CHARACTERS:
        window = text[start : start + _PASSAGE_CHARACTERS]
        sentence = max(window.rfind(". "), window.rfind("。")) + 1
        ends = (window.rfind("\n") + 1, sentence, window.rfind(" "), len(window))
        passages.append(window[: next(end for end in ends if end > 0)])
        start += len(passages[-1])
    return [*passages, text[start:]]


def training_text(corpus: list[Shard]) -> Iterator[pa.Array]:
    """Yield the text that the steps count of a corpus."""
    parts = PARTS if are_too_small(corpus) else PARTS[:1]
    return (batch["text"] for shard in corpus for part in parts for batch in shard.read(part))


def without_copies(texts: list[str], seen: Iterable[pa.Array]) -> list[str]:
    """Leave out each text that is mostly lines or sentences of `seen`. So a copy is found though
    it has another heading, or was cut into documents elsewhere."""
    own = [[part.strip() for part in row] for row in _sentences(_array(texts)).to_pylist()]
    wanted = _array({part for row in own for part in row if part})
    found: set[str] = set()
    for batch in seen if texts else ():
        parts = pc.utf8_trim_whitespace(_sentences(batch).flatten())
        found.update(pc.unique(parts.filter(pc.is_in(parts, value_set=wanted))).to_pylist())
    return [
        text
        for text, row in zip(texts, own, strict=True)
        if 2 * sum(len(part) for part in row if part in found) <= sum(map(len, row))
    ]


def unseen_parts(texts: list[str], seen: Iterable[pa.Array]) -> list[str]:
    """Leave out copies as `without_copies` does, and also each passage that is a copy."""
    cut = {text: cut_into_passages(text) for text in texts}
    fresh = set(without_copies([*texts, *chain.from_iterable(cut.values())], seen))
    rests = ("".join(filter(fresh.__contains__, cut[text])) for text in texts if text in fresh)
    return [rest for rest in rests if rest.strip()]


def _array(texts: Iterable[str]) -> pa.Array:
    return pa.array(texts, pa.large_string())


def _sentences(texts: pa.Array) -> pa.Array:
    texts = pc.replace_substring(pc.replace_substring(texts, ". ", ".\n"), "。", "。\n")
    return pc.split_pattern(texts, "\n")


def _texts(shards: list[Shard], parts: Iterable[Part]) -> Iterator[list[str]]:
    return (
        batch["text"].to_pylist() for part in parts for one in shards for batch in one.read(part)
    )


def _choose(documents: list[list[str]], first: set[str], size: float) -> set[str]:
    """Choose `first`, and then the passages with the smallest hashes, up to `size` bytes."""
    others = {p for passages in documents for p in passages if p.strip()} - first
    chosen, missing = set(first), size - sum(len(passage.encode()) for passage in first)
    # One always stays, to be fitted to.
    for passage in sorted(others, key=lambda passage: xxh3_64_intdigest(passage.encode()))[:-1]:
        if missing <= 0:
            break
        chosen.add(passage)
        missing -= len(passage.encode())
    return chosen
