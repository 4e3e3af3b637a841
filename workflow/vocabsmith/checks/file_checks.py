"""Checks on what the saved files say."""

import tempfile
from collections.abc import Sequence, Set
from itertools import chain
from pathlib import Path

import numpy as np

from vocabsmith.checks.acceptance import way_out
from vocabsmith.checks.check import Check
from vocabsmith.checks.findings import usage_faults
from vocabsmith.checks.reloaded import ReloadedTokenizer
from vocabsmith.counting.count import count_texts
from vocabsmith.counting.frequencies import token_frequencies
from vocabsmith.counting.word_files import merge_words, read_words, write_words
from vocabsmith.tokenizer.components import stored_ids
from vocabsmith.tokenizer.faults import Finding
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.loading import faults_of
from vocabsmith.tokenizer.roles import EXTRA_SPECIALS, role_tokens

_SHARDS = 3
MODEL_UNKNOWN = "the model's unknown"


def soundness_check(result: ReloadedTokenizer, base: ReloadedTokenizer | None) -> Check:
    """Check for the faults that `vocabsmith inspect` reports, except those of the base."""
    name = "no_faults"
    size = len(result.saved.spec["model"]["vocab"])
    inherited = inherited_faults(result, base)
    faults = faults_of(result.saved) or usage_faults(result.saved, result.tokenizer, None)
    if new := [fault for fault in faults if fault not in inherited]:
        return Check.failure(name, size, " ".join(fault.problem for fault in new))
    if inherited:
        problems = " ".join(fault.problem for fault in inherited)
        return Check.success(name, size, f"No fault but the base's own: {problems}")
    return Check.success(name, size, "No holes, duplicates, broken merges or decoder mismatch.")


def inherited_faults(result: ReloadedTokenizer, base: ReloadedTokenizer | None) -> list[Finding]:
    """Return the faults that the result shares with its base."""
    if base is None or faults_of(result.saved):
        return []
    faults = usage_faults(result.saved, result.tokenizer, None)
    return [fault for fault in faults if fault in usage_faults(base.saved, base.tokenizer, None)]


def base_faults_check(result: ReloadedTokenizer, base: ReloadedTokenizer | None) -> Check | None:
    """Fail a result that is as faulty as its base. None if the base has no fault."""
    if not (faults := inherited_faults(result, base)):
        return None
    problems = " ".join(fault.problem for fault in faults)
    detail = f"The base has a fault, and so has the result. {problems} Repair the base with "
    detail += "`vocabsmith inspect --fix`." + way_out("base_faults", "that does not matter")
    return Check.failure("base_faults", len(faults), detail)


def stored_ids_check(
    result: ReloadedTokenizer, base: ReloadedTokenizer | None, asked: Set[str]
) -> Check | None:
    """Check that every id and role in the files names the token that it named in the base.

    `asked` has `MODEL_UNKNOWN` if a step was meant to change the model's unknown token.
    """
    now = _named_tokens(result)
    before = _named_tokens(base) if base else now
    if MODEL_UNKNOWN in asked:
        before.pop(MODEL_UNKNOWN, None)
    if not before:
        return None
    listed = result.saved.config.get(EXTRA_SPECIALS, [])
    in_file = {token["content"] for token in result.saved.spec["added_tokens"]}
    for token in (*role_tokens(result.saved.config).values(), *listed):
        if token not in in_file:
            detail = f"tokenizer_config.json names {token!r}, which tokenizer.json lacks."
            return Check.failure("stored_ids", len(before), detail, token)
    for place, token in before.items():
        if now.get(place) != token or token not in result.tokenizer.ids:
            detail = f"{place} named {token!r}, and now names {now.get(place)!r}."
            return Check.failure("stored_ids", len(before), detail[0].upper() + detail[1:], token)
    named = "the token that it named before, or was set to" if base else "a token of tokenizer.json"
    claim = f"Each id and role in the post-processor, padding and config names {named}."
    return Check.success("stored_ids", len(before), claim)


def byte_alphabet_check(result: ReloadedTokenizer, base: ReloadedTokenizer | None) -> Check | None:
    """Check that every byte has its token. A lost one would show only in rare text."""
    start, tokenizer = (base or result).tokenizer, result.tokenizer
    wanted = [token for token in start.byte_alphabet if base is None or token in start.ids]
    if not wanted or tokenizer.family == "WordLevel":
        return None
    if lost := [token for token in wanted if token not in tokenizer.ids]:
        first = start.byte_alphabet.index(lost[0])
        detail = f"{len(lost)} byte tokens are missing, first 0x{first:02X}."
        return Check.failure("byte_alphabet", len(wanted), detail, lost[0])
    claim = "Every byte that had a token still has one." if base else "Every byte has a token."
    return Check.success("byte_alphabet", len(wanted), claim)


def reproducibility_check(result: ReloadedTokenizer, texts: Sequence[str]) -> Check:
    """Check that counting in shards agrees with encoding, and that saving again changes nothing."""
    name, tokenizer = "reproducible", result.tokenizer
    expected = np.bincount(
        np.fromiter(chain.from_iterable(result.ids(texts)), np.int64), minlength=len(tokenizer)
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shards = [folder / f"{number}.arrow" for number in range(_SHARDS)]
        for number, shard in enumerate(shards):
            write_words(count_texts(texts[number::_SHARDS], tokenizer.front_end), shard)
        merge_words(shards, folder / "merged.arrow")
        counted = token_frequencies(tokenizer, read_words(folder / "merged.arrow"))
        save_tokenizer(tokenizer, folder)
        resaved = (folder / "tokenizer.json").read_bytes()
    if len(wrong := np.flatnonzero(counted != expected)):
        token = tokenizer.readable_at(wrong[0])
        detail = (
            f"Counted in shards, {token!r} occurs {counted[wrong[0]]:,} times; encoded whole, "
            f"{expected[wrong[0]]:,} times."
        )
        return Check.failure(name, len(texts), detail, token)
    if resaved != (result.folder / "tokenizer.json").read_bytes():
        return Check.failure(name, len(texts), "Loading and saving changes tokenizer.json.")
    claim = (
        f"For the texts tried, counts merged from {_SHARDS} shards equal those from encoding each "
        "one. Saving again gives the same bytes."
    )
    return Check.success(name, len(texts), claim)


def _named_tokens(reloaded: ReloadedTokenizer) -> dict[str, str | None]:
    """Return the token that each stored id or role leads to, by the place that stores it."""
    spec, tokenizer = reloaded.saved.spec, reloaded.tokenizer
    by_id = dict(enumerate(tokenizer.tokens))
    named: dict[str, str | None] = {
        f"the id that {where} has for {token!r}": by_id.get(token_id)
        for where, token, token_id in stored_ids(spec.get("post_processor"), spec.get("padding"))
    }
    if tokenizer.unknown is not None:
        named[MODEL_UNKNOWN] = tokenizer.unknown
    return named | {f"the {role}": token for role, token in role_tokens(tokenizer.config).items()}
