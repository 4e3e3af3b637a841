"""The edit itself: tokens are renamed, then added, then given roles and templates."""

from dataclasses import replace

from vocabsmith.config.step import Template
from vocabsmith.errors import VocabsmithError, suggestion
from vocabsmith.steps.constraints import Constraints
from vocabsmith.steps.special.chat_tokens import chat_template_notes
from vocabsmith.steps.special.settings import Special
from vocabsmith.steps.special_tokens import is_bracketed
from vocabsmith.steps.step import Outcome
from vocabsmith.tokenizer.components import in_sequence, parts, template_processor
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.front_end import AddedToken
from vocabsmith.tokenizer.renaming import renamed
from vocabsmith.tokenizer.roles import EXTRA_SPECIALS, role_tokens
from vocabsmith.tokenizer.spelling import is_placeholder
from vocabsmith.tokenizer.tokenizer import Renaming, Tokenizer


def special(
    base: Tokenizer, settings: Special, chat_template: str | None, constraints: Constraints
) -> Outcome:
    """Rename tokens, then add tokens, and then set roles and templates."""
    _refuse_renames(base, settings.rename)
    _refuse_other_pad(base, settings, constraints)
    result = renamed(base, settings.rename)
    # A reserved token such as BERT's [unused1] is not yet matched in text.
    kinds = {name: True for name in settings.rename.values() if name not in result.added_tokens}
    kinds |= dict.fromkeys([*settings.add, *settings.roles.values()], True)
    kinds |= dict.fromkeys(settings.markers, False)
    former: dict[str, str | None] = {t: t if t in result.ids else None for t in kinds}
    former |= {new: old for old, new in settings.rename.items()}
    for token in (t for t in kinds if t in result.ids and t not in settings.rename.values()):
        _refuse_ordinary(result, token)
    notes = [
        f"{token!r} was there already, with id {base.ids[token]:,}."
        for token in (*settings.add, *settings.markers)
        if token in base.added_tokens and kinds[token] == (token in base.special_tokens)
    ]
    result = _with_roles(_with_added(result, kinds), settings)
    if settings.template:
        result = _with_template(result, settings.template)
    notes += _frame_notes(base, result)
    if chat_template is not None:
        result = replace(result, config=result.config | {"chat_template": chat_template})
        notes += chat_template_notes(result)
    _refuse_garbled(result, list(former))
    result = replace(result, renamings=(*base.renamings, Renaming(former)))
    reasons = {token: "special" if token in result.special_tokens else "marker" for token in former}
    return Outcome(result, notes, reasons)


def _refuse_renames(base: Tokenizer, names: dict[str, str]) -> None:
    for old, new in names.items():
        if old not in base.ids:
            advice = suggestion(old, filter(is_bracketed, base.tokens)) or " Use add for a new one."
            raise VocabsmithError(f"special.rename: {old!r} is not a token.{advice}")
        if new in base.ids and new not in names:
            raise VocabsmithError(
                f"special.rename: {new!r} is a token already, with id {base.ids[new]:,}. Choose "
                "another name, or rename that one too."
            )
        _refuse_ordinary(base, old)
        if any(old in (*merge, base.merged(*merge)) for merge in base.merges):
            raise VocabsmithError(
                f"special.rename: {old!r} takes part in a merge, so ordinary text needs it. "
                "Rename another token, or use add."
            )


def _refuse_ordinary(tokenizer: Tokenizer, token: str) -> None:
    """Raise if ordinary text needs this token."""
    is_reserved = is_bracketed(token) and not (
        token in tokenizer.byte_alphabet or is_placeholder(token)
    )
    if not (is_reserved or token in tokenizer.added_tokens):
        raise VocabsmithError(
            f"special: {token!r} is an ordinary token. As a control token it would cut every word "
            f"that holds it. Use a name of its own, such as '<|{token.strip('<>[]')}|>'."
        )


def _with_added(tokenizer: Tokenizer, kinds: dict[str, bool]) -> Tokenizer:
    """Make these tokens added tokens. `kinds` says of each whether it is special."""
    added = {token.content: token for token in tokenizer.added}
    for token, is_special in kinds.items():
        added[token] = replace(added.get(token) or AddedToken(token), special=is_special)
    listed = [t for t in tokenizer.config.get(EXTRA_SPECIALS, []) if kinds.get(t, True)]
    listed += [t for t in kinds if kinds[t] and t not in (*listed, *tokenizer.special_tokens)]
    return replace(
        tokenizer,
        tokens=(*tokenizer.tokens, *(token for token in kinds if token not in tokenizer.ids)),
        added=tuple(added.values()),
        config=tokenizer.config | {EXTRA_SPECIALS: listed},
    )


def _refuse_other_pad(base: Tokenizer, settings: Special, constraints: Constraints) -> None:
    old, pad = base.config.get("pad_token", ""), settings.roles.get("pad")
    if pad and pad != settings.rename.get(old, old) and old in constraints.fixed:
        raise VocabsmithError(
            f"special.roles: the base's model counts positions from the id of {old!r}, so that "
            f"has to stay the pad token. To change its name, use rename: {{{old!r}: {pad!r}}}."
        )


def _with_roles(tokenizer: Tokenizer, settings: Special) -> Tokenizer:
    pad = settings.roles.get("pad")
    config = tokenizer.config | {f"{role}_token": token for role, token in settings.roles.items()}
    for role, token in role_tokens(config).items():
        if token in settings.markers:
            raise VocabsmithError(
                f"special.markers: {token!r} is the {role}, and transformers makes every token "
                "with a role special. Take it out of markers."
            )
    # A token that loses its role stays special, and transformers learns that from this list.
    listed = (*config[EXTRA_SPECIALS], *role_tokens(tokenizer.config).values())
    unassigned = [t for t in dict.fromkeys(listed) if t not in role_tokens(config).values()]
    config[EXTRA_SPECIALS] = unassigned
    if not unassigned:
        del config[EXTRA_SPECIALS]
    unknown = settings.roles.get("unk") if tokenizer.unknown else None
    padding = tokenizer.padding and tokenizer.padding | ({"pad_token": pad} if pad else {})
    model = tokenizer.model | ({"unk_token": unknown} if unknown else {})
    return replace(tokenizer, config=config, padding=padding, model=model)


def _frame_notes(base: Tokenizer, result: Tokenizer) -> list[str]:
    framing = Encoder.of(result).frame()
    return [
        f"{old!r} is no longer the {role}, but is still put around each text. To put the new one "
        "there, set template."
        for role, old in role_tokens(base.config).items()
        if old in framing and old not in role_tokens(result.config).values()
    ]


def _with_template(tokenizer: Tokenizer, template: Template) -> Tokenizer:
    roles = {key.removesuffix("_token"): t for key, t in role_tokens(tokenizer.config).items()}
    for role in template.split("_"):
        if role not in (*roles, "none"):
            raise VocabsmithError(
                f"special.template: {template} needs a {role} token, and there is none. "
                f"Add roles: {{{role}: '<{role}>'}}."
            )
    # These only trim offsets.
    kept = [part for part in parts(tokenizer.post_processor) if part["type"] == "ByteLevel"]
    frame = template_processor(template, roles)
    return replace(
        tokenizer, post_processor=in_sequence("processors", [*kept, *filter(None, [frame])])
    )


def _refuse_garbled(tokenizer: Tokenizer, tokens: list[str]) -> None:
    """Raise if the decoder would change one of these tokens."""
    decoded = Encoder.of(tokenizer).decode([[tokenizer.ids[token]] for token in tokens])
    for token, text in zip(tokens, decoded, strict=True):
        if text.strip() != token:
            raise VocabsmithError(
                f"special: this tokenizer's decoder would turn {token!r} into {text!r}. "
                "Spell the token in ASCII."
            )
