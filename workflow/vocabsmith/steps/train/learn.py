"""The costly part of training, done once for all the sizes of a sweep."""

from collections.abc import Generator
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from vocabsmith.counting.word_documents import for_learning
from vocabsmith.counting.words import WORD_SCHEMA
from vocabsmith.errors import VocabsmithError
from vocabsmith.learning.merges import Merge, best_additions, learn_merges
from vocabsmith.learning.sequences import Sequences, as_characters, as_tokens, character_counts
from vocabsmith.learning.unigram import candidates_for, learn_unigram
from vocabsmith.learning.word_sample import batches, commonest_words, sample_words
from vocabsmith.steps.train.blank import Learned, refuse_small_size
from vocabsmith.steps.train.settings import Train
from vocabsmith.tokenizer.tokenizer import Tokenizer

_LONGEST_UNIGRAM_PIECE = 16


def learn_tokens(settings: Train, blank: Tokenizer, words: pa.Table, sizes: list[int]) -> Learned:
    """Learn the alphabet, and enough tokens from words for each of the sizes."""
    if next(batches(words), None) is None:
        raise VocabsmithError(
            "train: the training text has no words. Check the corpus's files and column, and that "
            "its holdout leaves some text to train on."
        )
    words, documents = for_learning(words, settings.min_documents)
    if blank.family == "WordLevel":
        return _commonest(settings, blank, words, max(sizes), documents)
    characters = _characters(settings, blank, words)
    new = {name: count for name, count in characters.items() if name not in blank.ids}
    alphabet, optional = ([], new) if blank.byte_alphabet else (list(new), {})
    refuse_small_size(min(sizes), blank, len(alphabet))
    sample = sample_words(words)
    usable, notes = _within_word_limit(sample.words, blank)
    sequences = as_characters(usable, blank, list(characters))
    notes = sample.notes + notes
    is_unigram = blank.family == "Unigram"
    longest = settings.max_token_length or (_LONGEST_UNIGRAM_PIECE if is_unigram else None)
    merges = learn_merges(
        sequences, blank, min_count=settings.min_count, min_documents=documents, longest=longest
    )
    if is_unigram:
        return Learned(alphabet, notes, [], _unigram(blank, sequences, merges, alphabet, sizes))
    room = max(sizes) - len(blank) - len(alphabet)
    return Learned(alphabet, notes, best_additions(merges, optional, room))


def learn_superwords(
    settings: Train, first: Tokenizer, phrases: pa.Table, most: int, min_documents: int
) -> list[list[str]]:
    """Learn up to `most` merges from phrases, after the tokens that `first` has from words."""
    sequences = as_tokens(phrases, first, first.special_tokens)
    least, longest = settings.min_count, settings.max_token_length
    merges = learn_merges(
        sequences, first, min_count=least, min_documents=min_documents, longest=longest
    )
    return best_additions(merges, {}, most)


def _commonest(
    settings: Train, blank: Tokenizer, words: pa.Table, size: int, min_documents: int
) -> Learned:
    rows = commonest_words(words, size, settings.max_token_length, min_documents)
    additions = [
        [word]
        for word, count in zip(rows["word"].to_pylist(), rows["count"].to_pylist(), strict=True)
        if count >= settings.min_count and word not in blank.ids
    ]
    return Learned([], [], additions)


def _characters(settings: Train, blank: Tokenizer, words: pa.Table) -> dict[str, int]:
    """Count the characters of the whole table, so that sampling leaves none of them unknown."""
    if blank.is_byte_level:
        marked = blank.prefix or blank.suffix
        spelt = character_counts(words, blank) if marked else sorted(blank.byte_alphabet)
        return dict.fromkeys(spelt, 0)
    counts = character_counts(words, blank)
    if blank.family == "WordPiece":
        # Any character may start a word in other text.
        for name, count in list(counts.items()):
            if len(name) > 1:
                counts[name[-1]] = counts.get(name[-1], 0) + count
    return {
        name: counts[name]
        for name in sorted(counts, key=lambda name: (len(name), name))
        if counts[name] >= settings.min_count or name in blank.ids
    }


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
