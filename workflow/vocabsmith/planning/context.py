"""What every part of planning works with."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vocabsmith.cache.folders import Results
from vocabsmith.config.root import Config
from vocabsmith.errors import VocabsmithError
from vocabsmith.planning.graph import Graph
from vocabsmith.planning.memory import Memory
from vocabsmith.planning.remotes import Remotes


class Context:
    def __init__(self, config: Config, root: Path) -> None:
        self.config = config
        self.root = root
        """Where relative paths to inputs start."""
        self.results = Results(Path(config.results))
        self.graph = Graph(self.results)
        self.memory = Memory(self.results)
        self.remotes = Remotes(self.memory)
        self._results_folder = self.results.root.resolve()

    def outside_results(self, paths: list[Path], setting: str) -> list[Path]:
        """Refuse an input that this run would overwrite. Others that a glob or a folder merely
        sweeps up from the results are left out."""
        folders = {folder: folder.resolve() for folder in {path.parent for path in paths}}
        inside = f"{self._results_folder}{os.sep}"

        def is_output(path: Path) -> bool:
            real = f"{folders[path.parent] / path.name}"
            name = real.removeprefix(inside).split(os.sep)[0]  # noqa: PTH206
            return real.startswith(inside) and (name in self.config.entries or name[:1] == ".")

        if outside := [path for path in paths if not is_output(path)]:
            return outside
        raise VocabsmithError(
            f"{setting} is inside a folder that this run rewrites. Copy it elsewhere; or, for a "
            "base, name the entry instead of its folder."
        )


@contextmanager
def about(setting: str) -> Iterator[None]:
    """Say which part of the config an error comes from."""
    try:
        yield
    except VocabsmithError as error:
        if str(error).startswith(("corpora.", "tokenizers.")):
            raise
        raise VocabsmithError(f"{setting}: {error}") from None
