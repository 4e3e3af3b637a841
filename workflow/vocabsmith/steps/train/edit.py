"""The training itself: a blank tokenizer, filled up with what was learned."""

from dataclasses import replace

import pyarrow as pa

from vocabsmith.counting.word_documents import are_held, for_learning
from vocabsmith.learning.training_words import TrainingWords
from vocabsmith.learning.word_sample import MAX_WHOLE_WORD_BYTES
from vocabsmith.steps.step import Outcome, StepInputs
from vocabsmith.steps.train.blank import (
    DISPLACED,
    FROM_PHRASES,
    FROM_WORDS,
    Learned,
    blank_tokenizer,
    closing_tokens,
    refuse_small_size,
    reserved_names,
    training_front_end,
)
from vocabsmith.steps.train.settings import Train
from vocabsmith.tokenizer.phrases import cutting_phrases
from vocabsmith.tokenizer.spelling import FALLBACK_ALPHABET, FALLBACK_BYTES
from vocabsmith.tokenizer.tokenizer import Tokenizer


def learn(settings: Train, base: Tokenizer | None, inputs: StepInputs, sizes: list[int]) -> Learned:
    """Learn what `train` needs to make any of `sizes`. `settings.size` plays no part."""
    from vocabsmith.steps.train.learn import learn_superwords, learn_tokens

    blank = blank_tokenizer(settings.model_copy(update={"size": min(sizes)}), base)
    front_end = training_front_end(settings, base)
    words = TrainingWords.of(settings, inputs.words, inputs.members, front_end)
    learned = learn_tokens(blank, words, sizes)
    if inputs.phrases is None:
        return learned
    front_end = replace(front_end, pre_tokenizer=cutting_phrases(front_end.pre_tokenizer))
    phrases, notes = TrainingWords.of(
        settings, inputs.phrases, inputs.members_by_phrase, front_end, are_phrases=True
    ).sampled()
    superwords = {}
    for size in sizes:
        first = _with_additions(blank, [], _from_words(settings, size, blank, learned))
        superwords[str(size)] = learn_superwords(first, phrases, size - len(first))
    return replace(learned, superwords=superwords, notes=learned.notes + notes)


def train(
    settings: Train, base: Tokenizer | None, inputs: StepInputs, learned: Learned | None = None
) -> Outcome:
    """Make a tokenizer of one size, from `learned` if a sweep has done the learning."""
    (size,) = settings.sizes
    blank = blank_tokenizer(settings, base)
    if learned is None:
        learned = learn(settings, base, inputs, [size])
    refuse_small_size(size, blank, len(learned.alphabet))
    additions = _from_words(settings, size, blank, learned)
    superwords = learned.superwords.get(str(size), [])
    if blank.family == "Unigram":
        trained = _with_scores(blank, learned.scores[str(size)])
    else:
        trained = _with_additions(blank, learned.alphabet, additions + superwords)
    closing = dict.fromkeys(closing_tokens(base))
    trained = replace(trained, tokens=(*(t for t in trained.tokens if t not in closing), *closing))
    notes = list(learned.notes)
    if len(trained) < size:
        notes.append(
            f"The vocabulary has {len(trained):,} tokens, not {size:,}: "
            f"{_why_short(settings, blank, inputs.words)}"
        )
    reasons = {token: _reason(token, trained) for token in trained.tokens}
    reasons |= dict.fromkeys(reserved_names(settings), "reserved")
    if not settings.superwords:
        return Outcome(trained, notes, reasons)
    if len(superwords) > (asked := settings.superword_count(size)):
        notes.append(
            f"The corpus's words gave too few tokens, so {len(superwords):,} were learnt from "
            f"phrases, not {asked:,}. Use more text, or a smaller size."
        )
    displaced = learned.additions[len(additions) : size - len(blank)]
    return Outcome(
        replace(trained, pre_tokenizer=cutting_phrases(trained.pre_tokenizer)),
        notes,
        reasons | {left + right: FROM_PHRASES for left, right in superwords},
        for_checks={DISPLACED: displaced},
    )


def _from_words(settings: Train, size: int, blank: Tokenizer, learned: Learned) -> list[list[str]]:
    """Return the additions from words that fit this size."""
    room = size - len(blank) - len(learned.alphabet) - settings.superword_count(size)
    return learned.additions[:room]


def _with_additions(blank: Tokenizer, alphabet: list[str], additions: list[list[str]]) -> Tokenizer:
    whole = [parts[0] for parts in additions if len(parts) == 1]
    merges = tuple((parts[0], parts[1]) for parts in additions if len(parts) == 2)
    merged = (blank.merged(left, right) for left, right in merges)
    tokens = (*blank.tokens, *alphabet, *whole, *merged)
    return replace(blank, tokens=tokens, merges=merges if blank.family == "BPE" else ())


def _with_scores(blank: Tokenizer, learnt: dict[str, float]) -> Tokenizer:
    lowest = min(learnt.values(), default=-1.0)
    scores = {token: 0.0 if token in blank.added_tokens else lowest for token in blank.tokens}
    if blank.byte_alphabet == FALLBACK_ALPHABET:
        # Worse than any six pieces, so that the text "<0x41>" never becomes that byte's token.
        scores |= dict.fromkeys(FALLBACK_ALPHABET, round(7 * lowest, 6))
    scores |= learnt
    return replace(blank, tokens=tuple(scores), scores=scores)


def _why_short(settings: Train, blank: Tokenizer, words: pa.Table) -> str:
    given = settings.given("min_count", "max_token_length", "exclude")
    limits = {name: getattr(settings, name) for name in given}
    words, documents = for_learning(words, settings.min_documents)
    if not are_held(words, documents).all():
        limits["min_documents"] = documents
    if limits:
        named = " and ".join(f"{name}: {value}" for name, value in limits.items())
        return f"the corpus has no further token within {named}. Use more text, or relax that."
    if blank.family == "WordLevel":
        return (
            f"every word of up to {MAX_WHOLE_WORD_BYTES:,} bytes is a token. "
            "Use more text, or a smaller size."
        )
    if blank.family == "Unigram" or settings.superwords:
        return "the corpus yields no more pieces. Use more text, or a smaller size."
    return "every word of the corpus is already one token. Use more text, or a smaller size."


def _reason(token: str, trained: Tokenizer) -> str:
    if token in trained.added_tokens:
        return "special" if token in trained.special_tokens else "added token"
    letters = trained.unmarked(token)
    is_letter = len(letters) == 1 and trained.family != "WordLevel"
    return "alphabet" if is_letter or token in FALLBACK_BYTES else FROM_WORDS
