"""How the base spells each token that only the result has."""

import re
from collections.abc import Collection
from functools import cached_property, reduce

from vocabsmith.tokenizer.encoder import Encoder, WordEncoder
from vocabsmith.tokenizer.id_map import NO_ID, adoption, base_ids
from vocabsmith.tokenizer.respelling import marks_spaces, texts_of
from vocabsmith.tokenizer.spelling import (
    BYTE_LEVEL_ALPHABET,
    FALLBACK_ALPHABET,
    FALLBACK_BYTES,
    placeholder,
)
from vocabsmith.tokenizer.tokenizer import Tokenizer
from vocabsmith.tokenizer.turns import turn_end_tokens


def new_token_pieces(
    base: Tokenizer, result: Tokenizer, reset: Collection[int] = frozenset()
) -> dict[int, list[int]]:
    """Return the base's ids that spell each new token, by the new token's id.

    The list is empty where the mean of all rows is the better start, as when the base cannot spell
    the token. The base's ids in `reset` spell nothing, and their tokens count as new.
    """
    dropped = set(result.dropped_ids)
    origins = base_ids(base, result).tolist()
    new = {
        i: result.tokens[i]
        for i, old in enumerate(origins)
        if (old == NO_ID or old in reset) and i not in dropped
    }
    base = out_of_use(base, reset)
    pieces: dict[int, list[int]] = {}
    texts, words = {}, {}
    is_adopted, is_marked = adoption(base, result), marks_spaces(result)
    spell = Speller(base)
    for token_id, token in new.items():
        if token == result.config.get("pad_token") and token not in turn_end_tokens(result):
            # It should never be written, and the mean row is hundreds of times less likely to be.
            pieces[token_id] = []
        elif token in result.added_tokens:
            texts[token_id] = token
        elif is_adopted:
            pieces[token_id] = spell(texts_of(result, token, is_marked=is_marked)[0])
        elif token in FALLBACK_BYTES and result.byte_alphabet:
            pieces[token_id] = []
        elif _is_word_part(token, base):
            pieces[token_id] = _longest_pieces(token, base)
        else:
            words[token_id] = token.removesuffix(base.suffix)
    if texts:
        rows = Encoder.of(base).encode(list(texts.values()))
        pieces |= {
            i: [] if base.unknown_id in row else row for i, row in zip(texts, rows, strict=True)
        }
    if words:
        pieces |= zip(words, WordEncoder(base).encode(list(words.values())), strict=True)
    return {i: [] if any(p in reset for p in row) else row for i, row in sorted(pieces.items())}


def out_of_use(base: Tokenizer, ids: Collection[int]) -> Tokenizer:
    """Return the base with placeholders at these ids, but for the tokens that it needs to run."""
    if not ids:
        return base
    needed = base.referenced_tokens.union(base.byte_alphabet)
    return base.with_tokens(
        placeholder(i) if i in ids and token not in needed else token
        for i, token in enumerate(base.tokens)
    )


class Speller:
    """Encodes another tokenizer's token, which may be part of a word or of a character."""

    def __init__(self, base: Tokenizer) -> None:
        self._base, self._is_marked = base, marks_spaces(base)
        self._unknown = base.unknown_id

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder.of(self._base)

    @cached_property
    def _model(self) -> WordEncoder:
        return self._encoder.model_alone()

    def __call__(self, data: bytes) -> list[int]:
        base, text = self._base, data.decode(errors="ignore")
        if not self._is_marked:
            ids = self._encoder.encode([text])[0]
            if base.prefix and text[:1].isalnum() and ids and self._unknown not in ids:
                word = reduce(base.merged, (base.tokens[i] for i in ids))
                ids = _longest_pieces(base.prefix + word, base) or ids
        elif base.is_byte_level:
            ids = self._model.encode(["".join(BYTE_LEVEL_ALPHABET[byte] for byte in data)])[0]
        else:
            ids = self._from_characters(data)
            if self._unknown in ids:
                # The normalizer may know what the model does not, such as capitals.
                ids = self._encoder.encode([text])[0]
        return [token_id for token_id in ids if token_id != self._unknown]

    def _from_characters(self, data: bytes) -> list[int]:
        base, ids = self._base, []
        for run in re.findall(
            "[\udc80-\udcff]|[^\udc80-\udcff]+", data.decode(errors="surrogateescape")
        ):
            if "\udc80" <= run[0] <= "\udcff":
                stray = FALLBACK_ALPHABET[ord(run) - 0xDC00]
                ids += [base.ids[stray]] if stray in base.ids else []
            else:
                ids += self._model.encode([run.replace(" ", base.front_end.space_mark or " ")])[0]
        return ids


def _is_word_part(token: str, base: Tokenizer) -> bool:
    """Return whether the token is marked as part of a word, which an encoder cannot take."""
    return base.continues_word(token) or not token.endswith(base.suffix)


def _longest_pieces(token: str, base: Tokenizer) -> list[int]:
    """Split by longest match, as WordPiece does, passing over characters that the base lacks."""
    mark = base.prefix if token.startswith(base.prefix) else ""
    rest, found = token[len(mark) :], []
    while rest:
        end = next((n for n in range(len(rest), 0, -1) if mark + rest[:n] in base.ids), 0)
        if end:
            found.append(base.ids[mark + rest[:end]])
        mark, rest = base.prefix, rest[end or 1 :]
    return found
