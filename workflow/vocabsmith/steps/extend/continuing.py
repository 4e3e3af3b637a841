"""More tokens from the corpus: the learner of `train`, started from the base's own encoding."""

import pyarrow as pa

from vocabsmith.learning.merges import best_additions, learn_merges
from vocabsmith.learning.sample import commonest_words, sample_words
from vocabsmith.learning.sequences import as_tokens, character_counts
from vocabsmith.steps.extend.appending import appended
from vocabsmith.tokenizer.tokenizer import Tokenizer


def continued(tokenizer: Tokenizer, words: pa.Table, add: int) -> tuple[Tokenizer, list[str]]:
    """The vocabulary with up to `add` more tokens, and notes."""
    if tokenizer.family == "WordLevel":
        commonest = commonest_words(words, len(tokenizer) + add)["word"].to_pylist()
        return appended(tokenizer, [w for w in commonest if w not in tokenizer.ids][:add]), []
    sample = sample_words(words)
    characters = character_counts(sample.words, tokenizer)
    missing = {name: count for name, count in characters.items() if name not in tokenizer.ids}
    fallback = () if tokenizer.is_byte_level else tokenizer.byte_alphabet
    if fallback:
        # One byte is one token already, and one that the model knows.
        missing = {name: count for name, count in missing.items() if not name.isascii()}
    # With a token for every character, merges can reach text that was bytes or unknown before.
    spelling = appended(tokenizer, missing)
    unusable = [*tokenizer.special_tokens, *fallback, *filter(None, [tokenizer.unknown])]
    merges = learn_merges(as_tokens(sample.words, spelling, unusable), spelling)
    additions = best_additions(merges, missing, add)
    tokens = [parts[0] if len(parts) == 1 else tokenizer.merged(*parts) for parts in additions]
    pairs = [(parts[0], parts[1]) for parts in additions if len(parts) == 2]
    return appended(tokenizer, tokens, pairs), sample.notes
