"""How bytes, spaces, and ids that are out of use, are spelt inside a vocabulary."""

import re

from vocabsmith.jsonfiles import Json


def _byte_level_alphabet() -> tuple[str, ...]:
    # Visible Latin-1 bytes stand for themselves; the others take code points from 256 up.
    stand_ins = iter(range(256, 512))
    return tuple(
        chr(byte if chr(byte).isprintable() and byte != 0x20 else next(stand_ins))
        for byte in range(256)
    )


SPACE_MARK = "▁"
# Unicode's White_Space, which is what `tokenizers` splits at. str.strip() takes more.
WHITESPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)
BYTE_LEVEL_ALPHABET = _byte_level_alphabet()
FALLBACK_ALPHABET = tuple(f"<0x{byte:02X}>" for byte in range(256))
FALLBACK_BYTES = {token: byte for byte, token in enumerate(FALLBACK_ALPHABET)}
_BYTE_OF = {character: byte for byte, character in enumerate(BYTE_LEVEL_ALPHABET)}
_PLACEHOLDER = re.compile(r"<dropped \d+>")


def byte_level_bytes(token: str) -> bytes:
    """The bytes that a byte-level token stands for."""
    try:
        return bytes(map(_BYTE_OF.__getitem__, token))
    except KeyError:
        return token.encode()


def replacing(old: str, new: str) -> Json:
    """Make a normalizer or decoder that replaces one string with another."""
    return {"type": "Replace", "pattern": {"String": old}, "content": new}


def piece_decoder(*, has_bytes: bool, adds_space: bool, mark: str = SPACE_MARK) -> Json:
    """The decoder that undoes SentencePiece's spelling."""
    steps = [
        replacing(mark, " "),
        *[{"type": "ByteFallback"}] * has_bytes,
        {"type": "Fuse"},
        *[{"type": "Strip", "content": " ", "start": 1, "stop": 0}] * adds_space,
    ]
    return {"type": "Sequence", "decoders": steps}


def placeholder(token_id: int) -> str:
    """The entry that holds a dropped id's place. No word has its plain space, so none matches."""
    return f"<dropped {token_id}>"


def is_placeholder(token: str) -> bool:
    return token.startswith("<dropped ") and _PLACEHOLDER.fullmatch(token) is not None
