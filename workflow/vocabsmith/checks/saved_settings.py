"""A saved tokenizer, described in the words of the config."""

from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from typing import Any, get_args

from vocabsmith.checks.reloaded import ReloadedTokenizer
from vocabsmith.checks.request import Request
from vocabsmith.config.step import Role, Template


@dataclass(frozen=True)
class SavedSettings:
    """The settings that a saved tokenizer shows. Each property has the name of a setting.

    Where several values would give the same tokenizer, a property is the set of them.
    """

    reloaded: ReloadedTokenizer

    def requests(self, settings: Iterable[tuple[str, Any]], **resolved: Any) -> Iterator[Request]:
        """Pair each setting that is set with the property of its name, where there is one.

        `resolved` has the values that stand in for those of `settings`, such as a file's text.
        """
        for name, wanted in (dict(settings) | resolved).items():
            if wanted and isinstance(getattr(type(self), name, None), property):
                what = "{}" if isinstance(wanted, Mapping) else "it"
                yield Request(name, what, wanted, getattr(self, name))

    @property
    def special_tokens(self) -> Set[str]:
        return self.reloaded.tokenizer.special_tokens

    @property
    def unknown(self) -> str | None:
        return self.reloaded.tokenizer.unknown

    @property
    def roles(self) -> dict[str, str | None]:
        config = {"unk_token": self.unknown, **self.reloaded.tokenizer.config}
        return {role: config.get(f"{role}_token") for role in get_args(Role)}

    @property
    def chat_template(self) -> Any:
        return self.reloaded.tokenizer.config.get("chat_template")

    @property
    def template(self) -> Set[str]:
        return set(filter(self._is_framed_by, get_args(Template)))

    def _is_framed_by(self, template: str) -> bool:
        """Return whether one text, and a pair of texts, get this template's tokens."""
        encoder, config = self.reloaded.encoder, self.reloaded.tokenizer.config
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


def id_request(setting: str, reloaded: ReloadedTokenizer, ids: Mapping[str, int]) -> Request:
    """State that these tokens have these ids."""
    return Request(setting, "the id of {!r}", ids, reloaded.tokenizer.ids)
