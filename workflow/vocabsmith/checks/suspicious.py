"""Learnt tokens that a model would hardly train, or that are noise in the corpus."""

from collections.abc import Collection

import pyarrow as pa
import regex

from vocabsmith.config.step import RECORDED_DOCUMENTS
from vocabsmith.counting.frequencies import Frequencies
from vocabsmith.jsonfiles import Json
from vocabsmith.tokenizer.tokenizer import Tokenizer

PATTERNS = {
    "long_numbers": r"\d{4}",
    "markup": r"</|/>|<[A-Za-z]|[\w\x22]>|=\x22|&[a-z]{2}|://|\\[a-z]{3}|\]\(|\{\{|\}\}|``|\*\*",
    "repeated_characters": r"(\S)\1{3}",
}
"""Each is given to the user for `exclude`, so it has no quotation mark."""
_SHOWN, _LONGEST_SHOWN = 40, 60


def suspicious_tokens(
    result: Tokenizer, learnt: Collection[str], words: pa.Table, frequencies: Frequencies
) -> Json:
    """Return the number of each kind, with examples and their counts in the training text."""
    from vocabsmith.counting.substrings import rare_texts

    bare = {t: result.unmarked(t) for t in result.tokens if t in learnt}
    bare = {token: text for token, text in bare.items() if len(text) > 1}
    rare = rare_texts(bare.values(), words, RECORDED_DOCUMENTS, 0)
    texts = {t: result.token_bytes(text).decode(errors="ignore") for t, text in bare.items()}
    kinds = {
        "few_documents": [token for token, text in bare.items() if text in rare],
        "never_occur": [token for token in bare if not frequencies[result.ids[token]]],
    }
    for kind, pattern in PATTERNS.items():
        search = regex.compile(pattern).search
        kinds[kind] = [token for token, text in texts.items() if search(text)]

    def described(kind: str) -> Json:
        # Spread over the vocabulary, since its first tokens are the least suspicious.
        shown = kinds[kind][:: max(len(kinds[kind]) // _SHOWN, 1)][:_SHOWN]
        examples = [
            [result.readable(token)[:_LONGEST_SHOWN], int(frequencies[result.ids[token]])]
            for token in shown
        ]
        return {"count": len(kinds[kind]), "examples": examples, "pattern": PATTERNS.get(kind)}

    facts = {"learnt": len(bare), "documents": RECORDED_DOCUMENTS}
    return facts | {"kinds": {kind: described(kind) for kind in kinds}}
