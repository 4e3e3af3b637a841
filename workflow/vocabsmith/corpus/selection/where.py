"""`where`: keep the rows whose columns match, whether a format stores numbers or only text."""

import operator
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from vocabsmith.corpus.columns import follow
from vocabsmith.corpus.rows import Cells
from vocabsmith.corpus.text_cells import is_empty
from vocabsmith.errors import VocabsmithError

_SHOWN_VALUES = 12
# YAML reads each of these as a truth value, also the code of Norwegian.
_SPELLINGS = {True: ("true", "yes", "on"), False: ("false", "no", "off")}
_BOUNDS = {"min": operator.ge, "max": operator.le}
_TIME = re.compile(r"^(\d{4}-\d\d-\d\d)T")


class _NoNumber(Exception):
    """A cell such as 3,5 is meant as a number, but which one is not sure."""


def matching(cells: Cells) -> Cells:
    """Empty the cells of the rows that do not match, and log them."""
    file, log = cells.file, cells.file.log
    if not (file.settings.where and any(cells.values)):
        return cells
    if not file.filtered:
        raise VocabsmithError(
            f"{file.label} has no columns for `where` to go by. Remove it, or save the documents "
            "as JSON Lines, CSV or Parquet."
        )
    values = list(cells.values)
    log.removed.setdefault("where", 0)
    for name, condition in file.settings.where.items():
        seen = log.removed_values.setdefault(name, [])
        for row in (row for row, value in enumerate(values) if not is_empty(value)):
            try:
                if _meets(cell := follow(cells.rows[row], file.filtered[name]), condition):
                    continue
                shown = repr(str(cell)[:40])
            except KeyError as keys:
                shown = f"no value beside the keys {keys.args[0]}"
            except _NoNumber:
                fault = f"has {str(cell)[:40]!r} in {name}, which `where` compares as a number"
                file.malformed(cells.numbers[row], fault, "Write it as in 1234.5")
                shown = "text"
            values[row] = None
            log.removed["where"] += 1
            if len(seen) < _SHOWN_VALUES and shown not in seen:
                seen.append(shown)
    return replace(cells, values=values)


def _meets(cell: Any, condition: list[Any] | dict[str, Any]) -> bool:
    if is_empty(cell):
        return False
    if isinstance(condition, list):
        return any(_holds(operator.eq, cell, wanted) for wanted in condition)
    return all(_holds(_BOUNDS[name], cell, bound) for name, bound in condition.items())


def _holds(compare: Callable[[Any, Any], bool], cell: Any, wanted: str | float) -> bool:
    if isinstance(wanted, bool):
        return str(cell).strip().lower() in _SPELLINGS[wanted]
    is_text = isinstance(wanted, str)
    # YAML reads 1e3 as text. The code 007, though, is not the code 7.
    if not (is_text and isinstance(cell, str) and compare is operator.eq):
        with suppress(TypeError, ValueError):
            return compare(_number(cell), _number(wanted) if is_text else wanted)
    if not is_text and compare is not operator.eq and re.search(r"\d", str(cell)):
        raise _NoNumber
    text, bound = (_TIME.sub(r"\1 ", str(one).strip()) for one in (cell, wanted))
    # So a bound of 2024-12-31 takes in the whole of that day.
    return is_text and compare(text if compare is operator.eq else text[: len(bound)], bound)


def _number(cell: Any) -> float:
    # Large ids differ by less than a float can tell.
    if isinstance(cell, int) or (isinstance(cell, str) and cell.isdecimal()):
        return int(cell)
    # Widened from 32 bits, 0.7 would be less than the bound 0.7.
    if isinstance(cell, float) and abs(cell) < 2**24 and float(np.float32(cell)) == cell:
        return float(str(np.float32(cell)))
    return float(cell)
