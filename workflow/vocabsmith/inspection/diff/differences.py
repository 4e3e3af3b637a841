"""How the files of two tokenizers differ, whether or not a text shows it."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from vocabsmith.inspection.diff.side import Side, is_spelt_alike
from vocabsmith.inspection.inspect import STAGES
from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.as_loaded import MovedToken
from vocabsmith.tokenizer.components import part_types, parts
from vocabsmith.tokenizer.roles import EXTRA_SPECIALS, GENERIC_CLASS, role_tokens

# A named class builds its pipeline from these. A config need not state them.
_FOR_THE_CLASS = {"add_prefix_space", "do_lower_case", "strip_accents", "tokenize_chinese_chars"}
_FOR_THE_CLASS |= {"add_bos_token", "add_eos_token", "legacy"}
_NOT_APPLIED = {"truncation", "padding", "model.dropout", "tokenizer_class", "split_special_tokens"}
_NOT_APPLIED |= {"added_tokens_decoder", "chat_template", *_FOR_THE_CLASS}


@dataclass(frozen=True)
class Difference:
    name: str
    a: Any
    b: Any
    """None where a tokenizer has no such thing."""


@dataclass(frozen=True)
class TokenDifferences:
    shared: int
    added: list[str]
    """Those that only B has, as its file spells them."""
    dropped: list[str]
    moved: list[MovedToken]
    by_bytes: bool
    """Whether the two spell tokens differently, so that they were matched by their bytes."""


@dataclass(frozen=True)
class MergeDifferences:
    """Among the merges whose tokens both have."""

    added: list[tuple[str, str]]
    dropped: list[tuple[str, str]]
    moved: list[tuple[str, str]]
    """The fewest whose moving turns one order into the other."""

    def __bool__(self) -> bool:
        return bool(self.added or self.dropped or self.moved)


def pipeline_differences(a: Side, b: Side) -> list[Difference]:
    found = []
    for stage in STAGES:
        ours, theirs = getattr(a.tokenizer, stage), getattr(b.tokenizer, stage)
        if part_types(ours) != part_types(theirs):
            found.append(Difference(stage, part_types(ours), part_types(theirs)))
            continue
        for one, other in zip(parts(ours), parts(theirs), strict=True):
            found += _leaves(f"{stage}.{one['type']}", _readable(one), _readable(other))
    if a.tokenizer.family != b.tokenizer.family:
        return [*found, Difference("model", a.tokenizer.family, b.tokenizer.family)]
    return [*found, *_leaves("model", a.options, b.options)]


def role_differences(a: Side, b: Side) -> list[Difference]:
    return list(_leaves("", role_tokens(a.tokenizer.config), role_tokens(b.tokenizer.config)))


def setting_differences(a: Side, b: Side) -> list[Difference]:
    same_class = a.tokenizer.source_class and a.tokenizer.source_class == b.tokenizer.source_class
    return [
        found
        for found in _leaves("", _settings(a), _settings(b))
        if found.name not in _FOR_THE_CLASS or same_class or None not in (found.a, found.b)
    ]


def untested(found: list[Difference]) -> list[str]:
    """Name the settings that can change a user's ids, and that are off in a comparison."""
    names = (name for one in found for name in (one.name, one.name.partition(".")[0]))
    return list(dict.fromkeys(name for name in names if name in _NOT_APPLIED))


def token_differences(a: Side, b: Side, names: dict[str, str]) -> TokenDifferences:
    matched = set(names.values())
    return TokenDifferences(
        len(names),
        [token for token in sorted(b.ids, key=b.ids.__getitem__) if token not in matched],
        [token for token in sorted(a.ids, key=a.ids.__getitem__) if token not in names],
        [MovedToken(t, a.ids[t], b.ids[u]) for t, u in names.items() if a.ids[t] != b.ids[u]],
        not is_spelt_alike(a, b),
    )


def flag_differences(a: Side, b: Side, names: dict[str, str]) -> list[Difference]:
    """Compare the flags that each shared token has as an added token."""

    def flags(side: Side) -> dict[str, list[str]]:
        return {
            token.content: ["added", *(name for name, on in asdict(token).items() if on is True)]
            for token in side.tokenizer.added
        }

    ours, theirs = flags(a), flags(b)
    found = (
        Difference(token, ours.get(token), theirs.get(name))
        for token, name in names.items()
        if token in ours or name in theirs
    )
    return [difference for difference in found if difference.a != difference.b]


def score_differences(a: Side, b: Side, names: dict[str, str]) -> list[Difference]:
    ours, theirs = a.tokenizer.scores, b.tokenizer.scores
    return [
        Difference(token, ours[token], theirs[name])
        for token, name in names.items()
        if token in ours and name in theirs and ours[token] != theirs[name]
    ]


def merge_differences(a: Side, b: Side, names: dict[str, str]) -> MergeDifferences:
    if a.ranks == b.ranks or a.tokenizer.family != b.tokenizer.family or not is_spelt_alike(a, b):
        return MergeDifferences([], [], [])

    def only_in(one: Side, other: Side) -> list[tuple[str, str]]:
        alone = (merge for merge in one.ranks if merge not in other.ranks)
        return [m for m in alone if names.keys() >= {*m, one.tokenizer.merged(*m)}]

    shared = sorted((merge for merge in a.ranks if merge in b.ranks), key=a.ranks.__getitem__)
    steady = _longest_rise([b.ranks[merge] for merge in shared])
    moved = [merge for merge in shared if b.ranks[merge] not in steady]
    return MergeDifferences(only_in(b, a), only_in(a, b), moved)


def _longest_rise(values: list[int]) -> set[int]:
    """Return a longest increasing subsequence of distinct values."""
    ends: list[int] = []
    before: dict[int, int | None] = {}
    for value in values:
        at = bisect_left(ends, value)
        before[value] = ends[at - 1] if at else None
        ends[at : at + 1] = [value]
    found, last = set(), ends[-1] if ends else None
    while last is not None:
        found.add(last)
        last = before[last]
    return found


def _settings(side: Side) -> Json:
    tokenizer = side.tokenizer
    roles = role_tokens(tokenizer.config)
    settings = {key: value for key, value in tokenizer.config.items() if key not in roles}
    settings |= {key: value for key, value in side.saved_config.items() if key in _FOR_THE_CLASS}
    return settings | {
        "added_tokens_decoder": _overridden_flags(side),
        "tokenizer_class": tokenizer.source_class or GENERIC_CLASS,
        "clean_up_tokenization_spaces": settings.get("clean_up_tokenization_spaces", False),
        EXTRA_SPECIALS: sorted(settings.get(EXTRA_SPECIALS, [])),
        "truncation": tokenizer.truncation,
        "padding": tokenizer.padding,
    }


def _overridden_flags(side: Side) -> Json:
    """Return the config's flags that are not those of tokenizer.json. transformers prefers them."""
    in_file = {token.content: asdict(token) for token in side.tokenizer.added}
    return {
        f"{entry['content']}.{flag}": entry[flag]
        for entry in (side.saved_config.get("added_tokens_decoder") or {}).values()
        for flag, value in in_file.get(entry["content"], {}).items()
        if entry.get(flag, value) != value
    }


def _readable(part: Json) -> Json:
    """Write a template as people do: "[CLS]:101 $A [SEP]:102", with "/1" for a type id of 1."""
    if part["type"] != "TemplateProcessing":
        return part

    def written(piece: Json) -> str:
        ((kind, item),) = piece.items()
        ids = part["special_tokens"].get(item["id"], {}).get("ids", [])
        name = f"${item['id']}" if kind == "Sequence" else ":".join(map(str, [item["id"], *ids]))
        return f"{name}/{item['type_id']}" if item["type_id"] else name

    return {key: " ".join(map(written, part[key])) for key in ("single", "pair")}


def _leaves(name: str, a: Any, b: Any) -> Iterator[Difference]:
    if isinstance(a, dict) and isinstance(b, dict):
        for key in a | b:
            yield from _leaves(f"{name}.{key}" if name else key, a.get(key), b.get(key))
    elif a != b:
        yield Difference(name, a, b)
