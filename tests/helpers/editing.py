"""Steps and the `tokenizers` oracle, each in one call."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

from tokenizers import Tokenizer, models

from helpers.tiny_models import as_tokenizer
from vocabsmith.checks.subject import Edit, Subject
from vocabsmith.config.reorder import Reorder
from vocabsmith.config.subset import Subset
from vocabsmith.steps.in_memory import MemoryChain, MemoryCorpus
from vocabsmith.steps.step import step_for
from vocabsmith.tokenizer.files import save_tokenizer


def oracle(vocabulary):
    tokenizer = Tokenizer.from_str(json.dumps(vocabulary.to_spec()))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def ids_of(tokenizer, texts, *, template=False):
    return [e.ids for e in oracle(tokenizer).encode_batch(texts, add_special_tokens=template)]


def tokens_of(tokenizer, text, *, template=False):
    return [tokenizer.tokens[i] for i in ids_of(tokenizer, [text], template=template)[0]]


def applied(settings, tokenizer, texts=None, held_out=None, constraints=None):
    """A step's outcome, from the chain that the workflow and the Python interface run."""
    corpus = MemoryCorpus(texts, None, settings.documents_needed) if texts else None
    chain = MemoryChain(corpus, held_out or ())
    start = chain.start(tokenizer) if tokenizer else None
    link = chain.after(start, step := step_for(settings, constraints))
    # Whatever a test asks of a step, reading the settings back must not raise a false alarm.
    with tempfile.TemporaryDirectory() as scratch:
        save_tokenizer(link.outcome.tokenizer, folder := Path(scratch))
        before, words = SimpleNamespace(tokenizer=tokenizer), link.given.get("words")
        given = (words and (lambda: words), link.given.get("frequencies"))
        edit = Edit(before, Subject(folder), link.outcome.reasons, False, *given)
        phrases = link.given.get("phrases")
        edit = replace(edit, phrases=phrases and (lambda: phrases))
        edit = replace(edit, baseline_merges=link.outcome.baseline_merges)
        assert [reading for reading in step.readings(edit) if not reading[1]] == []
    return link.outcome


def subsetted(tokenizer, texts=None, *, held_out=None, constraints=None, **settings):
    return applied(Subset(**settings), tokenizer, texts, held_out, constraints)


def reordered(tokenizer, texts, *, constraints=None, **settings):
    return applied(Reorder(**settings), tokenizer, texts, None, constraints)


def bpe(tokens, merges="", specials=()):
    """From "c a t ca cat" and "c+a ca+t"."""
    vocab = {token: i for i, token in enumerate(tokens.split())}
    tokenizer = Tokenizer(models.BPE(vocab, [tuple(m.split("+")) for m in merges.split()]))
    tokenizer.add_special_tokens(list(specials))
    return as_tokenizer(tokenizer)
