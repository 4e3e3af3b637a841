"""`max_loss`, and how a model's loss is put into words."""

from collections.abc import Sequence

from vocabsmith.checks.check import Check
from vocabsmith.jsonfiles import Json

_NAME = "model_quality"
ENOUGH_EXCERPTS = 10
# Of fewer, a bootstrap gives too narrow an interval, and of one it gives none.
_ENOUGH_FOR_INTERVAL = 5


def quality_check(
    corpora: dict[str, Json], limit: float, *, has_new_tokens: bool = False, enough: int = 0
) -> Check:
    """Check that the model's loss is within `limit` on each corpus and each member of a mix.

    With fewer excerpts than `enough`, the whole interval has to be within the limit.
    """
    samples = sum(figures["excerpts"] for figures in corpora.values())
    for name in (name for name, figures in corpora.items() if figures.get("loses_text")):
        detail = f"The result loses text of {name}, so its bits per byte cannot be held to "
        return Check.failure(_NAME, samples, f"{detail}max_loss. Remove it.")
    losses = {name: one["loss"]["value"] for name, one in corpora.items() if "loss" in one}
    if beyond := [name for name, loss in losses.items() if not loss <= limit]:
        worst = max(beyond, key=losses.__getitem__)
        others = ", ".join(name for name in beyond if name != worst)
        is_written = corpora[worst].get("answers", {}).get("unit") == "generated words"
        text = "text like the model's output" if is_written else "more such text"
        advice = (
            "New tokens need training: tune the model with calibrate, or fine-tune it yourself."
            if has_new_tokens
            else f"Keep more of the base's tokens, or mix {text} into the corpus."
        )
        detail = (
            f"On {worst}, {loss_in_words(corpora[worst])}. That is beyond max_loss: {limit:g}"
            f"{others and f', as on {others}'}. {advice}"
        )
        flipped = corpora[worst].get("answers", {}).get("flipped")
        return Check.failure(_NAME, samples, detail, flipped[0]["text"] if flipped else None)
    if obstacle := _obstacle(corpora) or _shortage(corpora, limit, enough):
        return Check.not_run(_NAME, f"max_loss cannot be judged. {obstacle}", is_required=True)
    worst = max(losses, key=losses.__getitem__)
    among = f", the worst of {len(losses)} corpora" * (len(losses) > 1)
    found = f"On {worst}, {loss_in_words(corpora[worst])}{among}"
    return Check.success(_NAME, samples, f"{found}. That is within max_loss: {limit:g}.")


def _obstacle(corpora: dict[str, Json]) -> str | None:
    if not any(one.get("answers", {}).get("count", 1) for one in corpora.values()):
        return "Neither model tags any word. Name text with more to tag under test_on."
    return next((one["obstacle"] for one in corpora.values() if "obstacle" in one), None)


def _shortage(corpora: dict[str, Json], limit: float, enough: int) -> str | None:
    for name, one in corpora.items():
        is_within = one["excerpts"] >= _ENOUGH_FOR_INTERVAL and one["loss"]["high"] <= limit
        if one["excerpts"] < enough and not is_within:
            unit, more = "unseen excerpts", "text or a larger holdout"
            unit, more = ("pairs", "rows") if "measure" in one else (unit, more)
            return (
                f"On only {one['excerpts']} {unit} of {name}, {loss_in_words(one)}. "
                f"Give it more {more}, so that it has {enough}."
            )
    return None


def loss_in_words(figures: Json) -> str:
    """Describe the loss on one corpus, with its 95% interval in brackets."""
    loss = figures["loss"]
    ends = loss["low"], loss["high"]
    if measure := figures.get("measure"):
        change = f"{0 - loss['value']:+.1%} {_between([0 - ends[1], 0 - ends[0]], '+.1%')}"
        return f"{measure} went from {figures['base']:.3f} to {figures['result']:.3f}, {change}"
    if answers := figures.get("answers"):
        after = f" after {answers['prefix'][:60]!r}" if "prefix" in answers else ""
        unit = answers.get("unit", "answers")
        return f"{loss['value']:.1%} of the {unit} changed{after} {_between(ends, '.1%')}"
    if bits := figures.get("bits_per_byte"):
        change = f"{loss['value']:+.1%} {_between(ends, '+.1%')}"
        return f"bits per byte went from {bits['base']:.3f} to {bits['result']:.3f}, {change}"
    return f"{loss['value']:.1%} of the nearest neighbours changed {_between(ends, '.1%')}"


def _between(ends: Sequence[float], style: str) -> str:
    low, high = ends
    return f"({low:{style}} to {high:{style}})"
