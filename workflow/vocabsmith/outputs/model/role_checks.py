"""Checks that a model and its tokenizer still agree on roles, after `special` or `adopt`."""

from collections import Counter
from pathlib import Path

from vocabsmith.checks.acceptance import way_out
from vocabsmith.checks.check import Check
from vocabsmith.jsonfiles import read_json
from vocabsmith.model.architecture import generates
from vocabsmith.model.configs import Configs
from vocabsmith.model.files import CONFIG
from vocabsmith.model.role_ids import is_restated, stops_of
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.id_map import adoption, base_ids, renamings_since
from vocabsmith.tokenizer.tokenizer import Tokenizer
from vocabsmith.tokenizer.turns import turn_end_tokens


def role_check(source: Path, model: Path, base: Tokenizer, result: Tokenizer) -> Check | None:
    """Check that the configs have each role's new token. None if no step changed a role."""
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


def inputs_check(source: Path, base: Tokenizer, result: Tokenizer) -> Check | None:
    """Return a failure if an adopted tokenizer lacks an input that the model was trained on."""
    if not adoption(base, result):
        return None
    name, lost, origins = "inputs_kept", {}, base_ids(base, result)
    old, new = (Encoder.of(tokenizer).frame() for tokenizer in (base, result))
    if Counter(base.ids[t] for t in old) - Counter(int(origins[result.ids[t]]) for t in new):
        lost["a template"] = f"{' and '.join(old)} around each text"
    mask = base.config.get("mask_token")
    if mask and not (result.config.get("mask_token") or generates(read_json(source / CONFIG))):
        lost[f"roles: {{mask: {mask!r}}}"] = "a mask token"
    if base.config.get("chat_template") and not result.config.get("chat_template"):
        lost["a chat_template"] = "a chat template"
    detail = (
        f"The model is used to {', and '.join(lost.values())}, which the adopted tokenizer lacks. "
        f"Add the step special, with {' and '.join(lost)}."
    ) + way_out(name, "the model can do without, or you will train it")
    return Check.failure(name, len(lost), detail) if lost else None
