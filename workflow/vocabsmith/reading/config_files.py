"""Read a config file as Snakemake does, but refuse a key that is given twice."""

from pathlib import Path
from typing import Any

import yaml

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.reading.decoding import read_text


class _RepeatedKey(Exception):
    """Raised for a key that is given twice. Its text names the key and both of its lines."""


class _Loader(yaml.SafeLoader):
    """PyYAML lets the later of two equal keys win in silence, which loses an entry."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        mapping = super().compose_mapping_node(anchor)
        lines: dict[str, int] = {}
        for key, _ in mapping.value:
            if isinstance(key, yaml.ScalarNode) and (name := key.value) != "<<":
                line = key.start_mark.line + 1
                if name in lines:
                    raise _RepeatedKey(f"line {line}: {name!r} is also on line {lines[name]}")
                lines[name] = line
        return mapping


def read_config(path: Path) -> Json:
    """Read the settings in a YAML 1.1 or JSON file."""
    if not path.is_file():
        raise VocabsmithError(f"There is no config file {path}. Check the path.")
    text = read_text(path)
    # JSON is YAML, except that it may be indented with tabs.
    text = text.replace("\t", " ") if text.lstrip().startswith("{") else text
    try:
        content = yaml.load(text, _Loader)
    except _RepeatedKey as error:
        raise VocabsmithError(f"{path}, {error}; keep one.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        advice = "Indent with spaces, and put text that has : # * [ or { in quotes."
        raise VocabsmithError(f"{path}{line}: {error.problem}. {advice}") from None
    except (yaml.YAMLError, RecursionError, ValueError):
        raise VocabsmithError(f"{path} is not YAML. Is it the right file?") from None
    if not isinstance(content, dict):
        raise VocabsmithError(f"{path} has no settings. It needs at least `tokenizers:`.")
    return content
