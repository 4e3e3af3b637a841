"""Score pairs with sentence-transformers, so that a figure is the one that its users get."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import nlargest
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from vocabsmith.errors import VocabsmithError, one_line
from vocabsmith.outputs.evaluation.pairs.table import Pairs
from vocabsmith.outputs.evaluation.tasks.task import WORD
from vocabsmith.progress import progress_bar
from vocabsmith.tokenizer.named_classes import quietly

Scores: TypeAlias = tuple[dict[int, float], NDArray[np.float32]]
"""For one query: the score of each right answer, and those of the wrong ones that may beat it."""

_WRONG_ANSWERS = 9
_CHUNK = 512


def load_scorer(folder: Path, *, is_reranker: bool) -> Any:
    import sentence_transformers as library

    loader = library.CrossEncoder if is_reranker else library.SentenceTransformer
    try:
        with quietly():
            safe = {"use_safetensors": True}
            return loader(str(folder), local_files_only=True, model_kwargs=safe)
    except (ImportError, OSError, TypeError, ValueError) as error:
        reason = one_line(error)[:300]
        raise VocabsmithError(f"{loader.__name__} cannot load {folder}: {reason}") from None


def outcomes(model: Any, pairs: Pairs, *, is_reranker: bool) -> list[float]:
    """Return a number for each pair: the model's score, or else its answer's reciprocal rank."""
    rows = list(zip(pairs.firsts, pairs.seconds, strict=True))
    if pairs.scores and is_reranker:
        return list(_in_chunks(model.predict, rows).tolist())
    if pairs.scores:
        vectors = (_in_chunks(model.encode, texts) for texts in (pairs.firsts, pairs.seconds))
        return list(model.similarity_pairwise(*vectors).tolist())
    answers = {text: at for at, text in enumerate(dict.fromkeys(pairs.seconds))}
    right = defaultdict(set)
    for query, answer in rows:
        right[query].add(answers[answer])
    rank = _reranked if is_reranker else _retrieved
    scored = dict(zip(right, rank(model, right, list(answers)), strict=True))
    # A tie counts against the model, or one that tells no texts apart would be perfect.
    return [
        1 / (1 + int((wrong >= own[answers[answer]]).sum()))
        for query, answer in rows
        for own, wrong in [scored[query]]
    ]


def _retrieved(model: Any, right: dict[str, set[int]], answers: list[str]) -> Iterator[Scores]:
    """Score each query against all answers."""
    documents = _in_chunks(model.encode_document, answers)
    for vector, own in zip(
        _in_chunks(model.encode_query, list(right)), right.values(), strict=True
    ):
        scores = model.similarity(vector, documents)[0].numpy()
        found = {at: float(scores[at]) for at in own}
        wrong = np.delete(scores, list(own))
        yield found, wrong[wrong >= min(found.values())]


def _reranked(model: Any, right: dict[str, set[int]], answers: list[str]) -> Iterator[Scores]:
    """Score each query against its answers and the wrong ones that share most words with it."""
    words, lists = [set(WORD.findall(text.lower())) for text in answers], []
    for query, own in right.items():
        asked = set(WORD.findall(query.lower()))
        shared = {at: len(asked & held) for at, held in enumerate(words) if at not in own}
        lists.append([*own, *nlargest(_WRONG_ANSWERS, shared, key=shared.__getitem__)])
    inputs = [(query, answers[at]) for query, some in zip(right, lists, strict=True) for at in some]
    scores = np.split(_in_chunks(model.predict, inputs), np.cumsum(list(map(len, lists)))[:-1])
    for own, some, found in zip(right.values(), lists, scores, strict=True):
        yield dict(zip(some[: len(own)], found.tolist(), strict=False)), found[len(own) :]


def _in_chunks(run: Any, inputs: list[Any]) -> Any:
    parts = []
    with progress_bar("Scoring pairs", total=len(inputs), unit=" texts") as bar:
        for start in range(0, len(inputs), _CHUNK):
            parts.append(run(inputs[start : start + _CHUNK], show_progress_bar=False))
            bar.update(len(parts[-1]))
    return np.concatenate(parts)
