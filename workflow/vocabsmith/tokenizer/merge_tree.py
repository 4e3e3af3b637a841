"""Which tokens a BPE token is really built from."""

from collections.abc import Container, Iterable
from itertools import pairwise

from vocabsmith.tokenizer.tokenizer import Tokenizer


class MergeTree:
    """Finds the merge that encoding really uses for each token.

    Several merges can make one token, but only one is ever used: no merge crosses a final token's
    edges, so inside it they run as they do on its string alone.
    """

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._looks_up_whole = bool(tokenizer.model.get("ignore_merges"))
        self._ranks = {merge: rank for rank, merge in enumerate(tokenizer.merges)}
        self._listed = {tokenizer.merged(*merge): merge for merge in reversed(tokenizer.merges)}
        self._parts: dict[str, tuple[str, ...]] = {}
        if len(self._listed) == len(tokenizer.merges) and not self._looks_up_whole:
            # With one merge per token, there is nothing to find out.
            self._parts.update(self._listed)

    def parts(self, token: str) -> tuple[str, ...]:
        """The two tokens that merge into `token`; none if no merge makes it."""
        if token not in self._parts:
            self._parts[token] = self._last_merge(token) if token in self._listed else ()
        return self._parts[token]

    def with_ancestors(self, tokens: Iterable[str], known: Container[str] = ()) -> list[str]:
        """`tokens` and all that they are built from, short of those in `known`."""
        found: dict[str, None] = {}
        pending = list(tokens)
        while pending:
            token = pending.pop()
            if token not in found and token not in known:
                found[token] = None
                pending += self.parts(token)
        return list(found)

    def _last_merge(self, token: str) -> tuple[str, ...]:
        symbols, ranks, never = self._characters(token), self._ranks, len(self._tokenizer.merges)
        order = [ranks.get(pair, never) for pair in pairwise(symbols)]
        while len(order) > 1 and (best := min(order)) < never:
            del order[at := order.index(best)]
            symbols[at] = self._tokenizer.merged(symbols[at], symbols.pop(at + 1))
            if at:
                order[at - 1] = ranks.get((symbols[at - 1], symbols[at]), never)
            if at < len(order):
                order[at] = ranks.get((symbols[at], symbols[at + 1]), never)
        if tuple(symbols) in ranks:
            return tuple(symbols)
        # Merges alone do not reach it. With ignore_merges it is looked up whole.
        return () if self._looks_up_whole else self._listed[token]

    def _characters(self, token: str) -> list[str]:
        prefix, suffix = self._tokenizer.prefix, self._tokenizer.suffix
        if not (prefix or suffix):
            return list(token)
        symbols = [prefix + c for c in token.removeprefix(prefix).removesuffix(suffix)] or [""]
        if not token.startswith(prefix):
            symbols[0] = symbols[0].removeprefix(prefix)
        if token.endswith(suffix):
            symbols[-1] += suffix
        return symbols
