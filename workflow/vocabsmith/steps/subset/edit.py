"""The subset itself: what is protected, what is chosen, and the tokenizer that is left."""

from dataclasses import replace
from functools import partial

import pyarrow.compute as pc

from vocabsmith.config.subset import Subset
from vocabsmith.counting.frequencies import token_frequencies
from vocabsmith.errors import VocabsmithError
from vocabsmith.steps.constraints import Constraints, arrange
from vocabsmith.steps.step import Outcome
from vocabsmith.steps.subset.exclusion import banned_tokens, dependant_notes, foreign_tokens
from vocabsmith.steps.subset.growth import refuse_unmeasurable, within_growth
from vocabsmith.steps.subset.protection import (
    HELD_OUT_CHARACTER,
    Evidence,
    protected_tokens,
    refuse_below_floor,
)
from vocabsmith.steps.subset.replacement import as_word_list, with_placeholders
from vocabsmith.steps.subset.savings import whole_word_counts
from vocabsmith.steps.subset.selection import Selection
from vocabsmith.steps.subset.shortest import as_shortest_path, refuse_unless_supported
from vocabsmith.tokenizer.longest import split_anew, splits_by_entries
from vocabsmith.tokenizer.merge_tree import MergeTree
from vocabsmith.tokenizer.tokenizer import Tokenizer


def subset(
    tokenizer: Tokenizer,
    settings: Subset,
    evidence: Evidence | None,
    constraints: Constraints | None = None,
) -> Outcome:
    constraints = constraints or Constraints()
    selection = _prepare(tokenizer, settings, evidence, constraints)
    size = _requested_size(tokenizer, settings, selection, is_floor_known=True)
    metrics = {}
    if settings.max_growth is not None and evidence:
        choose = partial(_choose, selection, settings, evidence=evidence)
        kept, growth = within_growth(selection, evidence.words, settings.max_growth, choose)
        metrics["training_growth"] = growth
    else:
        kept = _choose(selection, settings, size, evidence)
    if evidence and (aids := [t for t, reason in kept.items() if reason == HELD_OUT_CHARACTER]):
        # Checks take these away again, apart from those that would have stayed anyway.
        alone = replace(evidence, held_out_words=None)
        unaided = _prepare(tokenizer, settings, alone, constraints)
        anyway = _choose(unaided, settings, len(kept) if metrics else size, alone)
        kept |= {token: "character" for token in aids if token in anyway}
    survivors = [token for token in tokenizer.tokens if token in kept]
    pins = constraints.pins(tokenizer) if settings.ids == "compact" else {}
    result = selection.tokenizer.with_tokens(arrange(survivors, pins))
    if settings.dropped == "split" and splits_by_entries(tokenizer):
        result = split_anew(result)
    if settings.ids == "keep":
        result = with_placeholders(result, tokenizer.tokens)
    notes = _notes(settings, size, len(kept), selection.spare_places(kept))
    notes += dependant_notes(tokenizer, settings, selection.tree)
    return Outcome(result, notes, kept, metrics)


def refuse_impossible(tokenizer: Tokenizer, settings: Subset, constraints: Constraints) -> None:
    """Raise the errors that need no counts."""
    selection = _prepare(tokenizer, settings, None, constraints)
    # Counts can protect characters, and release added tokens that never occur.
    is_floor_known = (
        bool(tokenizer.byte_alphabet) and tokenizer.added_tokens == tokenizer.special_tokens
    )
    _requested_size(tokenizer, settings, selection, is_floor_known=is_floor_known)


def _prepare(
    tokenizer: Tokenizer, settings: Subset, evidence: Evidence | None, constraints: Constraints
) -> Selection:
    target = tokenizer
    if settings.max_growth is not None:
        refuse_unmeasurable(tokenizer)
    if settings.dropped == "replace":
        target = as_word_list(tokenizer, settings)
    elif settings.segmentation == "shortest":
        refuse_unless_supported(tokenizer)
        target = as_shortest_path(tokenizer, evidence.frequencies if evidence else None)
    tree = MergeTree(target)
    banned = banned_tokens(tokenizer, settings, tree)
    protected = protected_tokens(tokenizer, settings, evidence, constraints, tree, banned)
    settled = banned | foreign_tokens(tokenizer, settings.scripts, tree) | protected.keys()
    candidates = [token for token in tokenizer.tokens if token not in settled]
    return Selection(tokenizer, target, tree, protected, candidates)


def _requested_size(
    tokenizer: Tokenizer, settings: Subset, selection: Selection, *, is_floor_known: bool
) -> int | None:
    available = len(tokenizer) - len(tokenizer.dropped_ids)
    if isinstance(settings.size, int):
        size, setting = settings.size, "size"
    elif settings.fraction is not None:
        size, setting = round(settings.fraction * available), "fraction"
    else:
        return None
    if size > available:
        raise VocabsmithError(
            f"subset.size asks for {size:,} tokens, but the vocabulary has only {available:,}. "
            "Use a smaller size, or extend to add tokens."
        )
    if is_floor_known and settings.dropped != "replace":
        refuse_below_floor(size, dict(selection.protected), setting)
    return size


def _choose(
    selection: Selection, settings: Subset, size: int | None, evidence: Evidence | None
) -> dict[str, str]:
    if size is not None and settings.by == "random":
        return selection.at_random(size, settings.seed)
    if evidence is None or not settings.needs_corpus:
        return selection.everything(selection.candidates, "not dropped")
    tokenizer, frequencies = selection.tokenizer, evidence.frequencies
    total = int(frequencies.sum())
    if settings.dropped == "replace":
        # Only a whole word will ever give a token.
        frequencies = whole_word_counts(tokenizer, evidence.words)
        total = pc.sum(evidence.words["count"]).as_py() or 0
    if size is not None:
        if settings.segmentation == "shortest":
            frequencies = token_frequencies(tokenizer, evidence.words)
        return selection.most_useful(
            size, evidence.words, frequencies, any_script=bool(settings.scripts)
        )
    if settings.coverage is not None:
        return selection.covering(frequencies, settings.coverage * total)
    counted = zip(tokenizer.tokens, frequencies.tolist(), strict=True)
    least = settings.min_count or 1
    return selection.everything((token for token, n in counted if n >= least), "frequent")


def _notes(settings: Subset, size: int | None, reached: int, spare: int) -> list[str]:
    notes = []
    if spare:
        notes.append(
            f"{spare:,} of the {reached:,} places were filled without evidence, with tokens that "
            "the corpus never uses: the base's likeliest, in the corpus's scripts first. Other "
            "text needs such tokens, and a larger corpus would choose them better."
        )
    if size is not None and reached > size:
        notes.append(
            f"Kept {reached:,} tokens, not {size:,}: the special tokens, the replacement and "
            "keep have to stay."
        )
    if size is not None and reached < size:
        limits = " and ".join(settings.given("scripts", "drop_tokens"))
        notes.append(f"Kept {reached:,} tokens, not {size:,}: {limits} left no more.")
    if settings.segmentation == "shortest":
        notes.append("Words may split in new ways, so a model needs further training on them.")
    return notes
