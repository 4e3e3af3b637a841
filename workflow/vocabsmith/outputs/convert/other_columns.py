"""Columns of integers that are no text: which hold token ids, and which need the user's word."""

import re
from collections.abc import Iterator

import pyarrow as pa

from vocabsmith.model.id_fields import Declared
from vocabsmith.outputs.convert.labels import most_classes
from vocabsmith.outputs.convert.list_columns import integers, is_list, leaf_type, leaves
from vocabsmith.tokenizer.tokenizer import Tokenizer

ONE_ID = re.compile(r"(.+[_.])?token_id")
# One number a row is mostly a key or a class, so only these names raise a doubt.
_MAY_BE_ONE_ID = re.compile(
    r"(?!(.+[_.])?(start|end)_token$)(.+[_.])?"
    r"(tok|token|(answer|target|label|next|last|first|yes|no|choice|word|piece|vocab|tok|token"
    r"|correct|gold|output|bos|eos|pad|unk|mask|sep|cls)_?(id|idx|index))"
)
_ONE_LABEL = re.compile(r"(.+[_.])?(labels?|targets?|answer|gold|next|y)")
_NO_IDS = re.compile(
    r".*(mask(?!ed)|type_ids|position|word_ids|offset|(span|start|(\b|_)end)s?(\b|_(?!ids))"
    r"|len(s|gths?)?$|tags|counts?$|scores?$|grid|sizes?$|shapes?$|pixel"
    r"|(segment|sequence|seq)_(ids|idx)).*"
)


def doubtful_columns(
    name: str, column: pa.Array, base: Tokenizer, declared: Declared
) -> Iterator[str]:
    """Yield the column, or each field within it, if it could hold the base's ids."""
    if declared.get(name) is False:
        return
    if pa.types.is_struct(kind := leaf_type(column.type)):
        for field, values in zip(kind, leaves(column).flatten(), strict=True):
            yield from doubtful_columns(f"{name}.{field.name}", values, base, declared)
    elif pa.types.is_integer(kind) and _could_be_ids(name.lower(), column, base):
        yield name


def _could_be_ids(name: str, column: pa.Array, base: Tokenizer) -> bool:
    highest = integers(leaves(column)).max(initial=-1)
    if highest >= len(base):
        return False
    if is_list(column.type):
        is_flags = 0 <= highest <= 1 and "token" not in name
        return not (is_flags or (_NO_IDS.fullmatch(name) and not name.endswith("token_ids")))
    is_beyond_classes = _ONE_LABEL.fullmatch(name) and highest >= most_classes(base)
    return bool(is_beyond_classes or _MAY_BE_ONE_ID.fullmatch(name))
