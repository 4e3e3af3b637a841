"""Checks of what loads beside a model: its side files, processor and sentence-transformers."""

import filecmp
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from vocabsmith.checks.abilities import rendered_prompts
from vocabsmith.checks.check import Check
from vocabsmith.checks.reloading import loaded_check
from vocabsmith.errors import one_line
from vocabsmith.model.files import names_in, side_file_names
from vocabsmith.model.id_fields import id_fields, is_id_key
from vocabsmith.model.loading import has_torch
from vocabsmith.model.side_files import (
    TEMPLATE_FILES,
    has_same_templates,
    reason_to_leave,
    settings_in,
)
from vocabsmith.reading.decoding import read_text
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.id_map import base_ids, new_names
from vocabsmith.tokenizer.named_classes import load_as, quietly
from vocabsmith.tokenizer.renaming import renamed_in
from vocabsmith.tokenizer.roles import role_tokens
from vocabsmith.tokenizer.tokenizer import Tokenizer

_EMBEDDED_TEXTS, _TOLERANCE = 8, 1e-4


def side_checks(
    source: Path, model: Path, base: Tokenizer, result: Tokenizer, texts: list[str], exact: Path
) -> Iterator[Check]:
    """`exact` is the model as it was while its layers were the base's."""
    names = side_file_names(names_in(source))
    if names:
        yield _side_files_check(source, model, names, base, result)
    if "processor_class" in base.config or any("processor_config" in name for name in names):
        yield _processor_check(source, model, base, result, texts)
    if "modules.json" in names:
        yield _embedder_check(source, exact, base, result, texts)


def _side_files_check(
    source: Path, model: Path, names: list[str], base: Tokenizer, result: Tokenizer
) -> Check:
    if not has_same_templates(base, result):
        names = [name for name in names if not name.startswith(TEMPLATE_FILES)]
    names = [name for name in names if not reason_to_leave(source, name, base)]
    origins, renames = base_ids(base, result), new_names(base, result)
    for name in names:
        if not (model / name).is_file():
            return Check.failure("side_files", len(names), f"{name} is missing.")
        expected, found = renamed_in(settings_in(source, name), renames), settings_in(model, name)
        if renames and name.endswith(".jinja"):
            expected, found = ({"template": read_text(f / name).text} for f in (source, model))
            expected = renamed_in(expected, renames)
        if expected and found:
            for field in list(id_fields(found)):
                field.renumber(lambda i: int(origins[i]) if i < len(origins) else i)
            for field in list(id_fields(expected)):
                field.renumber(lambda i: i if i in origins or i >= len(base) else None)
        if not (found == expected if expected else filecmp.cmp(source / name, model / name, False)):
            return Check.failure("side_files", len(names), f"{name} does not say what it said.")
    more = f" and {len(names) - 5} more" * (len(names) > 5)
    claim = f"These say what they said in the base's folder: {', '.join(names[:5])}{more}."
    return Check.success("side_files", len(names), claim)


def _processor_check(
    source: Path, model: Path, base: Tokenizer, result: Tokenizer, texts: list[str]
) -> Check:
    name = "processor"
    try:
        before = load_as("AutoProcessor", source)
    except Exception as error:
        reason = one_line(error).partition(". ")[0][:200]
        return Check.not_run(name, f"AutoProcessor does not load the base here: {reason}.")
    try:
        after = load_as("AutoProcessor", model)
    except Exception as error:
        return Check.failure(name, 1, f"AutoProcessor does not load it: {error}")
    if not hasattr(before, "tokenizer"):
        return Check.not_run(name, "the base's processor has no tokenizer.")
    if type(after) is not type(before):
        detail = f"AutoProcessor gives a {type(after).__name__}, not a {type(before).__name__}."
        return Check.failure(name, 1, detail)
    renames = new_names(base, result)
    old, new = renamed_in(_stored_tokens(before, base), renames), _stored_tokens(after, result)
    old = {key: token for key, token in old.items() if token in result.ids}
    has_same_roles = renamed_in(role_tokens(base.config), renames) == role_tokens(result.config)
    if has_same_roles and has_same_templates(base, result):
        texts_before = {"chat_template": before.chat_template, **rendered_prompts(before)}
        old |= renamed_in(texts_before, renames, is_text=True)
        new |= {"chat_template": after.chat_template, **rendered_prompts(after)}
    elif before.chat_template and not after.chat_template:
        return Check.failure(name, 1, "The processor has no chat template.")
    for key, value in old.items():
        if new.get(key) != value:
            return Check.failure(name, len(old), f"The processor's {key} is not the base's.")
    encoder = Encoder.from_file(model / "tokenizer.json")
    return loaded_check(after.tokenizer, type(after).__name__, result, encoder, texts, name)


def _stored_tokens(processor: Any, tokenizer: Tokenizer) -> dict[str, Any]:
    return {
        key: tokenizer.tokens[value]
        for key, value in vars(processor).items()
        if is_id_key(key) and type(value) is int and 0 <= value < len(tokenizer)
    }


def _embedder_check(
    source: Path, model: Path, base: Tokenizer, result: Tokenizer, texts: list[str]
) -> Check:
    """Texts that keep their tokens get the base's embeddings, through every module."""
    name = "sentence_transformers"
    if not (has_torch() and find_spec(name)):
        return Check.not_run(name, "it is not installed. Run `pip install sentence-transformers`.")
    from sentence_transformers import SentenceTransformer

    words = [word for text in texts for word in [text[:200], *text.split()[:5]] if word.strip()]
    origins = base_ids(base, result)
    rows = (Encoder.of(one).encode(words, template=True) for one in (base, result))
    same = [w for w, old, new in zip(words, *rows, strict=True) if origins[new].tolist() == old]
    if not (same := sorted(set(same), key=lambda text: (-len(text), text))[:_EMBEDDED_TEXTS]):
        return Check.not_run(name, "no text keeps its tokens.")
    vectors = []
    for folder in (source, model):
        try:
            with quietly():
                loaded = SentenceTransformer(str(folder), device="cpu", local_files_only=True)
                vectors.append(loaded.float().encode(same, show_progress_bar=False))
        except Exception as error:
            if vectors:
                return Check.failure(name, 1, f"SentenceTransformer does not run it: {error}")
            return Check.not_run(name, f"SentenceTransformer does not run the base: {error}")
    before, after = vectors
    if (
        before.shape != after.shape
        or not abs(before - after).max() <= _TOLERANCE * abs(before).max()
    ):
        return Check.failure(name, len(same), "Texts that keep their tokens get other embeddings.")
    return Check.success(name, len(same), "Texts that keep their tokens keep their embeddings.")
