"""Training's settings, read back from how the result behaves."""

import unicodedata
from collections.abc import Iterator
from typing import Any

from vocabsmith.checks.request import Reading, learnt_count, special_readings
from vocabsmith.checks.subject import Edit
from vocabsmith.config.train import Train
from vocabsmith.tokenizer.components import parts
from vocabsmith.tokenizer.encoder import WordSplitter

# How many words each split makes of the text "a.b c".
_WORDS = {"gpt2": 4, "punctuation": 4, "gpt4": 3, "whitespace": 2, "none": 1}
_DIFFERS_BY_FORM = "e\u0301 é ½"


def train_readings(edit: Edit, settings: Train) -> Iterator[Reading]:
    result, limit = edit.after.tokenizer, settings.max_token_length
    # Unigram also stops when no further piece would make the text likelier.
    if isinstance(settings.size, int) and (
        result.family != "Unigram" or len(result) >= settings.size
    ):
        yield learnt_count("size", settings.size, len(result), edit, settings.min_count, limit)
    if settings.algorithm:
        yield "algorithm", result.family.lower() == settings.algorithm, f"it is {result.family}"
    if settings.alphabet:
        found = "byte_fallback" if result.byte_alphabet else "characters"
        found = "bytes" if result.is_byte_level else found
        yield "alphabet", found == settings.alphabet, f"it is {found}"
    if limit:
        learnt = (token for token, reason in edit.reasons.items() if reason == "learnt")
        bare = (t.removeprefix(result.prefix).removesuffix(result.suffix) for t in learnt)
        longest = max(bare, key=len, default="")
        yield "max_token_length", len(longest) <= limit, f"{result.readable(longest)!r} is longer"
    specials = settings.special_tokens or []
    if specials:
        first = list(result.tokens[: len(specials)])
        yield "special_tokens", first == specials, f"the first ids are {first}"
    yield from special_readings(edit.after, specials, settings.roles, settings.template)
    yield from _front_end_readings(edit, settings)


def _front_end_readings(edit: Edit, settings: Train) -> Iterator[Reading]:
    result = edit.after.tokenizer
    splitter = WordSplitter.without_added_tokens(result.front_end)
    if settings.split:
        words = splitter.words("a.b c")
        yield "split", len(words) == _WORDS[settings.split], f"'a.b c' is cut into {words}"
    if settings.pattern:
        patterns = [part.get("pattern", {}).get("Regex") for part in parts(result.pre_tokenizer)]
        yield "pattern", settings.pattern in patterns, "the pre-tokenizer does not have it"
    if settings.split_digits:
        yield "split_digits", len(splitter.words("123")) == 3, "123 is not three words"
    if settings.lowercase:
        yield "lowercase", splitter.normalize("AB") == "ab", "capitals stay"
    if settings.normalize:
        form: Any = settings.normalize.upper()
        is_met = splitter.normalize(_DIFFERS_BY_FORM) == unicodedata.normalize(
            form, _DIFFERS_BY_FORM
        )
        yield "normalize", is_met, f"text is not put in {form}"
