"""A byte-level BPE as other runtimes describe it: the patterns that split its text."""

from collections.abc import Sequence

from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.components import (
    GPT2_PATTERN,
    in_sequence,
    isolating,
    part_types,
    parts,
)
from vocabsmith.tokenizer.tokenizer import Tokenizer

DIGIT = r"\p{N}"


def split_patterns(tokenizer: Tokenizer) -> tuple[str, ...] | None:
    """Return the patterns in the order in which they cut; None if anything else shapes a word."""
    patterns = []
    for part in parts(tokenizer.pre_tokenizer):
        mode = (part.get("behavior"), part.get("invert"))
        if part["type"] == "ByteLevel" and not part["add_prefix_space"]:
            patterns += [GPT2_PATTERN] * part["use_regex"]
        elif part.get("individual_digits"):
            patterns.append(DIGIT)
        elif mode in (("Isolated", False), ("Removed", True)) and "Regex" in part["pattern"]:
            patterns.append(part["pattern"]["Regex"])
        else:
            return None
    return tuple(patterns)


def obstacle(tokenizer: Tokenizer) -> str | None:
    if others := [name for name in part_types(tokenizer.normalizer) if name != "NFC"]:
        return f"it has no normalizer such as {others[0]}"
    if tokenizer.prefix or tokenizer.suffix:
        return f"it has no mark such as {tokenizer.prefix or tokenizer.suffix} on tokens"
    if split_patterns(tokenizer) is None:
        return "it splits text only by a pattern, and puts no space in front"
    return None


def pipeline(patterns: Sequence[str]) -> Json:
    """Return the parts of tokenizer.json for these patterns, as published ones spell them."""
    is_built_in = patterns[-1] == GPT2_PATTERN
    to_bytes = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    cuts = [
        {"type": "Digits", "individual_digits": True} if pattern == DIGIT else isolating(pattern)
        for pattern in patterns[: -1 if is_built_in else None]
    ]
    cuts.append({**to_bytes, "use_regex": is_built_in})
    decoder = {**to_bytes, "add_prefix_space": True, "use_regex": True}
    return {"pre_tokenizer": in_sequence("pretokenizers", cuts), "decoder": decoder}
