"""What an edit cost, measured on held-out text."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from vocabsmith.checks.character_figures import lost_share, split_share
from vocabsmith.checks.check import ReportPart
from vocabsmith.checks.subject import Subject
from vocabsmith.checks.word_figures import damaged_words, single_token_share
from vocabsmith.corpus.sample import Samples
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json, write_record
from vocabsmith.tokenizer.id_map import NO_ID, adoption, base_ids, renamings_since
from vocabsmith.tokenizer.roles import role_tokens
from vocabsmith.tokenizer.tokenizer import Tokenizer

RENYI_ALPHA = 2.5
PERCENTILES = (50, 90, 99, 100)


def renyi_efficiency(counts: ArrayLike) -> float | None:
    """Rényi entropy over its maximum, among the tokens that occur; None for fewer than two."""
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
    """The job that gives the figures on further corpora, by their names."""
    after, part = Subject(result), ReportPart()
    before = after if base == result else Subject(base) if base else None
    corpora = Samples.read(members, samples).by_corpus()
    for name in members:
        try:
            part.metrics[name] = compare(before, after, corpora[name])
        except VocabsmithError as error:
            part.metrics[name] = {}
            part.notes.append(f"It was not measured on {name}. {error}")
    write_record(report_part, part)


def compare(base: Subject | None, result: Subject, texts: Sequence[str]) -> Json:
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


def measure(subject: Subject, texts: Sequence[str]) -> Json:
    if (asked := tuple(texts)) not in subject.figures:
        subject.figures[asked] = _measure(subject, texts)
    return dict(subject.figures[asked])


def _measure(subject: Subject, texts: Sequence[str]) -> Json:
    tokenizer = subject.tokenizer
    size = len(tokenizer) - len(tokenizer.dropped_ids)
    figures: Json = {"kind": tokenizer.kind, "size": size, "length": len(tokenizer)}
    if not texts:
        return figures
    rows = subject.ids(texts)
    lengths = [len(row) for row in rows]
    counts = np.bincount(np.fromiter(chain.from_iterable(rows), np.int64))
    tokens, unknowns = sum(lengths), sum(subject.unknowns(texts))
    percentiles = np.percentile(lengths, PERCENTILES, method="inverted_cdf")
    return figures | {
        "tokens": tokens,
        "bytes_per_token": _ratio(sum(len(text.encode()) for text in texts), tokens),
        "tokens_per_word": _ratio(tokens, sum(len(text.split()) for text in texts)),
        "unknowns": unknowns,
        "unknown_rate": _ratio(unknowns, tokens),
        "round_trip_share": sum(subject.round_trips(texts)) / len(texts),
        "lost_share": lost_share(subject, texts),
        "single_token_words": single_token_share(subject, texts),
        "split_characters": split_share(subject, texts),
        "vocabulary_use": np.count_nonzero(counts) / size,
        "length_percentiles": {
            f"p{p}": int(value) for p, value in zip(PERCENTILES, percentiles, strict=True)
        },
        "renyi_efficiency": renyi_efficiency(counts),
    }


def control_tokens(base: Tokenizer | None, result: Tokenizer) -> list[Json]:
    """Those that a `special` step has named, as they are in the end."""
    since = renamings_since(base, result) if base else result.renamings
    named = {token for one in since if not one.is_adoption for token in one.former}
    origins = base_ids(base, result) if base and named else np.full(len(result), NO_ID)
    roles = role_tokens(result.config)
    return [
        {
            "token": result.tokens[i],
            "id": i,
            "kind": "special" if result.tokens[i] in result.special_tokens else "marker",
            "roles": [r.removesuffix("_token") for r in roles if roles[r] == result.tokens[i]],
            "was": base.tokens[origins[i]] if base and origins[i] != NO_ID else None,
        }
        for i in sorted(result.ids[token] for token in named if token in result.ids)
    ]


def _same_split_share(base: Subject, result: Subject, texts: Sequence[str]) -> float | None:
    counted = base.word_counts(texts)
    words, counts = list(counted), list(counted.values())
    splits = zip(base.word_tokens(words), result.word_tokens(words), counts, strict=True)
    return _ratio(sum(count for old, new, count in splits if old == new), sum(counts))


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
