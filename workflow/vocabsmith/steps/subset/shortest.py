"""`segmentation: shortest`: a Unigram model in which every token costs the same."""

from dataclasses import replace

from vocabsmith.counting.frequencies import Frequencies
from vocabsmith.errors import VocabsmithError
from vocabsmith.vocabulary.spelling import FALLBACK_ALPHABET
from vocabsmith.vocabulary.vocabulary import Vocabulary

# Whole numbers add up exactly, so a tie breaks the same way wherever in a text it stands.
_TOKEN_COST = 1_000_000
_RAREST_SURCHARGE = 64


def refuse_unless_supported(vocabulary: Vocabulary) -> None:
    if vocabulary.prefix or vocabulary.suffix:
        raise VocabsmithError(
            f"subset.segmentation: shortest cannot be saved for this {vocabulary.family} "
            f"vocabulary, whose pieces are marked with {vocabulary.prefix or vocabulary.suffix!r}. "
            "Use segmentation: base."
        )
    if vocabulary.family != "WordLevel" and _lacks_unknown(vocabulary):
        raise VocabsmithError(
            "subset.segmentation: shortest needs an unknown token for the characters that this "
            "vocabulary lacks, and the base has none. Use segmentation: base."
        )
    if missing := [c for c in byte_name_characters(vocabulary) if c not in vocabulary.ids]:
        raise VocabsmithError(
            f"subset.segmentation: shortest needs a token for {missing[0]!r}, or it would take "
            "text such as <0x41> for a byte. Use segmentation: base."
        )


def byte_name_characters(vocabulary: Vocabulary) -> str:
    """Unigram matches a byte token's name in the text, unless spelling it out costs less."""
    return "<>x0123456789ABCDEF" if vocabulary.byte_alphabet == FALLBACK_ALPHABET else ""


def as_shortest_path(vocabulary: Vocabulary, frequencies: Frequencies | None) -> Vocabulary:
    """Among equally short spellings, the one with the commoner tokens wins."""
    if vocabulary.family == "WordLevel":
        return vocabulary
    counts = [0] * len(vocabulary) if frequencies is None else frequencies.tolist()
    scores = {
        token: -float(_TOKEN_COST + _RAREST_SURCHARGE - count.bit_length())
        for token, count in zip(vocabulary.tokens, counts, strict=True)
    }
    # These stand for something else than their names.
    unmatched = [*vocabulary.special_tokens, *FALLBACK_ALPHABET]
    scores |= {token: -100.0 * _TOKEN_COST for token in unmatched if token in scores}
    model = {
        "type": "Unigram",
        "unk_token": _unknown(vocabulary),
        "byte_fallback": bool(vocabulary.model.get("byte_fallback")),
    }
    return replace(vocabulary, model=model, merges=(), scores=scores)


def _spells_everything(vocabulary: Vocabulary) -> bool:
    return vocabulary.is_byte_level and all(t in vocabulary.ids for t in vocabulary.byte_alphabet)


def _unknown(vocabulary: Vocabulary) -> str | None:
    declared = vocabulary.unknown or vocabulary.config.get("unk_token")
    return vocabulary.unknown if _spells_everything(vocabulary) else declared


def _lacks_unknown(vocabulary: Vocabulary) -> bool:
    return _unknown(vocabulary) is None and not _spells_everything(vocabulary)
