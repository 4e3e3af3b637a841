"""A config file, however it was saved."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.reading.decoding import read_text


class _StrictLoader(yaml.SafeLoader):
    """YAML libraries let the later of two equal keys win in silence, which loses an entry."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen: dict[str, int] = {}
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    problem = f"{key.value!r} is also on line {seen[key.value]}; keep one"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen[key.value] = key.start_mark.line + 1
        return super().construct_mapping(node, deep)


def read_config(path: Path) -> Json:
    if not path.is_file():
        raise VocabsmithError(f"There is no config file {path}. Check the path.")
    text = read_text(path).text
    try:
        # JSON is YAML, except that it may be indented with tabs.
        is_json = text.lstrip().startswith("{")
        content = yaml.load(text.replace("\t", " ") if is_json else text, _StrictLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        advice = "Indent with spaces, and put text that has : # * [ or { in quotes."
        hint = "" if "keep one" in str(error.problem) else f" {advice}"
        raise VocabsmithError(f"{path}{line}: {error.problem}.{hint}") from None
    except (yaml.YAMLError, RecursionError, ValueError):
        raise VocabsmithError(f"{path} is not YAML. Is it the right file?") from None
    if not isinstance(content, dict):
        raise VocabsmithError(f"{path} has no settings. It needs at least `tokenizers:`.")
    return content
