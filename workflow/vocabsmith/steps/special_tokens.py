"""Special tokens, their roles and the template, for a tokenizer that has no base."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import get_args

from vocabsmith.config.step import Role, Template
from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.components import template_processor
from vocabsmith.tokenizer.roles import CONVENTIONAL_NAMES, EXTRA_SPECIALS

_OTHER_NAMES = {"sos": "bos", "start": "bos", "end": "eos", "unknown": "unk", "padding": "pad"}


@dataclass(frozen=True)
class Specials:
    """The special tokens of a new tokenizer, with their roles and its template."""

    tokens: tuple[str, ...]
    roles: dict[str, str]
    template: Template

    @property
    def config(self) -> Json:
        config: Json = {f"{role}_token": token for role, token in self.roles.items()}
        segments = ["token_type_ids"] if self.template == "cls_sep" else []
        config["model_input_names"] = ["input_ids", *segments, "attention_mask"]
        if others := [token for token in self.tokens if token not in self.roles.values()]:
            config[EXTRA_SPECIALS] = others
        return config

    @property
    def post_processor(self) -> Json | None:
        return template_processor(self.template, self.roles)


def choose_specials(
    listed: Iterable[str],
    given_roles: Mapping[Role, str],
    needed_roles: Iterable[str],
    template: Template,
    *,
    style: str,
) -> Specials:
    """Take the listed tokens, then those that roles name, then one for each role still needed.

    `style` is "[" or "<": how those are spelt, unless the listed ones suggest the other way.
    """
    tokens = list(dict.fromkeys([*listed, *(given_roles[role] for role in sorted(given_roles))]))
    roles: dict[str, str] = {str(role): token for role, token in given_roles.items()}
    for token in tokens:
        if (role := usual_role(token)) and token not in given_roles.values():
            roles.setdefault(role, token)
    style = next((token[0] for token in tokens if usual_role(token)), style)
    for role in [*needed_roles, *(template.split("_") if template != "none" else [])]:
        roles.setdefault(role, f"[{role.upper()}]" if style == "[" else f"<{role}>")
    tokens = list(dict.fromkeys([*tokens, *roles.values()]))
    return Specials(tuple(tokens), dict(sorted(roles.items())), template)


def usual_role(token: str) -> str | None:
    """Return the role that a name such as [PAD], <PAD>, <|pad|> or </s> implies."""
    if not is_bracketed(token):
        return None
    for key, names in CONVENTIONAL_NAMES.items():
        if token in names:
            return key.removesuffix("_token")
    name = token[1:-1].strip("|").lower()
    return name if name in get_args(Role) else _OTHER_NAMES.get(name)


def is_bracketed(token: str) -> bool:
    return len(token) > 2 and token[0] + token[-1] in ("<>", "[]")
