"""The Python interface: the workflow's steps and checks, in one process and without a cache."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from vocabsmith.api.draft import Draft
from vocabsmith.api.history import History, load_base
from vocabsmith.api.texts import Texts, TextSource
from vocabsmith.config.corpus import FILE_SETTINGS, ROW_SETTINGS, Corpus
from vocabsmith.config.validation import validate
from vocabsmith.errors import VocabsmithError
from vocabsmith.inspection.diff.compare import diff
from vocabsmith.inspection.inspect import inspect
from vocabsmith.inspection.repair.repair import fix

__all__ = ["Draft", "diff", "fix", "inspect", "load", "read", "train", "vocab"]


def load(
    base: str | Path,
    *,
    revision: str = "main",
    id_fields: Mapping[str, bool] | None = None,
    **file_settings: Mapping[str, Any] | None,
) -> Draft:
    """Start from a Hub id, a folder or a tokenizer's file. The settings are as in a config."""
    return Draft(History(load_base(base, revision, id_fields, **file_settings)))


def read(texts: str | Path | Iterable[str], /, **settings: Any) -> TextSource:
    """Give a path or a list of texts the settings that a corpus has for reading it."""
    corpus, is_path = validate(Corpus, {**settings, "files": ["."]}), isinstance(texts, str | Path)
    allowed = (*ROW_SETTINGS, *FILE_SETTINGS, "split") if is_path else ("control_tokens",)
    if stray := sorted(settings.keys() - allowed):
        raise VocabsmithError(f"read does not take {stray[0]} here, only {', '.join(allowed)}.")
    return TextSource(Path(texts) if isinstance(texts, str) else texts, corpus)


def train(texts: Texts, /, **settings: Any) -> Draft:
    """Train from scratch."""
    return Draft(History()).train(texts, **settings)


def vocab(file: str | Path, /, **settings: Any) -> Draft:
    """Start from a hand-written list."""
    return Draft(History().then("vocab", {"file": str(file), **settings}))
