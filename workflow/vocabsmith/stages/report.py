"""Gather what the other jobs found into a result's tables, report and manifest."""

from importlib.metadata import PackageNotFoundError, version

from vocabsmith.cache.entry import Stored
from vocabsmith.cache.task import Task
from vocabsmith.checks.list_checks import list_coverage
from vocabsmith.jsonfiles import Json, write_json
from vocabsmith.report.page import write_report_page
from vocabsmith.report.tables import TokenTable
from vocabsmith.stages.stored_counts import frequencies_in, words_in
from vocabsmith.stages.stored_vocabulary import reasons_in, vocabulary_in

FORMAT_VERSION = 1
_LIBRARIES = ("vocabsmith", "tokenizers", "transformers", "datasets", "pyarrow", "numpy", "torch")
_NOTE_ROLES = ("samples", "steps", "assessment", "weights", "calibration", "evaluation", "datasets")
_CHECK_ROLES = ("assessment", "model_checks", "evaluation", "datasets")


def run(task: Task) -> Json:
    table, assessment = _token_table(task), task.input("assessment").facts
    checks = [check for stored in _all(task, _CHECK_ROLES) for check in stored.facts["checks"]]
    if (parent := task.optional_input("parent")) and not parent.facts["passed"]:
        detail = f"Its base, {parent.facts['name']}, failed its own checks."
        checks.append({"name": "base_passed", "passed": False, "samples": 1, "detail": detail})
    notes = [note for stored in _all(task, _NOTE_ROLES) for note in stored.facts.get("notes", [])]
    report = {
        "format_version": FORMAT_VERSION,
        "name": task.settings["name"],
        "passed": not any(check["passed"] is False for check in checks),
        "checks": checks,
        "notes": list(dict.fromkeys(notes)),
        "metrics": assessment["metrics"] | _other_metrics(task, table),
    }
    manifest = _manifest(task)
    table.write(task.output)
    write_json(task.output / "report.json", report)
    write_json(task.output / "manifest.json", manifest)
    page = task.output / "report.html"
    write_report_page(page, report, manifest, table, assessment, task.settings["folder"])
    return {**report, "settings": manifest["settings"]}


def _all(task: Task, roles: tuple[str, ...]) -> list[Stored]:
    return [stored for role in roles for stored in task.inputs(role)]


def _token_table(task: Task) -> TokenTable:
    base, steps = task.optional_input("base"), task.inputs("steps")
    counts, base_counts = map(task.optional_input, ("frequencies", "base_frequencies"))
    return TokenTable(
        result=vocabulary_in(task.input("result")),
        base=vocabulary_in(base) if base else None,
        counts=frequencies_in(counts) if counts else None,
        base_counts=frequencies_in(base_counts) if base_counts else None,
        reasons={token: why for step in steps for token, why in reasons_in(step).items()},
    )


def _other_metrics(task: Task, table: TokenTable) -> Json:
    def figures(stored: Stored) -> Json:
        return {key: value for key, value in stored.facts.items() if key not in ("checks", "notes")}

    settings = task.settings
    samples = map(figures, task.inputs("samples"))
    metrics: Json = {
        "changes": table.changes(),
        "samples": dict(zip(settings["corpora"], samples, strict=True)),
    }
    for role in ("weights", "calibration", "evaluation"):
        if stored := task.optional_input(role):
            metrics[role] = figures(stored)
    if datasets := task.inputs("datasets"):
        metrics["datasets"] = dict(zip(settings["datasets"], map(figures, datasets), strict=True))
    if changed := [
        w for s in task.inputs("steps") for w in s.facts["step"].get("changed_words", [])
    ]:
        metrics["changed_words"] = changed
    if settings["is_closed_list"] and (words := task.optional_input("words")):
        metrics["list_coverage"] = list_coverage(table.result, words_in(words))
    return metrics


def _manifest(task: Task) -> Json:
    manifest = {"format_version": FORMAT_VERSION, "name": task.settings["name"]}
    manifest |= task.settings["manifest"]
    downloads = dict(zip(task.settings["urls"], task.inputs("downloads"), strict=True))
    for corpus in manifest["inputs"]["corpora"].values():
        for source in corpus.get("files", []):
            if "download" in source:
                source["sha256"] = downloads[source.pop("download")].facts["sha256"]
    if words := task.optional_input("words"):
        manifest["counting"] = {"method": words.facts["method"]}
        if words.facts["weights"]:
            manifest["counting"]["mix_weights"] = words.facts["weights"]
    return manifest | {"libraries": {name: _version(name) for name in _LIBRARIES}}


def _version(library: str) -> str | None:
    try:
        return version(library)
    except PackageNotFoundError:
        return None
