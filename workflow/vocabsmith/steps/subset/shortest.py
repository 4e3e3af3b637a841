"""`segmentation: shortest`: a Unigram model in which every token costs the same."""

from dataclasses import replace

from vocabsmith.counting.frequencies import Frequencies
from vocabsmith.errors import VocabsmithError
from vocabsmith.tokenizer.spelling import FALLBACK_ALPHABET
from vocabsmith.tokenizer.tokenizer import Tokenizer

# Whole numbers add up exactly, so a tie breaks the same way wherever in a text it stands.
_TOKEN_COST = 1_000_000
_RAREST_SURCHARGE = 64


def refuse_unless_supported(tokenizer: Tokenizer) -> None:
    if tokenizer.prefix or tokenizer.suffix:
        raise VocabsmithError(
            f"subset.segmentation: shortest cannot be saved for this {tokenizer.family} "
            f"vocabulary, whose pieces are marked with {tokenizer.prefix or tokenizer.suffix!r}. "
            "Use segmentation: base."
        )
    if tokenizer.family != "WordLevel" and _lacks_unknown(tokenizer):
        raise VocabsmithError(
            "subset.segmentation: shortest needs an unknown token for the characters that this "
            "vocabulary lacks, and the base has none. Use segmentation: base."
        )
    if missing := [c for c in byte_name_characters(tokenizer) if c not in tokenizer.ids]:
        raise VocabsmithError(
            f"subset.segmentation: shortest needs a token for {missing[0]!r}, or it would take "
            "text such as <0x41> for a byte. Use segmentation: base."
        )


def byte_name_characters(tokenizer: Tokenizer) -> str:
    """Return the characters in names such as <0x41>, if the vocabulary has those.

    Unigram matches a byte token's name in the text, unless spelling it out costs less.
    """
    return "<>x0123456789ABCDEF" if tokenizer.byte_alphabet == FALLBACK_ALPHABET else ""


def as_shortest_path(tokenizer: Tokenizer, frequencies: Frequencies | None) -> Tokenizer:
    """Give all tokens nearly one cost, so that the commoner win among equally short spellings."""
    if tokenizer.family == "WordLevel":
        return tokenizer
    counts = [0] * len(tokenizer) if frequencies is None else frequencies.tolist()
    scores = {
        token: -float(_TOKEN_COST + _RAREST_SURCHARGE - count.bit_length())
        for token, count in zip(tokenizer.tokens, counts, strict=True)
    }
    # These stand for something else than their names.
    unmatched = [*tokenizer.special_tokens, *FALLBACK_ALPHABET]
    scores |= {token: -100.0 * _TOKEN_COST for token in unmatched if token in scores}
    model = {
        "type": "Unigram",
        "unk_token": _unknown(tokenizer),
        "byte_fallback": bool(tokenizer.model.get("byte_fallback")),
    }
    return replace(tokenizer, model=model, merges=(), scores=scores)


def _spells_everything(tokenizer: Tokenizer) -> bool:
    return tokenizer.is_byte_level and all(t in tokenizer.ids for t in tokenizer.byte_alphabet)


def _unknown(tokenizer: Tokenizer) -> str | None:
    declared = tokenizer.unknown or tokenizer.config.get("unk_token")
    return tokenizer.unknown if _spells_everything(tokenizer) else declared


def _lacks_unknown(tokenizer: Tokenizer) -> bool:
    return _unknown(tokenizer) is None and not _spells_everything(tokenizer)
