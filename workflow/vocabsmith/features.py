"""The lists of features. The config, the planner, the report and the Snakefile loop over them.

Each name is that of a folder in this package and of a file of rules in `workflow/rules/`.
"""

from importlib import import_module
from typing import TypeVar

_T = TypeVar("_T")

STEPS = (
    "subset",
    "reorder",
    "train",
    "vocab",
    "extend",
    "special",
    "adopt",
)
"""In `steps/`: the edits of a tokenizer."""

OUTPUTS = (
    "model",
    "calibration",
    "adapters",
    "evaluation",
    "convert",
    "tokens",
    "shortlist",
    "export",
)
"""In `outputs/`: what is written beside a tokenizer. Each may use what those before it make."""

RUNTIMES = (
    "gguf",
    "sentencepiece",
    "tiktoken",
    "onnx",
)
"""In `outputs/export/`: other programs whose files vocabsmith writes and reads."""


def subclass_in(module: str, base: type[_T]) -> type[_T]:
    """Return the one subclass of `base` that a module defines, such as `outputs.model.settings`."""
    loaded = import_module(f"vocabsmith.{module}")
    own = (
        one for one in vars(loaded).values() if getattr(one, "__module__", "") == loaded.__name__
    )
    found = [one for one in own if isinstance(one, type) and issubclass(one, base)]
    if len(found) != 1:
        raise TypeError(f"{loaded.__name__} has to define exactly one subclass of {base.__name__}.")
    return found[0]
