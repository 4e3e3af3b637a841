"""Whether stored ids are the base's, judged by whether they encode back to themselves.

Ids that were tokenized word by word, or with dropout, are the base's and fit it worse than some
foreign ones do. So the user may accept a failure.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path

from vocabsmith.checks.acceptance import way_out
from vocabsmith.checks.check import Check, ReportPart
from vocabsmith.checks.findings import decoder_faults
from vocabsmith.corpus.documents import PADDING_RUN
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.loading import reload_tokenizer
from vocabsmith.tokenizer.tokenizer import Tokenizer

_NAME = "ids_match_base"
_WINDOW = 128
# A row may be cut inside a word or a character, so tokens this near an edge are not judged.
_EDGE = 2
# Under GPT-2, lines packed with nothing between them reach 2%, and foreign ids start at 4%.
_MOST_CHANGED = 0.03
_LEAST_EVIDENCE = 5
_CLEARLY_BETTER = 10


@dataclass(frozen=True)
class _Fit:
    """How many ids were decoded and encoded again, and how many of those changed."""

    changed: int
    judged: int

    @property
    def share(self) -> float:
        return self.changed / max(self.judged, 1)


def id_origin(
    label: str, rows: Sequence[Sequence[int]], base: Tokenizer, earlier: Mapping[str, Path]
) -> ReportPart:
    """Fail if the rows seem to hold another tokenizer's ids than the base's.

    `earlier` has the tokenizers that the base was made from, by name, the latest last.
    """
    if not rows or any(decoder_faults(base)):
        return ReportPart()
    own, used, doubts = _fit(base, rows), set(chain.from_iterable(rows)), []
    is_suspect = own.changed >= _LEAST_EVIDENCE
    for name, folder in reversed(list(earlier.items())):
        other = reload_tokenizer(folder)
        if max(used, default=0) >= len(other) or not used.isdisjoint(other.dropped_ids):
            continue
        if (fit := _fit(other, rows)).share > _MOST_CHANGED or not fit.judged:
            continue
        if all(other.tokens[i : i + 1] == base.tokens[i : i + 1] for i in used):
            # The base only added tokens, so these ids still mean what they did.
            return ReportPart()
        fix = (
            f"Give this entry the base that made them, with all the steps since; or `convert` "
            f"them in each entry after {name}."
        )
        if is_suspect and own.share > fit.share * _CLEARLY_BETTER:
            detail = (
                f"{label} holds the ids of {name}, not of the later tokenizer that reads them: "
                f"{own.share:.1%} of {own.judged:,} do not encode back to themselves, against "
                f"{fit.share:.1%} under {name}. {fix}"
            )
            return _failure(own, detail)
        if fit.share <= own.share:
            doubts.append(
                f"{label} was read as the base's ids, but could as well hold those of {name}, "
                f"which mean other text. {fix}"
            )
    if is_suspect and own.share > _MOST_CHANGED:
        doubts.append(
            f"{label} may hold another tokenizer's ids: {own.share:.1%} of {own.judged:,} do not "
            "encode back to themselves. Use the base that made them. This base's own ids do that "
            "only if it made them with dropout, in small pieces or before it was extended."
        )
    return _failure(own, doubts[0]) if doubts else ReportPart()


def _failure(fit: _Fit, detail: str) -> ReportPart:
    detail += way_out(_NAME, "they are this base's ids")
    return ReportPart([Check.failure(_NAME, max(fit.judged, 1), detail)])


def _fit(tokenizer: Tokenizer, rows: Sequence[Sequence[int]]) -> _Fit:
    encoder, windows = Encoder.of(tokenizer), list(_windows(tokenizer, rows))
    pairs = zip(windows, encoder.encode(encoder.decode(windows)), strict=True)
    changed = sum((Counter(old[_EDGE:-_EDGE]) - Counter(new)).total() for old, new in pairs)
    return _Fit(changed, sum(len(window) - 2 * _EDGE for window in windows))


def _windows(tokenizer: Tokenizer, rows: Sequence[Sequence[int]]) -> Iterator[list[int]]:
    """Yield stretches without a special token, or a run of one id that may be padding."""
    for row in rows:
        stretches: list[list[int]] = [[]]
        for token_id, repeats in groupby(row):
            run = list(repeats)
            if token_id in tokenizer.special_ids or len(run) >= PADDING_RUN:
                stretches.append([])
            else:
                stretches[-1] += run
        for stretch in stretches:
            for start in range(0, len(stretch) - 2 * _EDGE, _WINDOW):
                yield stretch[start : start + _WINDOW]
