"""More tokens, after the old ones."""

import pyarrow as pa

from vocabsmith.config.extend import Extend
from vocabsmith.errors import VocabsmithError
from vocabsmith.steps.extend.changes import changed_words
from vocabsmith.steps.extend.given_words import with_words
from vocabsmith.steps.extend.word_forms import word_forms
from vocabsmith.steps.outcome import Outcome
from vocabsmith.tokenizer.tokenizer import Tokenizer


def extend(tokenizer: Tokenizer, settings: Extend, words: pa.Table | None) -> Outcome:
    if isinstance(settings.add, list):
        raise TypeError("extend makes one size at a time.")
    result, notes, reasons = _given(tokenizer, settings.words)
    if settings.add is not None:
        if words is None:
            raise VocabsmithError("extend: add needs counts. Give the entry a corpus.")
        from vocabsmith.steps.extend.continuing import continued

        start = len(result)
        result, sampling_notes = continued(result, words, settings.add)
        notes += sampling_notes
        reasons |= dict.fromkeys(result.tokens[start:], "learnt")
        if (reached := len(result) - start) < settings.add:
            notes.append(
                f"{reached:,} tokens were added, not {settings.add:,}: the corpus has nothing "
                "left to merge. Use more text, or a smaller add."
            )
    if reasons and "<|notimestamps|>" in tokenizer.added_tokens:
        notes.append(
            "Whisper takes every id after <|notimestamps|> for a timestamp, and the new tokens "
            "are there. To generate with them, use train with this base instead."
        )
    facts = {"added": len(reasons), "changed_words": changed_words(tokenizer, result, words)}
    return Outcome(result, notes, reasons, facts)


def _given(tokenizer: Tokenizer, words: list[str]) -> tuple[Tokenizer, list[str], dict[str, str]]:
    if not words:
        return tokenizer, [], {}
    forms_by_word = word_forms(tokenizer, words)
    forms = list(dict.fromkeys(form for forms in forms_by_word.values() for form in forms))
    result = with_words(tokenizer, forms)
    whole = {form + tokenizer.suffix for form in forms}
    reasons = {
        token: "given word" if token in whole else "builds a given word"
        for token in result.tokens[len(tokenizer) :]
    }
    known = [
        word
        for word in dict.fromkeys(map(str.strip, words))
        if not any(form + tokenizer.suffix in reasons for form in forms_by_word.get(word, []))
    ]
    notes = []
    if known:
        shown = ", ".join(map(repr, known[:5])) + (", ..." if len(known) > 5 else "")
        notes.append(f"{len(known):,} of the words had their tokens already: {shown}.")
    return result, notes, reasons
