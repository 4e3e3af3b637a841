"""A result's model card."""

import json
from pathlib import Path

from vocabsmith.config.step import StepSettings
from vocabsmith.jsonfiles import Json
from vocabsmith.report.rendering import render
from vocabsmith.report.sections import FeatureReports

_LONGEST_SETTINGS = 300


def write_card(
    target: Path,
    name: str,
    folder: str,
    steps: list[StepSettings],
    metrics: Json,
    *,
    from_entry: bool = False,
) -> None:
    """Write the README of the model in `folder`. A card is shared, so it shows no other path.

    It is empty if the result has no model. `from_entry` says that the base is another entry.
    """
    reports = FeatureReports(metrics)
    if not (model := reports.model_facts):
        target.touch()
        return
    render(
        "card.md",
        target,
        name=name,
        steps=[(step.kind, _settings(step)) for step in steps],
        metrics=metrics,
        reports=reports,
        model=model,
        folder=folder,
        from_entry=from_entry,
    )


def _settings(step: StepSettings) -> str:
    text = json.dumps(given, ensure_ascii=False) if (given := step.for_sharing()) else ""
    return text if len(text) <= _LONGEST_SETTINGS else f"{text[:_LONGEST_SETTINGS]}…"
