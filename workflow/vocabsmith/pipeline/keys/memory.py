"""What one planning leaves for the next."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from vocabsmith.jsonfiles import Json
from vocabsmith.pipeline.store import Results, digest, write_atomically


class Memory:
    """Named tables of JSON. A damaged one is forgotten."""

    def __init__(self, results: Results) -> None:
        self._folder = results.state
        self._tables: dict[str, Json] = {}

    def table(self, name: str) -> Json:
        if name not in self._tables:
            self._tables[name] = {}
            with suppress(OSError, ValueError, KeyError, TypeError):
                saved = json.loads((self._folder / f"{name}.json").read_bytes())
                if saved["check"] == digest(saved["table"]):
                    self._tables[name] = saved["table"]
        return self._tables[name]

    def recall(self, name: str, question: Any, find_out: Callable[[], Any]) -> Any:
        table, key = self.table(name), digest(question)
        if key not in table:
            table[key] = find_out()
        return table[key]

    def save(self) -> None:
        for name, table in self._tables.items():
            content = json.dumps({"table": table, "check": digest(table)})
            write_atomically(self._folder / f"{name}.json", content)
