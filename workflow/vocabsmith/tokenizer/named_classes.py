"""transformers' tokenizer classes: loading through them, and what each adds to the files."""

import inspect
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.roles import CLASS_SETTINGS


@contextmanager
def quietly() -> Iterator[None]:
    """Turn off transformers' warnings and progress bars for a while."""
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def load_as(class_name: str, folder: Path) -> Any:
    """Call a class's `from_pretrained`, never with a repository's own code. It may raise
    anything."""
    from unittest.mock import patch

    import transformers

    try:
        # tiktoken caches a file by its path, and would serve what was there before.
        with quietly(), patch.dict(os.environ, TIKTOKEN_CACHE_DIR=""):
            return getattr(transformers, class_name).from_pretrained(
                str(folder), local_files_only=True, trust_remote_code=False
            )
    except BaseException as error:
        if type(error).__name__ == "PanicException":
            raise RuntimeError(str(error)) from None
        raise


def find_class(name: str | None, model_type: str | None) -> type | None:
    """The class of this name, or else of this model type. None for the generic one."""
    from transformers.models.auto import tokenization_auto as auto

    name = name or auto.TOKENIZER_MAPPING_NAMES.get(model_type or "")
    found = auto.tokenizer_class_from_name(name) if name else None
    return found if isinstance(found, type) and _named_ancestors(found) else None


def forced_class(model_type: str | None) -> type | None:
    """The class that AutoTokenizer takes beside such a model, whichever one is named."""
    from transformers.models.auto import tokenization_auto as auto

    is_forced = model_type in getattr(auto, "MODELS_WITH_INCORRECT_HUB_TOKENIZER_CLASS", ())
    return find_class(None, model_type) if is_forced else None


def class_defaults(named: type) -> Json:
    """The roles and settings that a class takes where the config is silent."""
    roles = {
        name: parameter.default
        for ancestor in reversed(_named_ancestors(named))
        for name, parameter in inspect.signature(ancestor).parameters.items()
        if name.endswith("_token") and isinstance(parameter.default, str)
    }
    return roles | {key: getattr(named, key) for key in CLASS_SETTINGS}


def own_methods(named: type) -> list[str]:
    """List the methods that a class adds to the generic one or overrides, public ones first."""
    names = {
        name
        for ancestor in _named_ancestors(named)
        for name, member in vars(ancestor).items()
        if inspect.isfunction(member) and name not in ("__init__", "save_vocabulary")
    }
    return sorted(names, key=lambda name: (name.startswith("_"), name))


def _named_ancestors(named: type) -> list[type]:
    # A class whose own library is missing is a stand-in, which raises when it is looked into.
    if type(named).__name__ == "DummyObject":
        return []
    return [kind for kind in named.__mro__ if kind.__module__.startswith("transformers.models.")]
