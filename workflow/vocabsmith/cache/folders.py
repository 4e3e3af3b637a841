"""Where everything lies under the results folder."""

import json
import uuid
from dataclasses import asdict, dataclass
from pathlib import Path

from vocabsmith.cache.job import Job

STORE, SEAL, PUBLISHED = ".store", "seal.json", ".published-"


def sealed_output(stage: str, key: str) -> str:
    return f"{STORE}/{stage}/{key}/{SEAL}"


def write_atomically(path: Path, text: str) -> None:
    """Leaves the file alone if it holds that text already."""
    content = text.encode()
    if path.is_file() and path.read_bytes() == content:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@dataclass(frozen=True)
class Results:
    root: Path

    @property
    def store(self) -> Path:
        return self.root / STORE

    @property
    def state(self) -> Path:
        """What planning remembers. Losing it costs time, never a result."""
        return self.root / ".state"

    @property
    def jobs(self) -> Path:
        return self.state / "jobs"

    @property
    def messages(self) -> Path:
        """What this run's jobs have to tell the user when it ends."""
        return self.state / "messages"

    @property
    def scratch(self) -> Path:
        """Unfinished work. It is on the same file system, so finishing is one rename."""
        return self.state / "scratch"

    @property
    def logs(self) -> Path:
        return self.root / ".logs"

    def new_scratch(self) -> Path:
        folder = self.scratch / uuid.uuid4().hex
        folder.mkdir(parents=True)
        return folder

    def write_job(self, job: Job) -> None:
        write_atomically(self.jobs / f"{job.key}.json", json.dumps(asdict(job)))

    def read_job(self, key: str) -> Job:
        return Job(**json.loads((self.jobs / f"{key}.json").read_bytes()))
