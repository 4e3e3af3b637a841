"""`split: sentencepiece`: the pipeline and model that a list of pieces and scores implies."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.steps.vocab.entries import ListedToken
from vocabsmith.tokenizer.components import in_sequence
from vocabsmith.tokenizer.encoder import WordEncoder
from vocabsmith.tokenizer.front_end import AddedToken
from vocabsmith.tokenizer.spelling import FALLBACK_BYTES, SPACE_MARK, piece_decoder
from vocabsmith.tokenizer.tokenizer import Tokenizer

# Lists that were edited after training have a few pieces out of line.
_NEARLY_ALL = 0.95


def marking(entries: Sequence[str]) -> Json:
    """Return the pipeline of a list of pieces, which does not say how text was normalized.

    SentencePiece's defaults, NFKC and squeezed whitespace, are taken unless an entry shows that
    they were off or that nothing is to be lost.
    """
    has_bytes = not FALLBACK_BYTES.keys().isdisjoint(entries)
    spans_words = any(SPACE_MARK in entry[1:] for entry in entries)
    # U+0085 is the one whitespace character that the defaults let through.
    lists_whitespace = any(c.isspace() for entry in entries for c in entry.strip("\x85"))
    keeps_whitespace = has_bytes or spans_words or lists_whitespace
    is_nfkc = not has_bytes and all(unicodedata.is_normalized("NFKC", entry) for entry in entries)
    marks = {
        "type": "Metaspace",
        "replacement": SPACE_MARK,
        "prepend_scheme": "first" if keeps_whitespace else "always",
        "split": not spans_words,
    }
    cuts: list[Json] = [marks] if keeps_whitespace else [{"type": "WhitespaceSplit"}, marks]
    return {
        "normalizer": {"type": "NFKC"} if is_nfkc else None,
        "pre_tokenizer": in_sequence("pretokenizers", cuts),
        "decoder": piece_decoder(has_bytes=has_bytes, adds_space=True),
    }


def with_piece_model(
    tokenizer: Tokenizer, entries: list[ListedToken], stated: Mapping[str, str], file: Path
) -> tuple[Tokenizer, list[str]]:
    """Give `tokenizer` a Unigram or BPE model of the ordinary `entries`. Return notes too."""
    if not any(SPACE_MARK in entry.text for entry in entries):
        raise VocabsmithError(
            f"{file} has no entry with {SPACE_MARK} (U+2581), which split: sentencepiece puts "
            "before each word. Check that it is the right file, or choose another split."
        )
    pieces = [entry for entry in entries if entry.text not in FALLBACK_BYTES]
    model = {"unk_token": tokenizer.unknown, "byte_fallback": len(pieces) < len(entries)}
    numbers = {e.text: _number(stated[e.text], e, file) for e in pieces} if stated else {}
    if merges := _ranked_merges(numbers):
        # SentencePiece matches a user's own symbols whole, and scores them 0.
        built = {left + right for left, right in merges}
        own = [
            AddedToken(piece, special=False)
            for piece, score in numbers.items()
            if not score and len(piece) > 1 and piece not in built and SPACE_MARK not in piece
        ]
        model = {"type": "BPE", **model, "fuse_unk": True}
        result = replace(tokenizer, model=model, merges=merges, added=(*tokenizer.added, *own))
        notes = [f"{file}: the scores count down one by one, so they were taken as BPE's ranks."]
    else:
        scores, notes = _log_probabilities(numbers, [piece.text for piece in pieces], file)
        result = replace(tokenizer, model={"type": "Unigram", **model}, scores=scores)
    return result, notes + _beaten_notes(result, pieces, file)


def _number(text: str, entry: ListedToken, file: Path) -> float:
    # Only a count, which is never negative, has commas between its thousands.
    plain = text.replace(",", ".") if text.lstrip().startswith("-") else text
    try:
        if math.isfinite(number := float(plain)):
            return number
    except ValueError:
        pass
    raise VocabsmithError(
        f"{file}, line {entry.line}: the score of {entry.text!r} is {text!r}. Give it a plain "
        "number, such as -7.5."
    )


def _ranked_merges(scores: Mapping[str, float]) -> tuple[tuple[str, str], ...]:
    """Return the merges if the scores are BPE's negated ranks, and none for other scores.

    Any two pieces that make a third are a merge.
    """
    ranked = [piece for piece, score in scores.items() if score < 0]
    steps = [scores[first] - scores[second] == 1 for first, second in pairwise(ranked)]
    if not steps or sum(steps) < _NEARLY_ALL * len(steps):
        return ()
    merges = tuple(
        (piece[:cut], piece[cut:])
        for piece in sorted(scores, key=lambda piece: -scores[piece])
        for cut in range(1, len(piece))
        if piece[:cut] in scores and piece[cut:] in scores
    )
    longer = {piece for piece in ranked if len(piece) > 1}
    built = longer.intersection(left + right for left, right in merges)
    return merges if len(built) >= _NEARLY_ALL * len(longer) and len(ranked[-1]) == 1 else ()


def _log_probabilities(
    numbers: dict[str, float], pieces: list[str], file: Path
) -> tuple[dict[str, float], list[str]]:
    """Take the numbers as scores or as counts. Without either, give each piece one cost."""
    values = list(numbers.values())
    if values and min(values) < 0:
        return numbers, []
    are_ids = sum(b - a == 1 for a, b in pairwise(values)) >= _NEARLY_ALL * (len(values) - 1)
    if are_ids or not any(values):
        note = f"{file} has no scores, so each word is split into as few entries as possible."
        return dict.fromkeys(pieces, -1.0), [note]
    total, least = sum(values), min(filter(None, values))
    scores = {piece: round(math.log((n or least) / total), 6) for piece, n in numbers.items()}
    return scores, [f"{file}: no number is negative, so they were taken as counts."]


def _beaten_notes(tokenizer: Tokenizer, pieces: list[ListedToken], file: Path) -> list[str]:
    tried = [piece for piece in pieces if piece.text not in tokenizer.added_tokens]
    rows = WordEncoder(tokenizer).encode([piece.text for piece in tried])
    beaten = [p for p, ids in zip(tried, rows, strict=True) if ids != [tokenizer.ids[p.text]]]
    if not beaten:
        return []
    return [
        f"{file}: under its scores, {len(beaten):,} entries always lose to their own parts, such "
        f"as {beaten[0].text!r} on line {beaten[0].line}. They keep their ids."
    ]
