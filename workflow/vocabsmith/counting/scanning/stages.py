"""Each part of a front end's definition, as the stages that do the same."""

from collections.abc import Iterator
from dataclasses import replace

from vocabsmith.counting.scanning.added_tokens import MatchAdded, Strip
from vocabsmith.counting.scanning.characters import (
    anything,
    listed,
    other_than,
    set_apart_by,
    whitespace,
    word_characters,
)
from vocabsmith.counting.scanning.patterns import (
    Lookahead,
    Pattern,
    Repeat,
    Unsupported,
    either,
    literal,
    parse,
    several,
)
from vocabsmith.counting.scanning.rewriting import Convert, Prepend, Replace
from vocabsmith.counting.scanning.spans import FIRST_ADDED, Stage
from vocabsmith.counting.scanning.splitting import Split
from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.components import GPT2_PATTERN, parts
from vocabsmith.tokenizer.encoder import WordSplitter
from vocabsmith.tokenizer.front_end import KINDS, FrontEnd, seam_kind
from vocabsmith.tokenizer.spelling import BYTE_LEVEL_ALPHABET

_BY_CLUSTER = {"NFC", "NFD", "NFKC", "NFKD", "BertNormalizer", "Precompiled"}
_BY_CHARACTER = {"Lowercase", "StripAccents", "Nmt", "ByteLevel"}
_KEEPING_THE_START = {"NFC", "NFD", "NFKC", "NFKD", "Lowercase", "Precompiled"}


class Spelling(Convert):
    """Spells words as the model wants them, such as with ▁ for a space.

    No two words are spelt alike, so as a last stage this can wait for the distinct words.
    """


def stages_of(front_end: FrontEnd) -> Iterator[Stage]:
    """Compile a front end, except for its seams. Raises Unsupported if that is not exact."""
    yield from _added(front_end, normalized=False)
    yield from _normalizers(parts(front_end.normalizer))
    yield from _added(front_end, normalized=True)
    for position, part in enumerate(parts(front_end.pre_tokenizer)):
        if part.get("prepend_scheme") == "first" and (position or _may_move_start(front_end)):
            raise Unsupported("prepend_scheme: first, after a part that can move a text's start")
        # Gemma splits at spaces, after its normalizer has replaced them all.
        is_at_spaces = part.get("pattern") == {"String": " "} and not part["invert"]
        if position or not (is_at_spaces and _space_mark(parts(front_end.normalizer))):
            yield from _pre_tokenizer(part)


def seam_stages(front_end: FrontEnd) -> Iterator[Stage]:
    """Yield the stage that cuts at a front end's seams, if it has any."""
    if not front_end.seams:
        return
    mark = front_end.space_mark
    sets = {
        kind: lambda text, kind=kind: {c for c in text if seam_kind(c, mark) == kind}
        for kind in (*KINDS, None)
    }
    joined = (
        (
            one,
            Lookahead(
                frozenset(sets[b] for a, b in map(tuple, front_end.seams) if a == kind), True
            ),
        )
        for kind, one in sets.items()
    )
    yield Split((Repeat(either(*joined)), anything))


def _may_move_start(front_end: FrontEnd) -> bool:
    """Tell whether the normalizers can change where a text starts.

    `prepend_scheme: first` marks what came from a text's first character, and offsets are not kept
    here. A start that has become a space needs no mark, wherever it came from.
    """
    normalizers, spaces = parts(front_end.normalizer), (" ", front_end.space_mark)
    if normalizers and any(token.normalized for token in front_end.added):
        return True
    return not all(
        part["type"] in _KEEPING_THE_START
        or part.get("strip_left") is False
        or part.get("content") in spaces
        for part in normalizers
    )


def _added(front_end: FrontEnd, *, normalized: bool) -> Iterator[Stage]:
    normalize = WordSplitter.without_added_tokens(front_end).normalize if normalized else str
    tokens = {
        tag: replace(token, content=normalize(token.content))
        for tag, token in enumerate(front_end.added, FIRST_ADDED)
        if token.normalized == normalized
    }
    if len({token.content for token in tokens.values()} - {""}) < len(tokens):
        raise Unsupported("added tokens that the normalizer empties, or makes alike")
    # One of these could lie wholly inside the whitespace that the token before it has taken.
    is_blank = any(token.lstrip and token.content.isspace() for token in tokens.values())
    if is_blank and any(token.rstrip for token in tokens.values()):
        raise Unsupported("an added token of whitespace that has lstrip")
    if tokens:
        yield MatchAdded(tokens)


def _space_mark(normalizers: list[Json]) -> str | None:
    """Return the character that the last normalizer puts for each space, if it does."""
    last = normalizers[-1] if normalizers else {}
    is_mark = last.get("pattern") == {"String": " "} and len(last["content"]) == 1
    return last["content"] if is_mark and last["content"] != " " else None


def _normalizers(normalizers: list[Json]) -> Iterator[Stage]:
    if not (mark := _space_mark(normalizers)):
        yield from map(_normalizer, normalizers)
        return
    *earlier, _ = normalizers
    if earlier[-1:] == [{"type": "Prepend", "prepend": mark}]:
        earlier[-1] = {"type": "Prepend", "prepend": " "}
    yield from map(_normalizer, earlier)
    yield from _marking_last(mark)


def _marking_last(mark: str, *stages: Stage) -> Iterator[Stage]:
    """Run `stages` with a space for each mark, and put the marks in afterwards.

    Few texts have a mark of their own, so few need rewriting first.
    """
    yield Convert(lambda text: text.replace(mark, " "))
    yield from stages
    yield Spelling(lambda text: text.replace(" ", mark))


def _normalizer(part: Json) -> Stage:
    match kind := part["type"]:
        case "Replace" if len(old := part["pattern"].get("String", "")) == 1:
            return Convert(lambda text: text.replace(old, part["content"]))
        case "Replace":
            return Replace(_pattern(part), part["content"])
        case "Prepend":
            return Prepend(part["prepend"])
        case "Strip":
            return Strip(left=part["strip_left"], right=part["strip_right"])
    if kind not in _BY_CLUSTER | _BY_CHARACTER:
        raise Unsupported(f"the normalizer {kind}")
    normalize = WordSplitter(FrontEnd(normalizer=part)).normalize
    return Convert(normalize, in_clusters=kind in _BY_CLUSTER)


def _pre_tokenizer(part: Json) -> Iterator[Stage]:
    match kind := part["type"]:
        case "Split":
            yield Split(_pattern(part), part["behavior"], part["invert"])
        case "ByteLevel":
            yield from [Prepend(" ", unless_there=True)] * part["add_prefix_space"]
            if part["use_regex"]:
                yield Split(parse(GPT2_PATTERN))
            yield Spelling(lambda text: "".join(BYTE_LEVEL_ALPHABET[b] for b in text.encode()))
        case "Metaspace":
            scheme, space = part["prepend_scheme"], listed(" ")
            prepend = Prepend(" ", unless_there=True, only_first=scheme == "first")
            stages: list[Stage] = [prepend] * (scheme != "never")
            stages += [Split((space, Repeat((other_than(space),))))] * part["split"]
            yield from _marking_last(part["replacement"], *stages)
        case "WhitespaceSplit":
            yield Split(several(whitespace), "Removed")
        case "Whitespace":
            words = either(several(word_characters), several(set_apart_by(kind)))
            yield Split(words, "Removed", invert=True)
        case "BertPreTokenizer":
            words = either(
                (set_apart_by(kind),), several(other_than(whitespace, set_apart_by(kind)))
            )
            yield Split(words, "Removed", invert=True)
        case "Punctuation":
            yield Split((set_apart_by(kind),), part["behavior"])
        case "Digits":
            digit = set_apart_by(kind)
            yield Split((digit,) if part["individual_digits"] else several(digit))
        case "CharDelimiterSplit":
            yield Split(literal(part["delimiter"]), "Removed")
        case "FixedLength":
            yield Split((anything,) * part["length"])
        case _:
            raise Unsupported(f"the pre-tokenizer {kind}")


def _pattern(part: Json) -> Pattern:
    ((kind, source),) = part["pattern"].items()
    return parse(source) if kind == "Regex" else literal(source)
