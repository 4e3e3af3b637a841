"""The limits on input, all far above real use. docs/inputs.md lists them."""

from vocabsmith.errors import VocabsmithError

MAX_VOCABULARY_SIZE = 5_000_000
MAX_DOCUMENT_BYTES = 256_000_000
MAX_CELL_CHARACTERS = 64_000_000
"""In a CSV file. The parser takes four bytes for each."""
MAX_EXPANSION = 500
"""How many times its own size a file may unpack to, once it is past `FREE_EXPANSION_BYTES`."""
FREE_EXPANSION_BYTES = 128_000_000
MAX_LAYERS = 4
"""Archives and compression inside one another."""
UNREADABLE_FROM = 0.25
"""With this much of a text lost, its length in tokens says nothing."""


def too_long(place: str, fix: str = "Split it into smaller documents.") -> VocabsmithError:
    return VocabsmithError(
        f"{place} is longer than the limit of {MAX_DOCUMENT_BYTES // 10**6} MB "
        f"for one document. {fix}"
    )


def too_deep(place: str) -> VocabsmithError:
    return VocabsmithError(
        f"{place} nests JSON past the limit of about 1,000 levels. Check that it is the right file."
    )


def check_expansion(label: str, packed: int, unpacked: int) -> None:
    if unpacked > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * packed):
        raise VocabsmithError(
            f"{label} unpacks to over {MAX_EXPANSION} times its size, which is past the limit: "
            "text packs about 4 to 1. If it really is a corpus, save it uncompressed."
        )


def padded(size: int, multiple: int | None) -> int:
    """Round a `vocab_size` up, as `pad_to_multiple_of` does."""
    return size + -size % (multiple or 1)
