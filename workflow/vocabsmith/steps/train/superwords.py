"""Check superwords, and measure what they gain over as many tokens learnt from words."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from vocabsmith.checks.request import Between, Request
from vocabsmith.jsonfiles import Json
from vocabsmith.steps.step_checks import StepChecks
from vocabsmith.steps.train.blank import DISPLACED, FROM_PHRASES, training_front_end
from vocabsmith.steps.train.settings import Train
from vocabsmith.tokenizer.encoder import Encoder, WordSplitter
from vocabsmith.tokenizer.front_end import FrontEnd
from vocabsmith.tokenizer.tokenizer import Tokenizer

_SHOWN = 48
_SURELY_SPANNING = re.compile(r"[A-Za-z] [A-Za-z]")


def superword_requests(step: StepChecks[Train]) -> Iterator[Request]:
    """State that spaces no longer cut, and that the asked share of last merges is from phrases."""
    name, result, (size,) = "superwords", step.after.tokenizer, step.settings.sizes
    words = WordSplitter.without_added_tokens(result.front_end).words("a b")
    yield Request(name, "the number of phrases in 'a b'", 1, len(words))
    made = [left + right for left, right in result.merges]
    found = sum(step.reasons[token] == FROM_PHRASES for token in made)
    asked, displaced = step.settings.superword_count(size), step.edit.record.for_checks[DISPLACED]
    # Phrases that run out leave the size short, and words that run out leave more room.
    amounts = Between(asked if len(result) >= size else 0, asked if displaced else math.inf)
    yield Request(name, "the number of tokens learnt from phrases", amounts, found)
    spanning = (n for n, t in enumerate(made) if _SURELY_SPANNING.search(result.readable(t)))
    first, last = next(spanning, len(made)), Between(least=len(made) - found)
    yield Request(name, "the rank of the first merge that spans words", last, first)


def superword_figures(step: StepChecks[Train], texts: Sequence[str]) -> Json:
    """Count the superwords, and the tokens that the texts take with and without them."""
    result, base = step.after.tokenizer, step.source.tokenizer if step.source else None
    plain = training_front_end(step.settings, base)
    split = WordSplitter(FrontEnd(pre_tokenizer=plain.pre_tokenizer)).words
    superwords = {
        result.ids[token]
        for token, reason in step.reasons.items()
        if reason == FROM_PHRASES
        and len(split(result.token_bytes(token).decode(errors="ignore"))) > 1
    }
    counts = Counter(chain.from_iterable(step.after.ids(texts)))
    commonest = [(token_id, n) for token_id, n in counts.most_common() if token_id in superwords]
    without = _without_superwords(step, plain)
    return {
        "count": len(superwords),
        "size": len(result),
        "tokens": counts.total(),
        "size_without": len(without),
        "tokens_without": sum(map(len, Encoder.of(without).encode(texts))),
        "commonest": [[result.readable_at(i), n] for i, n in commonest[:_SHOWN]],
    }


def _without_superwords(step: StepChecks[Train], plain: FrontEnd) -> Tokenizer:
    """Return what the same step would have made with `superwords: 0`, though under other ids."""
    result = step.after.tokenizer
    first = result.with_tokens(t for t in result.tokens if step.reasons.get(t) != FROM_PHRASES)
    displaced = [(left, right) for left, right in step.edit.record.for_checks[DISPLACED]]
    return replace(
        first,
        tokens=(*first.tokens, *(left + right for left, right in displaced)),
        merges=(*first.merges, *displaced),
        pre_tokenizer=plain.pre_tokenizer,
    )
