"""The jobs that score pairs with the base's model and with the result's."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vocabsmith.checks.check import Check, ReportPart
from vocabsmith.jsonfiles import Json, read_json, write_json, write_record
from vocabsmith.model.loading import explaining_gpu_memory
from vocabsmith.outputs.evaluation.checks import ENOUGH_EXCERPTS, quality_check
from vocabsmith.outputs.evaluation.intervals import Estimate
from vocabsmith.outputs.evaluation.pairs.scoring import load_scorer, outcomes
from vocabsmith.outputs.evaluation.pairs.table import Pairs, read_pairs

_LEAST_CORRELATION = 0.1


def score_pairs(is_reranker: bool, tables: list[Path], source: Path, scored: Path) -> None:
    """Score each table with the base, once for all the results that are compared with it."""
    write_json(scored, {"outcomes": _outcomes(source, list(map(read_pairs, tables)), is_reranker)})


def evaluate_pairs(
    is_reranker: bool,
    names: list[str],
    max_loss: float | None,
    adds_tokens: bool,
    tables: list[Path],
    model: Path,
    scored: Path,
    report_part: Path,
) -> None:
    """Score each table with the result, and hold the change to `max_loss`."""
    read = list(map(read_pairs, tables))
    sides = read_json(scored)["outcomes"], _outcomes(model, read, is_reranker)
    figures = dict(zip(names, map(compared, read, *sides), strict=True))
    checks = []
    if max_loss is not None:
        check = quality_check(figures, max_loss, has_new_tokens=adds_tokens, enough=ENOUGH_EXCERPTS)
        for name, pairs in zip(names, read, strict=True):
            if check.passed and pairs.scores and figures[name]["base"] < _LEAST_CORRELATION:
                reason = (
                    f"max_loss cannot be judged on {name}: even the base's scores hardly follow "
                    f"its numbers ({figures[name]['base']:.2f}). Remove a column of numbers that "
                    "are not scores, and give the pairs that match the highest."
                )
                check = Check.not_run(check.name, reason, is_required=True)
        checks.append(replace(check, name="pair_quality"))
    write_record(report_part, ReportPart(checks, metrics=figures))


@explaining_gpu_memory()
def _outcomes(folder: Path, tables: list[Pairs], is_reranker: bool) -> list[list[float]]:
    model = load_scorer(folder, is_reranker=is_reranker)
    return [outcomes(model, pairs, is_reranker=is_reranker) for pairs in tables]


def compared(pairs: Pairs, before: list[float], after: list[float]) -> Json:
    """Return one table's figure under both models. The loss is a share of the base's figure."""
    from scipy.stats import rankdata

    rows = np.array([before, after, pairs.scores or before]).T

    def figures(some: NDArray[np.float64]) -> list[float]:
        if not pairs.scores:
            return list(some[:, :2].mean(axis=0).tolist())
        # Ranks that are all the same have no correlation.
        with np.errstate(invalid="ignore"):
            return list(np.nan_to_num(np.corrcoef(rankdata(some, axis=0).T)[2, :2]).tolist())

    base, result = figures(rows)

    def loss(drawn: NDArray[np.int64]) -> float:
        old, new = figures(rows[drawn])
        return (old - new) / (abs(base) or 1)

    measure = "Spearman's correlation" if pairs.scores else "the mean reciprocal rank"
    return {
        "excerpts": len(rows),
        "measure": measure,
        "base": base,
        "result": result,
        "loss": asdict(Estimate.of(loss, len(rows))),
    }
