"""The decoder that undoes a tokenizer's way of spelling tokens."""

from collections.abc import Iterable
from dataclasses import replace

from vocabsmith.checks.findings import decoder_faults
from vocabsmith.inspection.repair.working_copy import WorkingCopy
from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.components import in_sequence, part_types, parts
from vocabsmith.tokenizer.spelling import BYTE_LEVEL_ALPHABET, SPACE_MARK, piece_decoder
from vocabsmith.tokenizer.tokenizer import Tokenizer

_BYTE_LEVEL_SPACE = BYTE_LEVEL_ALPHABET[ord(" ")]
_BYTE_LEVEL = {
    "type": "ByteLevel",
    "add_prefix_space": True,
    "trim_offsets": True,
    "use_regex": True,
}


def repair_decoder(copy: WorkingCopy, tokenizer: Tokenizer) -> None:
    if not (name := _fault(tokenizer)):
        return
    mark = _BYTE_LEVEL_SPACE if tokenizer.is_byte_level else tokenizer.front_end.space_mark
    if not _fits_vocabulary(mark, tokenizer):
        copy.reasons[name] = (
            "The vocabulary does not spell spaces as the pre-tokenizer does, so the pre-tokenizer "
            "is probably the wrong part. Only the original can show how it split text."
        )
        return
    for decoder in _candidates(tokenizer):
        if not _fault(replace(tokenizer, decoder=decoder)):
            old, new = (" + ".join(part_types(d)) or "none" for d in (tokenizer.decoder, decoder))
            copy.record(name, f"Changed the decoder from {old} to {new}.")
            copy.spec["decoder"] = decoder
            return


def _fault(tokenizer: Tokenizer) -> str | None:
    return next((fault.name for fault in decoder_faults(tokenizer)), None)


def _fits_vocabulary(mark: str | None, tokenizer: Tokenizer) -> bool:
    """Whether words in the vocabulary start with this mark for a space, and with no other."""
    starts = [token[0] for token in tokenizer.tokens if token[1:]]
    commonest = max((mark or " ", _BYTE_LEVEL_SPACE, SPACE_MARK), key=starts.count)
    if mark is None:
        # A multilingual vocabulary has a few Maltese words.
        return starts.count(commonest) <= len(starts) // 100
    return commonest == mark and (mark in starts or mark in tokenizer.ids)


def _candidates(tokenizer: Tokenizer) -> Iterable[Json | None]:
    mark = tokenizer.front_end.space_mark
    if tokenizer.is_byte_level:
        yield _BYTE_LEVEL
    elif (tokenizer.prefix and tokenizer.family == "BPE") or tokenizer.family == "WordPiece":
        yield {"type": "WordPiece", "prefix": tokenizer.prefix, "cleanup": True}
    elif tokenizer.suffix:
        yield {"type": "BPEDecoder", "suffix": tokenizer.suffix}
    elif mark and mark != " ":
        yield from _sentencepiece(tokenizer, mark)
    elif tokenizer.family == "WordLevel":
        # Without a decoder, words are joined by spaces.
        yield None


def _sentencepiece(tokenizer: Tokenizer, mark: str) -> Iterable[Json | None]:
    front = parts(tokenizer.normalizer) + parts(tokenizer.pre_tokenizer)
    metaspace = next((part for part in front if part["type"] == "Metaspace"), None)
    if metaspace and not tokenizer.byte_alphabet:
        yield metaspace
        return
    fallback: list[Json] = [{"type": "ByteFallback"}] if tokenizer.byte_alphabet else []
    # A decoder that only lacks the bytes keeps its other parts.
    old = parts(tokenizer.decoder)
    at = next((i for i, part in enumerate(old) if part["type"] != "Replace"), len(old))
    yield in_sequence("decoders", old[:at] + fallback + old[at:])
    adds_space = any(
        p["type"] == "Prepend" or p.get("prepend_scheme", "never") != "never" for p in front
    )
    yield piece_decoder(has_bytes=bool(fallback), adds_space=adds_space, mark=mark)
