"""The end-of-text tokens of a chain of steps, which reading has to know before any step runs."""

from collections.abc import Iterable, Sequence

from vocabsmith.config.special import Special
from vocabsmith.config.step import StepSettings
from vocabsmith.config.train import Train


def end_of_text_tokens(
    known: Iterable[str | None], steps: Sequence[StepSettings], *, has_base: bool
) -> list[str]:
    """The `known` ones, of the tokenizers that the steps start from, and those that they name."""
    ends = set(filter(None, known))
    for step in steps:
        if isinstance(step, Train) and not has_base:
            from vocabsmith.steps.train.blank import blank_tokenizer

            ends.add(blank_tokenizer(step, None).config.get("eos_token", ""))
            if step.special_tokens is None and "eos" not in step.roles:
                # The default name is ours, and no file was written with it in mind.
                ends.add("<|endoftext|>")
        elif isinstance(step, Special):
            ends |= {step.roles.get("eos", ""), *(step.rename.get(end, "") for end in ends)}
    return sorted(ends - {""})
