"""Training's settings, read back from how the result behaves."""

import unicodedata
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from vocabsmith.checks.request import Reading, learnt_count, special_readings
from vocabsmith.checks.subject import Edit
from vocabsmith.config.train import Train
from vocabsmith.counting.words import model_words
from vocabsmith.learning.sample import MAX_CHARACTERS
from vocabsmith.steps.train.blank import FROM_PHRASES
from vocabsmith.tokenizer.components import parts
from vocabsmith.tokenizer.encoder import WordSplitter

# How many words each split makes of the text "a.b c".
_WORDS = {"gpt2": 4, "punctuation": 4, "gpt4": 3, "whitespace": 2, "none": 1}
_DIFFERS_BY_FORM = "e\u0301 é ½"
_RAREST_TRIED = 20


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
        learnt = (token for token, why in edit.reasons.items() if why in ("learnt", FROM_PHRASES))
        longest = max(map(result.unmarked, learnt), key=len, default="")
        yield "max_token_length", len(longest) <= limit, f"{result.readable(longest)!r} is longer"
    if settings.min_count > 1 and edit.words:
        yield from _min_count_readings(edit, edit.words(), settings.min_count)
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


def _min_count_readings(edit: Edit, words: pa.Table, least: int) -> Iterator[Reading]:
    """A token occurs no more often than its text does. Those learnt last are the rarest."""
    result, words = edit.after.tokenizer, model_words(words)
    if (pc.sum(pc.utf8_length(words["word"])).as_py() or 0) + len(words) > MAX_CHARACTERS:
        return  # The learner had only estimates, from a sample.
    counts = words["count"].to_numpy()
    learnt = [token for token in result.tokens if edit.reasons.get(token) == "learnt"]
    for token in learnt[-_RAREST_TRIED:]:
        text = result.unmarked(token)
        # The learner finds "aa" twice in "aaa", and this search only once.
        if text and not any(text.endswith(text[:size]) for size in range(1, len(text))):
            found = int(pc.count_substring(words["word"], text).to_numpy() @ counts)
            yield "min_count", found >= least, f"{result.readable(token)!r} occurs {found:,} times"


def _front_end_readings(edit: Edit, settings: Train) -> Iterator[Reading]:
    result = edit.after.tokenizer
    splitter = WordSplitter.without_added_tokens(result.front_end)
    if settings.split and settings.superwords:
        words = splitter.words("a\nb")
        is_met = words == {"gpt2": ["a", "Ċb"], "gpt4": ["aĊ", "b"]}[settings.split]
        yield "split", is_met, f"two lines are cut into {words}"
    elif settings.split:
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
