"""The check that a model's configs follow the roles that a step has set."""

from pathlib import Path

from vocabsmith.checks.check import Check
from vocabsmith.model.architecture import generates
from vocabsmith.model.configs import Configs
from vocabsmith.model.files import CONFIG
from vocabsmith.model.role_ids import is_restated, stops_of
from vocabsmith.tokenizer.id_map import adoption, base_ids, renamings_since
from vocabsmith.tokenizer.tokenizer import Tokenizer
from vocabsmith.tokenizer.turns import turn_end_tokens


def role_check(source: Path, model: Path, base: Tokenizer, result: Tokenizer) -> Check | None:
    """After `special` or `adopt`, the configs have each role's new token."""
    if not renamings_since(base, result):
        return None
    name, samples = "model_roles", 0
    before, after = Configs.read(source, "the base"), Configs.read(model, "the result")
    origins, stops = base_ids(base, result), stops_of(after.model, after.generation)
    fields = [(file, field) for file, field in after.fields() if "task_" not in field.name]
    for role in ("bos_token", "eos_token", "pad_token"):
        token, old = result.config.get(role), base.role_id(role)
        is_set = adoption(base, result) or is_restated(role, base, result)
        if not token or (origins[result.ids[token]] == old and not is_set):
            continue
        held = [(file, field) for file, field in fields if field.key == f"{role}_id"]
        wrong = [file for file, field in held if field.entries[:1] != [[result.ids[token]]]]
        if wrong or not held:
            return Check.failure(
                name, 1, f"{role}_id in {[*wrong, CONFIG][0]} is not {token!r}.", token
            )
        samples += len(held)
    if generates(after.model):
        kept = {int(origins[i]) for i in stops if i < len(origins)}
        lost = set(stops_of(before.model, before.generation)).intersection(origins.tolist()) - kept
        old_ends = [base.ids[token] for token in turn_end_tokens(base)]
        new_ends = [t for t in turn_end_tokens(result) if origins[result.ids[t]] not in old_ends]
        missing = [token for token in new_ends if result.ids[token] not in stops]
        if ends := [*missing, *(base.tokens[i] for i in lost)]:
            return Check.failure(name, 1, f"Generation does not stop at {min(ends)!r}.", min(ends))
        samples += len(stops)
    claim = "The configs have each new bos, eos and pad, and the tokens that end a turn."
    return Check.success(name, samples, claim) if samples else None
