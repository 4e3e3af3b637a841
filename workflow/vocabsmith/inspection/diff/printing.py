"""What `vocabsmith diff` prints."""

from collections.abc import Iterator
from typing import Any

from vocabsmith.inspection.diff.compare import Comparison, Example
from vocabsmith.inspection.diff.differences import Difference
from vocabsmith.inspection.inspect import STAGES

_WIDTH, _MOST_LINES = 44, 6


def comparison_lines(found: Comparison) -> Iterator[str]:
    for letter, side in (("A", found.a), ("B", found.b)):
        faults = f", with faults ({', '.join(side['faults'])})" if side["faults"] else ""
        yield f"{letter} is {side['name']}: {side['kind']}, {side['size']:,} tokens{faults}"
    for label, lines in _sections(found).items():
        for number, line in enumerate(lines):
            yield f"  {'' if number else label + ':':<10}{line}"
    if found.tokenization:
        yield from _example("\nThe text {}:", found.tokenization)
    yield ""
    yield from _verdict(found)


def _sections(found: Comparison) -> dict[str, list[str]]:
    tokens, merges = found.tokens, found.merges
    roles = [f"{d.name.removesuffix('_token')} {_change(d)}" for d in found.roles]
    moved = [f"{t.token!r} {t.before} → {t.after}" for t in tokens.moved]
    flags = [f"{d.name!r} {_flags(d.a)} → {_flags(d.b)}" for d in found.flags]
    by_bytes = ", matched by their bytes" if tokens.by_bytes else ""
    is_same = not (tokens.added or tokens.dropped or moved)
    return {
        "Pipeline": _first([f"{d.name} {_change(d)}" for d in found.pipeline]),
        "Roles": ["; ".join(roles)] if roles else [],
        "Settings": _first([f"{d.name} {_change(d)}" for d in found.settings]),
        "Tokens": [
            f"the same, with the same ids{by_bytes}"
            if is_same
            else f"{tokens.shared:,} shared{by_bytes}",
            *_counted("added", [*map(repr, tokens.added)]),
            *_counted("dropped", [*map(repr, tokens.dropped)]),
            *_counted("moved", moved),
        ],
        "Flags": _counted("changed", flags, most=1),
        "Merges": [
            line
            for verb in ("added", "dropped", "moved")
            for line in _counted(verb, [repr(" ".join(merge)) for merge in getattr(merges, verb)])
        ],
        "Scores": _counted("changed", [f"{d.name!r} {d.a} → {d.b}" for d in found.scores], most=1),
    }


def _verdict(found: Comparison) -> Iterator[str]:
    for side in (found.a, found.b):
        if not side["loads"]:
            yield f"{side['name']} does not load, so no text was tried. See `vocabsmith inspect`."
    if found.example:
        yield from _example("They encode {} differently:", found.example)
    if found.split_example:
        yield from _example("They split {} differently:", found.split_example)
    if found.template_example:
        yield from _example("Their templates differ, as on {}:", found.template_example)
    if found.identical:
        yield "They encode alike: all that decides ids is the same in both tokenizer.json."
    elif found.alike:
        yield (
            f"They encode alike on all {found.texts_tried:,} texts that were tried, in search of "
            "one that shows a difference. Another text still might."
            if found.texts_tried > 1
            else "They encode alike: only their post-processors differ, and add the same ids."
        )
    if found.alike and found.untested:
        yield f"Not applied, though they can change your ids: {', '.join(found.untested)}."


def _example(heading: str, example: Example) -> Iterator[str]:
    text = repr(example.text)
    if len(example.text) <= 3 and not example.text.isascii():
        # Normalizers differ on characters that look the same.
        text += f" ({' '.join(f'U+{ord(c):04X}' for c in example.text)})"
    yield heading.format(text if example.pair is None else f"the pair {text}, {example.pair!r}")
    for letter, shown in (("A", example.a), ("B", example.b)):
        tokens = " ".join(map(repr, shown.get("tokens", []))) or "nothing"
        types = f", type ids {shown['type_ids']}" if "type_ids" in shown else ""
        yield f"  {letter}: " + (shown.get("error") or f"{tokens}  {shown['ids']}{types}")


def _first(lines: list[str]) -> list[str]:
    if len(lines) <= _MOST_LINES:
        return lines
    return [*lines[: _MOST_LINES - 1], f"and {len(lines) - _MOST_LINES + 1} more"]


def _counted(verb: str, items: list[str], most: int = 3) -> list[str]:
    more = ", ..." if len(items) > most else ""
    return [f"{len(items):,} {verb}: {', '.join(items[:most])}{more}"] if items else []


def _flags(flags: list[str] | None) -> str:
    return "ordinary" if flags is None else " + ".join(flags)


def _change(difference: Difference) -> str:
    if difference.name in STAGES:
        return " → ".join(" + ".join(types) or "none" for types in (difference.a, difference.b))
    a, b = _value(difference.a), _value(difference.b)
    # Of long values, show where they part.
    same = next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), 0)
    start = max(same - 10, 0) if max(len(a), len(b)) > _WIDTH else 0
    return " → ".join(
        "..." * bool(start) + value[start : start + _WIDTH] + "..." * (len(value) > start + _WIDTH)
        for value in (a, b)
    )


def _value(value: Any) -> str:
    return "none" if value in (None, []) else repr(value)
