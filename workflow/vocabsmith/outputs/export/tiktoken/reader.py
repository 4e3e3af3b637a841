"""Read a tiktoken file, or Mistral's tekken.json, which holds one, as a tokenizer.json."""

import base64
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from vocabsmith.config.validation import validate
from vocabsmith.errors import VocabsmithError, about
from vocabsmith.jsonfiles import Json, read_json, write_json
from vocabsmith.outputs.export import byte_level
from vocabsmith.outputs.export.scored_pieces import TokenType, added_tokens
from vocabsmith.outputs.export.tiktoken.formats import SETTINGS_FILE
from vocabsmith.outputs.export.tiktoken.runtime import read_ranks, save_ranks
from vocabsmith.outputs.export.tiktoken.settings import Tiktoken
from vocabsmith.tokenizer.components import NAMED_PATTERNS, template_processor
from vocabsmith.tokenizer.roles import conventional_roles
from vocabsmith.tokenizer.spelling import BYTE_LEVEL_ALPHABET, placeholder

# Early tekken files do not list these.
_TEKKEN_SPECIALS = (
    *("<unk>", "<s>", "</s>", "[INST]", "[/INST]", "[AVAILABLE_TOOLS]", "[/AVAILABLE_TOOLS]"),
    *("[TOOL_RESULTS]", "[/TOOL_RESULTS]", "[TOOL_CALLS]", "[IMG]", "<pad>", "[IMG_BREAK]"),
    *("[IMG_END]", "[PREFIX]", "[MIDDLE]", "[SUFFIX]", "[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]"),
    "[TOOL_CONTENT]",
)


def read(files: dict[str, Path], label: str, own: Path, settings: Json) -> tuple[Json, Json]:
    by_rank, sidecar = read_ranks(next(iter(files.values())), label), files.get(SETTINGS_FILE)
    content = read_json(sidecar) if sidecar else {}
    with about(str(sidecar)):
        stated = validate(Tiktoken, {k: v for k, v in content.items() if k != "sha256"})
    given = validate(Tiktoken, settings)
    pattern = _spelt_out(given.pattern or stated.pattern, label)
    special = given.special_tokens or stated.special_tokens
    if isinstance(special, list):
        start = max(by_rank.values(), default=-1) + 1
        special = {token: i for i, token in enumerate(special, start)}
    save_ranks(by_rank, pattern, special, own)
    return _converted(by_rank, pattern, special, label), conventional_roles(special)


def _spelt_out(pattern: str | None, label: str) -> str:
    choices = f"a regular expression, or one of {', '.join(NAMED_PATTERNS)}"
    if not pattern:
        raise VocabsmithError(
            f"{label} is a tiktoken file, which does not say how text is split. Name its pattern: "
            "`tiktoken: {pattern: ...}` in a config, --pattern on the command line, or in a "
            f"{SETTINGS_FILE} beside it. It is {choices}."
        )
    if re.fullmatch(r"[\w-]+", pattern) and pattern not in NAMED_PATTERNS:
        raise VocabsmithError(f"No pattern is named {pattern!r}. Give {choices}.")
    return NAMED_PATTERNS.get(pattern, pattern)


def _converted(
    by_rank: Mapping[bytes, int], pattern: str, special: dict[str, int], label: str
) -> Json:
    """Return the content of tokenizer.json. Ids that no token has are out of use."""
    names = {i: "".join(BYTE_LEVEL_ALPHABET[byte] for byte in t) for t, i in by_rank.items()}
    clashes = [token for token, i in special.items() if names.get(i, token) != token]
    if clashes or len(names) < len(by_rank) or len({*special.values()}) < len(special):
        who = f"The special token {clashes[0]!r} has" if clashes else "Two tokens have"
        raise VocabsmithError(f"{who} an id that is taken in {label}. Give each its own.")
    if lacking := [byte for byte in range(256) if bytes([byte]) not in by_rank]:
        raise VocabsmithError(
            f"{label} has no token for the byte 0x{lacking[0]:02X}, and tiktoken needs all 256. "
            "Check that the file is whole."
        )
    names |= {i: token for token, i in special.items()}
    if max(names) > 2 * len(names) or min(names) < 0:
        raise VocabsmithError(
            f"The ids of {label} and its special tokens run from {min(names):,} to "
            f"{max(names):,}, though there are only {len(names):,} tokens. Correct them."
        )
    tokens = [names.get(i) or placeholder(i) for i in range(max(names) + 1)]
    types = [TokenType.CONTROL if token in special else TokenType.NORMAL for token in tokens]
    # Oniguruma reads {1,3}+ as a repeat of a repeat, where tiktoken means a possessive one.
    pattern = re.sub(r"(\{\d+,\d*\})\+", r"\1", pattern)
    vocab = {token: token_id for token_id, token in enumerate(tokens)}
    return {
        "added_tokens": added_tokens(tokens, types),
        **byte_level.pipeline([pattern]),
        "model": {"type": "BPE", "ignore_merges": True, "vocab": vocab, "merges": _merges(by_rank)},
    }


def _merges(by_rank: Mapping[bytes, int]) -> list[tuple[str, str]]:
    """Return the merges that the ranks imply, in the order of published conversions."""
    from transformers.convert_slow_tokenizer import TikTokenConverter

    converter: Any = TikTokenConverter()
    converter.load_tiktoken_bpe = lambda _: by_rank
    return list(converter.extract_vocab_merges_from_model("")[1])


def read_tekken(files: dict[str, Path], label: str, own: Path, settings: Json) -> tuple[Json, Json]:
    """Read a tekken.json. tiktoken runs it, with ranks that start after the special tokens."""
    from transformers.integrations.mistral.tokenizer import MistralConverter

    content, clean = read_json(files["tekken.json"]), own / "tekken.json"
    usual = [{"rank": rank, "token_str": name} for rank, name in enumerate(_TEKKEN_SPECIALS)]
    write_json(clean, content | {"special_tokens": content.get("special_tokens") or usual})
    try:
        spec = json.loads(MistralConverter(str(clean)).converted().to_str())
        special = {token["content"]: token["id"] for token in spec["added_tokens"]}
        entries = content["vocab"][: len(spec["model"]["vocab"]) - len(special)]
        by_rank = {base64.b64decode(e["token_bytes"]): e["rank"] + len(special) for e in entries}
    except (KeyError, TypeError, ValueError) as error:
        raise VocabsmithError(
            f"{label} does not have the structure of a tekken.json ({error!r}). Download it again."
        ) from None
    clean.unlink()
    save_ranks(by_rank, content["config"]["pattern"], special, own)
    if "<s>" in special:
        spec["post_processor"] = template_processor("bos", {"bos": "<s>"})
    return spec, conventional_roles(special)
