"""The same text in two families of tokenizer: `Ġcat`, `▁cat` and WordPiece's `cat` are " cat"."""

from vocabsmith.tokenizer.spelling import FALLBACK_BYTES, is_placeholder
from vocabsmith.tokenizer.tokenizer import Tokenizer

# Where a base lacks a role, the token of this one does the same job.
_LIKE_ROLES = {"bos": "cls", "cls": "bos", "eos": "sep", "sep": "eos"}
_ROLE_ORDER = ("eos", "bos", "sep", "cls", "pad", "unk", "mask")


def marks_spaces(tokenizer: Tokenizer) -> bool:
    """Tell whether tokens spell their spaces. BERT's do not: it cuts there, and drops them."""
    if tokenizer.suffix or tokenizer.prefix:
        return False
    return tokenizer.is_byte_level or bool(tokenizer.front_end.space_mark) or " " in tokenizer.ids


def texts_of(tokenizer: Tokenizer, token: str, *, is_marked: bool) -> list[bytes]:
    """What a token can stand for, the likeliest first. `is_marked` is `marks_spaces`."""
    if is_marked or token in tokenizer.added_tokens:
        return [tokenizer.token_bytes(token)]
    if tokenizer.continues_word(token):
        return [tokenizer.token_bytes(tokenizer.unmarked(token))]
    suffix = tokenizer.suffix
    text = tokenizer.token_bytes(token.removesuffix(suffix))
    starts_word = token.endswith(suffix) and token[:1].isalnum() and not _is_ideograph(token[:1])
    return [b" " + text, text] if starts_word else [text, b" " + text]


def _is_ideograph(character: str) -> bool:
    return "\u3040" <= character <= "\u9fff"


def same_text_tokens(base: Tokenizer, result: Tokenizer) -> dict[str, str]:
    """Map each ordinary token of `result` to the base's with the same bytes, if there is one."""
    by_text: dict[bytes, str] = {}
    is_marked = marks_spaces(base)
    # `A` is trained, and `<0x41>` hardly ever is.
    for token in sorted(_ordinary(base), key=lambda token: token in FALLBACK_BYTES):
        text, *others = texts_of(base, token, is_marked=is_marked)
        for form in [text, *(others if not text.strip().isalnum() else ())]:
            by_text.setdefault(form, token)
    is_marked, matches = marks_spaces(result), {}
    # CLIP's `,` and `,</w>` have the same bytes, and only their names tell them apart.
    has_same_suffix = bool(base.suffix) and base.suffix == result.suffix
    for token in _ordinary(result):
        for text in texts_of(result, token, is_marked=is_marked):
            if text in by_text:
                is_twin = (has_same_suffix or token in FALLBACK_BYTES) and token in base.ids
                matches[token] = token if is_twin else by_text[text]
                break
    return matches


def _ordinary(tokenizer: Tokenizer) -> list[str]:
    special = tokenizer.special_tokens
    return [t for t in tokenizer.tokens if t not in special and not is_placeholder(t)]


def same_role_tokens(base: Tokenizer, adopted: Tokenizer) -> dict[str, str]:
    """Map each special token of `adopted` to the base's with its role or name, if any."""
    theirs, ours = _roles(adopted), _roles(base)
    matches = {token: token for token in adopted.special_tokens & base.added_tokens}
    for token in adopted.special_tokens:
        roles = [role for role in theirs if theirs[role] == token]
        roles += [_LIKE_ROLES[role] for role in roles if role in _LIKE_ROLES]
        if found := [ours[role] for role in roles if role in ours]:
            matches[token] = token if token in found else found[0]
    return dict(sorted(matches.items()))


def _roles(tokenizer: Tokenizer) -> dict[str, str]:
    others = (
        key.removesuffix("_token") for key in sorted(tokenizer.config) if key.endswith("_token")
    )
    named = {role: tokenizer.config.get(f"{role}_token") for role in (*_ROLE_ORDER, *others)}
    named["unk"] = named["unk"] or tokenizer.unknown
    return {role: token for role, token in named.items() if isinstance(token, str)}
