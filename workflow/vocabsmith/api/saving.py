"""Run the workflow's checks on a draft, and write it if none fails."""

import shutil
import tempfile
import uuid
from dataclasses import replace
from pathlib import Path
from typing import Any

from vocabsmith.api.history import History, MemoryEdit
from vocabsmith.api.texts import Texts
from vocabsmith.checks.acceptance import accepting
from vocabsmith.checks.check import ReportPart
from vocabsmith.checks.reloaded import ReloadedTokenizer
from vocabsmith.config.entry import Checks
from vocabsmith.errors import VocabsmithError
from vocabsmith.locating import locate
from vocabsmith.model.files import CARD
from vocabsmith.outputs.model.settings import ModelEntry
from vocabsmith.reading.names import user_path
from vocabsmith.steps.assessment import Assessment
from vocabsmith.steps.step_checks import Edit
from vocabsmith.tokenizer.control_tokens import cut_at_quotes
from vocabsmith.tokenizer.files import save_tokenizer, write_files
from vocabsmith.tokenizer.tokenizer import Tokenizer


def save_checked(
    history: History, folder: str | Path, held_out: Texts, limits: Checks, entry: ModelEntry
) -> tuple[History, ReportPart]:
    """Write a new folder, or raise if a check fails. Return what was saved, and what was found."""
    target = user_path(folder).absolute()
    if target.exists() and (target.is_file() or any(target.iterdir())):
        raise VocabsmithError(f"{folder} exists already. Remove it, or choose another name.")
    added = (*history.tokenizer.added, *(history.base.tokenizer.added if history.base else ()))
    texts = cut_at_quotes(history.read(held_out).documents(added))
    unseen = history.unseen(texts)
    history = history.with_held_out(unseen or texts)
    with tempfile.TemporaryDirectory() as scratch:
        found = _check(history, Path(scratch), texts, unseen, limits)
    pending = target.with_name(f".{uuid.uuid4().hex}")
    try:
        if entry.weights:
            model = accepting(
                _write_model(history, pending, texts, target.name, entry), limits.accept
            )
            found = ReportPart(found.checks + model.checks, found.notes + model.notes)
        else:
            save_tokenizer(history.tokenizer, pending)
        if failed := [check for check in found.checks if check.blocks]:
            details = " ".join(f"{check.name}: {check.detail}" for check in failed)
            raise VocabsmithError(f"Nothing was saved, because a check failed. {details}")
        pending.replace(target)
    finally:
        shutil.rmtree(pending, ignore_errors=True)
    return history, found


def _check(
    history: History, scratch: Path, texts: list[str], unseen: list[str], limits: Checks
) -> ReportPart:
    """Save each tokenizer of the history in `scratch`, and assess those files."""
    edits = [saved_edit(edit, scratch) for edit in history.edits]
    # An adopted tokenizer takes the base's place as what the result is compared with.
    other = history.edits[0].adopted if history.edits else None
    source, original = (other or history).base, None
    if other and other.edits:
        original = _saved(other.tokenizer, scratch)
    elif source:
        write_files(source.files, original := scratch / "original")
    judged = {"held_out": unseen or texts} if texts else {}
    assessment = Assessment(
        ReloadedTokenizer(_saved(history.base.tokenizer, scratch)) if history.base else None,
        edits,
        held_out=texts,
        by_corpus=judged,
        seen=[] if unseen else list(judged),
        limits=limits,
        is_closed=any(edit.state.is_closed for edit in history.edits),
        original=original,
    )
    of_ids = [check for corpus in history.corpora for check in corpus.id_checks]
    part = accepting(ReportPart([*assessment.checks(), *of_ids]), limits.accept)
    if any(check.blocks for check in part.checks):
        return part
    return replace(part, notes=[*part.notes, *assessment.notes()])


def saved_edit(edit: MemoryEdit, scratch: Path) -> Edit[Any]:
    """Save what an edit made in `scratch`, and return it as its checks take it."""
    given = edit.state.given
    return Edit(
        edit.step,
        _saved(edit.outcome.tokenizer, scratch),
        edit.outcome.record,
        None if given.get("words") is None else lambda: given["words"],
        None if given.get("phrases") is None else lambda: given["phrases"],
        given.get("frequencies"),
        ReloadedTokenizer(_saved(edit.adopted.tokenizer, scratch)) if edit.adopted else None,
    )


def _saved(tokenizer: Tokenizer, scratch: Path) -> Path:
    save_tokenizer(tokenizer, folder := scratch / uuid.uuid4().hex)
    return folder


def _write_model(
    history: History, folder: Path, texts: list[str], name: str, entry: ModelEntry
) -> ReportPart:
    """Write the base's model with rows that match the result, and check it."""
    from vocabsmith.outputs.model.checks import model_folder_checks
    from vocabsmith.outputs.model.weights import write_model
    from vocabsmith.report.card import write_card

    assert history.base, "a draft without a base refuses weights"
    path = locate(history.base.name, history.base.revision, weights=True)
    source, base = path if path.is_dir() else path.parent, history.base.tokenizer
    label, result = str(history.base.name), history.tokenizer
    repository = None if user_path(label).exists() else label
    declared = history.base.constraints.id_fields
    reset, multiple = entry.reset, entry.pad_to_multiple_of
    facts = write_model(
        source, base, result, folder, label, repository, declared, (), reset, multiple
    )
    sizes = {"base": {"size": len(base)}, "result": {"size": len(result)}}
    steps = [edit.step.settings for edit in history.edits]
    of_steps = {key: one for edit in history.edits for key, one in edit.outcome.metrics.items()}
    write_card(folder / CARD, name, name, steps, {**of_steps, "weights": facts, **sizes})
    checks = model_folder_checks(
        source, folder, base, result, texts, declared=declared, reset=reset, multiple=multiple
    )
    return ReportPart.of(facts, *checks)
