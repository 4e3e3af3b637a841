"""A saved model: its weights, its configs, and which of the weights have a row per token."""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from vocabsmith.model.checkpoint import Checkpoint
from vocabsmith.model.configs import Configs
from vocabsmith.model.embeddings import Table, find_tables
from vocabsmith.model.files import NEW_TOKENS
from vocabsmith.model.id_fields import Declared


@dataclass(frozen=True)
class ModelFolder:
    """A model on disk. Each part is read when it is first used."""

    path: Path
    name: str | None = None
    """What messages call it, if not by its path."""
    declared: Declared | None = None

    @property
    def _label(self) -> str:
        return self.name or str(self.path)

    @cached_property
    def checkpoint(self) -> Checkpoint:
        return Checkpoint.open(self.path, self._label)

    @cached_property
    def configs(self) -> Configs:
        return Configs.read(self.path, self._label, self.declared)

    @cached_property
    def tables(self) -> dict[str, Table]:
        rows = self.configs.rows(self._label)
        return find_tables(self.checkpoint.tensors, self.configs.model, rows, self._label)

    @property
    def matrices(self) -> list[Table]:
        """The embeddings, and then the head if it is stored apart."""
        found: dict[bool, Table] = {}
        # Gemma 3n has a further input table, with a part for each layer.
        for name, table in sorted(self.tables.items()):
            if table.axis == 0 and len(table.tensor.shape) == 2 and "per_layer" not in name:
                found.setdefault(table.is_input, table)
        return [found[is_input] for is_input in (True, False) if is_input in found]

    @cached_property
    def new_ids(self) -> list[int] | None:
        """What new_tokens.json lists. None if there is no such list of ids."""
        with suppress(OSError, ValueError):
            listed = json.loads((self.path / NEW_TOKENS).read_bytes())
            if isinstance(listed, list) and all(type(i) is int and i >= 0 for i in listed):
                return listed
        return None
