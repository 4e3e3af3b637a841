"""One id for each token and no gaps, with every token at the id of its row.

A gap is never closed by renumbering: each token after it would take its neighbour's row.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import asdict

from vocabsmith.inspection.repair.lost_tokens import LostTokens
from vocabsmith.inspection.repair.working_copy import WorkingCopy, examples
from vocabsmith.limits import MAX_VOCABULARY_SIZE
from vocabsmith.tokenizer.as_loaded import Loaded
from vocabsmith.tokenizer.front_end import AddedToken
from vocabsmith.tokenizer.spelling import placeholder

_STATED = "the ids that the files state"


class Undecided(Exception):
    """The files do not show which token an id belongs to. The message says what is unclear."""


def settle_ids(copy: WorkingCopy, loaded: Loaded) -> None:
    """Give each token one id and fill the gaps, or raise `Undecided` without a change."""
    vocab, repeated = _vocabulary(copy)
    holders = Counter(vocab.values())
    shared = {token: i for token, i in vocab.items() if holders[i] > 1}
    ids = {token: i for token, i in vocab.items() if token not in shared}
    stated = {token: given for token, given in copy.stated_ids().items() if token not in ids}
    end = max(holders) + 1
    # An added token that was deleted from the vocabulary still states its id there.
    inside = _sole_claims({t: [i for i in given if i < end] for t, given in stated.items()}, ids)
    outside = _ids_after(
        copy, end, {t: given for t, given in stated.items() if t not in vocab and t not in inside}
    )
    ids |= outside
    free = set(range(max([end - 1, *outside.values()]) + 1)) - set(ids.values())
    lost = LostTokens(copy.model, ids, free)
    lost.put_back(inside | _sole_claims(stated, ids), _STATED)
    if free:
        lost.find(copy.older_ids, shared)
    _return_shared(shared, ids, free)
    _refuse_unclear_holes(copy, lost, free)
    if not (free or repeated or lost.found) and all(loaded.ids[t] == i for t, i in ids.items()):
        return
    for token, (kept, gone) in repeated.items():
        detail = f"Kept {token!r} at id {kept}, and removed its repeat at id {examples(gone)}."
        copy.record("duplicate_tokens", detail)
    for evidence, tokens in lost.found.items():
        for name, is_shared in (("duplicate_ids", True), ("holes", False)):
            back = [t for t in tokens if (t in shared) == is_shared and shared.get(t) != ids[t]]
            if back:
                places = examples(f"{token!r} at id {ids[token]}" for token in back)
                copy.record(name, f"Put back {places}, going by {evidence}.")
    if shifted := [f"{t!r} at id {i}" for t, i in outside.items() if loaded.ids[t] != i]:
        copy.record("stale_ids", f"Made added tokens load in their places: {examples(shifted)}.")
    if free:
        detail = f"Filled id {examples(sorted(free))} with a placeholder that no text encodes to."
        copy.record("holes", detail)
    ids |= {placeholder(i): i for i in free}
    _write(copy, loaded, ids, max([end - 1, *(i for t, i in ids.items() if t not in stated)]) + 1)


def set_vocabulary(copy: WorkingCopy, ids: Mapping[str, int]) -> None:
    tokens = sorted(ids, key=ids.__getitem__)
    if isinstance(old := copy.model["vocab"], dict):
        copy.model["vocab"] = {token: ids[token] for token in tokens}
        return
    # The lowest score sets the cost of an unknown character, so no new one goes below it.
    lowest = min(score for _, score in old)
    copy.model["vocab"] = [
        old[i] if i < len(old) and old[i][0] == token else [token, lowest]
        for i, token in enumerate(tokens)
    ]


def _vocabulary(copy: WorkingCopy) -> tuple[dict[str, int], dict[str, tuple[int, list[int]]]]:
    """Return the model's ids; and for a token that is listed twice, its kept and its other ids."""
    vocab = copy.model["vocab"]
    if isinstance(vocab, dict):
        for token, i in vocab.items():
            if type(i) is not int or not 0 <= i < MAX_VOCABULARY_SIZE:
                raise Undecided(f"{token!r} has id {i!r}, which no vocabulary can have.")
        return vocab, {}
    places = defaultdict(list)
    for i, (token, _) in enumerate(vocab):
        places[token].append(i)
    stated = copy.stated_ids()
    kept = {t: _original(copy, t, at, stated.get(t, [])) for t, at in places.items() if at[1:]}
    repeated = {token: (i, [j for j in places[token] if j != i]) for token, i in kept.items()}
    return {token: at[0] for token, at in places.items()} | kept, repeated


def _original(copy: WorkingCopy, token: str, places: list[int], stated: list[int]) -> int:
    """Find the entry of a repeated Unigram piece that the trainer wrote. It sorts by score."""
    vocab = copy.model["vocab"]

    def is_sorted(i: int) -> bool:
        scores = [score for _, score in vocab[max(i - 1, 0) : i + 2]]
        # Special tokens, before and after the pieces, have a score of 0.
        pieces = [score for score in scores if score]
        return bool(vocab[i][1] and pieces[1:]) and pieces == sorted(pieces, reverse=True)

    for fitting in (
        [i for i in places if i in stated or i == copy.model.get("unk_id")],
        [i for i in places if i < (copy.rows or 0)],
        list(filter(is_sorted, places)),
    ):
        if len(fitting) == 1:
            return fitting[0]
    raise Undecided(f"Nothing shows which id of {token!r} the model learnt: {examples(places)}.")


def _sole_claims(stated: Mapping[str, list[int]], ids: Mapping[str, int]) -> dict[str, int]:
    """Return the tokens that state one unused id, which no other token states."""
    used = set(ids.values())
    wanted = {token: set(given) - used for token, given in stated.items() if token not in ids}
    rivals = Counter(i for given in wanted.values() for i in given)
    return {t: min(given) for t, given in wanted.items() if [rivals[i] for i in given] == [1]}


def _ids_after(copy: WorkingCopy, end: int, stated: Mapping[str, list[int]]) -> dict[str, int]:
    """Number the added tokens that follow the vocabulary. `tokenizers` numbers them in turn,
    whatever they state, so deleting one moves all the rest. They get their stated ids back where
    those are believable."""
    in_file = list(dict.fromkeys(e["content"] for e in copy.added if e["content"] in stated))
    listed = [token for token, _ in sorted(copy.listed, key=lambda entry: entry[1])]
    in_turn = {token: end + place for place, token in enumerate(in_file)}
    wanted = {t: in_turn[t] if in_turn.get(t) in given else given[0] for t, given in stated.items()}
    for tokens in ([*in_file, *(token for token in listed if token in stated)], in_file):
        ids = {token: wanted[token] for token in tokens}
        if not ids or min(ids.values()) < end or len(set(ids.values())) < len(ids):
            continue
        last = max(ids.values())
        gaps = last + 1 - end - len({i for i in wanted.values() if end <= i <= last})
        fits = last < copy.rows if copy.rows else end in wanted.values() and gaps <= len(ids)
        if not gaps or (fits and in_file == sorted(in_file, key=ids.__getitem__)):
            return ids
    _refuse_unclear_turns(copy, in_turn, wanted)
    return in_turn


def _refuse_unclear_turns(
    copy: WorkingCopy, in_turn: Mapping[str, int], stated: Mapping[str, int]
) -> None:
    """Raise `Undecided` unless the ids that added tokens state cannot be right: they
    are a slip, are far away, or have been taken by a vocabulary that grew."""
    end, count = min(in_turn.values(), default=0), len(in_turn)
    offsets = [stated[token] - i for token, i in in_turn.items()]
    has_grown = len(set(offsets)) == 1 and offsets[0] < 0
    is_slip = count > 1 and offsets.count(0) == count - 1
    if copy.rows == end + count or has_grown or is_slip:
        return
    for token, i in in_turn.items():
        if i != stated[token] and end <= stated[token] < (copy.rows or end + 2 * count):
            raise Undecided(
                f"{token!r} states id {stated[token]} and would load as {i}, and the model may "
                "have learnt either. To keep the ids that load, put a config.json with a "
                f"vocab_size of {end + count} beside it."
            )


def _return_shared(shared: Mapping[str, int], ids: dict[str, int], free: set[int]) -> None:
    """Let a token keep a shared id, if all the others have been found places of their own."""
    waiting = {token: i for token, i in shared.items() if token not in ids}
    rivals = Counter(waiting.values())
    for token, i in waiting.items():
        if rivals[i] > 1 or i not in free:
            one, other, *_ = (name for name, j in shared.items() if j == i)
            raise Undecided(
                f"Either {one!r} or {other!r} must leave id {i} and its row, and nothing shows "
                "an id that was its own."
            )
        ids[token] = i
        free.remove(i)


def _refuse_unclear_holes(copy: WorkingCopy, lost: LostTokens, free: set[int]) -> None:
    if unplaced := lost.unplaced():
        raise Undecided(
            f"The merges need {examples(map(repr, unplaced))}, but nothing shows which free id "
            "was whose. The original's vocab.json, put beside tokenizer.json, would."
        )
    if free and copy.rows and max(free) >= copy.rows:
        raise Undecided(
            f"The gaps reach id {max(free):,}, past the model's {copy.rows:,} rows, so the ids "
            "after them are probably mistakes."
        )


def _write(copy: WorkingCopy, loaded: Loaded, ids: Mapping[str, int], end: int) -> None:
    """Store the ids. Tokens from `end` on stay outside the vocabulary, listed in their order."""
    set_vocabulary(copy, {token: i for token, i in ids.items() if i < end})
    in_file = {entry["content"] for entry in copy.added}
    known = {entry["content"]: entry for entry in loaded.spec["added_tokens"]}
    new = [
        {**(known.get(token) or asdict(AddedToken(token))), "id": i}
        for token, i in ids.items()
        if i >= end and token not in in_file
    ]
    if new:
        places = examples(f"{entry['content']!r} at id {entry['id']}" for entry in new)
        copy.record("stale_ids", f"Wrote into added_tokens what only other places named: {places}.")
    copy.spec["added_tokens"] = sorted(copy.added + new, key=lambda entry: ids[entry["content"]])
