"""Steps and the `tokenizers` oracle, each in one call."""

import json
import tempfile
from pathlib import Path
from types import SimpleNamespace

from tokenizers import Tokenizer, models

from helpers.tiny_models import as_tokenizer
from vocabsmith.api.chain import MemoryChain
from vocabsmith.api.history import MemoryEdit
from vocabsmith.api.saving import saved_edit
from vocabsmith.api.texts import MemoryCorpus
from vocabsmith.checks.check import StepPart
from vocabsmith.checks.reloaded import ReloadedTokenizer
from vocabsmith.checks.request import request_check
from vocabsmith.steps.assessment import Assessment
from vocabsmith.steps.reorder.settings import Reorder
from vocabsmith.steps.step import step_for
from vocabsmith.steps.step_checks import CheckTexts, Edit
from vocabsmith.steps.subset.settings import Subset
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
    chain, step = MemoryChain(corpus, held_out or ()), step_for(settings, constraints)
    state = chain.after(chain.start(tokenizer) if tokenizer else None, step)
    # Whatever a test asks of a step, `request_met` must not raise a false alarm.
    with tempfile.TemporaryDirectory() as scratch:
        edit = saved_edit(MemoryEdit(step, corpus, state), Path(scratch))
        (checks,) = Assessment(tokenizer and SimpleNamespace(tokenizer=tokenizer), [edit]).steps
        check = request_check(checks.requests())
    assert check is None or check.passed, check.detail
    return state.outcome


def assessed(folder, base, settings, result, reasons=None, held_out=()):
    """Save `result` as what a step made of `base`, and return its assessment."""
    for name, tokenizer in (("base", base), ("result", result)):
        if tokenizer:
            save_tokenizer(tokenizer, folder / name)
    edit = Edit(step_for(settings), folder / "result", StepPart(reasons=reasons or {}))
    start = ReloadedTokenizer(folder / "base") if base else None
    return Assessment(start, [edit], held_out, {"text": held_out} if held_out else {})


def own_checks(base, settings, result, reasons=None):
    """The checks of one step alone, by name."""
    with tempfile.TemporaryDirectory() as scratch:
        (step,) = assessed(Path(scratch), base, settings, result, reasons).steps
        return {check.name: check for check in step.checks(CheckTexts([], [], {}, []))}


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
