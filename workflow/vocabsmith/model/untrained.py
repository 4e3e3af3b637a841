"""Find the tokens whose rows were never trained, after Magikarp (arXiv 2405.05417).

Training pushes the output rows of all tokens that never occur the same way, so they end up side by
side. Their input rows get no push at all: they stay as they were made, or decay to nothing.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128_intdigest

from vocabsmith.model.config_ids import needed_tokens
from vocabsmith.model.folder import ModelFolder
from vocabsmith.model.rows import ROWS_PER_BLOCK
from vocabsmith.model.spare_tokens import NEGLIGIBLE, written_by_chat_template
from vocabsmith.tokenizer.tokenizer import Tokenizer

_RESERVED_NAME = re.compile(r"(?i)[<\[].*(unused|reserved).*[>\]]")
_NOT_IN_UTF8 = (0xC0, 0xC1, *range(0xF5, 0x100))
# In a narrower table, rows point the same way by chance.
_LEAST_WIDTH = 8
_LEAST_GROUP, _SEARCHED_ROWS = 5, 1024
# Cosine distances from a group's centre, as shares of the median row's. In the published models
# tried, known unused rows lie within 0.3 of their centre, and trained rows beyond 0.1 of it.
_WIDEST_GROUP, _NEAR, _SLACK = 0.35, 0.1, 1.35
# Trained tokens, such as " 20%" and " 25%", can lie 0.04 apart.
_TIGHT = 0.005


def untrained_ids(model: ModelFolder, tokenizer: Tokenizer) -> list[int]:
    """Return the ids whose rows were never trained. One table is in memory at a time.

    Tokens that the model is given but never writes, such as [CLS], look untrained and are not.
    So those with a role or a place in the configs are left out.
    """
    tables = model.matrices
    blank = _blank_rows(tables[0].read(), tokenizer)
    unwritten = _unwritten_rows(tables[-1].read(), tokenizer)
    configs = model.configs
    used = tokenizer.referenced_tokens.union(
        needed_tokens([configs.model, configs.generation], tokenizer, configs.declared)
    )
    in_chats = {tokenizer.ids[token] for token in written_by_chat_template(tokenizer)}
    found = (blank | (unwritten - in_chats)).difference(tokenizer.dropped_ids)
    return sorted(i for i in found if i < len(tokenizer) and tokenizer.tokens[i] not in used)


def _blank_rows(values: NDArray[Any], tokenizer: Tokenizer) -> set[int]:
    """Return the input rows that are next to nothing, or copies of another."""
    norms = _norms(values)
    found = set(np.flatnonzero(~(norms > NEGLIGIBLE * np.nanmedian(norms))).tolist())
    copies = defaultdict(list)
    for token_id, row in enumerate(values[: len(tokenizer)]):
        copies[xxh3_128_intdigest(row.tobytes())].append(token_id)
    for first, *others in copies.values():
        # The first may be a trained token, from whose row the others were started.
        found.update(others, [first] if others and _is_spare(first, tokenizer) else [])
    return found


def _unwritten_rows(values: NDArray[Any], tokenizer: Tokenizer) -> set[int]:
    """Return the output rows that lie with those of tokens that cannot have occurred."""
    if values.shape[1] < _LEAST_WIDTH:
        return set()
    norms = _norms(values)
    is_found = ~(norms > NEGLIGIBLE * np.nanmedian(norms))
    is_sound = ~is_found & np.isfinite(norms)

    def directions(ids: NDArray[np.int64]) -> NDArray[np.float32]:
        return np.asarray(values[ids].astype(np.float32) / norms[ids, None])

    def gather_around(group: NDArray[np.int64], widest: float) -> None:
        # The median passes over reserved tokens that were trained after all.
        centre = np.median(directions(group), axis=0)
        with np.errstate(all="ignore"):
            distances = 1 - _products(values, centre / np.linalg.norm(centre)) / norms
            distances /= np.median(distances[is_sound])
        if (radius := np.median(distances[group])) < widest:
            is_found[distances < max(_NEAR, _SLACK * radius)] = True

    for known in _known_unused(tokenizer, len(values)):
        group = np.array([i for i in known if i < len(values) and is_sound[i]], np.int64)
        if len(group) >= _LEAST_GROUP:
            gather_around(group, _WIDEST_GROUP)
    if (others := np.flatnonzero(is_sound & ~is_found)).size < _LEAST_GROUP:
        return set(np.flatnonzero(is_found).tolist())
    # Many vocabularies have no token that is known to be unused. Their untrained rows still stand
    # out as a tight group near the mean.
    mean = values.mean(axis=0, dtype=np.float64, where=is_sound[:, None]).astype(np.float32)
    from_mean = (norms**2 - 2 * _products(values, mean))[others]
    searched = others[np.argsort(from_mean, kind="stable")[:_SEARCHED_ROWS]]
    apart = 1 - directions(searched) @ directions(searched).T
    usual = np.median(apart)
    for token_id, distances in zip(searched, apart, strict=True):
        group = searched[distances < _TIGHT * usual]
        if len(group) >= _LEAST_GROUP and not is_found[token_id]:
            gather_around(group, _TIGHT)
    return set(np.flatnonzero(is_found).tolist())


def _known_unused(tokenizer: Tokenizer, rows: int) -> Iterator[list[int]]:
    """Yield each group of rows that no text should have used. They may have been made apart."""
    yield list(range(len(tokenizer), rows))
    yield [i for i, token in enumerate(tokenizer.tokens) if _RESERVED_NAME.fullmatch(token)]
    if alphabet := tokenizer.byte_alphabet:
        yield [tokenizer.ids[alphabet[b]] for b in _NOT_IN_UTF8 if alphabet[b] in tokenizer.ids]


def _is_spare(token_id: int, tokenizer: Tokenizer) -> bool:
    token = tokenizer.tokens[token_id]
    return token in tokenizer.added_tokens or bool(_RESERVED_NAME.fullmatch(token))


def _blocks(values: NDArray[Any]) -> Iterator[NDArray[np.float32]]:
    for start in range(0, len(values), ROWS_PER_BLOCK):
        yield values[start : start + ROWS_PER_BLOCK].astype(np.float32, copy=False)


def _norms(values: NDArray[Any]) -> NDArray[np.float32]:
    return np.concatenate([np.linalg.norm(block, axis=1) for block in _blocks(values)])


def _products(values: NDArray[Any], vector: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.concatenate([block @ vector for block in _blocks(values)])
