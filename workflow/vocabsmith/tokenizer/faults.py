"""What can be wrong inside a tokenizer.json. Most of it loads without complaint."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.components import stored_ids


@dataclass(frozen=True)
class Finding:
    name: str
    problem: str
    fix: str

    def __str__(self) -> str:
        return f"{self.problem} {self.fix}"


def family_of(model: Json) -> str:
    """Return a model's type, which old files do not state."""
    if "type" in model:
        return str(model["type"])
    if "merges" in model:
        return "BPE"
    if isinstance(model["vocab"], list):
        return "Unigram"
    return "WordPiece" if "continuing_subword_prefix" in model else "WordLevel"


def effective_ids(spec: Json) -> list[tuple[str, int]]:
    """Each token with the id that `tokenizers` gives it. An added token's stated id is ignored:
    it takes its id in the model, or else the next free one."""
    vocab = spec["model"]["vocab"]
    is_list = isinstance(vocab, list)
    entries = [(entry[0], i) for i, entry in enumerate(vocab)] if is_list else list(vocab.items())
    known = {token for token, _ in entries}
    for added in spec.get("added_tokens") or []:
        if added["content"] and added["content"] not in known:
            known.add(added["content"])
            entries.append((added["content"], len(entries)))
    return entries


def merge_pairs(model: Json) -> list[tuple[str, ...]]:
    return [
        tuple(merge.split(" ") if isinstance(merge, str) else merge)
        for merge in model.get("merges") or []
    ]


def is_broken(merge: tuple[str, ...], model: Json) -> bool:
    vocab, skip = model["vocab"], len(model.get("continuing_subword_prefix") or "")
    return len(merge) != 2 or not (
        merge[0] in vocab and merge[1] in vocab and merge[0] + merge[1][skip:] in vocab
    )


def refusal(label: str, faults: list[Finding]) -> str:
    """Say why a faulty base is not edited, and which command may repair it."""
    message = f"{label} cannot be edited safely. {faults[0]}"
    names = {fault.name for fault in faults}
    # A token can only leave a shared id for a hole that it came from.
    if "empty_vocabulary" in names or ("duplicate_ids" in names and "holes" not in names):
        return message
    return (
        f"{message} `vocabsmith inspect {shlex.quote(label)} --fix FOLDER` writes a repaired copy "
        "to use as the base, or says why it cannot."
    )


def structural_faults(spec: Json) -> list[Finding]:
    """List the faults that make a tokenizer unsafe to use or to edit."""
    if not spec["model"]["vocab"]:
        return [
            Finding(
                "empty_vocabulary",
                "The vocabulary is empty, so no text gives any token.",
                "Save the trained tokenizer again. Tokenizer.from_file returns a new tokenizer; "
                "it does not fill the one that it is called on.",
            )
        ]
    entries = effective_ids(spec)
    ids = dict(entries)
    _refuse_other_types(spec["model"]["vocab"], ids)
    return [
        *_numbering_faults(entries, ids),
        *_stale_ids(spec, ids),
        *_merge_faults(spec["model"]),
        *_unknown_faults(spec["model"]),
    ]


def _refuse_other_types(vocab: Json | list[Any], ids: dict[str, int]) -> None:
    try:
        "".join(ids).encode()
    except UnicodeEncodeError:
        raise TypeError("a token is not valid Unicode") from None
    if isinstance(vocab, list) and any(type(entry[1]) not in (int, float) for entry in vocab):
        raise TypeError("a score is not a number")


def _numbering_faults(entries: list[tuple[str, int]], ids: dict[str, int]) -> Iterator[Finding]:
    used = {token_id for _, token_id in entries}
    if len(used) < len(entries):
        holders = defaultdict(list)
        for token, token_id in entries:
            holders[token_id].append(token)
        shared, tokens = next(item for item in holders.items() if len(item[1]) > 1)
        yield Finding(
            "duplicate_ids",
            f"{tokens[0]!r} and {tokens[1]!r} share id {shared}"
            f"{and_more(len(entries) - len(used) - 1)}.",
            "Give every token an id of its own.",
        )
    if len(ids) < len(entries):
        token, first = next(entry for entry in entries if ids[entry[0]] != entry[1])
        yield Finding(
            "duplicate_tokens",
            f"{token!r} has both id {first} and id {ids[token]}.",
            "Rename one of the two entries.",
        )
    if holes := max(used) + 1 - len(used):
        first = next(i for i in range(len(used) + 1) if i not in used)
        yield Finding(
            "holes",
            f"No token has id {first}{and_more(holes - 1)}, so the next token added will collide "
            "with an existing one.",
            "Number the tokens from 0 without gaps, or fill each gap with an unused token.",
        )


def _stale_ids(spec: Json, ids: dict[str, int]) -> Iterator[Finding]:
    claims = stored_ids(spec.get("post_processor"), spec.get("padding"))
    claims += [
        ("added_tokens", token["content"], token["id"])
        for token in spec.get("added_tokens") or []
        if token["content"]
    ]
    stale = [(where, token, stated) for where, token, stated in claims if ids.get(token) != stated]
    if stale:
        where, token, stated = stale[0]
        truth = f"its id is {ids[token]}" if token in ids else "it is not in the vocabulary"
        yield Finding(
            "stale_ids",
            f"In {where}, {token!r} has id {stated}, but {truth}{and_more(len(stale) - 1)}.",
            f"Correct {where} in tokenizer.json.",
        )


def _merge_faults(model: Json) -> Iterator[Finding]:
    vocab, skip = model["vocab"], len(model.get("continuing_subword_prefix") or "")
    broken = [merge for merge in merge_pairs(model) if is_broken(merge, model)]
    if broken:
        merge, cause = broken[0], "does not have two parts"
        if len(merge) == 2:
            missing = next(t for t in (*merge, merge[0] + merge[1][skip:]) if t not in vocab)
            cause = f"needs {missing!r}, which is not in the vocabulary"
        yield Finding(
            "broken_merges",
            f"The merge {' '.join(merge)!r} {cause}{and_more(len(broken) - 1)}.",
            "Remove the merge, or put its token back.",
        )


def _unknown_faults(model: Json) -> Iterator[Finding]:
    family = family_of(model)
    if family == "Unigram":
        unknown = model.get("unk_id")
        is_missing = unknown is not None and not 0 <= unknown < len(model["vocab"])
    else:
        unknown = model.get("unk_token")
        is_missing = unknown not in model["vocab"] and (family != "BPE" or bool(unknown))
    if is_missing:
        yield Finding(
            "missing_unknown_token",
            f"The {family} model's unknown token, {unknown!r}, is not in its vocabulary, so text "
            "that the vocabulary does not cover raises an error.",
            "Add that token to model.vocab, or name one that is there.",
        )


def and_more(others: int) -> str:
    return f" (and {others:,} more like it)" if others else ""
