"""Which column holds the documents, and what kind they are."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from vocabsmith.config.corpus import Content, Corpus
from vocabsmith.corpus.rows import CorpusFile
from vocabsmith.corpus.sources import CONTENT_BY_NAME, declared_content
from vocabsmith.errors import VocabsmithError, suggestion
from vocabsmith.jsonfiles import Json
from vocabsmith.reading.tables import folded

_OTHER_TEXT_NAMES = ("content", "contents", "body", "document", "sentence", "story", "article")
_BESIDE_CHATS = {
    **dict.fromkeys(("tools", "functions"), "tools"),
    **dict.fromkeys(("system", "system_prompt"), "system"),
    "documents": "documents",
}
_METADATA = re.compile(
    r"(.*[_ .-])?(id|idx|index|key|uuid|url|label|lang|language|date|time|timestamp|source|split"
    r"|path|category|role)|unnamed: \d+|__.*__|"
)


def expected_names(settings: Corpus) -> list[tuple[str, ...]]:
    """List the folded names to look for, in tiers from the most to the least obvious."""
    if settings.column:
        return [(folded(settings.column),)]
    tiers: dict[Content, list[tuple[str, ...]]] = {
        "text": [("text",)],
        "messages": [tuple(name for name, kind in CONTENT_BY_NAME.items() if kind == "messages")],
        "input_ids": [("input_ids",)],
    }
    if settings.content in ("messages", "input_ids"):
        return tiers[settings.content]
    if settings.turns:
        return tiers["messages"] + tiers["text"]
    others = [] if settings.content else tiers["messages"] + tiers["input_ids"]
    return [*tiers["text"], *others, _OTHER_TEXT_NAMES]


def choose_column(
    names: Sequence[str], sample: Callable[[str], list[Any]], file: CorpusFile
) -> list[str]:
    """Find the column of documents: its name, then the keys that lead into it.

    `sample` gives a column's first cells.
    """
    path = _named(names, file) or [_only_candidate(names, sample, file)]
    file.column = path[-1]
    find_filtered(names, file)
    return path


def find_filtered(names: Sequence[str], file: CorpusFile) -> None:
    """Find the columns that `where` names."""
    by_name = {folded(name): name for name in names} | {name: name for name in names}
    for wanted in file.settings.where:
        outer, *inner = [wanted] if folded(wanted) in by_name else wanted.split(".")
        if not (name := by_name.get(outer) or by_name.get(folded(outer))):
            raise VocabsmithError(
                f"{file.label} has no column {wanted!r}, which `where` names."
                f"{suggestion(wanted, names)} Its columns are {listed(names)}."
            )
        file.filtered[wanted] = [name, *inner]


def _named(names: Sequence[str], file: CorpusFile) -> list[str] | None:
    wanted = file.settings.column
    if wanted and names.count(wanted) == 1:
        return [wanted]
    for tier in expected_names(file.settings):
        found = [name for name in names if folded(name) in tier]
        if len(found) > 1 and not wanted and found.count("text") == 1:
            return ["text"]
        if len(found) > 1:
            raise VocabsmithError(
                f"{file.label} has several columns that could be meant: {listed(found)}. "
                "Set `column` to the exact name of one or, in a CSV file, to its position."
            )
        if found:
            return found
    if not wanted:
        return None
    outer, *inner = wanted.split(".")
    if inner and (found := [name for name in names if folded(name) == folded(outer)]):
        return [found[0], *inner]
    raise VocabsmithError(
        f"{file.label} has no column {wanted!r}.{suggestion(wanted, names)} "
        f"Set `column` to one of: {listed(names)}."
    )


def _only_candidate(
    names: Sequence[str], sample: Callable[[str], list[Any]], file: CorpusFile
) -> str:
    candidates = [
        name
        for name in names
        if not _METADATA.fullmatch(folded(name)) and _may_hold(sample(name), file.settings.content)
    ]
    if len(candidates) != 1:
        raise VocabsmithError(
            f"{file.label} has no one obvious text column. Set `column` to one of: {listed(names)}."
        )
    if len(names) > 1:
        file.note(f"read the column {candidates[0]!r}, the only likely one.")
    return candidates[0]


def _may_hold(values: list[Any], wanted: Content | None) -> bool:
    filled = [value for value in values if value is not None and value != ""]
    if wanted in ("messages", "input_ids"):
        return any(_shape(value) == wanted or _is_spelt_out(value) for value in filled)
    # A column that is empty so far, or nested, may yet be where the text is.
    return not filled or any(
        re.search(r"[^\W\d_]", value) if isinstance(value, str) else isinstance(value, dict | list)
        for value in filled
    )


def content_of(values: Iterable[Any], file: CorpusFile) -> Content | None:
    """Tell what a column holds, by its first cell that shows it. None if none does."""
    for value in values:
        if shape := _shape(value):
            if file.settings.content:
                return file.settings.content
            named = CONTENT_BY_NAME.get(folded(file.column or ""))
            content = named if named and _is_spelt_out(value) else shape
            if file.settings.turns and content != "messages":
                raise VocabsmithError(
                    f"`turns` applies only to chat messages, and {file.label} holds {content}. "
                    "Remove it, or set `column` to one of messages."
                )
            return content
    return None


def chat_columns(names: Iterable[str], values: Iterable[Any], file: CorpusFile) -> list[str]:
    """The other columns that belong to each chat, if `values` are chats."""
    found = [name for name in names if folded(name) in _BESIDE_CHATS and name != file.column]
    is_chat = found and (content_of(values, file) or fallback_content(file)) == "messages"
    return found if is_chat else []


def beside_chat(row: Any, path: Sequence[str] = ()) -> Json:
    """Collect a row's tools, system text and documents, beside the messages at `path`."""
    with suppress(KeyError):
        if isinstance(inner := follow(row, path[:-1]), dict):
            cells = ((_BESIDE_CHATS.get(folded(name)), cell) for name, cell in inner.items())
            return {name: cell for name, cell in cells if name and cell}
    return {}


def _is_spelt_out(value: Any) -> bool:
    """Whether a cell is a list written as text, which is all that a CSV file can hold."""
    return isinstance(value, str) and bool(re.match(r"\s*\[\s*[{\d]|\d+[ ,]+\d[\d ,]*$", value))


def fallback_content(file: CorpusFile) -> Content:
    """What a column is taken to hold when none of its cells shows it."""
    named = CONTENT_BY_NAME.get(folded(file.column or ""))
    return file.settings.content or named or declared_content(file.settings)


def _shape(value: Any) -> Content | None:
    if isinstance(value, list) and value:
        if isinstance(value[0], dict):
            return "messages"
        return "input_ids" if type(value[0]) is int else "text"
    return "text" if isinstance(value, str) and value else None


def follow(value: Any, path: Sequence[str]) -> Any:
    """Look up nested keys, in any letter case. A KeyError lists the keys that are there."""
    for key in path:
        if value is None:
            return None
        keys = value if isinstance(value, dict) else {}
        if key not in keys:
            key = next((name for name in keys if folded(name) == folded(key)), key)
        if key not in keys:
            raise KeyError(listed(keys))
        value = keys[key]
    return value


def listed(names: Iterable[str]) -> str:
    """Quote names for a message, cutting long names and long lists short."""
    shown = [repr(name if len(name) <= 40 else name[:40] + "…") for name in names]
    more = f" and {len(shown) - 30} more" if len(shown) > 30 else ""
    return ", ".join(shown[:30]) + more or "(none)"
