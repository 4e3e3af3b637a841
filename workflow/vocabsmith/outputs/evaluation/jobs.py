"""The job that measures a model against its base."""

from pathlib import Path

from vocabsmith.checks.check import ReportPart
from vocabsmith.corpus.sample import Samples
from vocabsmith.jsonfiles import write_record
from vocabsmith.model.scoring import JUDGED_EVERY
from vocabsmith.outputs.evaluation.checks import ENOUGH_EXCERPTS, quality_check
from vocabsmith.outputs.evaluation.evaluate import evaluate
from vocabsmith.outputs.evaluation.settings import Evaluate
from vocabsmith.tokenizer.loading import reload_tokenizer


def evaluate_model(
    settings: Evaluate,
    members: dict[str, list[str]],
    corpus: str | None,
    is_tuned: bool,
    source: Path,
    base: Path,
    result: Path,
    model: Path,
    samples: list[Path],
    report_part: Path,
) -> None:
    """Measure both models, on none of the text that tuning was judged on; check `max_loss`."""
    texts, checks = Samples.read(members, samples, corpus), []
    for name in members[corpus] if corpus and is_tuned else ():
        del texts.texts[name][::JUDGED_EVERY]
    before, after = reload_tokenizer(base), reload_tokenizer(result)
    figures = evaluate(source, model, before, after, settings, texts)
    if settings.max_loss is not None:
        has_new_tokens = bool(after.ids.keys() - before.ids.keys()) and not after.dropped_ids
        limited = figures.get("corpora", {}) | ({corpus: figures} if corpus else {})
        enough = min(settings.excerpts or ENOUGH_EXCERPTS, ENOUGH_EXCERPTS)
        if not is_tuned and after.ids.keys() == before.ids.keys():
            enough = 0  # Only ids moved, which other checks show to cost nothing.
        checks.append(
            quality_check(limited, settings.max_loss, has_new_tokens=has_new_tokens, enough=enough)
        )
    write_record(report_part, ReportPart.of(figures, *checks))
