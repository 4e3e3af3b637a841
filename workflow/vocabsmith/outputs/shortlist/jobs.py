"""The job that writes a shortlist, checks it and measures it."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from vocabsmith.checks.check import ReportPart
from vocabsmith.corpus.sample import read_samples
from vocabsmith.errors import about
from vocabsmith.jsonfiles import read_json, write_record
from vocabsmith.limits import padded
from vocabsmith.model.config_ids import stated_rows
from vocabsmith.model.files import CONFIG
from vocabsmith.outputs.shortlist.checks import shortlist_checks
from vocabsmith.outputs.shortlist.ranking import Ranking, TargetModel, measure, save_shortlist
from vocabsmith.outputs.shortlist.settings import Shortlist
from vocabsmith.tokenizer.loading import reload_tokenizer


def write_shortlist(
    settings: Shortlist,
    multiple: int | None,
    original: Path | None,
    first: Path,
    result: Path,
    model: Path | None,
    frequencies: Path,
    samples: list[Path],
    shortlist: Path,
    report_part: Path,
) -> None:
    """Write, check and measure the list. `original` has the configs of the tokenizer `first`."""
    tokenizer, counts = reload_tokenizer(result), np.load(frequencies)
    target = TargetModel.of(original, reload_tokenizer(first), tokenizer)
    if model:
        target = replace(target, rows=stated_rows(read_json(model / CONFIG))[0])
    elif multiple:
        target = replace(target, rows=padded(len(tokenizer), multiple))
    ranking = Ranking(tokenizer, counts, target)
    with about("shortlist"):
        ids = ranking.shortlist(settings.size)
    save_shortlist(ids, target.rows, shortlist)
    figures = measure(ranking, shortlist, read_samples(samples))
    checks = shortlist_checks(shortlist, settings, tokenizer, counts, target)
    write_record(report_part, ReportPart.of(figures, *checks))
