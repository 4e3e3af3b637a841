"""Steps and the `tokenizers` oracle, each in one call."""

import json

from tokenizers import Tokenizer, models

from tiny_models import as_tokenizer
from vocabsmith.config.reorder import Reorder
from vocabsmith.config.subset import Subset
from vocabsmith.counting.count import count_texts
from vocabsmith.counting.frequencies import token_frequencies
from vocabsmith.steps.reorder import reorder
from vocabsmith.steps.subset.evidence import Evidence
from vocabsmith.steps.subset.step import subset


def oracle(vocabulary):
    tokenizer = Tokenizer.from_str(json.dumps(vocabulary.to_spec()))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def ids_of(tokenizer, texts, *, template=False):
    return [e.ids for e in oracle(tokenizer).encode_batch(texts, add_special_tokens=template)]


def tokens_of(tokenizer, text, *, template=False):
    return [tokenizer.tokens[i] for i in ids_of(tokenizer, [text], template=template)[0]]


def evidence_of(tokenizer, texts, held_out=None):
    words = count_texts(texts, tokenizer.front_end)
    held_out_words = count_texts(held_out, tokenizer.front_end) if held_out else None
    return Evidence(words, token_frequencies(tokenizer, words), held_out_words)


def subsetted(tokenizer, texts=None, *, held_out=None, constraints=None, **settings):
    evidence = evidence_of(tokenizer, texts, held_out) if texts else None
    return subset(tokenizer, Subset(**settings), evidence, constraints)


def reordered(tokenizer, texts, *, constraints=None, **settings):
    counts = evidence_of(tokenizer, texts).frequencies.tolist()
    return reorder(tokenizer, Reorder(**settings), counts, constraints)


def bpe(tokens, merges="", specials=()):
    """From "c a t ca cat" and "c+a ca+t"."""
    vocab = {token: i for i, token in enumerate(tokens.split())}
    tokenizer = Tokenizer(models.BPE(vocab, [tuple(m.split("+")) for m in merges.split()]))
    tokenizer.add_special_tokens(list(specials))
    return as_tokenizer(tokenizer)
