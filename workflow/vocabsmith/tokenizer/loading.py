"""Saved files to a `Tokenizer`."""

from collections.abc import Hashable
from dataclasses import fields, replace
from functools import lru_cache
from pathlib import Path

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json, read_record
from vocabsmith.limits import MAX_VOCABULARY_SIZE
from vocabsmith.pipeline.store import folder_checksums
from vocabsmith.tokenizer.encoder import canonical_pipeline
from vocabsmith.tokenizer.faults import (
    Finding,
    effective_ids,
    family_of,
    merge_pairs,
    refusal,
    structural_faults,
)
from vocabsmith.tokenizer.files import RENAMINGS, SavedTokenizer, read_saved
from vocabsmith.tokenizer.front_end import AddedToken
from vocabsmith.tokenizer.own_class import with_class_written_out
from vocabsmith.tokenizer.roles import EXTRA_SPECIALS, explicit_config, named_class, role_tokens
from vocabsmith.tokenizer.tokenizer import Renaming, Tokenizer

_FAMILIES = ("BPE", "WordPiece", "Unigram", "WordLevel")


def load_tokenizer(path: Path, label: str | None = None) -> Tokenizer:
    """Load the tokenizer in a folder or file. A faulty one is refused, never repaired."""
    saved = read_saved(path, label)
    if faults := faults_of(saved):
        raise VocabsmithError(refusal(saved.label, faults))
    return with_class_written_out(tokenizer_of(saved), saved)


def reload_tokenizer(folder: Path) -> Tokenizer:
    """Load a tokenizer that vocabsmith saved, without looking for faults again."""
    return _reloaded(folder, folder_checksums(folder))


@lru_cache(maxsize=3)
def _reloaded(folder: Path, checksums: Hashable) -> Tokenizer:
    """Load a folder once for each content, since a worker's jobs read the same few."""
    tokenizer = tokenizer_of(read_saved(folder))
    if not (folder / RENAMINGS).is_file():
        return tokenizer
    return replace(tokenizer, renamings=read_record(folder / RENAMINGS, tuple[Renaming, ...]))


def faults_of(saved: SavedTokenizer) -> list[Finding]:
    """The structural faults of a tokenizer. A file that is not one at all is an error."""
    try:
        family, size = family_of(saved.spec["model"]), len(saved.spec["model"]["vocab"])
        if family not in _FAMILIES:
            raise VocabsmithError(
                f"{saved.label} has a {family} model. Use one of: {', '.join(_FAMILIES)}."
            )
        if size > MAX_VOCABULARY_SIZE:
            raise VocabsmithError(
                f"{saved.label} has {size:,} tokens; the limit is {MAX_VOCABULARY_SIZE:,}. "
                "Check that it is the right file."
            )
        return structural_faults(saved.spec)
    except (AttributeError, IndexError, KeyError, StopIteration, TypeError) as error:
        raise VocabsmithError(
            f"{saved.label} does not have the structure of a tokenizer.json ({error!r}). "
            "Save it again with tokenizers or transformers."
        ) from None


def tokenizer_of(saved: SavedTokenizer) -> Tokenizer:
    """Turn saved files that have no structural faults into a `Tokenizer`."""
    source, family = saved.spec["model"], family_of(saved.spec["model"])
    tokens = [token for token, _ in sorted(effective_ids(saved.spec), key=lambda entry: entry[1])]
    model: Json = {"type": family} | {
        k: v for k, v in source.items() if k not in ("vocab", "merges")
    }
    scores = {}
    if family == "Unigram":
        unknown_id = model.pop("unk_id", None)
        model["unk_token"] = None if unknown_id is None else tokens[unknown_id]
        scores = dict(source["vocab"])
    added = {
        entry["content"]: _added_token(entry)
        for entry in saved.spec.get("added_tokens") or []
        if entry["content"]
    }
    source_class = named_class(saved.config, saved.model_config.get("model_type"))
    specials = [token.content for token in added.values() if token.special]
    config = explicit_config(saved.config, source_class, specials)
    _add_as_transformers_would(saved.config, config, tokens, added)
    return Tokenizer(
        tokens=tuple(tokens),
        model=model,
        merges=tuple((left, right) for left, right in merge_pairs(source)),
        scores=scores,
        added=tuple(added.values()),
        config=config,
        source_class=source_class,
        **canonical_pipeline(saved.spec, saved.label),
    )


def _added_token(entry: Json) -> AddedToken:
    defaults: Json = {"special": False, "normalized": not entry.get("special")}
    given = {field.name: entry[field.name] for field in fields(AddedToken) if field.name in entry}
    return AddedToken(**(defaults | given))


def _add_as_transformers_would(
    saved_config: Json, config: Json, tokens: list[str], added: dict[str, AddedToken]
) -> None:
    """Take in tokens that only the config names. The model was trained with them present."""
    specials = [*role_tokens(config).values(), *config.get(EXTRA_SPECIALS, [])]
    listed = saved_config.get("added_tokens_decoder") or {}
    entries = [listed[key] for key in sorted(listed, key=int)]
    known = set(tokens)
    for entry in [*entries, *({"content": token} for token in specials)]:
        content = entry["content"]
        if content and content not in added:
            added[content] = _added_token({"special": content in specials, **entry})
            if content not in known:
                tokens.append(content)
