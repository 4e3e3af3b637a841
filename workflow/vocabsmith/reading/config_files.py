"""A config file, however it was saved."""

from pathlib import Path

from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json
from vocabsmith.reading.decoding import read_text


def read_config(path: Path) -> Json:
    """PyYAML gives the values, as in Snakemake: to ruamel.yaml, `unknown: N` would say false."""
    import yaml

    if not path.is_file():
        raise VocabsmithError(f"There is no config file {path}. Check the path.")
    text = read_text(path)
    # JSON is YAML, except that it may be indented with tabs.
    text = text.replace("\t", " ") if text.lstrip().startswith("{") else text
    try:
        content = yaml.safe_load(text)
        _refuse_repeated_keys(text, path)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        advice = "Indent with spaces, and put text that has : # * [ or { in quotes."
        raise VocabsmithError(f"{path}{line}: {error.problem}. {advice}") from None
    except (yaml.YAMLError, RecursionError, ValueError):
        raise VocabsmithError(f"{path} is not YAML. Is it the right file?") from None
    if not isinstance(content, dict):
        raise VocabsmithError(f"{path} has no settings. It needs at least `tokenizers:`.")
    return content


def _refuse_repeated_keys(text: str, path: Path) -> None:
    """PyYAML lets the later of two equal keys win in silence, which loses an entry."""
    from ruamel.yaml import YAML, constructor, error

    loader = YAML(typ="base", pure=True)
    loader.version = (1, 1)
    try:
        loader.load(text)
    except constructor.DuplicateKeyError as fault:
        # Its message lacks the earlier line, and quotes values, which may be URLs with secrets.
        key, again = fault.problem.split('"')[1], fault.problem_mark
        marks = [e.start_mark for e in loader.parse(text) if getattr(e, "value", None) == key]
        above = [m.line for m in marks if m.column == again.column and m.line < again.line]
        first = max([fault.context_mark.line, *above])
        if key != "<<":
            raise VocabsmithError(
                f"{path}, line {again.line + 1}: {key!r} is also on line {first + 1}; keep one."
            ) from None
    except error.YAMLError:
        return  # The syntax is PyYAML's to judge.
