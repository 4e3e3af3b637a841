"""Where config.json and generation_config.json hold token ids, and in what shapes."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from vocabsmith.jsonfiles import Json
from vocabsmith.model.architecture import text_sections

_ID_KEY = re.compile(
    r"(?!codec|codebook|tts_codec)\w+_token_(id|ids|index)|(bos|eos|pad|unk|mask)_index"
    r"|(im|image|slice)_(start|end|patch|newline|low_res)_id|newline_id"
    r"|force_words_ids|forced_decoder_ids"
)
# Vision and audio parts name text tokens only by these. Their bos or pad may be another table's.
_PLACEHOLDER_KEY = re.compile(r"\w*(image|img|audio|video|vision)\w*_token_(id|ids|index)")
_ID_LIKE_KEY = re.compile(r"(\w+_)?ids?|(\w*token|padding)\w*_(idx|index|indices)|\w+_token")
_OTHER_NUMBERING = re.compile(r"layer|expert|type_id|per_token|^lang_id$|codec|codebook")
_PREFERENCES = ("suppress_tokens", "begin_suppress_tokens", "bad_words_ids", "sequence_bias")


@dataclass(frozen=True)
class IdField:
    name: str
    """The dotted path, for messages."""
    holder: Json
    key: str

    @property
    def value(self) -> Any:
        return self.holder[self.key]

    @property
    def optional(self) -> bool:
        """Whether an entry may leave with its token: nothing need suppress what is gone."""
        return self.key in _PREFERENCES

    @property
    def entries(self) -> list[list[int]]:
        """The ids of each entry of the field. A single id is one entry."""
        found = []
        for entry in self._listed():
            ids: list[int] = []
            self._mapped(entry, ids.append)
            found.append(ids)
        return found

    def renumber(self, new_id: Callable[[int], int | None]) -> None:
        """Rewrite the field in place. An entry goes if one of its ids has no new id."""
        kept = [
            self._mapped(entry, new_id)
            for entry, ids in zip(self._listed(), self.entries, strict=True)
            if all(new_id(token_id) is not None for token_id in ids)
        ]
        if self.value != []:
            # transformers refuses some empty lists.
            self.holder[self.key] = (
                (kept if isinstance(self.value, list) else kept[0]) if kept else None
            )

    def _listed(self) -> list[Any]:
        return self.value if isinstance(self.value, list) else [self.value]

    def _mapped(self, entry: Any, new_id: Callable[[int], int | None]) -> Any:
        if self.key == "forced_decoder_ids":  # [position, id]
            return [entry[0], _map_nested(entry[1], new_id)]
        if self.key == "sequence_bias":  # [ids, bias]
            return [_map_nested(entry[0], new_id), entry[1]]
        return _map_nested(entry, new_id)


def id_fields(config: Json) -> Iterator[IdField]:
    return (field for field, is_known in _number_fields(config) if is_known)


def unfamiliar_fields(config: Json) -> Iterator[IdField]:
    """Those that are named like token ids, but that vocabsmith cannot be sure of."""
    for field, is_known in _number_fields(config):
        if not is_known and _ID_LIKE_KEY.fullmatch(field.key):
            has_own_table = field.holder is not config and "vocab_size" in field.holder
            is_text = any(field.holder is section for _, section in text_sections(config))
            if (is_text or not has_own_table) and not _OTHER_NUMBERING.search(field.key):
                yield field


def _number_fields(config: Json) -> Iterator[tuple[IdField, bool]]:
    """Every number or list, at any depth, and whether it is known to hold token ids."""
    texts = dict(text_sections(config))

    def walk(holder: Json, path: str) -> Iterator[tuple[IdField, bool]]:
        is_text = path in texts or "task_specific_params." in path
        for key, value in holder.items():
            if isinstance(value, dict) and key not in ("id2label", "label2id"):
                yield from walk(value, f"{path}{key}.")
            elif isinstance(value, int | list):
                is_known = is_id_key(key) and (is_text or bool(_PLACEHOLDER_KEY.fullmatch(key)))
                yield IdField(path + key, holder, key), is_known

    return walk(config, "")


def is_id_key(key: str) -> bool:
    return key in _PREFERENCES or _ID_KEY.fullmatch(key) is not None


def _map_nested(value: Any, new_id: Callable[[int], int | None]) -> Any:
    if isinstance(value, list):
        return [_map_nested(member, new_id) for member in value]
    # A negative number means "none".
    return new_id(value) if type(value) is int and value >= 0 else value
