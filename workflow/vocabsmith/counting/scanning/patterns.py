"""Regular expressions in Oniguruma's syntax, as far as an automaton can match them.

Only the structure is parsed here. What a class such as [^\\s\\p{L}] holds is left to Oniguruma.
"""

from dataclasses import dataclass
from typing import NoReturn, TypeAlias

import regex

from vocabsmith.counting.scanning.characters import CharacterSet, listed, matching

_ESCAPE = r"\\(?:[pP]\{[^}]*\}|x\{\w+\}|x[0-7][0-9a-fA-F]|u\w{4}|[dDhHsSwWfnrtv]|[^\w])"
_CLASS = r"(\[\^?\]?(?:\\[^cCM]|\[:\^?\w+:\]|(?1)|[^\[\]\\])*\])"
_LITERAL = r"[^\\\[\]{(|)?*+^$.]"
_QUANTIFIER = r"([?*+])([?+]?)|\{(\d+)\}|\{(\d*),(\d*)\}(\??)"
_BOUNDS = {"?": (0, 1), "*": (0, None), "+": (1, None)}
_MOST_REPEATS, _LONGEST = 64, 1000
# Ignoring case, ß matches ss and a ligature its letters. In ASCII, only these pairs have that.
_CASELESS = r"(?:[a-zA-Z0-9' _-]|\[[a-zA-Z0-9' _-]+\][?*+]?|\|)*"
_FOLDED_PAIR = regex.compile(r"(?i)\[.*?\](*SKIP)(*FAIL)|s[st]|f[fil]")


class Unsupported(Exception):
    """A front end cannot be compiled. The message names the part that is in the way."""


@dataclass(frozen=True, eq=False)
class Choice:
    options: tuple["Pattern", ...]
    """The first that leads to a match wins."""


@dataclass(frozen=True, eq=False)
class Repeat:
    body: "Pattern"
    is_lazy: bool = False


@dataclass(frozen=True, eq=False)
class Lookahead:
    sets: frozenset[CharacterSet]
    is_negative: bool = False


Pattern: TypeAlias = tuple[CharacterSet | Choice | Repeat | Lookahead, ...]
"""Parts that match one after another."""


def end_of_text(characters: str) -> set[str]:
    """The set that stands for the end of a text. It has no character."""
    return set()


def either(*options: Pattern) -> Pattern:
    return (Choice(options),) if len(options) > 1 else options[0]


def several(*body: CharacterSet | Lookahead) -> Pattern:
    return (*body, Repeat(body))


def literal(text: str) -> Pattern:
    return tuple(map(listed, text))


def parse(source: str) -> Pattern:
    return _Parser(source).choice()


def can_be_empty(pattern: Pattern) -> bool:
    return all(
        any(map(can_be_empty, part.options))
        if isinstance(part, Choice)
        else isinstance(part, Repeat | Lookahead)
        for part in pattern
    )


def sets_in(pattern: Pattern) -> set[CharacterSet]:
    found: set[CharacterSet] = set()
    for part in set(pattern):
        match part:
            case Choice(options):
                found.update(*map(sets_in, options))
            case Repeat(body):
                found |= sets_in(body)
            case Lookahead(sets):
                found |= sets
            case _:
                found.add(part)
    return found


class _Parser:
    """Parses a regex that is known to be valid, since the tokenizer has loaded."""

    def __init__(self, source: str) -> None:
        self._source, self._at = source, 0
        self._ignores_case = False
        self._last_lazy, self._has_looked_ahead = -1, False

    def choice(self) -> Pattern:
        options: list[Pattern] = [()]
        while self._at < len(self._source) and self._source[self._at] != ")":
            if self._take(r"\|"):
                options.append(())
            else:
                options[-1] += self._quantified()
        return either(*options)

    def _quantified(self) -> Pattern:
        start, body = self._at, self._item()
        if not (found := self._take(_QUANTIFIER)):
            return body
        sign, mode, exactly, low, high, laziness = found.groups()
        least, most = _BOUNDS.get(sign) or (int(exactly or low or 0), None)
        most = int(exactly or high) if exactly or high else most
        is_lazy, is_single = "?" in (mode, laziness), len(body) == 1 and callable(body[0])
        # Oniguruma simplifies nested quantifiers, which can change what a lazy one matches.
        is_unsure = can_be_empty(body) or self._last_lazy > start or found[0].startswith("{,}")
        # It also tries a .* only at the start of a line, though a lookahead comes first.
        is_unsure |= self._has_looked_ahead and most is None and matching(".") in body
        is_odd = most is not None and not max(least, 1) <= most
        is_long = max(least, most or 0) > _MOST_REPEATS or least * len(body) > _LONGEST
        if is_unsure or is_odd or is_long or (mode == "+" and not is_single):
            self._refuse(start)
        self._last_lazy = self._at if is_lazy else self._last_lazy
        # A possessive quantifier stops only where it has to.
        stop: Pattern = (Lookahead(frozenset(sets_in(body)), True),) if mode == "+" else ()
        rest: Pattern = (Repeat(body, is_lazy), *stop) if most is None else ()
        for _ in range(least, most or 0):
            rest = either(stop, body + rest) if is_lazy else either(body + rest, stop)
        whole = body * least + rest
        # In this syntax {1,3}+ is not possessive, but a repeat of a repeat.
        if not sign and least and most != 1 and not is_lazy and self._take(r"\+"):
            return (*whole, Repeat(whole))
        return whole

    def _item(self) -> Pattern:
        start = self._at
        if found := self._take(rf"{_CLASS}|{_ESCAPE}|\.|(?P<literal>{_LITERAL})"):
            if self._ignores_case:
                return (matching(f"(?i:{found[0]})"),)
            return literal(found[0]) if found["literal"] else (matching(found[0]),)
        self._has_looked_ahead |= self._source.startswith(("$", r"\z", "(?=", "(?!"), start)
        if found := self._take(r"\$|\\z"):
            return (Lookahead(frozenset([end_of_text, listed("\n" * (found[0] == "$"))])),)
        found = self._take(rf"\((?:\?:|\?<\w+>|\?[=!]|\?i:(?=({_CASELESS})\))|(?![?*]))")
        if not found or _FOLDED_PAIR.search(found[1] or ""):
            self._refuse(start)
        self._ignores_case = found[0] == "(?i:"
        body, self._ignores_case = self.choice(), False
        self._at += 1
        if found[0] in ("(?=", "(?!"):
            return (Lookahead(frozenset(self._next_characters(body, start)), found[0] == "(?!"),)
        return body

    def _next_characters(self, body: Pattern, start: int) -> set[CharacterSet]:
        match body:
            case (Choice(options),):
                return set().union(*(self._next_characters(one, start) for one in options))
            case (Lookahead(is_negative=False),):
                return sets_in(body)
            case (one,) if callable(one):
                return {one}
        return self._refuse(start)

    def _take(self, pattern: str) -> "regex.Match[str] | None":
        if found := regex.match(pattern, self._source, regex.DOTALL, pos=self._at):
            self._at = found.end()
        return found

    def _refuse(self, start: int) -> NoReturn:
        raise Unsupported(f"the part {self._source[start : max(self._at, start + 8)]} of a regex")
