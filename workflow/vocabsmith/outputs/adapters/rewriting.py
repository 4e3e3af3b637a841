"""Write an adapter again for the result's model.

A new row is a weighted sum of old ones. So the same sum of an adapter's rows, or of its low-rank
factor's, gives the new token what the adapter did to its pieces.
"""

from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json, write_json
from vocabsmith.model.checkpoint import Tensor
from vocabsmith.model.rows import RowPlan
from vocabsmith.model.stored_ids import with_new_ids
from vocabsmith.outputs.adapters.adapter import CHOSEN_ROWS, CONFIG, Adapter, layer_of
from vocabsmith.outputs.model.weights import gathered
from vocabsmith.tokenizer.faults import and_more
from vocabsmith.tokenizer.id_map import NO_ID
from vocabsmith.tokenizer.private import shareable
from vocabsmith.tokenizer.tokenizer import Tokenizer

_INDEX_KEYS = ("trainable_token_indices", "token_indices")
_ID_FIELDS = {"alora_invocation_tokens": True, **dict.fromkeys(_INDEX_KEYS, False)}


def rewrite_adapter(
    adapter: Adapter,
    label: str,
    base: Tokenizer,
    result: Tokenizer,
    plan: RowPlan,
    model_name: str,
    target: Path,
) -> list[str]:
    """Write the adapter to the folder `target`, for the model `model_name`. Return any notes."""
    config = with_new_ids(shareable(adapter.config), CONFIG, base, result, _ID_FIELDS)
    # With the old name, AutoPeftModel would put the new rows on the old model.
    config |= {"base_model_name_or_path": model_name, "revision": None}
    config |= {"tokenizer_name_or_path": model_name} if config.get("tokenizer_name_or_path") else {}
    new_ids = {old: new for new, old in enumerate(plan.known.tolist()) if old != NO_ID}
    key = next((key for key in _INDEX_KEYS if config.get(key)), _INDEX_KEYS[0])
    chosen, tensors, lost = config.get(key), [], set[int]()
    for tensor in adapter.checkpoint.tensors:
        layer, part = layer_of(tensor)
        if tensor.name in adapter.tables:
            tensor = gathered(adapter.tables[tensor.name], plan)
        elif part == CHOSEN_ROWS:
            ids = _ids_of(layer, chosen, label)
            lost.update(old for old in ids if old not in new_ids)
            tensor = _with_rows(tensor, [row for row, old in enumerate(ids) if old in new_ids])
        tensors += [tensor] if tensor.size else []
    if not tensors:
        raise VocabsmithError(
            f"{label} only trains tokens that the result lacks, such as "
            f"{base.readable_at(min(lost))!r}. List them in subset.keep_tokens, or remove it."
        )
    config |= {key: _renumbered(chosen, new_ids)} if chosen else {}
    target.mkdir(parents=True)
    write_json(target / CONFIG, config)
    replace(adapter.checkpoint, tensors=tensors).write(target, parameters=0)
    if not (named := sorted(old for old in lost if old < len(base))):
        return []
    return [
        f"{label} had trained the row of {base.readable_at(named[0])!r}{and_more(len(named) - 1)}, "
        "which the result drops or resets. To keep it, change subset.keep_tokens or reset."
    ]


def chosen_ids(config: Json) -> set[int]:
    """Return the ids whose rows an adapter trains one by one, in any layer."""
    chosen: list[int] | Json = next(filter(None, map(config.get, _INDEX_KEYS)), [])
    return set(chain(*chosen.values()) if isinstance(chosen, dict) else chosen)


def _ids_of(layer: str, chosen: list[int] | Json | None, label: str) -> list[int]:
    """Return the ids that a layer trains. One that is not listed is tied to one that is."""
    if isinstance(chosen, dict):
        named = (ids for name, ids in chosen.items() if f".{layer}".endswith(f".{name}"))
        chosen = next(named, next(iter(chosen.values()), None))
    if not chosen:
        raise VocabsmithError(f"The {CONFIG} of {label} has no ids for {layer}. Save it again.")
    return list(chosen)


def _renumbered(chosen: list[int] | Json, new_ids: dict[int, int]) -> list[int] | Json | None:
    if isinstance(chosen, dict):
        lists = {layer: _renumbered(ids, new_ids) for layer, ids in chosen.items()}
        return {layer: ids for layer, ids in lists.items() if ids} or None
    return [new_ids[old] for old in chosen if old in new_ids] or None


def _with_rows(tensor: Tensor, rows: list[int]) -> Tensor:
    values = tensor.read()[np.array(rows, np.int64)]
    return replace(
        tensor, shape=values.shape, size=values.nbytes, blocks=lambda: [values.tobytes()]
    )
