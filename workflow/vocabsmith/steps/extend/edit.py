"""The extension itself: the given words first, then what the corpus teaches."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from vocabsmith.config.learning import LEARNT
from vocabsmith.counting.word_documents import are_held
from vocabsmith.learning.limits import Limits
from vocabsmith.learning.training_words import Members, TrainingWords
from vocabsmith.learning.word_sample import commonest_words
from vocabsmith.steps.extend.appending import appended, with_words
from vocabsmith.steps.extend.changes import changed_words
from vocabsmith.steps.extend.settings import Extend
from vocabsmith.steps.extend.word_forms import word_forms
from vocabsmith.steps.step import Outcome
from vocabsmith.tokenizer.encoder import WordEncoder, WordSplitter
from vocabsmith.tokenizer.phrases import cuts_phrases
from vocabsmith.tokenizer.tokenizer import Tokenizer

_ENCODED_AT_ONCE = 10_000


def extend(
    tokenizer: Tokenizer, settings: Extend, words: pa.Table | None, members: Members | None = None
) -> Outcome:
    """Add the given words, and then the tokens that the corpus teaches."""
    result, notes, reasons = _given(tokenizer, settings.words)
    if settings.add is not None:
        assert isinstance(settings.add, int) and words is not None, "one size, and a corpus"
        start, is_by_phrase = len(result), cuts_phrases(tokenizer.pre_tokenizer)
        front_end = tokenizer.front_end
        usable = TrainingWords.of(settings, words, members, front_end, are_phrases=is_by_phrase)
        result, sampling_notes = _continued(result, usable, settings.add)
        notes += sampling_notes
        reasons |= dict.fromkeys(result.tokens[start:], LEARNT)
        if (reached := len(result) - start) < settings.add:
            least = usable.limits.min_documents
            limits = [f"min_documents: {least}"] * (not are_held(usable.table, least).all())
            limit = " and ".join(limits + settings.given("exclude"))
            notes.append(
                f"{reached:,} tokens were added, not {settings.add:,}: the corpus has nothing "
                f"left to merge{limit and f' within {limit}'}. Use more text, or a smaller add."
            )
    changed = changed_words(tokenizer, result, words)
    return Outcome(result, notes, reasons, {"changed_words": changed} if changed else {})


def _given(tokenizer: Tokenizer, words: list[str]) -> tuple[Tokenizer, list[str], dict[str, str]]:
    """Add the given words. Return the result, notes, and each new token's reason."""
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
    normalize = WordSplitter(tokenizer.front_end).normalize
    if changed := [w for w in forms_by_word if w not in normalize(w)]:
        notes.append(
            f"The base's normalizer changes {len(changed):,} of the words. {changed[0]!r} shares "
            f"its token with {normalize(changed[0])!r}, and decodes to that."
        )
    if reasons and cuts_phrases(tokenizer.pre_tokenizer):
        notes.append(
            "A superword can take a part of a given word along with its neighbour, so the word is "
            "not one token everywhere. For one that always is, use special: {markers: [...]}."
        )
    return result, notes, reasons


def _continued(tokenizer: Tokenizer, words: TrainingWords, add: int) -> tuple[Tokenizer, list[str]]:
    """Learn up to `add` more tokens, starting at the base's encoding. Return notes too."""
    # These load numba, which given words do not need.
    from vocabsmith.learning.merges import best_additions, learn_merges
    from vocabsmith.learning.sequences import as_tokens, character_counts

    if tokenizer.family == "WordLevel":
        commonest = commonest_words(words.table, len(tokenizer) + add, words.limits, tokenizer)
        new = [word for word in commonest["word"].to_pylist() if word not in tokenizer.ids]
        return appended(tokenizer, new[:add]), []
    sample, notes = words.sampled()
    characters = character_counts(sample.table, tokenizer)
    missing = {name: count for name, count in characters.items() if name not in tokenizer.ids}
    fallback = () if tokenizer.is_byte_level else tokenizer.byte_alphabet
    if fallback:
        # One byte is one token already, and one that the model knows.
        wanted = (n for n in missing if not n.isascii() and words.limits.allows(n, tokenizer))
        missing = {name: missing[name] for name in wanted}
    # With a token for every character, merges can reach text that was bytes or unknown before.
    spelling = appended(tokenizer, missing)
    unusable = [*tokenizer.special_tokens, *fallback, *filter(None, [tokenizer.unknown])]
    sequences = sample.spelt(lambda some: as_tokens(some, spelling, unusable))
    merges = learn_merges(sequences, spelling, words.limits)
    additions = best_additions(merges, missing, add)
    tokens = [parts[0] if len(parts) == 1 else tokenizer.merged(*parts) for parts in additions]
    pairs = [(parts[0], parts[1]) for parts in additions if len(parts) == 2]
    result = appended(tokenizer, tokens, pairs)
    if tokenizer.family != "WordPiece" or missing.keys().isdisjoint(tokens):
        return result, notes
    # One missing piece makes a whole word unknown, so a part of an alphabet may spell nothing.
    known, unknown, used = _coverage(result, sample.table)
    if used.isdisjoint(tokens) and (whole := _whole_words(tokenizer, unknown, add, words.limits)):
        result = appended(tokenizer, whole)
        if len(whole) < add:
            result, notes = _continued(result, words, add - len(whole))
        note = (
            f"{add:,} tokens are too few to spell a word from the {len(missing):,} character "
            f"pieces that the base lacks, so {len(whole):,} unknown words were added whole. "
            "Raise add to cover the rest."
        )
        return result, [*notes, note]
    spelling_words = character_counts(known, tokenizer)
    if idle := [token for token in tokens if token in missing and token not in spelling_words]:
        note = (
            f"{len(idle):,} new pieces, such as {idle[0]!r}, occur only in words that are still "
            "unknown. Raise add, so that the other characters of those words get tokens too."
        )
        return result, [*notes, note]
    return result, notes


def _coverage(tokenizer: Tokenizer, words: pa.Table) -> tuple[pa.Table, pa.Table, set[str]]:
    """Return the words that a WordPiece model spells, those it does not, and the tokens used."""
    encoder, unknown = WordEncoder(tokenizer), [tokenizer.ids[str(tokenizer.unknown)]]
    used: set[int] = set()
    is_known = []
    for batch in words.to_batches(_ENCODED_AT_ONCE):
        rows = encoder.encode(batch["word"].to_pylist())
        used.update(*rows)
        is_known += [row != unknown for row in rows]
    mask = pa.array(is_known, pa.bool_())
    return words.filter(mask), words.filter(pc.invert(mask)), {tokenizer.tokens[i] for i in used}


def _whole_words(tokenizer: Tokenizer, words: pa.Table, most: int, limits: Limits) -> list[str]:
    limits = replace(limits, longest=tokenizer.model.get("max_input_chars_per_word", 100))
    commonest = commonest_words(words, most, limits, tokenizer)["word"].to_pylist()
    return [word for word in dict.fromkeys(commonest) if word not in tokenizer.ids]
