"""A saved model: its weights, its configs, and which of the weights have a row per token."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from vocabsmith.model.checkpoint import Checkpoint
from vocabsmith.model.configs import Configs
from vocabsmith.model.embeddings import Table, find_tables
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
