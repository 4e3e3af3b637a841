"""The job that gathers what the others found into a result's tables, report and manifest."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import yaml

from vocabsmith.checks.check import Check, ReportPart, StepPart
from vocabsmith.checks.examples import Illustrations
from vocabsmith.checks.frequency_check import frequency_check
from vocabsmith.checks.suspicious import suspicious_tokens
from vocabsmith.checks.table_checks import id_map_check, mix_check
from vocabsmith.config.learning import LEARNT
from vocabsmith.config.step_item import StepItem
from vocabsmith.corpus.sample import TrainingEvidence
from vocabsmith.counting.word_files import CountSummary, WordCounts
from vocabsmith.jsonfiles import Json, read_record, write_json
from vocabsmith.pipeline.manifests import fill_in_hashes
from vocabsmith.pipeline.pins import pins_of
from vocabsmith.report.arrow_tables import TokenTable
from vocabsmith.report.card import write_card
from vocabsmith.report.page import write_report_page
from vocabsmith.report.sections import FeatureReports, FinishedResult
from vocabsmith.report.summary import FORMAT_VERSION, Report
from vocabsmith.tokenizer.loading import reload_tokenizer


def write_report(
    name: str,
    folder: str,
    planned: Json,
    locked: Json,
    places: list[list[str]],
    is_closed: bool,
    shares: list[tuple[str, float]],
    base: Path | None,
    result: Path,
    ancestor: Path | None,
    outcomes: list[Path],
    words: WordCounts | None,
    base_frequencies: Path | None,
    frequencies: Path | None,
    evidence: list[Path],
    report_parts: list[Path],
    illustrations: Path,
    hashes: list[Path],
    base_report: Path | None,
    page: Path,
    report: Path,
    manifest: Path,
    lock: Path,
    card: Path,
    tables: list[Path],
) -> None:
    """Write a result's tables and check them; then write its report, manifest, lock and model card.

    `planned` is the manifest so far, and `locked` the lock. `places` says where each part's metrics
    go.
    """
    steps = [read_record(outcome, StepPart) for outcome in outcomes]
    table = TokenTable(
        reload_tokenizer(result),
        reload_tokenizer(base) if base else None,
        np.load(frequencies) if frequencies else None,
        np.load(base_frequencies) if base_frequencies else None,
        {token: reason for step in steps for token, reason in step.reasons.items()},
    )
    own = ReportPart(metrics={"changes": table.changes()})
    corpus = own.metrics["corpus"] = planned["settings"].get("corpus")
    own.metrics["test_on"] = [c for c in planned["settings"]["test_on"] if c != corpus]
    table.write(tables)
    written = {file.stem: file for file in tables}
    if table.base is not None:
        own.checks.append(id_map_check(written["id_map"], table.base, table.result))
    if words:
        corpora = [read_record(file, TrainingEvidence) for file in evidence]
        counts, weights = written["frequencies"], words.summary.weights
        own.checks.append(frequency_check(counts, table.result, words.table(), corpora, weights))
        if len(shares) > 1:
            own.checks.append(mix_check(words.table(), words.summary, dict(shares)))
            own.metrics["mix"] = _mix_figures(words.summary, dict(shares))
        learnt = {t for step in steps for t, why in step.reasons.items() if why.startswith(LEARNT)}
        if learnt and table.counts is not None:
            found = suspicious_tokens(table.result, learnt, words.table(), table.counts)
            own.metrics["suspicious"] = found
    if base_report and not (parent := read_record(base_report, Report)).passed:
        detail = f"Its base, {parent.name}, failed its own checks."
        own.checks.append(Check.failure("base_passed", 1, detail))
    parts: list[tuple[list[str], ReportPart]]
    parts = [([], step) for step in steps]
    parts += zip(places, (read_record(file, ReportPart) for file in report_parts), strict=True)
    gathered = Report.of(name, [*parts, ([], own), (["samples"], ReportPart())])
    older = table.base if ancestor == base else reload_tokenizer(ancestor) if ancestor else None
    for feature in FeatureReports(gathered.metrics):
        gathered.metrics.update(
            feature.late_metrics(FinishedResult(table.result, older, words, is_closed))
        )
    fill_in_hashes(planned["inputs"], hashes)
    content = _manifest(name, planned, words)
    write_json(report, asdict(gathered))
    write_json(manifest, content)
    locked["pins"] = pins_of(planned["inputs"], planned["libraries"])
    lock.write_bytes(yaml.safe_dump(locked, sort_keys=False, allow_unicode=True).encode())
    drawn = read_record(illustrations, Illustrations)
    write_report_page(page, gathered, content, table, drawn, folder)
    chain = [StepItem.model_validate(step).settings for step in planned["settings"]["steps"]]
    place = f"{folder}/model" if not Path(folder).is_absolute() else f"{name}/model"
    write_card(card, name, place, chain, gathered.metrics, from_entry=bool(base_report))


def _mix_figures(summary: CountSummary, shares: dict[str, float]) -> Json:
    """Return each member's share by weight and by size, and what its counts were multiplied by."""
    totals = summary.totals or []
    return {
        member: {
            "weight": share / sum(shares.values()),
            "size": words / (sum(totals) or 1),
            "words": words,
            "factor": factor,
        }
        for (member, share), words, factor in zip(
            shares.items(), totals, summary.weights or [], strict=False
        )
    }


def _manifest(name: str, planned: Json, words: WordCounts | None) -> Json:
    manifest = {"format_version": FORMAT_VERSION, "name": name, **planned}
    if words:
        weights = {"mix_weights": words.summary.weights} if words.summary.weights else {}
        manifest["counting"] = {"method": words.summary.method, **weights}
    return manifest
