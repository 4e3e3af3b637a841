"""What every output is: one object that plans its jobs, and says where their files are published.

Its module also holds those jobs. The planner imports it on every run, so each job imports its
libraries inside its function.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from vocabsmith.cache.store import Fingerprint
from vocabsmith.config.corpus import Part
from vocabsmith.config.entry import Entry
from vocabsmith.jsonfiles import Json
from vocabsmith.keys.context import Context


@dataclass(frozen=True)
class SourceModel:
    """The base's model: a job's output, or files in the user's folder."""

    gigabytes: float
    config: Json
    stored: str | None = None
    folder: Path | None = None
    files: list[Fingerprint] = field(default_factory=list)
    repository: str | None = None

    @property
    def hashes(self) -> dict[str, str]:
        folder = self.folder or Path()
        return {file.path.relative_to(folder).as_posix(): file.sha256 for file in self.files}


@dataclass(frozen=True)
class Materials:
    """What an entry's outputs can be planned from."""

    context: Context
    name: str
    entry: Entry
    tokenizers: dict[str, str | None]
    """The paths of `base` and `result`."""
    model: SourceModel | None
    samples: Callable[[Part, int | None], list[str]]
    """The paths of text sampled from a part of the corpus: that many bytes, or as for checks."""
    earlier: dict[str, str] = field(default_factory=dict)
    """The tokenizers that the base was made from: by name, their paths."""


@dataclass
class Planned:
    published: dict[str, str] = field(default_factory=dict)
    """By its place in the result's folder: the path of each file or folder to publish."""
    report_parts: list[tuple[list[str], str]] = field(default_factory=list)
    """The path of each `ReportPart`, after the keys under which its metrics go."""
    inputs: Json = field(default_factory=dict)
    """For the manifest."""


class Output(ABC):
    @abstractmethod
    def plan(self, materials: Materials) -> Planned:
        """Nothing is planned unless the entry's settings ask for it."""
