"""The faults and warnings of a saved tokenizer that both the checks and `inspect` look for."""

from collections.abc import Iterator

from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.components import part_types, parts
from vocabsmith.tokenizer.encoder import WordEncoder, WordSplitter
from vocabsmith.tokenizer.faults import Finding, and_more
from vocabsmith.tokenizer.files import SavedTokenizer
from vocabsmith.tokenizer.spelling import is_placeholder
from vocabsmith.tokenizer.tokenizer import Tokenizer

_TOKENS_NORMALIZED = 2000
# Published vocabularies have a few tokens that their normalizer changes, and they do no harm.
_MOST_HIDDEN = 0.2


def usage_faults(saved: SavedTokenizer, tokenizer: Tokenizer, rows: int | None) -> list[Finding]:
    """Find the faults of a tokenizer whose file is sound in itself. `rows` is the model's."""
    return [
        *decoder_faults(tokenizer),
        *_config_faults(saved.config, tokenizer),
        *_row_faults(tokenizer, rows),
    ]


def version_warnings(tokenizer: Tokenizer) -> Iterator[Finding]:
    if "ByteLevel" in part_types(tokenizer.pre_tokenizer) and tokenizer.family != "BPE":
        yield Finding(
            "needs_tokenizers_0",
            f"tokenizers 1.0 does not load a byte-level {tokenizer.family} model.",
            "Load it with transformers, or with tokenizers<1.",
        )


def normalizer_warnings(tokenizer: Tokenizer) -> Iterator[Finding]:
    """Warn of a normalizer that hides tokens, as lower case does for a list in capitals."""
    if not tokenizer.normalizer or "ByteLevel" in part_types(tokenizer.normalizer):
        return
    tokens, alphabet = standalone_tokens(tokenizer), set(tokenizer.byte_alphabet)
    some = (t for t in tokens[:: len(tokens) // _TOKENS_NORMALIZED + 1] if t not in alphabet)
    texts = [tokenizer.token_bytes(t).decode(errors="ignore").strip() for t in some]
    normalize = WordSplitter.without_added_tokens(tokenizer.front_end).normalize
    hidden = [text for text in texts if any(part not in normalize(part) for part in text.split())]
    if len(hidden) > len(texts) * _MOST_HIDDEN:
        text, changed = hidden[0], normalize(hidden[0])
        yield Finding(
            "normalizer_hides_tokens",
            f"The normalizer turns {text!r} into {changed!r} before it is looked up, so text "
            f"cannot reach {len(hidden) / len(texts):.0%} of the tokens.",
            "Turn lower-casing off: do_lower_case in tokenizer_config.json, or the normalizer in "
            "tokenizer.json."
            if text.lower() != text and changed.lower() == changed
            else "Use the normalizer that the vocabulary was made with.",
        )


def unreachable_tokens(tokenizer: Tokenizer, encoder: WordEncoder, among: list[str]) -> list[str]:
    """Return those of `among` whose own string the model does not encode to them."""
    own = [[tokenizer.ids[token]] for token in among]
    words = [token.removesuffix(tokenizer.suffix) for token in among]
    return [t for t, a, b in zip(among, encoder.encode(words), own, strict=True) if a != b]


def standalone_tokens(tokenizer: Tokenizer) -> list[str]:
    """Return the model's tokens that can be a whole word: no added token, byte or placeholder, and
    no piece that BPE marks as part of a longer word."""
    others = tokenizer.added_tokens | {tokenizer.unknown}
    if not tokenizer.is_byte_level:
        others |= set(tokenizer.byte_alphabet)
    prefix = tokenizer.prefix if tokenizer.family == "BPE" else ""
    return [
        token
        for token in tokenizer.tokens
        if token not in others
        and token.endswith(tokenizer.suffix)
        and not (prefix and token.startswith(prefix))
        and not is_placeholder(token)
    ]


def decoder_faults(tokenizer: Tokenizer) -> Iterator[Finding]:
    present = set(part_types(tokenizer.decoder))
    replaced = [part.get("pattern", {}).get("String") for part in parts(tokenizer.decoder)]
    mark = tokenizer.front_end.space_mark
    has_pieces = bool(tokenizer.prefix) and any(
        token.startswith(tokenizer.prefix) for token in tokenizer.tokens
    )
    # (whether it is needed, whether it is there, the decoder, what decoded text shows without it)
    needs = [
        (tokenizer.is_byte_level, "ByteLevel" in present, "ByteLevel", "Ġ for spaces"),
        (mark not in (None, " "), "Metaspace" in present or mark in replaced, "Metaspace", mark),
        (has_pieces, "WordPiece" in present or any(replaced), "WordPiece", tokenizer.prefix),
        (
            bool(tokenizer.suffix),
            tokenizer.is_byte_level or "BPEDecoder" in present or any(replaced),
            "BPEDecoder",
            tokenizer.suffix,
        ),
        (
            bool(tokenizer.byte_alphabet) and not tokenizer.is_byte_level,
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
    if "ByteLevel" in present and not tokenizer.is_byte_level:
        yield Finding(
            "mismatched_decoder",
            "The decoder is ByteLevel but the pre-tokenizer is not, so decoding loses spaces and "
            "garbles accents.",
            "Use the decoder that matches the pre-tokenizer, or train with a ByteLevel one.",
        )


def listed_tokens(config: Json) -> list[tuple[str, int]]:
    """Return the added tokens of the config files, with the ids stated there."""
    entries = config.get("added_tokens_decoder") or {}
    return [(entry["content"], int(i)) for i, entry in entries.items() if entry["content"]]


def _config_faults(config: Json, tokenizer: Tokenizer) -> Iterator[Finding]:
    if stale := [(t, i) for t, i in listed_tokens(config) if tokenizer.ids.get(t) != i]:
        token, stated = stale[0]
        yield Finding(
            "stale_ids",
            f"The config files give {token!r} id {stated}, but it loads as id "
            f"{tokenizer.ids[token]}{and_more(len(stale) - 1)}.",
            "Remove added_tokens_decoder from tokenizer_config.json, and delete added_tokens.json.",
        )


def _row_faults(tokenizer: Tokenizer, rows: int | None) -> Iterator[Finding]:
    if rows is not None and len(tokenizer) > rows:
        yield Finding(
            "ids_beyond_model",
            f"{tokenizer.tokens[rows]!r} has id {rows:,}, but the model has only {rows:,} rows"
            f"{and_more(len(tokenizer) - rows - 1)}.",
            f"Call model.resize_token_embeddings({len(tokenizer)}) and save the model again.",
        )
