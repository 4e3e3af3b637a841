"""The parts of a tokenizer.json pipeline, and the ids that hide in them."""

import copy
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from vocabsmith.jsonfiles import Json

_MEMBER_KEYS = ("normalizers", "pretokenizers", "processors", "decoders")
# The split patterns of well-known tokenizers, exactly as their files spell them.
GPT2_PATTERN = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
GPT4_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
QWEN_PATTERN = GPT4_PATTERN.replace(r"\p{N}{1,3}", r"\p{N}")
QWEN35_PATTERN = QWEN_PATTERN.replace(r"\p{L}+", r"[\p{L}\p{M}]+").replace(
    r"[^\s\p{L}", r"[^\s\p{L}\p{M}"
)
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_LEAD, _REST = r"[^\r\n\p{L}\p{N}]?", r" ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
_CASED = (f"{_LEAD}{_UPPER}*{_LOWER}+", f"{_LEAD}{_UPPER}+{_LOWER}*")
TEKKEN_PATTERN = "|".join([*_CASED, r"\p{N}", _REST])
GPT4O_PATTERN = "|".join(
    [*(f"{word}(?i:'s|'t|'re|'ve|'m|'ll|'d)?" for word in _CASED), r"\p{N}{1,3}", _REST]
)
WHITESPACE_PATTERN = r" ?\S+|\s+(?!\S)|\s+"
NAMED_PATTERNS = {
    "gpt2": GPT2_PATTERN,
    "gpt4": GPT4_PATTERN,
    "gpt4o": GPT4O_PATTERN,
    "qwen": QWEN_PATTERN,
    "qwen35": QWEN35_PATTERN,
    "cl100k_base": GPT4_PATTERN,
    "o200k_base": GPT4O_PATTERN,
}
# For one text, then for a pair. $A and $B are the texts; :1 marks the second segment.
_TEMPLATES = {
    "bos": ("bos $A", "bos $A bos:1 $B:1"),
    "eos": ("$A eos", "$A eos $B:1 eos:1"),
    "bos_eos": ("bos $A eos", "bos $A eos bos:1 $B:1 eos:1"),
    "cls_sep": ("cls $A sep", "cls $A sep $B:1 sep:1"),
}


def parts(component: Json | None) -> list[Json]:
    """A normalizer, pre-tokenizer, post-processor or decoder, with every `Sequence` flattened."""
    if component is None:
        return []
    if component.get("type") != "Sequence":
        return [component]
    members = next(component[key] for key in _MEMBER_KEYS if key in component)
    return [part for member in members for part in parts(member)]


def part_types(component: Json | None) -> list[str]:
    return [part["type"] for part in parts(component)]


def isolating(pattern: str) -> Json:
    """Make a pre-tokenizer whose words are the matches, and the text between them."""
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}


def in_sequence(key: str, members: list[Json]) -> Json | None:
    return {"type": "Sequence", key: members} if len(members) > 1 else next(iter(members), None)


def template_processor(template: str, roles: Mapping[str, str]) -> Json | None:
    """A post-processor, such as `bos_eos`. Its ids are filled in when the tokenizer is saved."""

    def item(text: str) -> Json:
        name, _, segment = text.partition(":")
        if name.startswith("$"):
            return {"Sequence": {"id": name[1:], "type_id": int(segment or 0)}}
        return {"SpecialToken": {"id": roles[name], "type_id": int(segment or 0)}}

    if template == "none":
        return None
    single, pair = (list(map(item, text.split())) for text in _TEMPLATES[template])
    tokens = sorted({roles[role] for role in template.split("_")})
    named = {token: {"id": token, "ids": [0], "tokens": [token]} for token in tokens}
    return {"type": "TemplateProcessing", "single": single, "pair": pair, "special_tokens": named}


def frame_tokens(post_processor: Json | None) -> tuple[list[str], list[str]]:
    """Return the tokens that a post-processor puts before a single text, and those after it."""
    before: list[str] = []
    after: list[str] = []
    for part in parts(post_processor):
        sides: list[list[str]] = [[part["cls"][0]], [part["sep"][0]]] if "cls" in part else [[]]
        for item in part.get("single", ()):
            if special := item.get("SpecialToken"):
                sides[-1] += part["special_tokens"][special["id"]]["tokens"]
            else:
                sides.append([])
        before, after = sides[0] + before, after + sides[-1]
    return before, after


def stored_ids(post_processor: Json | None, padding: Json | None) -> list[tuple[str, str, int]]:
    """(where, token, id) for every id that the post-processor and the padding hold."""
    return [
        (where, token, holder[key]) for where, token, holder, key in _slots(post_processor, padding)
    ]


def with_ids(
    post_processor: Json | None, padding: Json | None, id_of: Callable[[str], int]
) -> tuple[Json | None, Json | None]:
    """Copy a post-processor and a padding, with each stored id as `id_of` its token."""
    post_processor, padding = copy.deepcopy((post_processor, padding))
    for _, token, holder, key in _slots(post_processor, padding):
        holder[key] = id_of(token)
    return post_processor, padding


def with_names(
    post_processor: Json | None, padding: Json | None, name_of: Callable[[str], str]
) -> tuple[Json | None, Json | None]:
    """Copy a post-processor and a padding, with each token under its new name."""
    post_processor, padding = copy.deepcopy((post_processor, padding))
    for part in parts(post_processor):
        for role in part.keys() & {"cls", "sep"}:
            part[role][0] = name_of(part[role][0])
        if part["type"] == "TemplateProcessing":
            for item in (*part["single"], *part["pair"]):
                if special := item.get("SpecialToken"):
                    special["id"] = name_of(special["id"])
            part["special_tokens"] = {
                name_of(key): {
                    **held,
                    "id": name_of(key),
                    "tokens": [*map(name_of, held["tokens"])],
                }
                for key, held in sorted(part["special_tokens"].items(), key=lambda i: name_of(i[0]))
            }
    if padding:
        padding["pad_token"] = name_of(padding["pad_token"])
    return post_processor, padding


def _slots(
    post_processor: Json | None, padding: Json | None
) -> Iterator[tuple[str, str, Any, int | str]]:
    for part in parts(post_processor):
        for role in ("cls", "sep"):
            if role in part:
                yield "the post-processor", part[role][0], part[role], 1
        for special in part.get("special_tokens", {}).values():
            for position, token in enumerate(special["tokens"]):
                yield "the post-processor", token, special["ids"], position
    if padding:
        yield "the padding", padding["pad_token"], padding, "pad_id"
