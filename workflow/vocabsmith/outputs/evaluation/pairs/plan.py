"""Plan `evaluate.pairs`, and refuse a table or a model that cannot serve."""

from pathlib import Path

from vocabsmith.errors import VocabsmithError, about
from vocabsmith.jsonfiles import Json
from vocabsmith.model.loading import require_torch
from vocabsmith.outputs.evaluation.pairs.table import read_pairs
from vocabsmith.outputs.evaluation.settings import Evaluate
from vocabsmith.outputs.evaluation.tasks import task_in
from vocabsmith.outputs.evaluation.tasks.embedding import Embedding
from vocabsmith.outputs.evaluation.tasks.queries import Reranking
from vocabsmith.outputs.output import ResultPlan
from vocabsmith.reading.names import user_path

_JOBS = "outputs.evaluation.pairs.jobs"
# A reranker reads each query beside ten answers.
_TOKENS_PER_BYTE, _RERANKED_TOKENS_PER_BYTE = 0.5, 5


def plan_pairs(settings: Evaluate, result: ResultPlan) -> None:
    context, first, files = result.context, result.lineage.first_base, result.base.model
    assert first and files, "the config refuses evaluate without a model"
    paths = [context.root / user_path(name) for name in settings.pairs]
    with about(f"tokenizers.{result.name}.evaluate.pairs"):
        require_torch("scoring pairs", "sentence_transformers")
        task = task_in(context.results.root / first.original)
        if not isinstance(task, Embedding | Reranking):
            raise VocabsmithError(
                f"pairs measure embedders and rerankers, and this model's task is {task.name}. "
                "Remove pairs, and name text under test_on."
            )
        read = list(map(read_pairs, paths))
        tables = context.fingerprints(paths, "the table")
    is_reranker, size = (
        isinstance(task, Reranking),
        sum(len("".join(p.firsts + p.seconds)) for p in read),
    )
    shared: Json = {
        "gigabytes": files.gigabytes,
        "tokens": int(size * (_RERANKED_TOKENS_PER_BYTE if is_reranker else _TOKENS_PER_BYTE)),
        "is_heavy": True,
    }
    scored = context.graph.add(
        f"{_JOBS}.score_pairs",
        f"Scoring pairs with the base of {result.name}",
        {"is_reranker": is_reranker},
        {"source": files.stored},
        context={"source": files.folder, "tables": paths},
        user_files=[*files.files, *tables],
        **shared,
    )
    job = context.graph.add(
        f"{_JOBS}.evaluate_pairs",
        f"Scoring pairs with {result.name}",
        {
            "is_reranker": is_reranker,
            "names": _short_names(paths),
            "max_loss": settings.max_loss,
            "adds_tokens": any(step.adds_tokens for step in result.lineage.steps),
        },
        {"model": result.model, "scored": scored / "scored.json"},
        context={"tables": paths},
        user_files=tables,
        **shared,
    )
    result.add_to_report(job, "evaluation", "pairs")
    recorded = zip(settings.pairs, tables, strict=True)
    result.manifest["inputs"]["pairs"] = [{"path": n, "sha256": one.sha256} for n, one in recorded]


def _short_names(paths: list[Path]) -> list[str]:
    """Name the tables by as little of their paths as tells them apart, since a card shows them."""
    for parts in range(1, max(len(path.parts) for path in paths) + 1):
        if len(set(names := ["/".join(path.parts[-parts:]) for path in paths])) == len(paths):
            return names
    raise VocabsmithError("evaluate.pairs names a table twice. Remove one.")
