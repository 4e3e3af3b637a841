"""What each runtime builds its setting under `export` from."""

from typing import ClassVar

from vocabsmith.config.entry import Entry
from vocabsmith.config.section import Section, Text


class Source(Section):
    """The base's model in the format of an export."""

    source: Text | None = None
    """A path; a file in the base's folder or Hub repository, such as `onnx/model.onnx`; or a file
    in another repository, as `owner/name/file`."""
    revision: Text = "main"
    """With a source in another repository: a branch, tag or commit."""


class RuntimeSettings(Section):
    """A subclass adds one field, with the name of its runtime's folder."""

    entry: ClassVar[type[Entry] | None] = None
    """Adds a setting of that name to an entry, if the runtime's files need one to be a base."""
