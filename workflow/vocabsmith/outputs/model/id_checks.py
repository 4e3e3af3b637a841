"""The check that a model's configs name the tokens that they named before."""

from collections.abc import Sequence
from pathlib import Path

from vocabsmith.checks.check import Check
from vocabsmith.errors import VocabsmithError
from vocabsmith.model.computed_ids import misread_ids
from vocabsmith.model.folder import ModelFolder
from vocabsmith.model.id_fields import Declared, IdField
from vocabsmith.model.role_ids import changed_roles, stop_ids
from vocabsmith.model.rows import has_same_tail
from vocabsmith.tokenizer.id_map import NO_ID, base_ids
from vocabsmith.tokenizer.tokenizer import Tokenizer


def model_id_check(
    source: Path, model: Path, base: Tokenizer, result: Tokenizer, declared: Declared | None = None
) -> Check:
    """Check that each id in the configs names its old token, and that each token has a row."""
    name = "model_ids"
    try:
        before = ModelFolder(source, "the base", declared).configs
        saved = ModelFolder(model, "the result", declared)
        # Finding the tables shows that they have as many rows as the config says.
        after, rows, _ = saved.configs, saved.configs.rows("the result"), saved.tables
    except VocabsmithError as error:
        return Check.failure(name, 1, str(error))
    if rows < len(result) and not has_same_tail(base, result, rows):
        return Check.failure(name, 1, f"The model has {rows:,} rows for {len(result):,} tokens.")
    written = {(file, field.name): field for file, field in after.fields()}
    origins, base_rows = base_ids(base, result).tolist(), before.rows("the base")
    # Each id of the result goes by the name that its token had in the base.
    names = [
        result.tokens[i] if old == NO_ID else base.tokens[old] for i, old in enumerate(origins)
    ]
    survivors = {base.tokens[old] for old in origins if old != NO_ID}
    # These are suppressed on purpose.
    dropped = {*(result.tokens[i] for i in result.dropped_ids), *base.tokens[base_rows:]}
    reassigned = {
        *changed_roles(base, result),
        *["eos_token_id"] * bool(stop_ids(base, result, [])),
    }
    samples = 1
    for file, field in before.fields():
        if field.key in reassigned:
            continue
        expected, now = _named(field, base.tokens), written.get((file, field.name))
        if field.optional or field.name in before.implied:
            expected = [entry for entry in expected if survivors.issuperset(entry)]
        found = _named(now, names) if now else []
        if field.optional:
            expected, found = (
                sorted(entry for entry in entries if dropped.isdisjoint(entry))
                for entries in (expected, found)
            )
        samples += sum(map(len, expected))
        if found != expected:
            detail = (
                f"{field.name} in {file} named {_shown(expected)} and now names {_shown(found)}."
            )
            return Check.failure(name, samples, detail)
    for (file, key), field in written.items():
        if (stray := max(field.ids, default=0)) >= rows:
            known = {(f, old.name): old.value for f, old in before.fields()}
            if known.get((file, key)) != field.value or stray < base_rows:
                return Check.failure(
                    name, samples, f"{key} in {file} is {stray}, past the last row."
                )
    if reason := misread_ids(before.model, after.model, after.generation, base, result):
        return Check.failure(name, samples, reason)
    tokens = "every token" if rows >= len(result) else "every token that had one"
    detail = f"Each id in the configs names the same token as before, and {tokens} has a row."
    return Check.success(name, samples, detail)


def _named(field: IdField, tokens: Sequence[str]) -> list[list[str]]:
    """Return the tokens of each entry. One with an id past the vocabulary names nothing."""
    return [
        [tokens[token_id] for token_id in entry]
        for entry in field.entries
        if entry and max(entry) < len(tokens)
    ]


def _shown(entries: list[list[str]]) -> str:
    return ", ".join(repr(token) for entry in entries[:5] for token in entry) or "no token"
