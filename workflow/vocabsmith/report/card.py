"""A result's model card, and the code that loads the result."""

import json
import re
from pathlib import Path, PurePath
from typing import Any

from vocabsmith.config.entry import StepItem
from vocabsmith.jsonfiles import Json
from vocabsmith.locating import may_be_hub_id
from vocabsmith.model.card import front_matter, licences_of
from vocabsmith.reading.names import user_path
from vocabsmith.report.costs import Costs
from vocabsmith.report.rendering import render, visible

_LONGEST_SETTINGS = 300


def write_card(
    target: Path,
    name: str,
    folder: str,
    steps: list[StepItem],
    metrics: Json,
    *,
    from_entry: bool = False,
) -> None:
    """`folder` is where the model will be. A card is for sharing, so it shows no other path."""
    weights = metrics.get("weights", {})
    render(
        "card.md",
        target,
        front_matter=front_matter(weights.get("card", {})),
        name=name,
        licences=[_quoted(one) for one in licences_of(weights.get("card", {}))],
        steps=[(item.settings.kind, _settings(item)) for item in steps],
        metrics=metrics,
        costs=Costs(metrics),
        code=model_code(folder, weights),
        quoted=_quoted,
        from_entry=from_entry,
    )


def model_code(folder: str, weights: Json) -> str:
    place, loader = _literal(folder), weights.get("loader")
    if loader not in ("AutoTokenizer", "AutoProcessor", None):
        return f"from sentence_transformers import {loader}\n\nmodel = {loader}({place})"
    name, auto_class = (
        "processor" if loader == "AutoProcessor" else "tokenizer",
        weights.get("auto_class"),
    )
    return (
        f"from transformers import {auto_class}, {loader}\n\n"
        f"{name} = {loader}.from_pretrained({place})\n"
        f"model = {auto_class}.from_pretrained({place})"
    )


def loading_code(folder: str, metrics: Json, has_dropped_ids: bool) -> str:
    """For the result in `folder`, with its model if it has one."""
    if weights := metrics.get("weights"):
        return model_code(f"{folder}/model", weights)
    lines = ["from transformers import AutoTokenizer", ""]
    lines.append(f"tokenizer = AutoTokenizer.from_pretrained({_literal(f'{folder}/tokenizer')})")
    if has_dropped_ids:
        dropped = _literal(f"{folder}/tokenizer/dropped_ids.json")
        lines = ["import json", *lines, f"suppress_tokens = json.load(open({dropped}))"]
    return "\n".join(lines)


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _settings(item: StepItem) -> str:
    given = item.settings.model_dump(exclude_defaults=True)
    for key in given.keys() & {"tokenizer", "chat_template"}:
        is_inline = "{{" in given[key] or "{%" in given[key]
        is_on_hub = key == "tokenizer" and may_be_hub_id(given[key])
        if not is_inline and (user_path(given[key]).exists() or not is_on_hub):
            given[key] = PurePath(given[key]).name
    text = json.dumps(given, ensure_ascii=False) if given else ""
    return text if len(text) <= _LONGEST_SETTINGS else f"{text[:_LONGEST_SETTINGS]}…"


def _quoted(value: Any) -> str:
    """A Markdown code span, so that a user's text stays text."""
    text = visible(str(value))
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
