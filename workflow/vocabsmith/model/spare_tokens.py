"""Spare tokens that an edit puts to use, and whether their rows can serve."""

import numpy as np

from vocabsmith.model.rows import ReadRows, in_blocks
from vocabsmith.tokenizer.chat import chat_templates, fixed_chat_texts
from vocabsmith.tokenizer.components import stored_ids
from vocabsmith.tokenizer.id_map import NO_ID, base_ids, new_names, renamings_since
from vocabsmith.tokenizer.renaming import renamed_in
from vocabsmith.tokenizer.roles import role_tokens
from vocabsmith.tokenizer.tokenizer import Tokenizer

_PADDING = {"pad_token"}
NEGLIGIBLE = 0.02
"""A length below this share of a usual one counts as none. Decay and rounding leave about that."""


def put_to_use(base: Tokenizer, result: Tokenizer) -> dict[int, int]:
    """Return the tokens that the steps gave a name, a role or a place in a template.

    Each is given by its id in the result, with its id in the base. One that the base relies on is
    not spare, even if its row is zero. But a token that only padded is, once it gets another job.
    """
    steps = renamings_since(base, result)
    named = {token for step in steps if not step.is_adoption for token in step.former}
    templates = chat_templates(result.config)
    if templates and templates != chat_templates(renamed_in(base.config, new_names(base, result))):
        named |= written_by_chat_template(result)
    old_jobs, jobs, origins = _jobs(base), _jobs(result), base_ids(base, result)
    found = {}
    for token in named.union(jobs).intersection(result.ids):
        if (old := int(origins[result.ids[token]])) == NO_ID:
            continue
        was = base.tokens[old]
        is_promoted = old_jobs.get(was) == _PADDING and not jobs.get(token, set()) <= _PADDING
        if was not in base.referenced_tokens or is_promoted:
            found[result.ids[token]] = old
    return dict(sorted(found.items()))


def written_by_chat_template(tokenizer: Tokenizer) -> set[str]:
    text = "\n".join(fixed_chat_texts(tokenizer.config))
    return {token for token in tokenizer.added_tokens if token in text}


def _jobs(tokenizer: Tokenizer) -> dict[str, set[str]]:
    """Return the jobs of each token that has a role or is put around a text."""
    jobs = {token: {"frame"} for _, token, _ in stored_ids(tokenizer.post_processor, None)}
    for role, token in role_tokens(tokenizer.config).items():
        jobs.setdefault(token, set()).add(role)
    return jobs


def blank_rows(read: ReadRows, rows: int, among: list[int]) -> list[int]:
    """Return those of `among` that are zero or another row's double, or next to it.

    The table has this many `rows`, and `read` gives them.
    """
    if not (among := [row for row in among if row < rows]):
        return []
    own, nearest = read(among).astype(np.float64), np.full(len(among), np.inf)
    lengths, total, squares = (own**2).sum(axis=1), np.zeros(own.shape[1]), 0.0
    for ids in in_blocks(list(range(rows))):
        block = read(ids).astype(np.float64)
        others = (block**2).sum(axis=1)
        apart = lengths[:, None] + others - 2 * own @ block.T
        apart[np.equal.outer(among, ids)] = np.inf
        nearest = np.minimum(nearest, apart.min(axis=1))
        total, squares = total + block.sum(axis=0), squares + others.sum()
    spread = squares / rows - ((total / rows) ** 2).sum()
    is_blank = np.minimum(lengths, nearest) <= NEGLIGIBLE**2 * max(spread, 0)
    return [row for row, blank in zip(among, is_blank, strict=True) if blank]
