"""Load a saved folder through transformers, and compare it with its own tokenizer.json."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from vocabsmith.checks.check import Check, check_texts
from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.named_classes import load_as, own_methods
from vocabsmith.tokenizer.roles import role_tokens
from vocabsmith.tokenizer.tokenizer import Tokenizer

_OWN_CLASS_CHARACTERS = 100_000


def reload_check(
    folder: Path,
    tokenizer: Tokenizer,
    encoder: Encoder,
    texts: Sequence[str],
    name: str = "auto_tokenizer_reload",
) -> Check:
    """Check that AutoTokenizer loads the folder, and gives the ids of its tokenizer.json."""
    try:
        loaded = load_as("AutoTokenizer", folder)
    except Exception as error:
        return Check.failure(name, len(texts), f"AutoTokenizer does not load it: {error}")
    return loaded_check(loaded, "AutoTokenizer", tokenizer, encoder, texts, name)


def loaded_check(
    loaded: Any,
    loader: str,
    tokenizer: Tokenizer,
    encoder: Encoder,
    texts: Sequence[str],
    name: str,
) -> Check:
    """Check that what `loader` has loaded gives the vocabulary and ids of tokenizer.json."""
    if difference := _vocabulary_difference(loaded, tokenizer):
        return Check.failure(name, len(texts), f"{loader} {difference}")
    return check_texts(
        name,
        texts,
        _disagreements(loaded, encoder),
        f"{loader} gives the same vocabulary and ids as tokenizer.json.",
        f"get other ids from {loader}, as {type(loaded).__name__}, than from tokenizer.json.",
    )


def own_class_verdict(
    class_name: str, folder: Path, tokenizer: Tokenizer, encoder: Encoder, texts: Sequence[str]
) -> Json:
    """Find out whether the base's own class loads the result identically.

    It need not, where the saved config names the generic class.
    """

    def verdict(identical: bool, detail: str) -> Json:
        return {"name": class_name, "identical": identical, "detail": f"{class_name} {detail}"}

    try:
        loaded = load_as(class_name, folder)
        if difference := _vocabulary_difference(loaded, tokenizer):
            return verdict(False, difference)
        sample = leading_texts(texts, _OWN_CLASS_CHARACTERS)
        differing = sum(_disagreements(loaded, encoder)(sample))
    except Exception as error:
        return verdict(False, f"cannot load it ({type(error).__name__}).")
    if differing:
        return verdict(False, f"gives other ids on {differing:,} of {len(sample):,} texts.")
    return verdict(True, f"also loads it, with the same ids on {len(sample):,} texts.")


def leading_texts(texts: Sequence[str], characters: int) -> list[str]:
    """Return the first texts, until they have this many characters."""
    taken = []
    for text in texts:
        if characters <= 0:
            break
        taken.append(text)
        characters -= len(text)
    return taken


def _vocabulary_difference(loaded: Any, tokenizer: Tokenizer) -> str | None:
    found = loaded.get_vocab()
    if found != tokenizer.ids:
        token = min(token for token, _ in found.items() ^ tokenizer.ids.items())
        return (
            f"has {len(found):,} tokens and gives {token!r} id {found.get(token)}; the file has "
            f"{len(tokenizer):,}, and id {tokenizer.ids.get(token)}."
        )
    for role, token in role_tokens(tokenizer.config).items():
        if str(getattr(loaded, role, token)) != token:
            return f"has {getattr(loaded, role)!r} as {role}, not {token!r}."
    return None


def _disagreements(loaded: Any, encoder: Encoder) -> Callable[[Sequence[str]], list[bool]]:
    """Return a function that says of each text whether `loaded` gives it other ids."""
    model = getattr(getattr(loaded, "backend_tokenizer", None), "model", None)
    if model is not None and getattr(model, "dropout", None):
        model.dropout = None
    # LayoutLM's classes, for example, want each word's place on the page.
    needs_more_than_text = model is not None and "__call__" in own_methods(type(loaded))

    def disagreements(texts: Sequence[str]) -> list[bool]:
        if needs_more_than_text:
            theirs = Encoder(loaded.backend_tokenizer).encode(texts, template=True)
        else:
            theirs = loaded(list(texts), verbose=False, split_special_tokens=False)["input_ids"]
        return [a != b for a, b in zip(theirs, encoder.encode(texts, template=True), strict=True)]

    return disagreements
