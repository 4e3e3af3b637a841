"""What is wrong with a saved tokenizer, whoever made it."""

from collections.abc import Iterator

from vocabsmith.jsonfiles import Json
from vocabsmith.vocabulary.components import part_types, parts
from vocabsmith.vocabulary.encoder import WordEncoder
from vocabsmith.vocabulary.faults import Finding, and_more
from vocabsmith.vocabulary.files import SavedTokenizer
from vocabsmith.vocabulary.spelling import is_placeholder
from vocabsmith.vocabulary.vocabulary import Vocabulary


def usage_faults(saved: SavedTokenizer, vocabulary: Vocabulary, rows: int | None) -> list[Finding]:
    """Faults of a tokenizer whose file is sound in itself. `rows` is the model's, if any."""
    return [
        *_decoder_faults(vocabulary),
        *_config_faults(saved.config, vocabulary),
        *_row_faults(vocabulary, rows),
    ]


def warnings_of(vocabulary: Vocabulary, encoder: WordEncoder) -> list[Finding]:
    return [
        *_unreachable_warning(vocabulary, encoder),
        *_coverage_warnings(vocabulary),
        *_stored_setting_warnings(vocabulary),
        *version_warnings(vocabulary),
    ]


def version_warnings(vocabulary: Vocabulary) -> Iterator[Finding]:
    if "ByteLevel" in part_types(vocabulary.pre_tokenizer) and vocabulary.family != "BPE":
        yield Finding(
            "needs_tokenizers_0",
            f"tokenizers 1.0 does not load a byte-level {vocabulary.family} model.",
            "Load it with transformers, or with tokenizers<1.",
        )


def unreachable_tokens(vocabulary: Vocabulary, encoder: WordEncoder, among: list[str]) -> list[str]:
    """Those of `among` whose own string the model does not encode to them."""
    own = [[vocabulary.ids[token]] for token in among]
    words = [token.removesuffix(vocabulary.suffix) for token in among]
    return [t for t, a, b in zip(among, encoder.encode(words), own, strict=True) if a != b]


def standalone_tokens(vocabulary: Vocabulary) -> list[str]:
    """The model's tokens that can be a whole word: no added token, byte or placeholder, and no
    piece that BPE marks as part of a longer word."""
    others = vocabulary.added_tokens | {vocabulary.unknown}
    if not vocabulary.is_byte_level:
        others |= set(vocabulary.byte_alphabet)
    prefix = vocabulary.prefix if vocabulary.family == "BPE" else ""
    return [
        token
        for token in vocabulary.tokens
        if token not in others
        and token.endswith(vocabulary.suffix)
        and not (prefix and token.startswith(prefix))
        and not is_placeholder(token)
    ]


def _decoder_faults(vocabulary: Vocabulary) -> Iterator[Finding]:
    present = set(part_types(vocabulary.decoder))
    replaced = [part.get("pattern", {}).get("String") for part in parts(vocabulary.decoder)]
    mark = vocabulary.front_end.space_mark
    has_pieces = bool(vocabulary.prefix) and any(
        token.startswith(vocabulary.prefix) for token in vocabulary.tokens
    )
    # (whether it is needed, whether it is there, the decoder, what decoded text shows without it)
    needs = [
        (vocabulary.is_byte_level, "ByteLevel" in present, "ByteLevel", "Ġ for spaces"),
        (mark not in (None, " "), "Metaspace" in present or mark in replaced, "Metaspace", mark),
        (has_pieces, "WordPiece" in present or any(replaced), "WordPiece", vocabulary.prefix),
        (
            bool(vocabulary.suffix),
            vocabulary.is_byte_level or "BPEDecoder" in present or any(replaced),
            "BPEDecoder",
            vocabulary.suffix,
        ),
        (
            bool(vocabulary.byte_alphabet) and not vocabulary.is_byte_level,
            "ByteFallback" in present,
            "ByteFallback",
            "<0xC3> for bytes",
        ),
    ]
    for is_needed, is_there, decoder, symptom in needs:
        if is_needed and not is_there:
            has = (
                f"The decoder is {' + '.join(sorted(present))}" if present else "It has no decoder"
            )
            yield Finding(
                "mismatched_decoder" if present else "missing_decoder",
                f"{has}, so decoded text will show {symptom}.",
                f"Give it the {decoder} decoder: tokenizers.decoders.{decoder}().",
            )
            return
    if "ByteLevel" in present and not vocabulary.is_byte_level:
        yield Finding(
            "mismatched_decoder",
            "The decoder is ByteLevel but the pre-tokenizer is not, so decoding loses spaces and "
            "garbles accents.",
            "Use the decoder that matches the pre-tokenizer, or train with a ByteLevel one.",
        )


def _config_faults(config: Json, vocabulary: Vocabulary) -> Iterator[Finding]:
    listed = config.get("added_tokens_decoder") or {}
    stale = [
        (entry["content"], int(stated))
        for stated, entry in listed.items()
        if entry["content"] and vocabulary.ids.get(entry["content"]) != int(stated)
    ]
    if stale:
        token, stated = stale[0]
        yield Finding(
            "stale_ids",
            f"The config files give {token!r} id {stated}, but it loads as id "
            f"{vocabulary.ids[token]}{and_more(len(stale) - 1)}.",
            "Remove added_tokens_decoder from tokenizer_config.json, and delete added_tokens.json.",
        )


def _row_faults(vocabulary: Vocabulary, rows: int | None) -> Iterator[Finding]:
    if rows is not None and len(vocabulary) > rows:
        yield Finding(
            "ids_beyond_model",
            f"{vocabulary.tokens[rows]!r} has id {rows:,}, but the model has only {rows:,} rows"
            f"{and_more(len(vocabulary) - rows - 1)}.",
            f"Call model.resize_token_embeddings({len(vocabulary)}) and save the model again.",
        )


def _unreachable_warning(vocabulary: Vocabulary, encoder: WordEncoder) -> Iterator[Finding]:
    if found := unreachable_tokens(vocabulary, encoder, standalone_tokens(vocabulary)):
        yield Finding(
            "unreachable_tokens",
            f"The token {vocabulary.readable(found[0])!r} does not encode to itself"
            f"{and_more(len(found) - 1)}, so its row is probably never used.",
            "Drop such tokens with subset, or add words with extend, which adds their merges too.",
        )


def _coverage_warnings(vocabulary: Vocabulary) -> Iterator[Finding]:
    # UTF-8 never uses the other bytes.
    possible = [byte for byte in range(0xF5) if byte not in (0xC0, 0xC1)]
    alphabet = vocabulary.byte_alphabet
    fate = "unknown" if vocabulary.unknown else "deleted without a trace"
    if alphabet and (missing := [b for b in possible if alphabet[b] not in vocabulary.ids]):
        yield Finding(
            "missing_bytes",
            f"Byte 0x{missing[0]:02X} has no token{and_more(len(missing) - 1)}, so characters "
            f"with it are {fate}.",
            "Clean such characters out of the text, or train with the whole byte alphabet.",
        )
    elif not alphabet and vocabulary.model.get("byte_fallback"):
        yield Finding(
            "missing_bytes",
            f"byte_fallback is on but there are no byte tokens, so new characters are {fate}.",
            "Add the 256 tokens <0x00> to <0xFF> to the vocabulary.",
        )


def _stored_setting_warnings(vocabulary: Vocabulary) -> Iterator[Finding]:
    if vocabulary.truncation:
        yield Finding(
            "stored_truncation",
            f"tokenizer.json cuts every text to {vocabulary.truncation['max_length']} tokens when "
            "it is loaded with Tokenizer.from_file.",
            "Call no_truncation() after loading, or save it that way.",
        )
    if vocabulary.padding and vocabulary.padding["strategy"] != "BatchLongest":
        yield Finding(
            "stored_padding",
            f"tokenizer.json pads every text to {vocabulary.padding['strategy']['Fixed']} tokens "
            "when it is loaded with Tokenizer.from_file.",
            "Call no_padding() after loading, or save it that way.",
        )
    if vocabulary.model.get("dropout"):
        yield Finding(
            "stored_dropout",
            "BPE dropout is on, so the same text gives other ids each time.",
            "Set model.dropout to null in tokenizer.json, unless this is for training.",
        )
