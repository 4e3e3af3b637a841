"""`max_loss`, and how a model's loss is put into words."""

from collections.abc import Sequence

from vocabsmith.checks.check import Check
from vocabsmith.jsonfiles import Json

_NAME = "model_quality"


def quality_check(corpora: dict[str, Json], limit: float) -> Check:
    """`corpora` has the evaluation of the entry's corpus and of each `test_on` corpus."""
    samples = sum(figures["excerpts"] for figures in corpora.values())
    for name, figures in corpora.items():
        if figures["excerpts"] and "loss" not in figures:
            detail = f"The result loses text of {name}, so its bits per byte cannot be held to "
            return Check.failure(_NAME, samples, f"{detail}max_loss. Remove it.")
    losses = {name: one["loss"]["value"] for name, one in corpora.items() if "loss" in one}
    if not losses:
        return Check.not_run(_NAME, "there is no held-out text.")
    beyond = [name for name, loss in losses.items() if not loss <= limit]
    worst = max(beyond or losses, key=losses.__getitem__)
    found = f"On {worst}, {loss_in_words(corpora[worst])}"
    if beyond:
        others = ", ".join(name for name in beyond if name != worst)
        detail = (
            f"{found}. That is beyond max_loss: {limit:g}{others and f', as on {others}'}. Keep "
            "more of the base's tokens, mix such text into the corpus, or raise the limit."
        )
        flipped = corpora[worst].get("answers", {}).get("flipped")
        return Check.failure(_NAME, samples, detail, flipped[0]["text"] if flipped else None)
    among = f", the most of {len(losses)} corpora" * (len(losses) > 1)
    return Check.success(_NAME, samples, f"{found}{among}. That is within max_loss: {limit:g}.")


def loss_in_words(figures: Json) -> str:
    """Of one corpus's evaluation. Each figure has its 95% interval in brackets."""
    loss = figures["loss"]
    ends = loss["low"], loss["high"]
    if answers := figures.get("answers"):
        unit = "tags" if "all_words" in answers else "answers"
        return f"{loss['value']:.1%} of the {unit} changed {_between(ends, '.1%')}"
    if bits := figures.get("bits_per_byte"):
        change = f"{loss['value']:+.1%} {_between(ends, '+.1%')}"
        return f"bits per byte went from {bits['base']:.3f} to {bits['result']:.3f}, {change}"
    similarity, nearest = figures["similarity"], figures.get("neighbours")
    words = f"the similarity is {similarity['mean']:.3f} {_between(similarity['interval'], '.3f')}"
    if nearest:
        kept = f"{nearest['kept']:.1%} of the nearest neighbours stay"
        return f"{words} and {kept} {_between(nearest['interval'], '.1%')}"
    return words


def _between(ends: Sequence[float], style: str) -> str:
    low, high = ends
    return f"({low:{style}} to {high:{style}})"
