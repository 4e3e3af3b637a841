"""What refers to a token: merges, the model's unknown, and ids stored outside the vocabulary."""

from collections import Counter
from collections.abc import Mapping

from vocabsmith.inspection.repair.numbering import Undecided, set_vocabulary
from vocabsmith.inspection.repair.working_copy import WorkingCopy, examples
from vocabsmith.model.id_fields import id_fields
from vocabsmith.tokenizer.as_loaded import Loaded
from vocabsmith.tokenizer.components import part_types, stored_ids, with_ids
from vocabsmith.tokenizer.faults import effective_ids, is_broken, merge_pairs
from vocabsmith.tokenizer.roles import CONVENTIONAL_NAMES, EXTRA_SPECIALS, role_tokens


def remove_broken_merges(copy: WorkingCopy) -> None:
    pairs = merge_pairs(copy.model)
    broken = [is_broken(pair, copy.model) for pair in pairs]
    if any(broken):
        stored = copy.model["merges"]
        copy.model["merges"] = [m for m, goes in zip(stored, broken, strict=True) if not goes]
        gone = examples(repr(" ".join(m)) for m, goes in zip(pairs, broken, strict=True) if goes)
        copy.record("broken_merges", f"Removed merges whose tokens are not there: {gone}.")


def give_unknown_token(copy: WorkingCopy, loaded: Loaded) -> None:
    tokenizer, model = loaded.tokenizer, copy.model
    is_unigram = tokenizer.family == "Unigram"
    named = model.get("unk_id" if is_unigram else "unk_token")
    if named in (range(len(model["vocab"])) if is_unigram else model["vocab"]):
        return
    alphabet = tokenizer.byte_alphabet
    is_optional = tokenizer.family in ("BPE", "Unigram") and named in (None, "")
    name = "no_unknown_token" if is_optional else "missing_unknown_token"
    # A byte-level BPE needs none, even if it has lost its pre-tokenizer.
    is_for_bytes = alphabet or "ByteLevel" in part_types(tokenizer.decoder)
    if is_optional and tokenizer.family == "BPE" and is_for_bytes:
        return
    conventional = [token for token in CONVENTIONAL_NAMES["unk_token"] if token in loaded.ids]
    choices = [
        named,
        tokenizer.config.get("unk_token"),
        *(() if conventional[1:] else conventional),
    ]
    if token := next((choice for choice in choices if choice in loaded.ids), None):
        detail = f"Made {token!r} the model's unknown token, at its own id {loaded.ids[token]}."
    elif tokenizer.family == "BPE" and alphabet and all(t in loaded.ids for t in alphabet):
        model["unk_token"] = None
        copy.record(name, f"Unset the unknown token {named!r}: bytes cover all text.")
        return
    elif named and not is_unigram and copy.rows is None:
        token = named
        detail = f"Added {token!r} with the new id {len(loaded.ids)}. A model needs a row for it."
    else:
        return
    ids = {token: len(loaded.ids)} | loaded.ids
    if ids[token] >= len(model["vocab"]):
        # The model only sees its own vocabulary, which can have no gap.
        set_vocabulary(copy, {other: i for other, i in ids.items() if i <= ids[token]})
    model |= {"unk_id": ids[token]} if is_unigram else {"unk_token": token}
    copy.record(name, f"{detail} Text that the vocabulary does not cover now encodes to it.")


def remove_leftovers(copy: WorkingCopy, loaded: Loaded) -> None:
    """Remove tokens past the last row that config files bring back from a larger tokenizer."""
    config = loaded.tokenizer.config
    needed = {*role_tokens(config).values(), *config.get(EXTRA_SPECIALS, [])}
    needed.update(token for token, _ in effective_ids(copy.spec))
    gone = [
        (token, stated)
        for token, stated in copy.listed
        if token not in needed and copy.rows and copy.rows <= loaded.ids[token] != stated
    ]
    for _, stated in gone:
        del copy.saved.config["added_tokens_decoder"][str(stated)]
    if gone:
        tokens = examples(repr(token) for token, _ in gone)
        detail = f"Removed {tokens} from the config files: neither tokenizer.json nor the model"
        copy.record("stale_ids", f"{detail} has a place for it.")


def correct_stated_ids(copy: WorkingCopy, loaded: Loaded) -> None:
    _note_model_ids(copy, loaded)
    _name_padding(copy, loaded)
    ids, spec = loaded.ids, copy.spec
    post_processor, padding = spec.get("post_processor"), spec.get("padding")
    for key, slots in (("post_processor", (post_processor, None)), ("padding", (None, padding))):
        stored = [slot[1:] for slot in stored_ids(*slots)]
        if absent := [token for token, _ in stored if token not in ids]:
            copy.reasons["stale_ids"] = (
                f"The {key} names {absent[0]!r}, and nothing shows which token should replace it."
            )
        elif _record(copy, f"the {key}, which adds them to encodings", stored, ids):
            spec[key] = next(filter(None, with_ids(slots[0], slots[1], ids.__getitem__)))
    if _record(copy, "added_tokens", [(e["content"], e["id"]) for e in copy.added], ids):
        for entry in copy.added:
            entry["id"] = ids[entry["content"]]
    if _record(copy, "the config files", copy.listed, ids):
        entries = [e for e in copy.saved.config["added_tokens_decoder"].values() if e["content"]]
        entries.sort(key=lambda entry: ids[entry["content"]])
        copy.saved.config["added_tokens_decoder"] = {str(ids[e["content"]]): e for e in entries}


def _record(
    copy: WorkingCopy, where: str, stated: list[tuple[str, int]], ids: Mapping[str, int]
) -> bool:
    stale = [f"{token!r} from {i} to {ids[token]}" for token, i in stated if ids[token] != i]
    if stale:
        copy.record("stale_ids", f"Corrected the ids in {where}: {examples(dict.fromkeys(stale))}.")
    return bool(stale)


def _name_padding(copy: WorkingCopy, loaded: Loaded) -> None:
    """Make the padding name a token that exists. `enable_padding` writes "[PAD]" by default."""
    padding, tokenizer = copy.spec.get("padding"), loaded.tokenizer
    if not padding or padding["pad_token"] in loaded.ids:
        return
    at_id = [token for token in tokenizer.special_tokens if loaded.ids[token] == padding["pad_id"]]
    if token := tokenizer.config.get("pad_token") or (padding["pad_id"] and next(iter(at_id), "")):
        detail = f"The padding now names {token!r}, as there is no {padding['pad_token']!r}."
        copy.record("stale_ids", detail)
        padding["pad_token"] = token


def _role_ids(copy: WorkingCopy, loaded: Loaded) -> list[tuple[str, str, int]]:
    """Return (field, token, id) for each role that config.json has one id for."""
    roles = {f"{role}_id": token for role, token in role_tokens(loaded.tokenizer.config).items()}
    return [
        (field.name, roles[field.key], field.value)
        for field in id_fields(copy.saved.model_config)
        if field.key in roles and isinstance(field.value, int)
    ]


def refuse_stale_vocabulary(copy: WorkingCopy, loaded: Loaded) -> None:
    """Raise `Undecided` if the vocabulary is what is stale: several ids are out by one amount, none
    of their tokens has its present id anywhere, and the model was not made for this size."""
    if copy.rows in (None, len(loaded.ids)):
        return
    stated = copy.stated_ids()
    for _, token, token_id in _role_ids(copy, loaded):
        stated.get(token, []).append(token_id)
    offsets = Counter(
        token_id - loaded.ids[token]
        for token, given in stated.items()
        if token in loaded.ids and loaded.ids[token] not in given
        for token_id in given
        if token_id < (copy.rows or 0)
    )
    if max(offsets.values(), default=0) > 1:
        raise Undecided(
            f"The stated ids fit the model's {copy.rows:,} rows, so the vocabulary was probably "
            "renumbered without the model, and correcting them would hide that. Edit the original "
            "with subset or extend, and weights: true. If the model does follow this vocabulary, "
            f"set vocab_size to {len(loaded.ids)} in config.json."
        )


def _note_model_ids(copy: WorkingCopy, loaded: Loaded) -> None:
    stated = copy.stated_ids()
    for field, token, token_id in _role_ids(copy, loaded):
        if token_id in stated.get(token, ()) and token_id != loaded.ids[token]:
            copy.notes.append(
                f"config.json still has {field} {token_id}, but {token!r} has id "
                f"{loaded.ids[token]}. If the model's rows follow this vocabulary, change it there "
                "and in generation_config.json."
            )
