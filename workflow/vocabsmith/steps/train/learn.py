"""The costly part of training, done once for all the sizes of a sweep."""

from collections.abc import Generator
from dataclasses import replace
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from vocabsmith.counting.words import WORD_SCHEMA, counted_by
from vocabsmith.errors import VocabsmithError
from vocabsmith.learning.limits import Limits
from vocabsmith.learning.merges import Merge, best_additions, learn_merges
from vocabsmith.learning.sequences import Sequences, as_characters, as_tokens, character_counts
from vocabsmith.learning.training_words import TrainingWords
from vocabsmith.learning.unigram import candidates_for, learn_unigram
from vocabsmith.learning.word_sample import batches, commonest_words
from vocabsmith.steps.train.blank import Learned, refuse_small_size
from vocabsmith.tokenizer.tokenizer import Tokenizer

_LONGEST_UNIGRAM_PIECE = 16


def learn_tokens(blank: Tokenizer, words: TrainingWords, sizes: list[int]) -> Learned:
    """Learn the alphabet, and enough tokens from words for each of the sizes."""
    table, limits = words.table, words.limits
    if next(batches(table), None) is None:
        raise VocabsmithError(
            "train: the training text has no words. Check the corpus's files and column, and that "
            "its holdout leaves some text to train on."
        )
    if blank.family == "WordLevel":
        commonest = commonest_words(table, max(sizes), limits, blank)["word"].to_pylist()
        return Learned([], [], [[word] for word in commonest if word not in blank.ids])
    characters = _characters(blank, table, limits)
    new = {name: count for name, count in characters.items() if name not in blank.ids}
    alphabet, optional = ([], new) if blank.byte_alphabet else (list(new), {})
    refuse_small_size(min(sizes), blank, len(alphabet))
    sample, notes = words.sampled()
    notes += _within_word_limit(sample.table, blank)[1]
    sequences = sample.spelt(
        lambda some: as_characters(_within_word_limit(some, blank)[0], blank, list(characters))
    )
    if blank.family == "Unigram":
        limits = replace(limits, longest=limits.longest or _LONGEST_UNIGRAM_PIECE)
        merges = learn_merges(sequences, blank, limits)
        return Learned(alphabet, notes, [], _unigram(blank, sequences, merges, alphabet, sizes))
    merges, room = learn_merges(sequences, blank, limits), max(sizes) - len(blank) - len(alphabet)
    return Learned(alphabet, notes, best_additions(merges, optional, room))


def learn_superwords(first: Tokenizer, phrases: TrainingWords, most: int) -> list[list[str]]:
    """Learn up to `most` merges from phrases, after the tokens that `first` has from words."""
    sequences = phrases.spelt(lambda some: as_tokens(some, first, first.special_tokens))
    return best_additions(learn_merges(sequences, first, phrases.limits), {}, most)


def _characters(blank: Tokenizer, words: pa.Table, limits: Limits) -> dict[str, int]:
    """Count the characters of the whole table, so that sampling leaves none of them unknown."""
    if blank.is_byte_level:
        marked = blank.prefix or blank.suffix
        spelt = character_counts(words, blank) if marked else sorted(blank.byte_alphabet)
        return dict.fromkeys(spelt, 0)

    def counted(table: pa.Table) -> dict[str, int]:
        counts = character_counts(table, blank)
        # Any character may start a word in other text.
        for name, count in list(counts.items()) if blank.family == "WordPiece" else ():
            if len(name) > 1:
                counts[name[-1]] = counts.get(name[-1], 0) + count
        return counts

    def is_wanted(name: str) -> bool:
        # Without bytes, a character that is left out would be unknown.
        is_allowed = not blank.byte_alphabet or limits.allows(name, blank)
        return name in blank.ids or (real[name] >= limits.min_count and is_allowed)

    counts = counted(words)
    real = counted(counted_by(words, "occurrences")) if limits.min_count > 1 else counts
    return {n: counts[n] for n in sorted(counts, key=lambda n: (len(n), n)) if is_wanted(n)}


def _within_word_limit(words: pa.Table, blank: Tokenizer) -> tuple[pa.Table, list[str]]:
    """Leave out the words that are too long for WordPiece, with a note."""
    limit = blank.model.get("max_input_chars_per_word")
    if limit is None:
        return words, []
    usable = words.filter(pc.less_equal(pc.utf8_length(words["word"]), limit)).cast(WORD_SCHEMA)
    if len(usable) == len(words):
        return words, []
    problem = f"WordPiece encodes a word of more than {limit} characters as unknown"
    advice = f"Use bpe or unigram, or cut long words with pattern: '\\S{{1,{limit}}}'."
    if not len(usable):
        raise VocabsmithError(f"train: {problem}, and every word is that long. {advice}")
    return usable, [f"{problem}; {len(words) - len(usable):,} words are that long. {advice}"]


def _unigram(
    blank: Tokenizer,
    sequences: Sequences,
    merges: Generator[Merge, None, None],
    alphabet: list[str],
    sizes: list[int],
) -> dict[str, dict[str, float]]:
    in_blank = [name for name in sequences.names if name in blank.ids]
    rooms = {size: size - len(blank) + len(in_blank) for size in sizes}
    candidates = list(islice(merges, candidates_for(max(rooms.values()))))
    # Frees the pair index before the lattice is built.
    merges.close()
    models = learn_unigram(sequences, candidates, {*in_blank, *alphabet}, list(rooms.values()))
    return {str(size): models[room] for size, room in rooms.items()}
