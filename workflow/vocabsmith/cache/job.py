"""One unit of work, as the plan describes it to whichever host runs it."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any

from vocabsmith.jsonfiles import Json

KEY_LENGTH = 20


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:KEY_LENGTH]


@dataclass(frozen=True)
class Job:
    stage: str
    key: str
    """The hash of the stage's code, the settings and the inputs' keys."""
    title: str
    output: str
    """The one file that Snakemake watches, relative to the results folder."""
    settings: Json = field(default_factory=dict)
    inputs: dict[str, list[str]] = field(default_factory=dict)
    """By role: the outputs of the jobs that this one reads."""
    context: Json = field(default_factory=dict)
    """What the job needs but its result does not depend on, such as where a source lies."""
    watched: dict[str, list[int]] = field(default_factory=dict)
    """The user's files that it reads, each with its size and time when it was fingerprinted."""
    threads: int = 1
    memory_mb: int = 0
    minutes: int = 0
    group: str | None = None
    """Connected jobs of one group are submitted to a cluster as one."""
