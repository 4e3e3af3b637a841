"""The subset itself: what is protected, what is chosen, and the tokenizer that is left."""

from dataclasses import replace
from functools import partial

from vocabsmith.counting.frequencies import token_frequencies
from vocabsmith.errors import VocabsmithError
from vocabsmith.steps.constraints import Constraints, arrange
from vocabsmith.steps.step import Outcome
from vocabsmith.steps.subset.exclusion import banned_tokens, dependant_notes, foreign_tokens
from vocabsmith.steps.subset.growth import refuse_unmeasurable, within_growth
from vocabsmith.steps.subset.protection import (
    HELD_OUT_CHARACTER,
    CorpusCounts,
    protected_tokens,
    refuse_below_floor,
)
from vocabsmith.steps.subset.replacement import as_word_list, with_placeholders
from vocabsmith.steps.subset.savings import occurrences
from vocabsmith.steps.subset.selection import Selection
from vocabsmith.steps.subset.settings import Subset
from vocabsmith.steps.subset.shortest import as_shortest_path, refuse_unless_supported
from vocabsmith.tokenizer.longest import split_anew, splits_by_entries
from vocabsmith.tokenizer.merge_tree import MergeTree
from vocabsmith.tokenizer.tokenizer import Tokenizer


def subset(
    tokenizer: Tokenizer,
    settings: Subset,
    counts: CorpusCounts | None,
    constraints: Constraints | None = None,
) -> Outcome:
    """Keep the protected tokens and the best of the rest."""
    constraints = constraints or Constraints()
    selection = _prepare(tokenizer, settings, counts, constraints)
    size = _requested_size(tokenizer, settings, selection, is_floor_known=True)
    metrics = {}
    if settings.max_growth is not None and counts:
        choose = partial(_choose, selection, settings, counts=counts)
        kept, growth = within_growth(selection, counts.words, settings.max_growth, choose)
        metrics["training_growth"] = growth
    else:
        kept = _choose(selection, settings, size, counts)
    if counts and (extra := [t for t, reason in kept.items() if reason == HELD_OUT_CHARACTER]):
        # `new_unknowns` judges the result without these, since new text would not have had them.
        # Only a second choice, from the training text alone, shows which would stay anyway.
        training = replace(counts, held_out_words=None)
        second = _prepare(tokenizer, settings, training, constraints)
        anyway = _choose(second, settings, len(kept) if metrics else size, training)
        kept |= {token: "character" for token in extra if token in anyway}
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
    tokenizer: Tokenizer, settings: Subset, counts: CorpusCounts | None, constraints: Constraints
) -> Selection:
    """Sort the tokens into those that must stay, those that must go, and candidates."""
    target = tokenizer
    if settings.max_growth is not None:
        refuse_unmeasurable(tokenizer)
    if settings.dropped == "replace":
        target = as_word_list(tokenizer, settings)
    elif settings.segmentation == "shortest":
        refuse_unless_supported(tokenizer)
        target = as_shortest_path(tokenizer, counts.frequencies if counts else None)
    tree = MergeTree(target)
    banned = banned_tokens(tokenizer, settings, tree)
    protected = protected_tokens(tokenizer, settings, counts, constraints, tree, banned)
    settled = banned | foreign_tokens(tokenizer, settings.scripts, tree) | protected.keys()
    candidates = [token for token in tokenizer.tokens if token not in settled]
    return Selection(tokenizer, target, tree, protected, candidates)


def _requested_size(
    tokenizer: Tokenizer, settings: Subset, selection: Selection, *, is_floor_known: bool
) -> int | None:
    """Return the size that `size` or `fraction` asks for. Raise if it cannot be reached."""
    available = len(tokenizer) - len(tokenizer.dropped_ids)
    if (size := settings.size_of(available)) is None:
        return None
    if size > available:
        raise VocabsmithError(
            f"subset.size asks for {size:,} tokens, but the vocabulary has only {available:,}. "
            "Use a smaller size, or extend to add tokens."
        )
    if is_floor_known and settings.dropped != "replace":
        refuse_below_floor(size, selection.protected, settings.given("size", "fraction")[0])
    return size


def _choose(
    selection: Selection, settings: Subset, size: int | None, counts: CorpusCounts | None
) -> dict[str, str]:
    """Return the tokens that stay, each with its reason."""
    if size is not None and settings.by == "random":
        return selection.at_random(size, settings.seed)
    if counts is None or not settings.goes_by_counts:
        return selection.everything(selection.candidates, "not dropped")
    tokenizer = selection.tokenizer
    frequencies, total = occurrences(tokenizer, settings, counts.frequencies, lambda: counts.words)
    if size is not None:
        if settings.segmentation == "shortest":
            frequencies = token_frequencies(tokenizer, counts.words)
        return selection.most_useful(
            size, counts.words, frequencies, any_script=bool(settings.scripts)
        )
    if settings.coverage is not None:
        return selection.covering(frequencies, settings.coverage * total)
    counted = zip(tokenizer.tokens, frequencies.tolist(), strict=True)
    least = settings.min_count or 1
    return selection.everything((token for token, n in counted if n >= least), "frequent")


def _notes(settings: Subset, size: int | None, reached: int, spare: int) -> list[str]:
    notes = []
    if spare and not settings.languages:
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
