"""Find settings that tell of the machine or run that saved a file, to keep them private."""

import re
from typing import Any

_PRIVATE_KEY = re.compile(
    r"(?i)_name_or_path|\w+_dir|wandb\w*|train(ing|er)?_(args|arguments|config|data\w*|files?)"
)
_SECRET_KEY = re.compile(
    r"(?i)([\w-]+[_-])?((auth|access|api|hf|hub|huggingface|github|bearer|session|refresh)_?token"
    r"|secret\w*|passw(or)?d|(api|access|private)[_-]?key(_id)?|credentials?|authorization)"
)
_SECRET_TEXT = re.compile(
    # A key of the Hub, GitHub, a model's API or AWS; a URL with a password or a signature.
    r"\b((hf|gh[opsu]|github_pat)_\w{30,}|sk-[\w-]{30,}|AKIA[A-Z0-9]{16})"
    r"|://[^/\s]+:[^/\s]+@|://[^\s?]+\?(\S*[&-])?(?i:(\w+_)?(token|key)|sig|signature)="
)
_OUTSIDE_PATH = re.compile(r"/[\w.-]+/|~/|\.\./|[A-Za-z]:[\\/]\w")
# These hold a model's own words, and a label such as /people/person is no path.
_OWN_WORDS = re.compile(r"id2label|label2id|stop_strings|\w*(template|prompt|prefix|token|word)s?")


def shareable(settings: Any) -> Any:
    """The settings without credentials, local paths and training arguments, at any depth."""
    if isinstance(settings, list):
        return list(map(shareable, settings))
    if not isinstance(settings, dict):
        return settings
    return {
        key: value if _OWN_WORDS.fullmatch(key) else shareable(value)
        for key, value in settings.items()
        if not _is_private(key, value)
    }


def private_names(settings: Any, path: str = "") -> list[str]:
    """The dotted path of each setting that `shareable` takes out."""
    if isinstance(settings, list):
        return [name for member in settings for name in private_names(member, path)]
    names = []
    for key, value in settings.items() if isinstance(settings, dict) else ():
        if _is_private(key, value):
            names.append(path + key)
        elif not _OWN_WORDS.fullmatch(key):
            names += private_names(value, f"{path}{key}.")
    return names


def private_note(names: list[str]) -> str:
    return f"Left out as a credential, a local path or a training setting: {', '.join(names[:10])}."


def _is_private(key: str, value: Any) -> bool:
    if not (value and isinstance(value, str | list | dict)):
        return False
    if _PRIVATE_KEY.fullmatch(key):
        return True
    # A role can have such a name too, but its token is in brackets.
    if (key == "token" or _SECRET_KEY.fullmatch(key)) and isinstance(value, str):
        return value[0] not in "<[" and (key != "token" or len(value) > 15)
    if _OWN_WORDS.fullmatch(key):
        return key.endswith("token") and bool(_SECRET_TEXT.search(str(value)))
    texts = (one for one in (value if isinstance(value, list) else [value]) if isinstance(one, str))
    return any(_SECRET_TEXT.search(text) or _OUTSIDE_PATH.match(text) for text in texts)
