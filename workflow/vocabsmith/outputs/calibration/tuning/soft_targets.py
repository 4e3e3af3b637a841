"""The base's predictions, regrouped so that they can be targets for the result's tokens.

Each token of either vocabulary belongs to the group of the shared token that it begins with. Where
a base token starts, a group's probability is the sum over the base tokens in it. Inside a base
token, it is the same sum over those that fit the pieces so far (after arXiv 2512.14954).
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate

import torch

from vocabsmith.model.new_tokens import Speller, new_token_pieces
from vocabsmith.model.scoring import start_id
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.id_map import NO_ID, base_ids, result_ids
from vocabsmith.tokenizer.respelling import marks_spaces, texts_of
from vocabsmith.tokenizer.spelling import is_placeholder
from vocabsmith.tokenizer.tokenizer import Tokenizer

_MOST_STEPS = 16


@dataclass(frozen=True)
class Aligned:
    """For one of the result's tokens in a text: the base's token in which it starts."""

    position: int
    base_position: int
    pieces: tuple[int, ...]
    """The result's tokens since that one began."""


@dataclass(frozen=True)
class Window:
    """A short text in both vocabularies, each after its start token."""

    ids: list[int]
    base_ids: list[int]
    aligned: list[Aligned]
    softness: float
    """The share of each target that is the base's prediction."""


class Regrouping:
    """Turns the base's predictions into probabilities of groups of the result's tokens."""

    def __init__(self, base: Tokenizer, result: Tokenizer, rows: int, device: torch.device) -> None:
        """Work out the groups. `rows` is how many tokens the base's head has."""
        self._base, self._result, self._device = base, result, device
        moved = result_ids(base, result)[:rows].tolist()
        lost = [i for i, new in enumerate(moved) if new == NO_ID]
        spelt = dict(zip(lost, _spelt_in(result, base, lost), strict=True))
        spellings = [spelt.get(i, [new]) for i, new in enumerate(moved)]
        origins, pieces = base_ids(base, result).tolist(), new_token_pieces(base, result)

        self.only_adds = any(pieces.values()) and not any(spelt.values())
        """Whether the result has new tokens, and every ordinary token of the base."""

        def group(token: int) -> int:
            for _ in range(_MOST_STEPS):
                first = (pieces.get(token) or [origins[token]])[0]
                if not 0 <= first < len(spellings) or not spellings[first]:
                    break
                token = spellings[first][0]
            return token

        groups = [group(token) for token in range(len(result))]
        self.groups = torch.tensor(groups, device=device)
        """For each id of the result, the id that stands for its group."""
        self._spellings = spellings
        self._next: dict[tuple[int, ...], list[tuple[int, int]]] = defaultdict(list)
        for base_id, spelling in enumerate(spellings):
            for count, piece in enumerate(spelling):
                self._next[tuple(spelling[:count])].append((base_id, groups[piece]))
        self._tables: dict[tuple[int, ...], torch.Tensor] = {}

    def windows(self, texts: list[str], most: int, softness: float) -> list[Window]:
        """Encode each text with both tokenizers, to at most `most` tokens."""
        start, base_start = start_id(self._result), start_id(self._base)
        rows = (Encoder.of(one).encode(texts) for one in (self._base, self._result))
        found = []
        for base_row, row in zip(*rows, strict=True):
            aligned = self._align(base_row, row) if softness and row else []
            aligned = [one for one in aligned if max(one.position, one.base_position) < most - 1]
            ids, old = [start, *row][:most], [base_start, *base_row][:most]
            found.append(Window(ids, [min(i, len(self) - 1) for i in old], aligned, softness))
        return [window for window in found if len(window.ids) > 1]

    def _align(self, base_row: list[int], row: list[int]) -> list[Aligned]:
        """Pair the tokens that the base's predictions cover; none, if the bytes differ."""
        old, new = _bytes(self._base, base_row), _bytes(self._result, row)
        if b"".join(old) != b"".join(new):
            return []
        starts = {at: n for n, at in enumerate(accumulate(map(len, old[:-1]), initial=0))}
        found, since, origin = [], 0, 0
        for position, at in enumerate(accumulate(map(len, new[:-1]), initial=0)):
            if at in starts:
                since, origin = position, starts[at]
            pieces = row[since:position]
            spelling = self._spellings[base_row[origin]] if base_row[origin] < len(self) else []
            if len(spelling) > len(pieces) and spelling[: len(pieces)] == pieces:
                found.append(Aligned(position, origin, tuple(pieces)))
        return found

    def __len__(self) -> int:
        return len(self._spellings)

    def targets(self, logits: torch.Tensor, pieces: list[tuple[int, ...]]) -> torch.Tensor:
        """Return each group's probability, for each row of logits and its pieces so far."""
        found = logits.new_zeros((len(logits), len(self.groups)))
        rows = defaultdict(list)
        for row, prefix in enumerate(pieces):
            rows[prefix].append(row)
        for prefix, chosen in rows.items():
            if prefix not in self._tables:
                self._tables[prefix] = torch.tensor(self._next[prefix], device=self._device).T
            tokens, groups = self._tables[prefix]
            shares = logits[chosen].index_select(1, tokens).softmax(1)
            found[chosen] = found[chosen].scatter_add_(1, groups.expand_as(shares), shares)
        return found


def _spelt_in(tokenizer: Tokenizer, other: Tokenizer, ids: list[int]) -> list[list[int]]:
    """Encode these tokens of `other` with `tokenizer`. Special ones and placeholders get no ids."""
    spell, is_marked = Speller(tokenizer), marks_spaces(other)
    return [
        []
        if token in other.special_tokens or is_placeholder(token)
        else spell(texts_of(other, token, is_marked=is_marked)[0])
        for token in (other.tokens[i] for i in ids)
    ]


def _bytes(tokenizer: Tokenizer, row: list[int]) -> list[bytes]:
    """Return each token's bytes, without a space that the tokenizer puts before the text."""
    found = [tokenizer.token_bytes(tokenizer.tokens[token]) for token in row]
    if found and tokenizer.adds_leading_space:
        found[0] = found[0].removeprefix(b" ")
    return found
