"""A saved tokenizer, described in the words of the config."""

from collections.abc import Iterator, Mapping
from typing import get_args

from vocabsmith.checks.reloaded import ReloadedTokenizer
from vocabsmith.checks.request import Request
from vocabsmith.config.step import Role, Template
from vocabsmith.jsonfiles import Json


def setting_requests(asked: Json, shown: Json) -> Iterator[Request]:
    """Pair each setting that is set with what the saved files show under its name, if anything."""
    for name, wanted in asked.items():
        if wanted and name in shown:
            yield Request(name, "{}" if isinstance(wanted, Mapping) else "it", wanted, shown[name])


def control_settings(reloaded: ReloadedTokenizer) -> Json:
    """Describe a tokenizer's control tokens, under the names of the settings that choose them."""
    tokenizer = reloaded.tokenizer
    config = {"unk_token": tokenizer.unknown, **tokenizer.config}
    return {
        "special_tokens": tokenizer.special_tokens,
        "unknown": tokenizer.unknown,
        "roles": {role: config.get(f"{role}_token") for role in get_args(Role)},
        # Where one token has two roles, several templates can fit.
        "template": {name for name in get_args(Template) if _has_template(reloaded, name)},
        "chat_template": config.get("chat_template"),
    }


def id_request(setting: str, reloaded: ReloadedTokenizer, ids: Mapping[str, int]) -> Request:
    """State that these tokens have these ids."""
    return Request(setting, "the id of {!r}", ids, reloaded.tokenizer.ids)


def _has_template(reloaded: ReloadedTokenizer, template: str) -> bool:
    """Return whether one text, and a pair of texts, get this template's tokens."""
    encoder, config = reloaded.encoder, reloaded.tokenizer.config
    frame = encoder.frame()
    if frame != [config.get(f"{role}_token") for role in template.split("_") if role != "none"]:
        return False
    if not frame:
        return True
    # A special token is the one text that every vocabulary can encode.
    texts = (frame[0], frame[0] * 2)
    first, second = encoder.encode(texts, template=True)
    # The second text is segment 1, and is framed like the first but for a second `cls`.
    wanted = [(i, 0) for i in first] + [(i, 1) for i in second[template == "cls_sep" :]]
    return wanted == list(zip(*encoder.encode_pair(*texts), strict=True))
