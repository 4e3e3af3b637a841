"""The setting `export`, joined from those of the runtimes."""

from collections.abc import Mapping
from typing import Self

from vocabsmith import features
from vocabsmith.config.entry import Entry
from vocabsmith.outputs.export.runtime_settings import RuntimeSettings, Source

# pydantic lists the fields of the last base class first.
_SETTINGS = [
    features.subclass_in(f"outputs.export.{name}.settings", RuntimeSettings)
    for name in reversed(features.RUNTIMES)
]
_ENTRIES = [one.entry for one in _SETTINGS if one.entry]


class Export(*_SETTINGS, RuntimeSettings):  # type: ignore[misc]
    """Write the result for other runtimes, and check it in each. Needs the extra `export`."""

    @property
    def sources(self) -> dict[str, Source]:
        return {name: one for name, one in self if isinstance(one, Source) and one.source}


class ExportEntry(*_ENTRIES, Entry):  # type: ignore[misc]
    export: Export | None = None
    """Write the result in other runtimes' formats."""

    def check_bases(self, name: str, bases: Mapping[str, Self]) -> None:
        line = {name: self, **bases}
        reset = next((other for other, entry in line.items() if entry.resets_rows), None)
        if (
            reset
            and self.export
            and (sources := list(self.export.sources))
            and not self.needs_model
        ):
            raise ValueError(
                f"tokenizers.{name}.export.{sources[0]}: only the result's model has the rows that "
                f"{reset!r} resets. Add weights: true."
            )
        tuned = next((other for other, entry in line.items() if entry.tuning == "model"), None)
        if tuned and self.export and (sources := list(self.export.sources)):
            raise ValueError(
                f"tokenizers.{name}.export.{sources[0]}: it keeps every layer of its source, so "
                f"it would lack what tune: model changes in {tuned!r}. Remove the source, and "
                "convert the folder model/ with the runtime's own tool."
            )
