"""Measure how well a hand-written list fits a corpus."""

from itertools import chain

import pyarrow as pa

from vocabsmith.counting.words import added_counts
from vocabsmith.jsonfiles import Json
from vocabsmith.learning.word_sample import batches
from vocabsmith.tokenizer.encoder import WordEncoder
from vocabsmith.tokenizer.tokenizer import Tokenizer

_UNCOVERED_SHOWN = 30
_UNUSED_SHOWN = 200
_LONGEST_PIECE_SHOWN = 100


def list_coverage(tokenizer: Tokenizer, words: pa.Table) -> Json:
    """Return the commonest pieces of the corpus that become unknown, and the entries never used."""
    encoder, unknown = WordEncoder(tokenizer), tokenizer.unknown_id
    used = {tokenizer.ids[token] for token in added_counts(words) if token in tokenizer.ids}
    uncovered: list[tuple[str, int]] = []
    for batch in batches(words):
        pieces, counts = batch["word"].to_pylist(), batch["count"].to_pylist()
        rows = encoder.encode(pieces)
        used.update(chain.from_iterable(rows))
        uncovered += [
            (piece, count)
            for piece, count, ids in zip(pieces, counts, rows, strict=True)
            if unknown in ids and piece != tokenizer.unknown
        ]
        uncovered = sorted(uncovered, key=lambda row: (-row[1], row[0]))[:_UNCOVERED_SHOWN]
    out_of_use = {unknown, *tokenizer.dropped_ids, *used}
    unused = [
        token
        for token_id, token in enumerate(tokenizer.tokens)
        if token_id not in out_of_use and token not in tokenizer.special_tokens
    ]
    return {
        "uncovered": [[_shortened(piece), count] for piece, count in uncovered],
        "unused": unused[:_UNUSED_SHOWN],
        "unused_count": len(unused),
    }


def _shortened(piece: str) -> str:
    return piece if len(piece) <= _LONGEST_PIECE_SHOWN else piece[:_LONGEST_PIECE_SHOWN] + "…"
