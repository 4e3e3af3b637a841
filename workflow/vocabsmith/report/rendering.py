"""Fill in a page's template. Everything that is put into HTML is escaped."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from vocabsmith.report.sections import FEATURES

_PACKAGE = Path(__file__).parents[1]
_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}


def render(page: str, target: Path, **values: Any) -> None:
    """Write a page from its template, with the parts that the features' templates add to it."""
    environment = _environment(escapes=page.endswith(".html"))
    names = (f"{feature.replace('.', '/')}/templates/{page}" for feature in FEATURES)
    modules = [
        environment.get_template(name).make_module(values)
        for name in names
        if (_PACKAGE / name).is_file()
    ]

    def from_features(macro: str | None = None, *arguments: Any) -> Markup:
        """Join what each feature's macro of this name writes; or else, what its template does."""
        if macro is None:
            return Markup("".join(map(str, modules)))
        found = (getattr(module, macro) for module in modules if hasattr(module, macro))
        return Markup("".join(one(*arguments) for one in found))

    text = environment.get_template(page).render(values, from_features=from_features)
    target.write_bytes(text.encode())


@cache
def _environment(*, escapes: bool) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([_PACKAGE / "report/templates", _PACKAGE]),
        autoescape=escapes,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {"figure": figure, "visible": visible, "compact": _compact}
    environment.filters["quoted"] = _quoted
    environment.globals["parts"] = environment.get_template("parts.html").module
    return environment


def figure(value: Any, style: str = ",") -> str:
    """Format a number. A missing one is a dash."""
    return format(value, style) if isinstance(value, int | float) else "–"


def visible(text: str) -> str:
    """Escape the characters that would not show, or would disturb the page."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else _ESCAPES.get(c) or ascii(c)[1:-1] for c in text)


def _compact(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _quoted(value: Any) -> str:
    """Make a Markdown code span, so that a user's text stays text."""
    text = visible(str(value))
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
