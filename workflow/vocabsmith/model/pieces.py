"""How the base spells each token that only the result has."""

from vocabsmith.tokenizer.encoder import Encoder, WordEncoder
from vocabsmith.tokenizer.id_map import NO_ID, base_ids
from vocabsmith.tokenizer.spelling import FALLBACK_BYTES
from vocabsmith.tokenizer.tokenizer import Tokenizer


def new_token_pieces(base: Tokenizer, result: Tokenizer) -> dict[int, list[int]]:
    """Base ids for each new id, in id order. A token that the base cannot spell has none."""
    dropped = set(result.dropped_ids)
    origins = base_ids(base, result).tolist()
    new = {
        i: result.tokens[i] for i, old in enumerate(origins) if old == NO_ID and i not in dropped
    }
    pieces: dict[int, list[int]] = {}
    texts, words = {}, {}
    for token_id, token in new.items():
        if token in result.added_tokens:
            texts[token_id] = token
        elif token in FALLBACK_BYTES and result.byte_alphabet:
            pieces[token_id] = []
        elif _is_word_part(token, base):
            pieces[token_id] = _longest_pieces(token, base)
        else:
            words[token_id] = token.removesuffix(base.suffix)
    if texts:
        pieces |= zip(texts, Encoder.of(base).encode(list(texts.values())), strict=True)
    if words:
        pieces |= zip(words, WordEncoder(base).encode(list(words.values())), strict=True)
    return dict(sorted(pieces.items()))


def _is_word_part(token: str, base: Tokenizer) -> bool:
    """Whether the token's marks say that it is not a whole word, which is all an encoder takes."""
    continues = bool(base.prefix) and token.startswith(base.prefix) and token != base.prefix
    return continues or not token.endswith(base.suffix)


def _longest_pieces(token: str, base: Tokenizer) -> list[int]:
    """Longest match first, as WordPiece does, passing over characters that the base lacks."""
    mark = base.prefix if token.startswith(base.prefix) else ""
    rest, found = token[len(mark) :], []
    while rest:
        end = next((n for n in range(len(rest), 0, -1) if mark + rest[:n] in base.ids), 0)
        if end:
            found.append(base.ids[mark + rest[:end]])
        mark, rest = base.prefix, rest[end or 1 :]
    return found
