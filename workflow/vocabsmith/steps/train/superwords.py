"""Superwords: merges learnt from phrases, and what they gain over as many learnt from words."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import pyarrow as pa

from vocabsmith.checks.request import Reading
from vocabsmith.checks.subject import Edit
from vocabsmith.config.train import Train
from vocabsmith.jsonfiles import Json
from vocabsmith.learning.merges import best_additions, learn_merges
from vocabsmith.learning.sequences import as_tokens
from vocabsmith.steps.train.blank import FROM_PHRASES, training_front_end
from vocabsmith.tokenizer.encoder import Encoder, WordSplitter
from vocabsmith.tokenizer.front_end import FrontEnd
from vocabsmith.tokenizer.tokenizer import Tokenizer

_SHOWN = 48
_SURELY_SPANNING = re.compile(r"[A-Za-z] [A-Za-z]")


def learn_superwords(
    settings: Train, first: Tokenizer, phrases: pa.Table, most: int, min_documents: int
) -> list[list[str]]:
    """`first` has the tokens that were learnt from words."""
    sequences = as_tokens(phrases, first, first.special_tokens)
    least, longest = settings.min_count, settings.max_token_length
    merges = learn_merges(
        sequences, first, min_count=least, min_documents=min_documents, longest=longest
    )
    return best_additions(merges, {}, most)


def superword_readings(edit: Edit, settings: Train) -> Iterator[Reading]:
    result = edit.after.tokenizer
    words = WordSplitter.without_added_tokens(result.front_end).words("a b")
    yield "superwords", len(words) == 1, "the pre-tokenizer still cuts at spaces"
    made = [left + right for left, right in result.merges]
    (size,), found = settings.sizes, sum(edit.reasons[token] == FROM_PHRASES for token in made)
    asked = settings.superword_count(size)
    # Words that run out leave more room, and phrases that run out leave the size short.
    is_met = found == asked or (not edit.baseline_merges if found > asked else len(result) < size)
    yield "superwords", is_met, f"{found:,} tokens were learnt from phrases, not {asked:,}"
    spanning = [n for n, t in enumerate(made) if _SURELY_SPANNING.search(result.readable(t))]
    is_last = min(spanning, default=len(made)) >= len(made) - found
    yield "superwords", is_last, "a token that spans words is not among the last merges"


def superword_figures(edit: Edit, settings: Train, texts: Sequence[str]) -> Json:
    result, base = edit.after.tokenizer, edit.source.tokenizer if edit.source else None
    plain = training_front_end(settings, base)
    split = WordSplitter(FrontEnd(pre_tokenizer=plain.pre_tokenizer)).words
    superwords = {
        result.ids[token]
        for token, reason in edit.reasons.items()
        if reason == FROM_PHRASES
        and len(split(result.token_bytes(token).decode(errors="ignore"))) > 1
    }
    counts = Counter(chain.from_iterable(edit.after.ids(texts)))
    commonest = [(token_id, n) for token_id, n in counts.most_common() if token_id in superwords]
    without = _without_superwords(edit, plain)
    return {
        "count": len(superwords),
        "size": len(result),
        "tokens": counts.total(),
        "size_without": len(without),
        "tokens_without": sum(map(len, Encoder.of(without).encode(texts))),
        "commonest": [[result.readable_at(i), n] for i, n in commonest[:_SHOWN]],
    }


def _without_superwords(edit: Edit, plain: FrontEnd) -> Tokenizer:
    """It encodes as the same step would have with `superwords: 0`, though under other ids."""
    result = edit.after.tokenizer
    first = result.with_tokens(t for t in result.tokens if edit.reasons.get(t) != FROM_PHRASES)
    return replace(
        first,
        tokens=(*first.tokens, *(left + right for left, right in edit.baseline_merges)),
        merges=(*first.merges, *edit.baseline_merges),
        pre_tokenizer=plain.pre_tokenizer,
    )
