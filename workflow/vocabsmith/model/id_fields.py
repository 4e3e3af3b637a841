"""Where a model's configs hold token ids, and in what shapes."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from vocabsmith.jsonfiles import Json
from vocabsmith.model.architecture import OLD_EOS_ID, pooling_of, text_sections

Declared: TypeAlias = Mapping[str, bool]
"""The setting `id_fields`: by a field's key or dotted path, whether it holds token ids."""

_ID_KEY = re.compile(
    r"(?!codec|codebook|tts_codec)\w+_token_(id|ids|index)|(bos|eos|pad|unk|mask)_index"
    r"|(im|image|slice)_(start|end|patch|newline|low_res)_id|newline_id"
    r"|(center|point)_(patch|subpatch|loc)_id|seg_mask_id|force_words_ids|forced_decoder_ids"
)
# Vision and audio parts name text tokens only by these. Their bos or pad may be another table's.
_PLACEHOLDER_KEY = re.compile(r"\w*(image|img|audio|video|vision)\w*_token_(id|ids|index)")
_ID_LIKE_KEY = re.compile(
    r"(\w+[_2])?(ids?|token|tok)(_(list|map|mapping|dict))?|\w*token_?ids?(_\w+)?"
    r"|(\w+_)?(padding|[be]o[a-z]|pad|unk|mask|sep|cls|blank|vocab|word)_(idxs?|index|indices)"
    r"|(\w+_)?tokens?_(\w+_)?(idxs?|index|indices)(_\w+)?|ids?_\w+"
)
# One number under such a name is a count.
_ID_LIKE_COLLECTION = re.compile(r"(\w+_)?(tokens|verbalizers?|logit_bias)")
_OTHER_NUMBERING = re.compile(
    r"(^|_)(layers?|experts?|codec|codebook|audio_stream|tag|subs|device|gpu|per)_|type_id|^lang(_|2)id$"
)
_WHISPER_TABLES = ("lang_to_id", "task_to_id")
_LABELS = ("id2label", "label2id")
_PREFERENCES = ("suppress_tokens", "begin_suppress_tokens", "bad_words_ids", "sequence_bias")


@dataclass(frozen=True)
class IdField:
    """A field of a config that holds token ids: one, a list, or lists within a list."""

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

    @property
    def ids(self) -> list[int]:
        return [token_id for entry in self.entries for token_id in entry]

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
        if self.key.endswith("bias") and isinstance(entry, dict):  # {id: bias}
            return {str(new_id(int(i))) if i.isdecimal() else i: v for i, v in entry.items()}
        return _map_nested(entry, new_id)


def id_fields(config: Json, declared: Declared | None = None) -> Iterator[IdField]:
    """Yield the fields that are known to hold token ids, or that the user has said do."""
    return (field for field, holds_ids in number_fields(config, declared) if holds_ids)


def unfamiliar_fields(config: Json, declared: Declared | None = None) -> Iterator[IdField]:
    """Yield the fields that are named like token ids, but that vocabsmith does not know."""
    return (field for field, holds_ids in number_fields(config, declared) if holds_ids is None)


def number_fields(
    config: Json, declared: Declared | None = None
) -> Iterator[tuple[IdField, bool | None]]:
    """Yield every number or collection, with whether it holds token ids; None if unsure."""
    texts, said = dict(text_sections(config)), declared or {}

    def verdict(field: IdField, path: str) -> bool | None:
        key, is_text = field.key, path in texts or "task_specific_params." in path
        if (given := said.get(field.name, said.get(key))) is not None:
            return given
        if key == "eos_token_id" and field.value == OLD_EOS_ID and pooling_of(config):
            return False
        if key in _WHISPER_TABLES and "no_timestamps_token_id" in field.holder:
            return True
        if is_id_key(key) and (is_text or _PLACEHOLDER_KEY.fullmatch(key)):
            return True
        # A part with a table or a type of its own numbers its own tokens, if it has any.
        is_apart = not is_text and not field.holder.keys().isdisjoint(("vocab_size", "model_type"))
        return None if looks_like_ids(key, field.value) and not is_apart else False

    def walk(holder: Json, path: str) -> Iterator[tuple[IdField, bool | None]]:
        for key, value in holder.items():
            if key in _LABELS or not isinstance(value, int | list | dict):
                continue
            field = IdField(path + key, holder, key)
            members = enumerate(value if isinstance(value, list) else ())
            records = {at: member for at, member in members if isinstance(member, dict)}
            for at, record in records.items():
                yield from walk(record, f"{field.name}.{at}.")
            holds_ids = not records and verdict(field, path)
            if isinstance(value, dict) and holds_ids is False and not _is_denied(field, said):
                yield from walk(value, f"{field.name}.")
            yield field, holds_ids

    return walk(config, "")


def _is_denied(field: IdField, declared: Declared) -> bool:
    return field.name in declared or field.key in declared


def is_id_key(key: str) -> bool:
    """Return whether transformers' configs hold token ids under this key."""
    return key in _PREFERENCES or _ID_KEY.fullmatch(key) is not None


def looks_like_ids(key: str, value: Any) -> bool:
    """Return whether an unknown field's name suggests token ids."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", key).lower()
    is_many = not isinstance(value, int) and _ID_LIKE_COLLECTION.fullmatch(words)
    return bool(is_many or _ID_LIKE_KEY.fullmatch(words)) and not _OTHER_NUMBERING.search(words)


def _map_nested(value: Any, new_id: Callable[[int], int | None]) -> Any:
    if isinstance(value, list):
        return [_map_nested(member, new_id) for member in value]
    if isinstance(value, dict):
        return {key: _map_nested(member, new_id) for key, member in value.items()}
    # A negative number means "none".
    return new_id(value) if type(value) is int and value >= 0 else value
