"""Checks of the published id map, and of the shares of a mix."""

from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from vocabsmith.checks.check import Check
from vocabsmith.counting.word_files import CountSummary
from vocabsmith.tokenizer.id_map import NO_ID, adoption, base_ids, renamings_since
from vocabsmith.tokenizer.tokenizer import Tokenizer


def id_map_check(table: Path, base: Tokenizer, result: Tokenizer) -> Check:
    """Check that the id map pairs the same tokens of the base and the result.

    The file is held against the two vocabularies, and not against `base_ids`, which made it.
    Tokens that `special` or `adopt` matched are the exception: those steps check their matches.
    """
    name, published = "id_map", pa.ipc.open_file(str(table)).read_all().to_pydict()
    if published["id"] != list(range(len(result))):
        return Check.failure(name, len(result), "The table does not have one row for each id.")
    new = {result.tokens[i] for i in result.dropped_ids}
    new |= base.special_tokens ^ result.special_tokens
    wanted = {token: None if token in new else base.ids.get(token) for token in result.tokens}
    claim = "id_map.arrow gives each old token its id in the base, and each new token none"
    if renamings := renamings_since(base, result):
        origins = [None if i == NO_ID else i for i in base_ids(base, result).tolist()]
        named = [token for one in renamings for token in one.former if token in result.ids]
        matched = result.tokens if adoption(base, result) else named
        wanted |= {token: origins[result.ids[token]] for token in matched}
        claim += "; a renamed or adopted token has the id of the token that it replaces"
    for token, found in zip(result.tokens, published["base_id"], strict=True):
        if found != wanted[token]:
            shown = result.readable(token)
            detail = f"The table gives {shown!r} the base id {found}, not {wanted[token]}."
            return Check.failure(name, len(result), detail, shown)
    return Check.success(name, len(result), f"{claim}.")


def mix_check(words: pa.Table, summary: CountSummary, shares: Mapping[str, float]) -> Check:
    """Check that each member's part of a mix's `words` is its share in the config."""
    name = "mix_shares"
    if not (summary.weights and summary.totals):
        return Check.failure(name, len(shares), "The corpora were counted without their shares.")
    if not all(summary.totals):
        return Check.not_run(name, "a corpus of the mix has no words.")
    scaled = [total * weight for total, weight in zip(summary.totals, summary.weights, strict=True)]
    for (corpus, share), size in zip(shares.items(), scaled, strict=True):
        wanted, found = share / sum(shares.values()), size / sum(scaled)
        if abs(found - wanted) > 1e-6:
            detail = f"{corpus} is weighted to {found:.2%} of the words, not {wanted:.2%}."
            return Check.failure(name, len(shares), detail)
    # Each scaled count is rounded to a whole number.
    slack = len(words) * sum(weight != 1 for weight in summary.weights)
    if abs((total := pc.sum(words["count"]).as_py()) - sum(scaled)) > slack:
        detail = f"The weights call for {sum(scaled):,.0f} words, but the counts hold {total:,}."
        return Check.failure(name, len(shares), detail)
    claim = "The weights give each corpus its share, and the counts add up to the weighted total."
    return Check.success(name, len(shares), claim)
