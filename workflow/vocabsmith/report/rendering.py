"""Fill in a page's template. Everything that is put into HTML is escaped."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}


def render(template: str, target: Path, **values: Any) -> None:
    page = _environment(escapes=template.endswith(".html")).get_template(template)
    target.write_bytes(page.render(values).encode())


@cache
def _environment(*, escapes: bool) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=escapes,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {"figure": figure, "visible": visible, "compact": _compact}
    return environment


def figure(value: Any, style: str = ",") -> str:
    return format(value, style) if isinstance(value, int | float) else "–"


def visible(text: str) -> str:
    """Characters that would not show, or would disturb the page, as escapes."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else _ESCAPES.get(c) or ascii(c)[1:-1] for c in text)


def _compact(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
