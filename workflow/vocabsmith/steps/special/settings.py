"""Settings of the `special` step."""

from collections import Counter
from pathlib import PurePath
from typing import Any, Self

from pydantic import model_validator

from vocabsmith.config.section import Text, Texts
from vocabsmith.config.step import Role, StepSettings, Template


class Special(StepSettings):
    """Add, rename or assign control tokens. Old ids stay. `rename` comes first, so the other
    settings use the new names."""

    adds_tokens = True

    add: Texts = []
    """Special tokens. Each is matched whole anywhere in a text, and `skip_special_tokens` leaves
    it out."""
    markers: Texts = []
    """Tokens that are matched whole too, but stay in decoded text, such as `<tool_call>`."""
    rename: dict[Text, Text] = {}
    """New names for special or reserved tokens, by their old ones. Each keeps its id, and its
    row unless that is zero or shared."""
    roles: dict[Role, Text] = {}
    """Tokens by role, such as `{pad: <pad>}`. A token that is missing is added."""
    template: Template | None = None
    """The special tokens put around each text. By default they stay as they are."""
    chat_template: Text | None = None
    """A Jinja file, or the template itself."""

    @model_validator(mode="after")
    def _check_tokens(self) -> Self:
        if not self.given(*type(self).model_fields):
            raise ValueError(
                f"say what to change, with one of {', '.join(type(self).model_fields)}."
            )
        specials = {*self.add, *self.roles.values()}
        for token in (*specials, *self.markers, *self.rename.values()):
            if token != token.strip():
                raise ValueError(f"{token!r} starts or ends with whitespace. Remove that.")
        if both := sorted(specials.intersection(self.markers)):
            raise ValueError(f"{both[0]!r} cannot be both special and a marker. Keep one.")
        for name, count in Counter(self.rename.values()).items():
            if count > 1:
                raise ValueError(f"two tokens are renamed to {name!r}. Give each its own name.")
        return self

    @property
    def changes_special_tokens(self) -> bool:
        return True

    @property
    def needs_corpus(self) -> bool:
        return False

    @property
    def template_file(self) -> str | None:
        is_inline = any(mark in (self.chat_template or "") for mark in ("{{", "{%"))
        return None if is_inline else self.chat_template

    @property
    def sets_chat_template(self) -> bool:
        return bool(self.chat_template or self.rename or self.roles or self.add)

    def for_sharing(self) -> dict[str, Any]:
        file = self.template_file
        return super().for_sharing() | ({"chat_template": PurePath(file).name} if file else {})
