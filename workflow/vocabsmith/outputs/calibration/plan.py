"""Plan `calibrate`: tune the model that `weights` wrote, and publish that in its place."""

from vocabsmith.model.loading import require_torch
from vocabsmith.outputs.calibration.refusals import refuse_before_download, refuse_uncalibratable
from vocabsmith.outputs.calibration.settings import CalibrationEntry
from vocabsmith.outputs.model.plan import add_model_job, plan_checks
from vocabsmith.outputs.output import ResultPlan

# Enough text for the tokens asked for, however well the tokenizer compresses it.
_BYTES_PER_TOKEN = 16


def plan(entry: CalibrationEntry, result: ResultPlan) -> None:
    if not ((settings := entry.calibrate) and (files := result.base.model)):
        return
    require_torch("calibrate")
    refuse_uncalibratable(result.base.model_config, str(entry.base))
    if settings.tune == "model" and not result.context.is_on_cluster:
        refuse_before_download(result.base.model_config, files.gigabytes * 1e9)
    job = add_model_job(
        result,
        "outputs.calibration.jobs.calibrate_model",
        "Calibrating",
        {"settings": settings},
        {
            "samples": list(result.corpora.for_model().own_paths.values()),
            "training_samples": result.corpora.training(
                max(settings.tokens * _BYTES_PER_TOKEN, 10**6)
            ),
        },
        tokens=round(settings.tokens * (1 + settings.replay)),
    )
    result.untuned_model, result.model = result.model, job / "calibrated"
    result.add_to_report(job, "calibration")
    plan_checks(entry, result)
