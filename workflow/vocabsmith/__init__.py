"""Fit a tokenizer to a corpus, and prove that the result works.

The names in `__all__` are the whole public interface. Submodules are internal.
"""

from typing import TYPE_CHECKING, Any

from vocabsmith.errors import VocabsmithError

if TYPE_CHECKING:
    from vocabsmith.api import Draft, diff, fix, inspect, load, read, train, vocab

__version__ = "0.2.0"
__all__ = ["Draft", "VocabsmithError", "diff", "fix", "inspect", "load", "read", "train", "vocab"]


def __getattr__(name: str) -> Any:
    # Every job imports this package, and none needs all that the interface does.
    if name in __all__:
        from vocabsmith import api

        return getattr(api, name)
    raise AttributeError(f"module 'vocabsmith' has no attribute {name!r}")
