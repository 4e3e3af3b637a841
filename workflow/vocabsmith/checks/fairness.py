"""What `fair` prescribes of a result."""

from collections.abc import Iterator
from dataclasses import replace

from vocabsmith.checks.learnt_tokens import LearntTokens
from vocabsmith.checks.request import Between, Request
from vocabsmith.counting.substrings import rare_texts
from vocabsmith.learning.merges import learn_merges
from vocabsmith.learning.sequences import as_tokens
from vocabsmith.learning.training_words import Members
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.tokenizer import Tokenizer

_MOST_JUDGED = 200
# The learner's view of a text's length is exact only for byte-level BPE.
_NEARLY = 0.93


def fair_requests(learnt: LearntTokens, members: Members, tokens: list[str]) -> Iterator[Request]:
    """State that the last tokens went to the languages that were worst off without them."""
    result = learnt.result.tokenizer
    merged = [token for token in tokens if len(result.unmarked(token)) > 1]
    last = merged[len(merged) - min(len(merged) // 10, _MOST_JUDGED) :]
    # A language with nothing left to learn stays behind, whatever is done.
    can_gain = [_can_gain(replace(learnt, read_words=words.slice)) for words in members.words]
    if not (last and any(can_gain)):
        return
    late = set(last)
    earlier = result.with_tokens(token for token in result.tokens if token not in late)
    before, after = (_lengths(one, members) for one in (earlier, result))
    worst = max(length for length, is_open in zip(after, can_gain, strict=True) if is_open)
    strays = [result.unmarked(token) for token in last]
    for words, length in zip(members.words, before, strict=True):
        strays = list(rare_texts(strays, words, 0)) if length >= _NEARLY * worst else strays
    what = f"the number of the last {len(last):,} tokens that no language in need has"
    yield Request("fair", what, Between(most=len(last) // 10), len(strays))


def _can_gain(member: LearntTokens) -> bool:
    if not (member.are_phrases and member.words):
        return not member.is_exhausted()
    # Few phrases occur twice, so whole ones say little about what is left.
    result, (phrases, _) = member.result.tokenizer, member.words.sampled()
    sequences = as_tokens(phrases.table, result, result.special_tokens)
    return next(learn_merges(sequences, result, phrases.limits), None) is not None


def _lengths(tokenizer: Tokenizer, members: Members) -> list[int]:
    encode = Encoder.of(tokenizer).encode
    return [sum(map(len, encode(texts))) for texts in members.parallel]
