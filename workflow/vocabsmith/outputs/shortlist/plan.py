"""`shortlist`: the commonest ids, as a draft vocabulary for speculative decoding."""

from pathlib import Path

from vocabsmith.checks.check import ReportPart
from vocabsmith.config.outputs import Shortlist
from vocabsmith.config.reorder import Reorder
from vocabsmith.corpus.sample import read_samples
from vocabsmith.errors import about
from vocabsmith.jsonfiles import write_record
from vocabsmith.model.config_ids import TargetModel
from vocabsmith.model.loading import require_torch
from vocabsmith.outputs.output import Materials, Output, Planned


class DraftVocabulary(Output):
    def plan(self, materials: Materials) -> Planned:
        if (settings := materials.entry.shortlist) is None:
            return Planned()
        from vocabsmith.outputs.shortlist.ranking import refuse_large_size

        require_torch("shortlist")
        origin = materials.origin
        sizing = [step for step in origin.steps if not isinstance(step, Reorder)]
        if size := getattr(sizing[-1], "size", None) if sizing else origin.model.tokens:
            with about(f"tokenizers.{materials.name}.shortlist"):
                refuse_large_size(settings.size, size)
        job = materials.context.graph.add(
            "outputs.shortlist.plan.write_shortlist",
            f"Writing the shortlist of {materials.name}",
            {"settings": settings, "target": origin.model},
            {
                "first": origin.tokenizer,
                "result": materials.tokenizers["result"],
                "frequencies": materials.frequencies,
                "samples": materials.samples("held_out", None),
            },
            is_heavy=True,
        )
        return Planned(
            {"shortlist": job / "shortlist"}, [(["shortlist"], job / "report_part.json")]
        )


def write_shortlist(
    settings: Shortlist,
    target: TargetModel,
    first: Path,
    result: Path,
    frequencies: Path,
    samples: list[Path],
    shortlist: Path,
    report_part: Path,
) -> None:
    import numpy as np

    from vocabsmith.outputs.shortlist import ranking as drafting
    from vocabsmith.outputs.shortlist.checks import shortlist_checks
    from vocabsmith.tokenizer.loading import reload_tokenizer

    tokenizer, counts = reload_tokenizer(result), np.load(frequencies)
    target = drafting.target_after(target, reload_tokenizer(first), tokenizer)
    ranking = drafting.Ranking(tokenizer, counts, target)
    with about("shortlist"):
        ids = ranking.shortlist(settings.size)
    drafting.save_shortlist(ids, target.rows, shortlist)
    figures = drafting.measure(ranking, shortlist, read_samples(samples))
    checks = shortlist_checks(shortlist, settings, tokenizer, counts, target)
    write_record(report_part, ReportPart.of(figures, *checks))
