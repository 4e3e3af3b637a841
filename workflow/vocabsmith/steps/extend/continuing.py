"""More tokens from the corpus: the learner of `train`, started from the base's own encoding."""

import pyarrow as pa

from vocabsmith.learning.merges import best_additions, learn_merges
from vocabsmith.learning.sample import commonest_words, sample_words
from vocabsmith.learning.sequences import as_tokens, character_counts
from vocabsmith.steps.extend.appending import appended
from vocabsmith.vocabulary.vocabulary import Vocabulary


def continued(vocabulary: Vocabulary, words: pa.Table, add: int) -> tuple[Vocabulary, list[str]]:
    """The vocabulary with up to `add` more tokens, and notes."""
    if vocabulary.family == "WordLevel":
        commonest = commonest_words(words, len(vocabulary) + add)["word"].to_pylist()
        return appended(vocabulary, [w for w in commonest if w not in vocabulary.ids][:add]), []
    sample = sample_words(words)
    characters = character_counts(sample.words, vocabulary)
    missing = {name: count for name, count in characters.items() if name not in vocabulary.ids}
    fallback = () if vocabulary.is_byte_level else vocabulary.byte_alphabet
    if fallback:
        # One byte is one token already, and one that the model knows.
        missing = {name: count for name, count in missing.items() if not name.isascii()}
    # With a token for every character, merges can reach text that was bytes or unknown before.
    spelling = appended(vocabulary, missing)
    unusable = [*vocabulary.special_tokens, *fallback, *filter(None, [vocabulary.unknown])]
    merges = learn_merges(as_tokens(sample.words, spelling, unusable), spelling)
    additions = best_additions(merges, missing, add)
    tokens = [parts[0] if len(parts) == 1 else vocabulary.merged(*parts) for parts in additions]
    pairs = [(parts[0], parts[1]) for parts in additions if len(parts) == 2]
    return appended(vocabulary, tokens, pairs), sample.notes
