"""What is wrong with a saved tokenizer, whoever made it."""

import re
from collections.abc import Iterator

from vocabsmith.jsonfiles import Json
from vocabsmith.outputs.export.json_readers import Tokenizers1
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
    """Faults of a tokenizer whose file is sound in itself. `rows` is the model's, if any."""
    return [
        *decoder_faults(tokenizer),
        *_config_faults(saved.config, tokenizer),
        *_row_faults(tokenizer, rows),
    ]


def warnings_of(tokenizer: Tokenizer, encoder: WordEncoder) -> list[Finding]:
    return [
        *_unreachable_warning(tokenizer, encoder),
        *normalizer_warnings(tokenizer),
        *_coverage_warnings(tokenizer),
        *_stored_setting_warnings(tokenizer),
        *version_warnings(tokenizer),
    ]


def version_warnings(tokenizer: Tokenizer) -> Iterator[Finding]:
    if Tokenizers1().obstacle(tokenizer):
        yield Finding(
            "needs_tokenizers_0",
            f"tokenizers 1.0 does not load a byte-level {tokenizer.family} model.",
            "Load it with transformers, or with tokenizers<1.",
        )


def normalizer_warnings(tokenizer: Tokenizer) -> Iterator[Finding]:
    """A normalizer that does not suit the vocabulary, such as lower case for a list in capitals."""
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
    """Those of `among` whose own string the model does not encode to them."""
    own = [[tokenizer.ids[token]] for token in among]
    words = [token.removesuffix(tokenizer.suffix) for token in among]
    return [t for t, a, b in zip(among, encoder.encode(words), own, strict=True) if a != b]


def standalone_tokens(tokenizer: Tokenizer) -> list[str]:
    """The model's tokens that can be a whole word: no added token, byte or placeholder, and no
    piece that BPE marks as part of a longer word."""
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


def _config_faults(config: Json, tokenizer: Tokenizer) -> Iterator[Finding]:
    listed = config.get("added_tokens_decoder") or {}
    stale = [
        (entry["content"], int(stated))
        for stated, entry in listed.items()
        if entry["content"] and tokenizer.ids.get(entry["content"]) != int(stated)
    ]
    if stale:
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


def _unreachable_warning(tokenizer: Tokenizer, encoder: WordEncoder) -> Iterator[Finding]:
    standalone = standalone_tokens(tokenizer)
    if found := unreachable_tokens(tokenizer, encoder, standalone):
        yield Finding(
            "unreachable_tokens",
            f"The token {tokenizer.readable(found[0])!r} does not encode to itself"
            f"{and_more(len(found) - 1)}, so its row is probably never used.",
            "Drop such tokens with subset, or add words with extend, which adds their merges too.",
        )
    if cut := _cut_by_added_tokens(tokenizer, standalone):
        text, added = min(cut, key=lambda pair: pair[0] == pair[1])
        yield Finding(
            "unreachable_tokens",
            f"The token {text!r} holds the added token {added!r}, which is cut out first, so its "
            f"row is probably never used{and_more(len(cut) - 1)}.",
            "Drop such tokens with subset. Removing the added token would change ids.",
        )


def _cut_by_added_tokens(tokenizer: Tokenizer, among: list[str]) -> list[tuple[str, str]]:
    """The text of each token that the model is never handed whole, and what cuts it."""
    # One that matches only whole words leaves the token its use inside longer ones.
    cutting = [re.escape(token.content) for token in tokenizer.added if not token.single_word]
    if not cutting:
        return []
    bare = (tokenizer.unmarked(t) for t in among)
    decoded = (tokenizer.token_bytes(token).decode(errors="replace") for token in bare)
    texts = list(filter(re.compile("|".join(cutting)).search, decoded))
    splits = WordSplitter(tokenizer.front_end).split_groups([[text] for text in texts])
    return [(text, added[0]) for text, (_, added) in zip(texts, splits, strict=True) if added]


def _coverage_warnings(tokenizer: Tokenizer) -> Iterator[Finding]:
    # UTF-8 never uses the other bytes.
    possible = [byte for byte in range(0xF5) if byte not in (0xC0, 0xC1)]
    alphabet = tokenizer.byte_alphabet
    fate = "unknown" if tokenizer.unknown else "deleted without a trace"
    if alphabet and (missing := [b for b in possible if alphabet[b] not in tokenizer.ids]):
        yield Finding(
            "missing_bytes",
            f"Byte 0x{missing[0]:02X} has no token{and_more(len(missing) - 1)}, so characters "
            f"with it are {fate}.",
            "Clean such characters out of the text, or train with the whole byte alphabet.",
        )
    elif not alphabet and tokenizer.model.get("byte_fallback"):
        yield Finding(
            "missing_bytes",
            f"byte_fallback is on but there are no byte tokens, so new characters are {fate}.",
            "Add the 256 tokens <0x00> to <0xFF> to the vocabulary.",
        )
    elif not alphabet and tokenizer.family == "BPE" and not tokenizer.unknown:
        yield Finding(
            "no_unknown_token",
            f"It has no unknown token and no byte tokens, so characters that it lacks are {fate}.",
            "Add a token such as <unk> to the vocabulary, and name it as model.unk_token.",
        )


def _stored_setting_warnings(tokenizer: Tokenizer) -> Iterator[Finding]:
    if tokenizer.truncation:
        yield Finding(
            "stored_truncation",
            f"tokenizer.json cuts every text to {tokenizer.truncation['max_length']} tokens when "
            "it is loaded with Tokenizer.from_file.",
            "Call no_truncation() after loading, or save it that way.",
        )
    if tokenizer.padding and tokenizer.padding["strategy"] != "BatchLongest":
        yield Finding(
            "stored_padding",
            f"tokenizer.json pads every text to {tokenizer.padding['strategy']['Fixed']} tokens "
            "when it is loaded with Tokenizer.from_file.",
            "Call no_padding() after loading, or save it that way.",
        )
    if tokenizer.model.get("dropout"):
        yield Finding(
            "stored_dropout",
            "BPE dropout is on, so the same text gives other ids each time.",
            "Set model.dropout to null in tokenizer.json, unless this is for training.",
        )
