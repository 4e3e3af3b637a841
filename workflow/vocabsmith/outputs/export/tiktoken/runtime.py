"""What tiktoken can reproduce of a tokenizer, and its files: a list of ranks, and settings."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from itertools import pairwise
from pathlib import Path

import regex

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import read_json, write_json
from vocabsmith.outputs.export import byte_level, ranks
from vocabsmith.outputs.export.runtime import Caveat, FileRuntime, any_of, lost_steps
from vocabsmith.outputs.export.tiktoken.formats import RANKS_FILE, SETTINGS_FILE
from vocabsmith.reading.decoding import read_text
from vocabsmith.tokenizer.phrases import KNOWN_PATTERNS
from vocabsmith.tokenizer.spelling import BYTE_LEVEL_ALPHABET, byte_level_bytes
from vocabsmith.tokenizer.tokenizer import Tokenizer

_WHOLE_TEXT = r"[\s\S]+"
_EVERY_KIND = "a A 1, \t\r\n\x00 é\u0301 你 🙂  ½."


class TiktokenRuntime(FileRuntime):
    name, setting = "tiktoken", "tiktoken"
    files, libraries = (RANKS_FILE, SETTINGS_FILE), ("tiktoken",)

    def obstacle(self, tokenizer: Tokenizer) -> str | None:
        if tokenizer.kind != "byte-level BPE":
            return f"it has no {tokenizer.kind} model"
        if found := byte_level.obstacle(tokenizer):
            return found
        if missing := sum(token not in tokenizer.ids for token in BYTE_LEVEL_ALPHABET):
            return f"it needs a token for every byte, and {missing} have none"
        if len(_patterns(tokenizer)) > 1:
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
        save_ranks(by_rank, _pattern(tokenizer), special, folder)

    def encode(self, file: Path, texts: Sequence[str], like: Tokenizer) -> list[list[int]]:
        import tiktoken

        sidecar = read_json(file.with_name(SETTINGS_FILE))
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


def save_ranks(
    by_rank: Mapping[bytes, int], pattern: str, special: dict[str, int], folder: Path
) -> None:
    lines = (b"%s %d\n" % (base64.b64encode(token), rank) for token, rank in by_rank.items())
    (folder / RANKS_FILE).write_bytes(content := b"".join(lines))
    settings = {"pattern": pattern, "special_tokens": special}
    write_json(folder / SETTINGS_FILE, settings | {"sha256": sha256(content).hexdigest()})


def read_ranks(file: Path, label: str) -> dict[bytes, int]:
    # tiktoken's own loader caches a file by its path, and would return what was there before.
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


def _pattern(tokenizer: Tokenizer) -> str:
    return next(iter(_patterns(tokenizer)), _WHOLE_TEXT)


def _patterns(tokenizer: Tokenizer) -> tuple[str, ...]:
    """Return the patterns that split text. Cutting digits apart folds into a known one."""
    patterns = byte_level.split_patterns(tokenizer) or ()
    if patterns[:1] != (byte_level.DIGIT,) or len(patterns) > 2:
        return patterns
    if len(patterns) == 1:
        return (r"\p{N}|\P{N}+",)
    if patterns[1] not in KNOWN_PATTERNS:
        return patterns
    # Once digits are cut out, the text before one ends there, and no other word holds one.
    rest = patterns[1].replace(r"| ?\p{N}+", "").removeprefix(r" ?\p{N}+|")
    return (r"\p{N}|" + rest.replace(r"\S", r"[^\s\p{N}]"),)
