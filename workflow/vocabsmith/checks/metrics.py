"""What an edit cost, measured on held-out text."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from vocabsmith.checks.character_figures import lost_share, split_share
from vocabsmith.checks.check import ReportPart
from vocabsmith.checks.reloaded import ReloadedTokenizer
from vocabsmith.checks.word_figures import damaged_words, single_token_share
from vocabsmith.corpus.sample import Samples
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json, write_record
from vocabsmith.tokenizer.id_map import adoption

RENYI_ALPHA = 2.5
PERCENTILES = (50, 90, 99, 100)


def renyi_efficiency(counts: ArrayLike) -> float | None:
    """Return Rényi entropy over its maximum, among the tokens that occur; None for under two."""
    used = np.asarray(counts, np.float64)
    used = used[used > 0]
    if len(used) < 2:
        return None
    entropy = np.log(((used / used.sum()) ** RENYI_ALPHA).sum()) / (1 - RENYI_ALPHA)
    return float(entropy / np.log(len(used)))


def measure_tokenizer(
    members: dict[str, list[str]],
    base: Path | None,
    result: Path,
    samples: list[Path],
    report_part: Path,
) -> None:
    """Measure a result on further corpora, and write the figures under their names."""
    after, part = ReloadedTokenizer(result), ReportPart()
    before = after if base == result else ReloadedTokenizer(base) if base else None
    corpora = Samples.read(members, samples).by_corpus()
    for name in members:
        try:
            part.metrics[name] = compare(before, after, corpora[name])
        except VocabsmithError as error:
            part.metrics[name] = {}
            part.notes.append(f"It was not measured on {name}. {error}")
    write_record(report_part, part)


def compare(
    base: ReloadedTokenizer | None, result: ReloadedTokenizer, texts: Sequence[str]
) -> Json:
    """Return the figures of the base and of the result, and how they differ."""
    figures: Json = {
        "base": measure(base, texts) if base else None,
        "result": measure(result, texts),
    }
    if base and texts and figures["base"]["tokens"]:
        figures["tokens_ratio"] = figures["result"]["tokens"] / figures["base"]["tokens"]
        figures["damaged_words"] = damaged_words(base, result, texts)
        if not adoption(base.tokenizer, result.tokenizer):
            figures["words_split_as_before"] = _same_split_share(base, result, texts)
    return figures


def measure(reloaded: ReloadedTokenizer, texts: Sequence[str]) -> Json:
    """Return one tokenizer's figures on these texts."""
    if (asked := tuple(texts)) not in reloaded.figures:
        reloaded.figures[asked] = _measure(reloaded, texts)
    return dict(reloaded.figures[asked])


def _measure(reloaded: ReloadedTokenizer, texts: Sequence[str]) -> Json:
    tokenizer = reloaded.tokenizer
    size = len(tokenizer) - len(tokenizer.dropped_ids)
    figures: Json = {"kind": tokenizer.kind, "size": size, "length": len(tokenizer)}
    if not texts:
        return figures
    rows = reloaded.ids(texts)
    lengths = [len(row) for row in rows]
    counts = np.bincount(np.fromiter(chain.from_iterable(rows), np.int64))
    tokens, unknowns = sum(lengths), sum(reloaded.unknowns(texts))
    percentiles = np.percentile(lengths, PERCENTILES, method="inverted_cdf")
    return figures | {
        "tokens": tokens,
        "bytes_per_token": _ratio(sum(len(text.encode()) for text in texts), tokens),
        "tokens_per_word": _ratio(tokens, sum(len(text.split()) for text in texts)),
        "unknowns": unknowns,
        "unknown_rate": _ratio(unknowns, tokens),
        "round_trip_share": sum(reloaded.round_trips(texts)) / len(texts),
        "lost_share": lost_share(reloaded, texts),
        "single_token_words": single_token_share(reloaded, texts),
        "split_characters": split_share(reloaded, texts),
        "vocabulary_use": np.count_nonzero(counts) / size,
        "length_percentiles": {
            f"p{p}": int(value) for p, value in zip(PERCENTILES, percentiles, strict=True)
        },
        "renyi_efficiency": renyi_efficiency(counts),
    }


def _same_split_share(
    base: ReloadedTokenizer, result: ReloadedTokenizer, texts: Sequence[str]
) -> float | None:
    counted = base.word_counts(texts)
    words, counts = list(counted), list(counted.values())
    splits = zip(base.word_tokens(words), result.word_tokens(words), counts, strict=True)
    return _ratio(sum(count for old, new, count in splits if old == new), sum(counts))


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
