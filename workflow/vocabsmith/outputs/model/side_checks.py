"""Checks of what loads beside a model: its side files, processor and sentence-transformers."""

import filecmp
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vocabsmith.checks.abilities import rendered_prompts
from vocabsmith.checks.auto_tokenizer import loaded_check
from vocabsmith.checks.check import Check
from vocabsmith.errors import one_line
from vocabsmith.jsonfiles import read_json
from vocabsmith.model.architecture import shape_of
from vocabsmith.model.files import CONFIG, MODULES, is_replaced, names_in
from vocabsmith.model.id_fields import Declared, id_fields, is_id_key
from vocabsmith.model.loading import has_torch
from vocabsmith.model.rows import surviving_ids
from vocabsmith.outputs.model.modules import embedder_class, with_new_size
from vocabsmith.outputs.model.side_files import (
    TEMPLATE_FILES,
    has_model_ids,
    has_same_templates,
    settings_in,
    side_files_in,
)
from vocabsmith.reading.decoding import read_text
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.id_map import NO_ID, base_ids, new_names
from vocabsmith.tokenizer.named_classes import load_as, quietly
from vocabsmith.tokenizer.own_class import language_modes
from vocabsmith.tokenizer.private import shareable
from vocabsmith.tokenizer.renaming import renamed_in
from vocabsmith.tokenizer.roles import CLASS_KEY, role_tokens
from vocabsmith.tokenizer.tokenizer import Tokenizer

_EMBEDDED_TEXTS, _TOLERANCE = 8, 1e-4


def side_checks(
    source: Path,
    model: Path,
    base: Tokenizer,
    result: Tokenizer,
    texts: list[str],
    exact: Path,
    declared: Declared | None = None,
) -> Iterator[Check]:
    """Yield the checks that apply to this folder. `exact` is the model with the base's layers."""
    names = side_files_in(source)
    yield _side_files_check(source, model, names, base, result, declared)
    if "processor_class" in base.config or any("processor_config" in name for name in names):
        yield _processor_check(source, model, base, result, texts)
    if MODULES in names:
        yield _embedder_check(source, exact, base, result, texts)


def _side_files_check(
    source: Path,
    model: Path,
    names: list[str],
    base: Tokenizer,
    result: Tokenizer,
    declared: Declared | None,
) -> Check:
    has_new_templates, present = not has_same_templates(base, result), names_in(model)
    names = [name for name in names if not (has_new_templates and name.startswith(TEMPLATE_FILES))]
    for name in present:
        if not (name in names or is_replaced(name) or name.startswith(TEMPLATE_FILES)):
            return Check.failure("side_files", len(present), f"No loader reads {name}.")
    origins, renames = base_ids(base, result), new_names(base, result)
    for name in names:
        if name not in present:
            return Check.failure("side_files", len(present), f"{name} is missing.")
        expected, found = shareable(settings_in(source, name)), settings_in(model, name)
        if renames and name.endswith(".jinja"):
            expected, found = ({"template": read_text(f / name)} for f in (source, model))
        elif has_new_templates:
            expected.pop("chat_template", None)
        if has_model_ids(name):
            for field in list(id_fields(found, declared)):
                field.renumber(lambda i: int(origins[i]) if i < len(origins) else i)
            for field in list(id_fields(expected, declared)):
                field.renumber(lambda i: i if i in origins or i >= len(base) else None)
            expected = with_new_size(renamed_in(expected, renames), name, source, _rows(model))
        is_same = found == expected and (found or filecmp.cmp(source / name, model / name, False))
        if not is_same:
            return Check.failure("side_files", len(present), f"{name} does not say what it said.")
    claim = "The folder holds only what its loaders read, and the base's licence."
    if names:
        more = f" and {len(names) - 5} more" * (len(names) > 5)
        claim += f" These say what they said in the base's folder: {', '.join(names[:5])}{more}."
    return Check.success("side_files", len(present), claim)


def _rows(model: Path) -> int:
    return shape_of(read_json(model / CONFIG))[2]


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
    check = loaded_check(after.tokenizer, type(after).__name__, result, encoder, texts, name)
    if check.passed and CLASS_KEY in result.config:
        # This comes last, as it leaves the tokenizers set to a language.
        old, new = (language_modes(one.tokenizer, result) for one in (before, after))
        if changed := [mode for mode in old if new.get(mode) != old[mode]]:
            return Check.failure(name, len(old), f"The processor misreads {changed[0]}.")
    return check


def _stored_tokens(processor: Any, tokenizer: Tokenizer) -> dict[str, Any]:
    return {
        key: tokenizer.tokens[value]
        for key, value in vars(processor).items()
        if is_id_key(key) and type(value) is int and 0 <= value < len(tokenizer)
    }


def _embedder_check(
    source: Path, model: Path, base: Tokenizer, result: Tokenizer, texts: list[str]
) -> Check:
    """Check that texts that keep their tokens keep their embeddings, through every module."""
    name, loader = "sentence_transformers", embedder_class(source)
    if not (has_torch() and find_spec(name)):
        return Check.not_run(name, "it is not installed. Run `pip install sentence-transformers`.")
    words = [word for text in texts for word in [text[:200], *text.split()[:5]] if word.strip()]
    origins = surviving_ids(model, base, result)
    rows = (Encoder.of(one).encode(words, template=True) for one in (base, result))
    same = {w for w, old, new in zip(words, *rows, strict=True) if origins[new].tolist() == old}
    chosen = sorted(same, key=lambda text: (-len(text), text))[:_EMBEDDED_TEXTS]
    answers = []
    for folder in (source, model) if chosen else ():
        try:
            answers.append(_embedded(folder, loader, chosen))
        except Exception as error:
            reason = one_line(error)[:300]
            if answers:
                return Check.failure(name, 1, f"{loader} does not run it: {reason}")
            return Check.not_run(name, f"{loader} does not run the base: {reason}")
    # A prompt, or the template of a pair, may split anew where the text itself does not.
    pairs = [
        (old, new)
        for (old_ids, old), (new_ids, new) in zip(*answers, strict=True)
        if origins[new_ids].tolist() == old_ids
    ]
    if not pairs:
        return Check.not_run(name, "no text keeps its tokens.")
    if loader == "SparseEncoder" and len(pairs[0][0]) == _rows(source):
        kept = np.flatnonzero(origins != NO_ID)
        pairs = [(old[origins[kept]], new[kept]) for old, new in pairs]
    what = "scores" if loader == "CrossEncoder" else "embeddings"
    limit = _TOLERANCE * max(abs(old).max() for old, _ in pairs)
    if not all(old.shape == new.shape and abs(old - new).max() <= limit for old, new in pairs):
        return Check.failure(name, len(pairs), f"Texts that keep their tokens get other {what}.")
    return Check.success(name, len(pairs), f"Texts that keep their tokens keep their {what}.")


def _embedded(folder: Path, loader: str, texts: list[str]) -> list[tuple[list[int], NDArray[Any]]]:
    """Return the ids that the model is given for each text, and its last module's output."""
    import sentence_transformers

    with quietly():
        load = getattr(sentence_transformers, loader)
        model = load(str(folder), device="cpu", local_files_only=True).float()
        given: list[list[int]] = []
        model[0].register_forward_pre_hook(
            lambda _, features: given.append(features[0]["input_ids"][0].tolist())
        )
        run = model.predict if loader == "CrossEncoder" else model.encode
        inputs = [(text, text) if loader == "CrossEncoder" else text for text in texts]
        outputs = [run([one], convert_to_tensor=True, show_progress_bar=False) for one in inputs]
    values = [output[0].to_dense().float().numpy() for output in outputs]
    return list(zip(given, values, strict=True))
