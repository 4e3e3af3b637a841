"""The job that tunes a model."""

from itertools import filterfalse
from pathlib import Path

from vocabsmith.checks.check import ReportPart
from vocabsmith.corpus.sample import read_samples, taking_turns
from vocabsmith.corpus.unseen import cut_into_passages
from vocabsmith.jsonfiles import write_record
from vocabsmith.model.scoring import JUDGED_EVERY
from vocabsmith.outputs.calibration.calibrate import calibrate
from vocabsmith.outputs.calibration.settings import Calibrate
from vocabsmith.tokenizer.loading import reload_tokenizer

_SPARED_EVERY = 10


def calibrate_model(
    settings: Calibrate,
    source: Path,
    base: Path,
    result: Path,
    model: Path,
    training_samples: list[Path],
    samples: list[Path],
    calibrated: Path,
    report_part: Path,
) -> None:
    """Tune `model` on `training_samples`, and judge the outcome on a share of `samples`."""
    training = read_samples(training_samples)
    judged = taking_turns(read_samples([sample])[::JUDGED_EVERY] for sample in samples)
    if not judged:
        # With nothing held out, it is judged on passages that it is not tuned on.
        passages = [passage for text in training for passage in cut_into_passages(text)]
        judged = passages[1::_SPARED_EVERY]
        training = list(filterfalse(set(judged).__contains__, passages))
    tokenizers = reload_tokenizer(base), reload_tokenizer(result)
    figures = calibrate(model, *tokenizers, settings, training, judged, calibrated, source)
    write_record(report_part, ReportPart.of(figures))
