"""Compare two tokenizers: their files, and then what they make of texts."""

from dataclasses import dataclass
from pathlib import Path

from vocabsmith.errors import VocabsmithError
from vocabsmith.importing import open_tokenizers
from vocabsmith.inspection.diff import differences
from vocabsmith.inspection.diff.candidates import Suspects
from vocabsmith.inspection.diff.differences import Difference, MergeDifferences, TokenDifferences
from vocabsmith.inspection.diff.search import Search
from vocabsmith.inspection.diff.side import Side, counterparts
from vocabsmith.jsonfiles import Json

_BEFORE_THE_TEMPLATE = ("normalizer", "pre_tokenizer", "model")


@dataclass(frozen=True)
class Example:
    text: str
    a: Json
    b: Json
    """Each is `ids` and readable `tokens`, or an `error`. A pair has `type_ids` too."""
    pair: str | None = None
    """The second text, if the two were encoded as a pair."""


@dataclass(frozen=True)
class Comparison:
    alike: bool
    """Whether every text that was tried got the same ids from both."""
    identical: bool
    """Whether all that decides ids is the same in both tokenizer.json, so no text can differ."""
    texts_tried: int
    untested: list[str]
    """Settings that differ and can change ids, but were not applied, such as `truncation`."""
    a: Json
    b: Json
    """Each is its `name`, `kind`, `size`, the names of its `faults`, and whether it `loads`."""
    pipeline: list[Difference]
    roles: list[Difference]
    settings: list[Difference]
    tokens: TokenDifferences
    flags: list[Difference]
    merges: MergeDifferences
    scores: list[Difference]
    example: Example | None
    """The shortest text found that gets other ids, without the template's tokens."""
    split_example: Example | None
    """Where `example` only shows a moved id: the shortest found that gets other tokens."""
    template_example: Example | None
    """Where the templates differ and no text does: a text, or a pair, in its template."""
    tokenization: Example | None
    """Of the given text, in its template."""


def diff(
    a: str | Path,
    b: str | Path,
    *,
    revisions: tuple[str, str] = ("main", "main"),
    text: str | None = None,
    **flags: str | None,
) -> Comparison:
    """Return what `vocabsmith diff` reports. `flags` are its others, such as `pattern`."""
    if text is not None and text != text.encode(errors="replace").decode():
        raise VocabsmithError(f"The text {text!r} is not valid Unicode. Pass it as UTF-8.")
    first, second = open_tokenizers((a, b), revisions, flags)
    return _compare(Side(first, str(a)), Side(second, str(b)), text)


def _compare(a: Side, b: Side, text: str | None) -> Comparison:
    names = counterparts(a, b)
    pipeline = differences.pipeline_differences(a, b)
    settings = differences.setting_differences(a, b)
    tokens = differences.token_differences(a, b, names)
    flags = differences.flag_differences(a, b, names)
    merges = differences.merge_differences(a, b, names)
    scores = differences.score_differences(a, b, names)
    suspects = _suspects(a, b, pipeline, tokens, [*flags, *scores], merges)
    splits_alike = not (suspects.tokens or suspects.front_end) and _has_same_model(a, b)
    loads = bool(a.encoder and b.encoder)
    given = [] if text is None else [text]
    search, splits = Search(a, b), Search(a, b, {a.ids[t]: b.ids[u] for t, u in names.items()})
    if loads and splits_alike and not tokens.moved:
        search.consider(given)
    elif loads:
        moved = [(a, token.token) for token in tokens.moved]
        search.run(Suspects(suspects.tokens + moved, suspects.merges, suspects.front_end), given)
    if search.best is not None and not splits_alike and not splits.shows([search.best])[0]:
        splits.run(suspects, given)
    template = _template_example(a, b, given) if loads and search.best is None else None
    alike = loads and search.best is None and template is None
    same_template = not any(found.name.startswith("post_processor") for found in pipeline)
    return Comparison(
        alike=alike,
        identical=alike and splits_alike and same_template and not tokens.moved,
        texts_tried=len(search.tried | splits.tried),
        untested=differences.untested([*pipeline, *settings]),
        a=_summary(a),
        b=_summary(b),
        pipeline=pipeline,
        roles=differences.role_differences(a, b),
        settings=settings,
        tokens=tokens,
        flags=flags,
        merges=merges,
        scores=scores,
        example=_example(a, b, search.best),
        split_example=_example(a, b, splits.best),
        template_example=template,
        tokenization=_example(a, b, text, template=True),
    )


def _suspects(
    a: Side,
    b: Side,
    pipeline: list[Difference],
    tokens: TokenDifferences,
    changed: list[Difference],
    merges: MergeDifferences,
) -> Suspects:
    pairs = [*merges.moved, *merges.added, *merges.dropped]
    suspects = [*(found.name for found in changed), *(a.tokenizer.merged(*pair) for pair in pairs)]
    return Suspects(
        [
            *((side, token) for token in suspects for side in (a, b) if token in side.ids),
            *((a, token) for token in tokens.dropped),
            *((b, token) for token in tokens.added),
        ],
        pairs,
        any(found.name.startswith(_BEFORE_THE_TEMPLATE) for found in pipeline),
    )


def _has_same_model(a: Side, b: Side) -> bool:
    """Compare what the listed differences leave out: placeholders, repeats and broken merges."""

    def entries(side: Side) -> object:
        vocab = side.spec["model"]["vocab"]
        return vocab.keys() if isinstance(vocab, dict) else sorted(map(tuple, vocab))

    return entries(a) == entries(b) and a.ranks.keys() == b.ranks.keys()


def _summary(side: Side) -> Json:
    faults = [fault.name for fault in side.faults]
    summary = {"name": side.label, "kind": side.tokenizer.kind, "size": len(side.tokens)}
    return summary | {"faults": faults, "loads": side.encoder is not None}


def _template_example(a: Side, b: Side, given: list[str]) -> Example | None:
    # The empty text is the one that every model can encode.
    texts = [t for t in ("a", "", *given) if a.encode([t]) != [None]]
    for text in texts:
        if (single := _example(a, b, text, template=True)) and _differs(single):
            return single
    for text in texts:
        pair = Example(text, _pair(a, text), _pair(b, text), text)
        if _differs(pair):
            return pair
    return None


def _differs(example: Example) -> bool:
    return any(example.a.get(key) != example.b.get(key) for key in ("ids", "type_ids"))


def _example(a: Side, b: Side, text: str | None, *, template: bool = False) -> Example | None:
    if text is None:
        return None
    ours, theirs = (_shown(side, side.encode([text], template=template)[0]) for side in (a, b))
    return Example(text, ours, theirs)


def _pair(side: Side, text: str) -> Json:
    assert side.encoder is not None
    try:
        ids, type_ids = side.encoder.encode_pair(text, text)
    except VocabsmithError:
        return _shown(side, None)
    return _shown(side, ids) | {"type_ids": type_ids}


def _shown(side: Side, ids: list[int] | None) -> Json:
    if ids is None:
        return {"error": "Encoding it raises an error." if side.encoder else "It does not load."}
    tokens = [side.tokenizer.readable(side.tokens.get(i, "<no token>")) for i in ids]
    return {"ids": ids, "tokens": tokens}
