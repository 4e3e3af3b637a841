"""Stretches of the base's ids, split again as the result would split their text."""

from dataclasses import replace
from functools import cached_property

from vocabsmith.errors import VocabsmithError
from vocabsmith.model.new_tokens import new_token_pieces
from vocabsmith.tokenizer.control_tokens import ControlTokens, with_controls_renamed
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.id_map import NO_ID, base_ids, result_ids
from vocabsmith.tokenizer.tokenizer import Tokenizer


def survivors_split_alike(base: Tokenizer, result: Tokenizer) -> bool:
    """Return whether the result only lacks tokens, so that a row of surviving ones splits alike."""
    known = base_ids(base, result) != NO_ID
    return (
        int(known.sum()) + len(result.dropped_ids) == len(result)
        and (base.model, base.normalizer) == (result.model, result.normalizer)
        and base.pre_tokenizer == result.pre_tokenizer
        and all(base.scores.get(t) == result.scores.get(t) for t in result.tokens if t in base.ids)
        and _is_in_order(result.merges, base.merges)
    )


def _is_in_order(some: tuple[tuple[str, str], ...], every: tuple[tuple[str, str], ...]) -> bool:
    remaining = iter(every)
    return all(merge in remaining for merge in some)


class Resplitter:
    """Turns stretches of the base's ids into the result's.

    A stretch is decoded and encoded again only where the base confirms the decoded text. It may
    not, since rows are often cut in the middle of a word or of a character. Tokens at such a cut
    are spelt one by one, which keeps the text.
    """

    def __init__(self, base: Tokenizer, result: Tokenizer) -> None:
        self._base, self._result = base, result
        self._new_ids: list[int] = result_ids(base, result).tolist()
        controls = ControlTokens(result.added).names & base.ids.keys()
        self.special_ids = base.special_ids | {base.ids[token] for token in controls}

    @cached_property
    def _encoders(self) -> tuple[Encoder, Encoder]:
        """Neither makes a control token of text that spells one."""
        decoder = self._base.decoder
        if decoder and "cleanup" in decoder:
            decoder = {**decoder, "cleanup": False}
        base = replace(self._base, decoder=decoder)
        return Encoder.of(with_controls_renamed(base)), Encoder.of(
            with_controls_renamed(self._result)
        )

    @cached_property
    def _pieces(self) -> dict[int, list[int]]:
        return new_token_pieces(self._result, self._base)

    def spelt(self, token_id: int) -> list[int]:
        """Return the result's ids for one id of the base. A negative number stands for itself."""
        if token_id < 0:
            return [token_id]
        if self._new_ids[token_id] != NO_ID:
            return [self._new_ids[token_id]]
        if pieces := self._pieces.get(token_id):
            return pieces
        if self._result.unknown is None:
            token = self._base.readable_at(token_id)
            raise VocabsmithError(
                f"The dataset has the token {token!r}, which the result cannot spell. "
                "Keep that token, or tokenize the dataset again from its text."
            )
        return [self._result.ids[self._result.unknown]]

    def resplit(self, stretches: list[list[int]]) -> list[list[int]]:
        """Return the result's ids for each stretch. No stretch may hold a special token."""
        base_encoder, result_encoder = self._encoders
        done: list[list[int]] = [[] for _ in stretches]
        # (which stretch, the ids to try now, the ids after those)
        pending: list[tuple[int, list[int], list[int]]] = [
            (position, ids, []) for position, ids in enumerate(stretches)
        ]
        while pending := [(at, ids, rest) for at, ids, rest in pending if ids]:
            texts = base_encoder.decode([ids for _, ids, _ in pending])
            echoes, encoded = base_encoder.encode(texts), result_encoder.encode(texts)
            later: list[tuple[int, list[int], list[int]]] = []
            for (at, ids, rest), echo, new in zip(pending, echoes, encoded, strict=True):
                if echo == ids or self._same_text(echo, ids):
                    done[at] += new
                    later.append((at, rest, []))
                elif agreed := _common_start(ids[:-1], echo):
                    later.append((at, ids[:agreed], ids[agreed:] + rest))
                else:
                    done[at] += self.spelt(ids[0])
                    later.append((at, ids[1:] + rest, []))
            pending = later
        return done

    def _same_text(self, echo: list[int], ids: list[int]) -> bool:
        """Return whether other ids spell the same bytes, as after tokenizing with dropout."""
        base = self._base
        if not base.byte_alphabet:
            return False  # Only then do the tokens' bytes show where the spaces are.
        first, second = (
            b"".join(base.token_bytes(base.tokens[i]) for i in row) for row in (echo, ids)
        )
        return first == second and self.special_ids.isdisjoint(echo)


def _common_start(first: list[int], second: list[int]) -> int:
    differing = (
        at for at, pair in enumerate(zip(first, second, strict=False)) if pair[0] != pair[1]
    )
    return next(differing, min(len(first), len(second)))
