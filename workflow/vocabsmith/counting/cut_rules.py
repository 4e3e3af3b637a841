"""Where text can be cut without changing the words that a front end finds in it.

Each rule here is derived from the front end's definition. One that is not listed gets no rule,
and is counted the plain way.
"""

from dataclasses import dataclass, replace

from vocabsmith.counting.cutting import Cuts, pairs
from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.components import (
    GPT2_PATTERN,
    GPT4_PATTERN,
    QWEN_PATTERN,
    isolating,
    part_types,
    parts,
)
from vocabsmith.tokenizer.front_end import OTHER, PUNCTUATION, FrontEnd

LETTERS, PRINTABLE = "A-Za-z", "!-~"
_ASCII, _VISIBLE = "a0.'", "a0.'o"
_UNICODE_FORMS = {"NFC", "NFD", "NFKC", "NFKD", "Lowercase"}
_NEVER_COMPOSING = {"BertNormalizer", "NFD", "NFKD", "Lowercase", "StripAccents"}
_CHARACTER_WISE = _UNICODE_FORMS | _NEVER_COMPOSING | {"Precompiled", "Nmt"}

_WORD_ENDS = pairs(_VISIBLE, " ")
_CHANGE_OF_KIND = frozenset({"a0", "a.", "0a", "0.", ".0"})
_GPT2 = Cuts(
    between=_WORD_ENDS | _CHANGE_OF_KIND | {".a"} | pairs(_VISIBLE, "n") | pairs("n", _ASCII),
    before=pairs(" n", _ASCII),
)
# Digits are split off first, so the whitespace before one ends its text and stays whole.
_GPT2_DIGITS_APART = Cuts(
    between=_GPT2.between | {"00", " 0"}, before=_GPT2.before - pairs(" n", "0")
)
# Here punctuation takes the line feeds after it, and a word the one mark before it.
_GPT4 = Cuts(
    between=_WORD_ENDS | _CHANGE_OF_KIND | pairs("a0", "n") | pairs("n", _VISIBLE),
    before=pairs(" ", _ASCII),
)
_SPACES = Cuts(between=_WORD_ENDS, before=pairs(" ", _VISIBLE))
_WHITESPACE = Cuts(_WORD_ENDS | pairs(_VISIBLE, "n") | pairs("n", _ASCII), _SPACES.before)
_BERT = Cuts(_WHITESPACE.between | pairs(".'", "a0") | pairs("a0o", ".'"), _SPACES.before)


@dataclass(frozen=True)
class CutRule:
    name: str
    cuts: Cuts
    word_characters: str
    """A regex range. A run of these, after at most one space, is exactly one word."""
    pattern: str | None = None
    """For a byte-level front end that leaves stable characters as they are: one regex that
    finds its words."""

    @property
    def word_end_cuts(self) -> Cuts:
        """The cuts that still hold beside an added token: from a word to the space after it."""
        return Cuts(self.cuts.between & _WORD_ENDS)


def cut_rule(front_end: FrontEnd) -> CutRule | None:
    normalizers = parts(front_end.normalizer)
    splitters = parts(front_end.pre_tokenizer)
    kinds = {part["type"] for part in normalizers}
    if splitters and splitters[-1]["type"] == "ByteLevel":
        rule = _byte_level_rule(splitters) if kinds <= _UNICODE_FORMS else None
        return rule if rule is None or kinds <= {"NFC"} else replace(rule, pattern=None)
    names = part_types(front_end.pre_tokenizer)
    is_metaspace = bool(names) and names[-1] == "Metaspace" and splitters[-1]["split"]
    if not kinds <= _CHARACTER_WISE:
        if names == ["Metaspace"] and is_metaspace and all(map(_only_tidies_spaces, normalizers)):
            return CutRule("word ends", Cuts(pairs(_ASCII, " ")), PRINTABLE)
        return None
    if names == ["BertPreTokenizer"] and kinds <= _NEVER_COMPOSING:
        return CutRule("whitespace and punctuation", _BERT, LETTERS + "0-9")
    if names in (["BertPreTokenizer"], ["Whitespace"]):
        return CutRule("whitespace", _WHITESPACE, LETTERS + "0-9")
    if names == ["WhitespaceSplit"] or (
        names == ["WhitespaceSplit", "Metaspace"] and splitters[-1]["prepend_scheme"] != "first"
    ):
        return CutRule("whitespace", _WHITESPACE, PRINTABLE)
    if names == ["Metaspace"] and is_metaspace:
        return CutRule("spaces", _SPACES, PRINTABLE)
    return None


def seam_cuts(front_end: FrontEnd) -> Cuts:
    """A front end's seams, for text in which a plain space stands for the space mark."""
    kinds = {PUNCTUATION: ".'", OTHER: "o"}
    return Cuts(
        frozenset().union(
            *(
                pairs(kinds.get(left, left), kinds.get(right, right))
                for left, right in map(tuple, front_end.seams)
            )
        )
    )


def _byte_level_rule(splitters: list[Json]) -> CutRule | None:
    *earlier, byte_level = splitters
    if byte_level["use_regex"]:
        if not earlier and byte_level["add_prefix_space"]:
            # Each chunk starts with a space already, so it gets no second one.
            return CutRule("word ends", Cuts(_WORD_ENDS), LETTERS)
        earlier.append(isolating(GPT2_PATTERN))
    if byte_level["add_prefix_space"]:
        return None
    if earlier == [isolating(GPT2_PATTERN)]:
        return CutRule("GPT-2 pattern", _GPT2, LETTERS, GPT2_PATTERN)
    if earlier == [{"type": "Digits", "individual_digits": True}, isolating(GPT2_PATTERN)]:
        pattern = GPT2_PATTERN.replace(r" ?\p{N}+", r"\p{N}").replace(r"(?!\S)", r"(?![^\s0-9])")
        return CutRule("GPT-2 pattern, digits apart", _GPT2_DIGITS_APART, LETTERS, pattern)
    if earlier in ([isolating(GPT4_PATTERN)], [isolating(QWEN_PATTERN)]):
        return CutRule("GPT-4 pattern", _GPT4, LETTERS, earlier[0]["pattern"]["Regex"])
    return None


def _only_tidies_spaces(normalizer: Json) -> bool:
    """True for what SentencePiece conversions add: squeezing runs of spaces, trimming the end."""
    if normalizer["type"] == "Replace":
        return normalizer["pattern"] == {"Regex": " {2,}"} and normalizer["content"] in (" ", "▁")
    if normalizer["type"] == "Strip":
        return not normalizer["strip_left"]
    return normalizer["type"] in _CHARACTER_WISE
