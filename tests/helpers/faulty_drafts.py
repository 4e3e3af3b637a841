"""Drafts whose last step went wrong, for the checks to catch."""

from dataclasses import replace

import pytest

import vocabsmith
from helpers.families import small_tokenizer
from vocabsmith.tokenizer.files import save_tokenizer


def draft_of(tokenizer, folder):
    """Start from a tokenizer, or from the small one of a family."""
    is_family = isinstance(tokenizer, str)
    save_tokenizer(small_tokenizer(tokenizer) if is_family else tokenizer, folder / "base")
    return vocabsmith.load(folder / "base")


def tokenizer_of(draft):
    return draft._history.tokenizer


def damaged(draft, damage):
    """The draft, with what `damage` makes of its tokenizer."""
    state = draft._history.edits[-1].state
    outcome = replace(state.outcome, tokenizer=damage(state.tokenizer))
    return _with_last_edit(draft, state=replace(state, outcome=outcome))


def passed_off(draft, settings):
    """The draft, as if its last step had been given these settings and not followed them."""
    step = draft._history.edits[-1].step
    return _with_last_edit(draft, step=replace(step, settings=type(step.settings)(**settings)))


def failure(draft, folder, **options):
    """What saving the draft says of the checks that fail."""
    with pytest.raises(vocabsmith.VocabsmithError, match="a check failed") as caught:
        draft.save(folder / "faulty", **options)
    assert not (folder / "faulty").exists()
    return str(caught.value)


def passed(draft, folder):
    """The names of the checks that pass when the draft is saved."""
    return {check.name for check in draft.save(folder / "sound") if check.passed}


def without(*tokens):
    return lambda tokenizer: tokenizer.with_tokens(t for t in tokenizer.tokens if t not in tokens)


def _with_last_edit(draft, **changes):
    *earlier, last = draft._history.edits
    return vocabsmith.Draft(replace(draft._history, edits=(*earlier, replace(last, **changes))))
