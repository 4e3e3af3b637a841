"""Training's settings, read back from how the result behaves."""

import unicodedata
from collections.abc import Iterator
from typing import Any

from vocabsmith.checks.rare_tokens import rarity_readings
from vocabsmith.checks.request import Reading, learnt_count, special_readings
from vocabsmith.checks.subject import Edit
from vocabsmith.config.train import Train
from vocabsmith.steps.train.blank import FROM_PHRASES
from vocabsmith.tokenizer.components import in_sequence, parts
from vocabsmith.tokenizer.encoder import WordSplitter
from vocabsmith.tokenizer.front_end import FrontEnd
from vocabsmith.tokenizer.phrases import cutting_words

# How many words each split makes of this text. The numbers all differ.
_CUT_APART = "a.b.c dEf 1234567 j\u0301k\u0301l"
_WORDS = {"qwen": 15, "qwen35": 13, "gpt2": 12, "gpt4": 11, "gpt4o": 10}
_WORDS |= {"punctuation": 8, "whitespace": 4, "none": 1}
_DIFFERS_BY_FORM = "e\u0301 é ½"


def train_readings(edit: Edit, settings: Train) -> Iterator[Reading]:
    result, limit = edit.after.tokenizer, settings.max_token_length
    # Unigram also stops when no further piece would make the text likelier.
    if isinstance(settings.size, int) and (
        result.family != "Unigram" or len(result) >= settings.size
    ):
        limits = settings.min_documents, settings.min_count, limit
        yield learnt_count("size", settings.size, len(result), edit, *limits)
    if settings.algorithm:
        yield "algorithm", result.family.lower() == settings.algorithm, f"it is {result.family}"
    if settings.alphabet:
        found = "byte_fallback" if result.byte_alphabet else "characters"
        found = "bytes" if result.is_byte_level else found
        yield "alphabet", found == settings.alphabet, f"it is {found}"
    if limit:
        learnt = (token for token, why in edit.reasons.items() if why in ("learnt", FROM_PHRASES))
        longest = max(map(result.unmarked, learnt), key=len, default="")
        yield "max_token_length", len(longest) <= limit, f"{result.readable(longest)!r} is longer"
    for reason, table in (("learnt", edit.words), (FROM_PHRASES, edit.phrases)):
        if table:
            tokens = (token for token, why in edit.reasons.items() if why == reason)
            least = settings.min_documents, settings.min_count
            yield from rarity_readings(
                result, tokens, table(), *least, phrases=reason == FROM_PHRASES
            )
    if settings.superwords:
        from vocabsmith.steps.train.superwords import superword_readings

        yield from superword_readings(edit, settings)
    specials = settings.special_tokens or []
    if specials:
        first = list(result.tokens[: len(specials)])
        yield "special_tokens", first == specials, f"the first ids are {first}"
    is_bert_like = edit.source is None and result.family == "WordPiece"
    template = settings.template or ("cls_sep" if is_bert_like else None)
    yield from special_readings(edit.after, specials, settings.roles, template)
    yield from _front_end_readings(edit, settings)


def _front_end_readings(edit: Edit, settings: Train) -> Iterator[Reading]:
    result = edit.after.tokenizer
    splitter = WordSplitter.without_added_tokens(result.front_end)
    if settings.split:
        # Digits that are cut apart would hide how the split cuts them.
        cuts = [p for p in parts(cutting_words(result.pre_tokenizer)) if p["type"] != "Digits"]
        plain = FrontEnd(pre_tokenizer=in_sequence("pretokenizers", cuts))
        words = WordSplitter(plain).words(_CUT_APART)
        yield "split", len(words) == _WORDS[settings.split], f"{_CUT_APART!r} is cut into {words}"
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
