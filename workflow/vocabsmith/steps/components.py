"""Parts of a pipeline that the steps without a base share."""

from vocabsmith.errors import VocabsmithError
from vocabsmith.tokenizer.components import isolating
from vocabsmith.tokenizer.encoder import canonical_pipeline

WORDPIECE_DECODER = {"type": "WordPiece", "prefix": "##", "cleanup": False}


def refuse_bad_pattern(pattern: str, step: str) -> None:
    """Raise unless tokenizers accepts the user's regular expression."""
    try:
        canonical_pipeline({"pre_tokenizer": isolating(pattern)})
    except VocabsmithError:
        raise VocabsmithError(
            f"{step}: the pattern {pattern} is not a regular expression that tokenizers accepts. "
            "Check its brackets and escapes against Oniguruma's syntax, and put it in single "
            "quotes in YAML."
        ) from None
