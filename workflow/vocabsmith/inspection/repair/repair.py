"""Repair a tokenizer into a new folder, inspect that, and account for what is left."""

import pickle
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from vocabsmith.importing import OWN_FILES, open_tokenizers
from vocabsmith.inspection.inspect import Inspection, inspect_folder
from vocabsmith.inspection.repair import auto_class, references
from vocabsmith.inspection.repair.copying import (
    fetch_the_rest,
    new_folder,
    older_ids,
    source_files,
    write_copy,
)
from vocabsmith.inspection.repair.decoders import repair_decoder
from vocabsmith.inspection.repair.numbering import Undecided, settle_ids
from vocabsmith.inspection.repair.working_copy import Change, WorkingCopy
from vocabsmith.reading.names import user_path
from vocabsmith.tokenizer.as_loaded import MovedToken, as_loaded
from vocabsmith.tokenizer.files import read_saved
from vocabsmith.tokenizer.loading import faults_of

_ID_REPAIRS = (
    settle_ids,
    references.remove_leftovers,
    references.refuse_stale_vocabulary,
    references.give_unknown_token,
    references.correct_stated_ids,
)
_AFTER_THE_IDS = ("holes", "stale_ids", "broken_merges", "missing_unknown_token")
_NEEDS_A_ROW = "That takes a new token, and a model has no row for one."
_A_SETTING = "It is a setting, and may be wanted."
_NO_DECODER = "No standard decoder undoes this way of spelling tokens."
_REASONS = {
    "empty_vocabulary": "The tokens are not in the file.",
    "missing_unknown_token": _NEEDS_A_ROW,
    "no_unknown_token": _NEEDS_A_ROW,
    "missing_bytes": "That takes new tokens, and a model has no rows for them.",
    "missing_decoder": _NO_DECODER,
    "mismatched_decoder": _NO_DECODER,
    "ids_beyond_model": "Either the model must grow or tokens must go.",
    "unreachable_tokens": "Dropping them moves ids, and reaching them changes how text is split.",
    "normalizer_hides_tokens": "The model may have been trained with this normalizer.",
    "stored_truncation": _A_SETTING,
    "stored_padding": _A_SETTING,
    "stored_dropout": _A_SETTING,
    "needs_tokenizers_0": "Another kind of model would give other ids.",
    auto_class.NAME: "AutoTokenizer should not follow a tokenizer.json that has faults.",
}


@dataclass(frozen=True)
class Repair:
    folder: str | None
    """None if it has faults and nothing could be repaired. Then nothing is written."""
    changes: list[Change]
    moved: list[MovedToken]
    """Every token that loads with another id from the copy than from the original."""
    notes: list[str]
    inspection: Inspection
    """Of the copy."""
    unrepaired: dict[str, str]
    """For each fault and warning that the copy still has: why."""


def fix(
    tokenizer: str | Path,
    folder: str | Path,
    *,
    revision: str = "main",
    text: str | None = None,
    **flags: str | None,
) -> Repair:
    """Write a repaired copy to a new folder, as `vocabsmith inspect --fix` does."""
    (path,), label = open_tokenizers([tokenizer], [revision], flags), str(tokenizer)
    if not (user_path(tokenizer).exists() or (path / OWN_FILES).is_dir()):
        fetch_the_rest(label, path)
    target = Path(folder)
    original, files = read_saved(path, label), source_files(path, label)
    is_empty = any(fault.name == "empty_vocabulary" for fault in faults_of(original))
    # Several times faster than deepcopy, on a quarter of a million merges.
    copy = WorkingCopy(pickle.loads(pickle.dumps(original)), older_ids(files))
    with new_folder(target) as draft:
        moved = [] if is_empty else _repair(copy)
        write_copy(copy, original, files, draft)
        found = inspect_folder(draft, str(target), text)
        disagrees = any(warning.name == auto_class.NAME for warning in found.warnings)
        if disagrees and not found.faults and auto_class.follow_the_file(copy, draft):
            found = inspect_folder(draft, str(target), text)
        if is_useless := bool(found.faults) and not copy.changes:
            shutil.rmtree(draft)
            draft.mkdir()
            found = replace(found, summary=found.summary | {"name": label})
    reasons = _REASONS | copy.reasons
    unrepaired = {
        finding.name: reasons.get(finding.name, "The files do not show one right repair.")
        for finding in (*found.faults, *found.warnings)
    }
    written = None if is_useless else str(target)
    return Repair(written, copy.changes, moved, copy.notes, found, unrepaired)


def _repair(copy: WorkingCopy) -> list[MovedToken]:
    before = loaded = as_loaded(copy.saved)
    repair_decoder(copy, before.tokenizer)
    try:
        for step in _ID_REPAIRS:
            done = len(copy.changes)
            step(copy, loaded)
            if len(copy.changes) > done:
                loaded = as_loaded(copy.saved)
        references.remove_broken_merges(copy)
    except Undecided as unclear:
        # Stale ids and broken merges are evidence, which whoever settles the ids will need.
        open_faults = [fault.name for fault in faults_of(copy.saved)] or ["stale_ids"]
        copy.reasons |= dict.fromkeys(_AFTER_THE_IDS, f"It depends on {open_faults[0]}, above.")
        copy.reasons[open_faults[0]] = str(unclear)
    return [
        MovedToken(token, token_id, loaded.ids[token])
        for token, token_id in before.ids.items()
        if loaded.ids.get(token, token_id) != token_id
    ]
