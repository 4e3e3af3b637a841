"""new_tokens.json: the ids that fine-tuning has to teach the model."""

from pathlib import Path

import numpy as np

from vocabsmith.checks.check import Check
from vocabsmith.jsonfiles import write_record
from vocabsmith.model.files import NEW_TOKENS
from vocabsmith.model.folder import ModelFolder
from vocabsmith.model.rows import RowPlan, surviving_ids
from vocabsmith.tokenizer.id_map import NO_ID
from vocabsmith.tokenizer.tokenizer import Tokenizer


def write_new_ids(source: ModelFolder, plan: RowPlan, target: Path) -> None:
    """Write the ids whose rows are new or reset, or were so in the result that `source` is."""
    _, fresh = plan.for_table(plan.base_rows)
    inherited = np.flatnonzero(np.isin(plan.known, source.new_ids or [])).tolist()
    ids = [i for i in sorted(fresh.difference(plan.unused).union(inherited)) if i < plan.rows]
    write_record(target / NEW_TOKENS, ids)


def new_ids_check(source: Path, model: Path, base: Tokenizer, result: Tokenizer) -> Check:
    """Check that the list has each token whose row the first base did not give it, and no other."""
    name, before, after = "new_tokens", ModelFolder(source), ModelFolder(model)
    origins = surviving_ids(model, base, result)[: after.configs.rows("the result")]
    is_new = np.isin(origins, [NO_ID, *(before.new_ids or [])])
    is_new |= origins >= before.configs.rows("the base")
    expected = np.setdiff1d(np.flatnonzero(is_new), result.dropped_ids).tolist()
    if (listed := after.new_ids) is None:
        return Check.failure(name, 1, f"{NEW_TOKENS} is missing, or is not a list of ids.")
    if listed != expected:
        wrong = sorted(set(listed).symmetric_difference(expected))
        fault = f"is wrong about the id {wrong[0]:,}" if wrong else "is not in order, each id once"
        return Check.failure(name, len(origins), f"{NEW_TOKENS} {fault}.")
    claim = f"{NEW_TOKENS} lists the {len(listed):,} ids whose rows are new or reset, and no other."
    return Check.success(name, len(origins), claim)
