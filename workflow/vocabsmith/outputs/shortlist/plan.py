"""Plan `shortlist`: the commonest ids, as a draft vocabulary for speculative decoding."""

from vocabsmith.errors import about
from vocabsmith.model.loading import require_torch
from vocabsmith.outputs.output import ResultPlan
from vocabsmith.outputs.shortlist.settings import ShortlistEntry


def plan(entry: ShortlistEntry, result: ResultPlan) -> None:
    if (settings := entry.shortlist) is None:
        return
    from vocabsmith.outputs.shortlist.ranking import refuse_large_size

    require_torch("shortlist")
    first = result.lineage.first_base
    size = first.size if first else None
    for step in result.lineage.steps:
        size = step.size_after(size)
    if size:
        with about(f"tokenizers.{result.name}.shortlist"):
            refuse_large_size(settings.size, size)
    job = result.context.graph.add(
        "outputs.shortlist.jobs.write_shortlist",
        f"Writing the shortlist of {result.name}",
        {"settings": settings, "multiple": entry.pad_to_multiple_of},
        {
            "original": first.original if first else None,
            "first": result.lineage.first,
            "result": result.tokenizer,
            "model": result.untuned_model or result.model,
            "frequencies": result.frequencies,
            "samples": result.corpora.held_out(),
        },
        is_heavy=True,
    )
    result.published["shortlist"] = job / "shortlist"
    result.add_to_report(job, "shortlist")
