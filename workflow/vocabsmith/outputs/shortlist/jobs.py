"""The job that writes a shortlist, checks it and measures it."""

from pathlib import Path

import numpy as np

from vocabsmith.checks.check import ReportPart
from vocabsmith.corpus.sample import read_samples
from vocabsmith.errors import about
from vocabsmith.jsonfiles import write_record
from vocabsmith.outputs.shortlist.checks import shortlist_checks
from vocabsmith.outputs.shortlist.ranking import Ranking, TargetModel, measure, save_shortlist
from vocabsmith.outputs.shortlist.settings import Shortlist
from vocabsmith.tokenizer.loading import reload_tokenizer


def write_shortlist(
    settings: Shortlist,
    original: Path | None,
    first: Path,
    result: Path,
    frequencies: Path,
    samples: list[Path],
    shortlist: Path,
    report_part: Path,
) -> None:
    """Write, check and measure the list. `original` has the configs of the tokenizer `first`."""
    tokenizer, counts = reload_tokenizer(result), np.load(frequencies)
    target = TargetModel.of(original, reload_tokenizer(first), tokenizer)
    ranking = Ranking(tokenizer, counts, target)
    with about("shortlist"):
        ids = ranking.shortlist(settings.size)
    save_shortlist(ids, target.rows, shortlist)
    figures = measure(ranking, shortlist, read_samples(samples))
    checks = shortlist_checks(shortlist, settings, tokenizer, counts, target)
    write_record(report_part, ReportPart.of(figures, *checks))
