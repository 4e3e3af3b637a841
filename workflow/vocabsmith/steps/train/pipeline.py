"""The normalizer, pre-tokenizer and decoder that `train`'s settings describe."""

from vocabsmith.jsonfiles import Json
from vocabsmith.steps.components import WORDPIECE_DECODER, refuse_bad_pattern
from vocabsmith.steps.train.settings import Train
from vocabsmith.tokenizer.components import (
    NAMED_PATTERNS,
    WHITESPACE_PATTERN,
    in_sequence,
    isolating,
)
from vocabsmith.tokenizer.spelling import SPACE_MARK, piece_decoder

_PATTERNS = {**NAMED_PATTERNS, "whitespace": WHITESPACE_PATTERN}


def pipeline(settings: Train, algorithm: str, alphabet: str) -> Json:
    """Return the normalizer, pre-tokenizer and decoder."""
    if settings.pattern:
        refuse_bad_pattern(settings.pattern, "train")
    if algorithm in ("wordpiece", "wordlevel"):
        cuts, decoder = _dropping_spaces(settings, algorithm)
    elif alphabet == "bytes":
        cuts, decoder = _byte_level(settings)
    else:
        cuts, decoder = _marking_spaces(settings, alphabet)
    # These splits cut digits apart themselves, and other runtimes take only one pattern.
    by_itself = [isolating(NAMED_PATTERNS[split]) for split in ("qwen", "qwen35")]
    if settings.split_digits and (settings.pattern or cuts[0] not in by_itself):
        cuts.insert(0, {"type": "Digits", "individual_digits": True})
    normalizers = [{"type": settings.normalize.upper()}] if settings.normalize else []
    normalizers += [{"type": "Lowercase"}] if settings.lowercase else []
    return {
        "normalizer": in_sequence("normalizers", normalizers),
        "pre_tokenizer": in_sequence("pretokenizers", cuts),
        "decoder": decoder,
    }


def _byte_level(settings: Train) -> tuple[list[Json], Json]:
    split = settings.named_split or "qwen35"
    is_built_in = split == "gpt2" and not settings.pattern
    pattern = None if is_built_in else settings.pattern or _PATTERNS.get(split)
    to_bytes = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
    cuts = [isolating(pattern)] if pattern else []
    return [*cuts, {**to_bytes, "use_regex": is_built_in}], to_bytes


def _marking_spaces(settings: Train, alphabet: str) -> tuple[list[Json], Json]:
    split = settings.named_split or "whitespace"
    is_built_in = split == "whitespace" and not settings.pattern
    pattern = None if is_built_in else settings.pattern or _PATTERNS.get(split)
    # A mark put before the text could not be told from a leading space.
    marks = {"type": "Metaspace", "replacement": SPACE_MARK, "prepend_scheme": "never"}
    cuts = [*([isolating(pattern)] if pattern else []), {**marks, "split": is_built_in}]
    return cuts, piece_decoder(has_bytes=alphabet == "byte_fallback", adds_space=False)


def _dropping_spaces(settings: Train, algorithm: str) -> tuple[list[Json], Json | None]:
    cuts: list[Json] = [{"type": "WhitespaceSplit"}]
    if settings.pattern:
        cuts.insert(0, isolating(settings.pattern))
    elif settings.split != "whitespace":
        cuts = [{"type": "BertPreTokenizer" if algorithm == "wordpiece" else "Whitespace"}]
    # Without a decoder, tokens are joined with spaces.
    return cuts, WORDPIECE_DECODER if algorithm == "wordpiece" else None
