"""Checks that control tokens work, and that ordinary text did not notice them."""

from collections.abc import Iterator, Sequence

from vocabsmith.checks.check import Check, check_texts
from vocabsmith.checks.request import Reading, special_readings
from vocabsmith.checks.subject import Edit
from vocabsmith.config.special import Special
from vocabsmith.steps.special.chat_tokens import written_control_tokens
from vocabsmith.tokenizer.roles import role_tokens


def setting_readings(edit: Edit, settings: Special, chat_template: str | None) -> Iterator[Reading]:
    base, result = edit.before.tokenizer, edit.after.tokenizer
    for old, new in settings.rename.items():
        yield "rename", result.ids.get(new) == base.ids[old], f"{new!r} lacks the id of {old!r}"
    for setting, is_kept in (("add", False), ("markers", True)):
        for token in getattr(settings, setting):
            ids = edit.after.ids([token])
            stays = token in edit.after.encoder.decode(ids, specials=False)[0]
            is_met = token in result.added_tokens and stays == is_kept
            yield setting, is_met, f"skip_special_tokens {'keeps' if stays else 'drops'} {token!r}"
    yield from special_readings(edit.after, [], settings.roles, settings.template)
    if chat_template is not None:
        yield "chat_template", result.config.get("chat_template") == chat_template, "it is another"


def special_checks(edit: Edit, settings: Special, texts: Sequence[str]) -> Iterator[Check]:
    before, after = edit.before, edit.after
    tokens = [*settings.add, *settings.markers, *settings.rename.values(), *settings.roles.values()]
    yield _old_ids_check(edit, settings)
    if tokens:
        yield _whole_check("control_tokens", edit, tokens, "Each control token")
    if settings.chat_template:
        written = written_control_tokens(after.tokenizer)
        subject = "Each control token that the chat template writes"
        yield _whole_check("chat_tokens", edit, written, subject)
    changed = [*tokens, *settings.rename]
    plain = [text for text in texts if not any(token in text for token in changed)]
    if "unk" in settings.roles:
        plain = [text for text, n in zip(plain, before.unknowns(plain), strict=True) if not n]
    yield check_texts(
        "same_ids",
        plain,
        lambda some: [a != b for a, b in zip(before.ids(some), after.ids(some), strict=True)],
        "Each text without one of these control tokens keeps its ids.",
        "get other ids.",
    )


def _old_ids_check(edit: Edit, settings: Special) -> Check:
    name, base, result = "old_ids_stay", edit.before.tokenizer, edit.after.tokenizer
    expected = [settings.rename.get(token, token) for token in base.tokens]
    wanted = {*settings.add, *settings.markers, *settings.roles.values()} - set(expected)
    if list(result.tokens[: len(base)]) != expected or set(result.tokens[len(base) :]) != wanted:
        return Check.failure(name, len(base), "An old id moved, or other tokens were added.")
    for role, token in role_tokens(base.config).items():
        is_asked = role.removesuffix("_token") in settings.roles
        if not is_asked and result.config.get(role) != settings.rename.get(token, token):
            return Check.failure(name, len(base), f"{token!r} is no longer the {role}.", token)
    frames = [side.encoder.encode([""], template=True) for side in (edit.before, edit.after)]
    if not settings.template and frames[0] != frames[1]:
        return Check.failure(name, len(base), "Other tokens are put around each text.")
    claim = "Every old token has its old id, and each role that was not set has its old token."
    return Check.success(name, len(base), claim)


def _whole_check(name: str, edit: Edit, tokens: list[str], what: str) -> Check:
    subject, old = edit.after, edit.before.tokenizer.added
    # The base may match some of its own only between words.
    space = " " if any(token.single_word for token in old) else ""
    for token in tokens:
        alone, inside = subject.tokens([token, f"a{space}{token}{space}b"])
        # A tokenizer that marks the start of a text may put that mark first.
        is_single = [t for t in alone if subject.tokenizer.readable(t).strip()] == [token]
        if not (is_single and token in inside):
            return Check.failure(name, len(tokens), f"{token!r} is split into {alone}.", token)
    return Check.success(name, len(tokens), f"{what} is one id, alone and inside a text.")
