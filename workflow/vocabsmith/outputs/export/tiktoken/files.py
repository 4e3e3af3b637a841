"""tiktoken's lists of ranks, written and read; and Mistral's tekken.json, which holds one."""

import base64
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from itertools import pairwise
from pathlib import Path
from typing import Any

import regex

from vocabsmith.config.tiktoken import Tiktoken as Settings
from vocabsmith.config.validation import validate
from vocabsmith.errors import VocabsmithError, about
from vocabsmith.jsonfiles import Json, read_json, write_json
from vocabsmith.outputs.export import ranks, splits
from vocabsmith.outputs.export.pieces import TokenType, added_tokens
from vocabsmith.outputs.export.runtime import Caveat, FileRuntime, any_of, lost_steps
from vocabsmith.reading.decoding import read_text
from vocabsmith.tokenizer.components import NAMED_PATTERNS, template_processor
from vocabsmith.tokenizer.files import RANKS_FILE, RANKS_SETTINGS
from vocabsmith.tokenizer.roles import conventional_roles
from vocabsmith.tokenizer.spelling import BYTE_LEVEL_ALPHABET, byte_level_bytes, placeholder
from vocabsmith.tokenizer.tokenizer import Tokenizer

_WHOLE_TEXT = r"[\s\S]+"
# Early tekken files do not list these.
_TEKKEN_SPECIALS = (
    *("<unk>", "<s>", "</s>", "[INST]", "[/INST]", "[AVAILABLE_TOOLS]", "[/AVAILABLE_TOOLS]"),
    *("[TOOL_RESULTS]", "[/TOOL_RESULTS]", "[TOOL_CALLS]", "[IMG]", "<pad>", "[IMG_BREAK]"),
    *("[IMG_END]", "[PREFIX]", "[MIDDLE]", "[SUFFIX]", "[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]"),
    "[TOOL_CONTENT]",
)
_EVERY_KIND = "a A 1, \t\r\n\x00 é\u0301 你 🙂  ½."


class Tiktoken(FileRuntime):
    name, setting = "tiktoken", "tiktoken"
    files, libraries = (RANKS_FILE, RANKS_SETTINGS), ("tiktoken",)
    merges_by_id = True

    def obstacle(self, tokenizer: Tokenizer) -> str | None:
        if tokenizer.kind != "byte-level BPE":
            return f"it has no {tokenizer.kind} model"
        if found := splits.byte_level_obstacle(tokenizer):
            return found
        if missing := sum(token not in tokenizer.ids for token in BYTE_LEVEL_ALPHABET):
            return f"it needs a token for every byte, and {missing} have none"
        if len(splits.splits_of(tokenizer) or ()) > 1:
            return "it splits text by one pattern, and this tokenizer has several"
        if regex.sub(_pattern(tokenizer), "", _EVERY_KIND):
            return "it drops text that the pattern does not match"
        made = (tokenizer.ids[left + right] for left, right in tokenizer.merges)
        if any(earlier > later for earlier, later in pairwise(made)):
            return "it merges in the order of the ids, and these ids are in another order"
        return None

    def late_obstacle(self, tokenizer: Tokenizer) -> str | None:
        return ranks.rank_obstacle(tokenizer, finds_whole_words=True)

    def caveats(self, tokenizer: Tokenizer) -> Iterator[Caveat]:
        yield from lost_steps(tokenizer)
        neighbours = pairwise(sorted(tokenizer.added_tokens))
        if short := [token for token, longer in neighbours if longer.startswith(token)]:
            yield Caveat("an added token that begins with another", any_of(short))

    def write(self, tokenizer: Tokenizer, folder: Path) -> None:
        # A byte or a merged token can be an added token too, and merging still needs it.
        needed = {*BYTE_LEVEL_ALPHABET, *(left + right for left, right in tokenizer.merges)}
        listed = {*ranks.ordinary_tokens(tokenizer), *needed}
        by_rank = {
            byte_level_bytes(token): i
            for i, token in enumerate(tokenizer.tokens)
            if token in listed
        }
        special = {t: i for i, t in enumerate(tokenizer.tokens) if t in tokenizer.added_tokens}
        save_ranks(by_rank, Settings(pattern=_pattern(tokenizer), special_tokens=special), folder)

    def encode(self, file: Path, texts: Sequence[str], like: Tokenizer) -> list[list[int]]:
        import tiktoken

        sidecar = read_json(file.with_name(RANKS_SETTINGS))
        try:
            encoding = tiktoken.Encoding(
                file.name,
                pat_str=sidecar["pattern"],
                mergeable_ranks=read_ranks(file, str(file)),
                special_tokens=sidecar["special_tokens"],
            )
            return [encoding.encode(text, allowed_special="all") for text in texts]
        except BaseException as error:
            if not isinstance(error, ValueError) and type(error).__name__ != "PanicException":
                raise
            raise VocabsmithError(
                f"tiktoken cannot use the ranks or the pattern: {error}"
            ) from None


def save_ranks(by_rank: Mapping[bytes, int], settings: Settings, folder: Path) -> None:
    lines = (b"%s %d\n" % (base64.b64encode(token), rank) for token, rank in by_rank.items())
    (folder / RANKS_FILE).write_bytes(content := b"".join(lines))
    write_json(
        folder / RANKS_SETTINGS, {**settings.model_dump(), "sha256": sha256(content).hexdigest()}
    )


def read_ranks(file: Path, label: str) -> dict[bytes, int]:
    """tiktoken's own loader caches a file by its path, and would return what was there before."""
    by_rank = {}
    for number, line in enumerate(read_text(file).splitlines(), start=1):
        try:
            if line.strip():
                token, rank = line.split()
                by_rank[base64.b64decode(token, validate=True)] = int(rank)
        except ValueError:
            raise VocabsmithError(
                f"{label}, line {number} is not a token in base64 and its rank. Check that it is "
                "a whole tiktoken file, and not a Git LFS pointer."
            ) from None
    return by_rank


def settled(
    given: Settings | None, sidecar: Path | None, by_rank: Mapping[bytes, int], label: str
) -> Settings:
    """The pattern spelt out and each special token's id, from a setting or else tiktoken.json."""
    content = read_json(sidecar) if sidecar else {}
    with about(str(sidecar)):
        stated = validate(Settings, {k: v for k, v in content.items() if k != "sha256"})
    given = given or stated
    if not (pattern := given.pattern or stated.pattern):
        raise VocabsmithError(
            f"{label} is a tiktoken file, which does not say how text is split. Name its pattern: "
            f"`tiktoken: {{pattern: ...}}` in a config, --pattern on the command line, or in a "
            f"{RANKS_SETTINGS} beside it. It is a regular expression, or one of "
            f"{', '.join(NAMED_PATTERNS)}."
        )
    if re.fullmatch(r"[\w-]+", pattern) and pattern not in NAMED_PATTERNS:
        raise VocabsmithError(
            f"No pattern is named {pattern!r}. Give a regular expression, or one of "
            f"{', '.join(NAMED_PATTERNS)}."
        )
    special = given.special_tokens or stated.special_tokens
    if isinstance(special, list):
        start = max(by_rank.values(), default=-1) + 1
        special = {token: i for i, token in enumerate(special, start)}
    return Settings(pattern=NAMED_PATTERNS.get(pattern, pattern), special_tokens=special)


def tiktoken_spec(
    by_rank: Mapping[bytes, int], settings: Settings, label: str
) -> tuple[Json, Json]:
    """The content of tokenizer.json and of its config. Ids that no token has are out of use."""
    names = {i: "".join(BYTE_LEVEL_ALPHABET[byte] for byte in t) for t, i in by_rank.items()}
    special = dict(settings.special_tokens) if isinstance(settings.special_tokens, dict) else {}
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
    pattern = re.sub(r"(\{\d+,\d*\})\+", r"\1", str(settings.pattern))
    vocab = {token: token_id for token_id, token in enumerate(tokens)}
    spec = {
        "added_tokens": added_tokens(tokens, types),
        **splits.byte_level_pipeline([pattern]),
        "model": {"type": "BPE", "ignore_merges": True, "vocab": vocab, "merges": _merges(by_rank)},
    }
    return spec, conventional_roles(special)


def _merges(by_rank: Mapping[bytes, int]) -> list[tuple[str, str]]:
    """In the order that published conversions have."""
    from transformers.convert_slow_tokenizer import TikTokenConverter

    converter: Any = TikTokenConverter()
    converter.load_tiktoken_bpe = lambda _: by_rank
    return list(converter.extract_vocab_merges_from_model("")[1])


def read_tekken(file: Path, label: str, runtime_folder: Path) -> tuple[Json, Json]:
    """Its runtime is tiktoken, with ranks that start after the special tokens."""
    from transformers.integrations.mistral.tokenizer import MistralConverter

    content, clean = read_json(file), runtime_folder / "tekken.json"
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
    settings = Settings(pattern=content["config"]["pattern"], special_tokens=special)
    save_ranks(by_rank, settings, runtime_folder)
    if "<s>" in special:
        spec["post_processor"] = template_processor("bos", {"bos": "<s>"})
    return spec, conventional_roles(special)


def _pattern(tokenizer: Tokenizer) -> str:
    return next(iter(splits.splits_of(tokenizer) or ()), _WHOLE_TEXT)
