"""Checks of what the `extend` step promises."""

from collections.abc import Iterator
from heapq import nlargest
from itertools import islice

from vocabsmith.checks.check import Check
from vocabsmith.checks.edit_checks import reachability_check, round_trip_check
from vocabsmith.checks.fairness import fair_requests
from vocabsmith.checks.findings import standalone_tokens
from vocabsmith.checks.learnt_tokens import LearntTokens
from vocabsmith.checks.request import Request
from vocabsmith.config.learning import LEARNT
from vocabsmith.steps.extend.settings import Extend
from vocabsmith.steps.extend.word_forms import LEAD_IN
from vocabsmith.steps.step_checks import CheckTexts, StepChecks
from vocabsmith.tokenizer.encoder import Encoder, WordEncoder, WordSplitter
from vocabsmith.tokenizer.phrases import cuts_phrases
from vocabsmith.tokenizer.tokenizer import Tokenizer

_NEIGHBOURS_TRIED = 40


class ExtendChecks(StepChecks[Extend]):
    def checks(self, texts: CheckTexts) -> Iterator[Check]:
        base, result = self.before.tokenizer, self.after.tokenizer
        yield round_trip_check(self.before, self.after, texts.all)
        yield _old_ids_stay(base, result)
        yield _new_tokens_reachable(base, result)
        if self.settings.words:
            yield _words_are_whole(result, self.settings.words, self.after.encoder)
        yield reachability_check(self.before, self.after)

    def requests(self) -> Iterator[Request]:
        asked, base, result = self.settings, self.before.tokenizer, self.after.tokenizer
        if not isinstance(asked.add, int):
            return
        new = (token for token in result.tokens if token not in base.ids)
        tokens = [token for token in new if self.reasons.get(token, LEARNT) == LEARNT]
        are_phrases = cuts_phrases(result.pre_tokenizer)
        learnt = LearntTokens(self.after, asked, self.edit.words, are_phrases)
        yield learnt.amount("add", asked.add, len(tokens))
        yield from learnt.limits(tokens)
        yield from learnt.by_document(tokens)
        if self.edit.members:
            yield from fair_requests(learnt, self.edit.members, tokens)


def _old_ids_stay(before: Tokenizer, after: Tokenizer) -> Check:
    name = "old_ids_stay"
    moved = [token for token, old_id in before.ids.items() if after.ids.get(token) != old_id]
    if not moved:
        return Check.success(name, len(before), "Every old token has its old id.")
    token = moved[0]
    now = f"has id {after.ids[token]}" if token in after.ids else "is gone"
    detail = f"{len(moved):,} tokens lost their id: {token!r} had {before.ids[token]} and {now}."
    return Check.failure(name, len(before), detail, before.readable(token))


def _new_tokens_reachable(before: Tokenizer, after: Tokenizer) -> Check:
    name = "new_tokens_reachable"
    new = lost = [token for token in after.tokens if token not in before.ids]
    model, prefix, suffix = WordEncoder(after), after.prefix, after.suffix
    # A piece from inside a word needs a letter before or after it, one that it does not join.
    letters = (token for token in reversed(after.tokens) if len(token) == 1)
    neighbours = list(islice(letters, _NEIGHBOURS_TRIED)) if prefix or suffix else []
    if prefix:
        # WordPiece takes the longest start, so only a long one is sure to leave the piece alone.
        starts = (t for t in standalone_tokens(after) if not t.startswith(prefix))
        neighbours += [t.removesuffix(suffix) for t in nlargest(_NEIGHBOURS_TRIED, starts, key=len)]
    for neighbour in neighbours or [""]:
        words = [_word_around(token, neighbour, prefix, suffix) for token in lost]
        rows = model.encode(words)
        lost = [t for t, ids in zip(lost, rows, strict=True) if after.ids[t] not in ids]
    if not lost:
        return Check.success(name, len(new), "The model produces every new token.")
    example = after.readable(min(lost, key=len))
    detail = f"The model never produces {len(lost):,} of the new tokens, such as {example!r}."
    return Check.failure(name, len(new), detail, example)


def _word_around(token: str, neighbour: str, prefix: str, suffix: str) -> str:
    head = neighbour if prefix and token.startswith(prefix) else ""
    tail = neighbour if suffix and not token.endswith(suffix) else ""
    return head + (token.removeprefix(prefix) if head else token).removesuffix(suffix) + tail


def _words_are_whole(after: Tokenizer, words: list[str], encoder: Encoder) -> Check:
    name = "words_are_tokens"
    words = [word.strip() for word in words]
    # A superword could join the word to whatever stands before it.
    lead = "" if cuts_phrases(after.pre_tokenizer) else LEAD_IN
    lead_in, *inside = encoder.encode([lead, *(f"{lead} {word}" for word in words)])
    texts = [*words, *(f" {word}" for word in words)]
    rows = [*encoder.encode(words), *(ids[len(lead_in) :] for ids in inside)]
    spaces_apart = _keeps_space_apart(after, words)
    (space,) = encoder.encode([" "])
    wrong = {}
    for text, ids in zip(texts, rows, strict=True):
        tokens = [after.tokens[token_id] for token_id in ids]
        is_spaced = tokens[1:] and (after.readable(tokens[0]) == " " or ids[:1] == space)
        if text.strip() in spaces_apart and is_spaced:
            del tokens[0]
        if len(tokens) != 1 or (tokens[0] == after.unknown and text.strip() != after.unknown):
            wrong[text] = [after.readable(token) for token in tokens]
    if not wrong:
        detail = "Each given word is one token, with and without a space before it."
        return Check.success(name, len(texts), detail)
    text = min(wrong, key=len)
    detail = f"{len(wrong):,} forms of the words are not one token: {text!r} is {wrong[text]}."
    return Check.failure(name, len(texts), detail, text)


def _keeps_space_apart(tokenizer: Tokenizer, words: list[str]) -> set[str]:
    """Return the words that the front end cuts from the space before them, such as numbers."""
    splits = WordSplitter(tokenizer.front_end).split_groups([[f"{LEAD_IN} {w}"] for w in words])
    return {
        word
        for word, (pieces, matched) in zip(words, splits, strict=True)
        if matched or " " in map(tokenizer.readable, pieces)
    }
