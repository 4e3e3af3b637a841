"""Check that each entry of a list has its id, and can be reached."""

from collections.abc import Iterator, Set
from functools import reduce

from vocabsmith.checks.check import Check
from vocabsmith.checks.request import Request
from vocabsmith.checks.saved_settings import control_settings, id_request, setting_requests
from vocabsmith.reading.names import user_path
from vocabsmith.steps.step_checks import CheckTexts, StepChecks
from vocabsmith.steps.vocab.edit import LISTED
from vocabsmith.steps.vocab.settings import Vocab
from vocabsmith.steps.vocab.splits import space_entry
from vocabsmith.steps.vocab.stated_ids import stated_ids
from vocabsmith.tokenizer.encoder import Encoder, WordSplitter
from vocabsmith.tokenizer.tokenizer import Tokenizer

_NEIGHBOURS_TRIED = 200


class VocabChecks(StepChecks[Vocab]):
    def checks(self, texts: CheckTexts) -> list[Check]:
        tokenizer, encoder, split = self.after.tokenizer, self.after.encoder, self.settings.split
        if split == "sentencepiece":
            return _piece_checks(tokenizer, self._entries, encoder)
        return _entry_checks(tokenizer, self._entries, split, encoder)

    def requests(self) -> Iterator[Request]:
        yield from setting_requests(dict(self.settings), control_settings(self.after))
        file, found = self.edit.step.root / user_path(self.settings.file), self.after.tokenizer.ids
        # Where the tokens are numbers, more than one column can be theirs.
        ways = stated_ids(file, set(self._entries))
        closest = min(ways, key=lambda ids: len(ids.items() - found.items()), default={})
        yield id_request("file", self.after, closest)

    def loses_text(self) -> bool:
        return True

    @property
    def _entries(self) -> list[str]:
        """The listed tokens, in the order of the ids that the file gives them."""
        return [token for token, reason in self.reasons.items() if reason == LISTED]


def _entry_checks(
    tokenizer: Tokenizer, entries: list[str], split: str, encoder: Encoder
) -> list[Check]:
    """Find a text that gives each entry, alone or beside another, and decode it again."""
    ids = {entry: i for i, entry in enumerate(entries)}
    space = space_entry(tokenizer)

    def text_of(run: list[str]) -> str:
        is_special = run[0] in tokenizer.special_tokens
        return run[0] if is_special else reduce(tokenizer.merged, run).replace(space, " ")

    rows = encoder.encode([text_of([entry]) for entry in entries])
    # The text "##s" may match its entry, but that is not where the entry occurs.
    alone = [e for e in entries if e in tokenizer.added_tokens or not tokenizer.continues_word(e)]
    found = {e: (text_of([e]), [ids[e]]) for e in alone if rows[ids[e]] == [ids[e]]}
    # BERT's lists have a ## form of every character, even of those that never continue a word.
    idle = _never_continuing(tokenizer, entries)
    neighbours = sorted(
        (e for e in found if e not in tokenizer.added_tokens and not tokenizer.continues_word(e)),
        key=lambda entry: (len(entry), entry),
    )
    # A long neighbour is unlikely to start another entry; a short one suits a pattern.
    half = _NEIGHBOURS_TRIED // 2
    for other in dict.fromkeys([*neighbours[: -half - 1 : -1], *neighbours[:half]]):
        lost = [entry for entry in entries if entry not in found and entry not in idle]
        trials = [(e, run) for e in lost for run in _contexts(tokenizer, e, other, split)]
        if not trials:
            break
        texts = [text_of(run) for _, run in trials]
        for (entry, run), text, row in zip(trials, texts, encoder.encode(texts), strict=True):
            if row == [ids[piece] for piece in run]:
                found.setdefault(entry, (text, row))
    return [_own_ids(entries, rows, found.keys(), idle), _decoding(list(found.values()), encoder)]


def _piece_checks(tokenizer: Tokenizer, entries: list[str], encoder: Encoder) -> list[Check]:
    """Ask the model for each piece alone, since the scores decide where one is used."""
    name, added, fallback = "entries_encode", tokenizer.added_tokens, set(tokenizer.byte_alphabet)
    pieces = [entry for entry in entries if entry not in added and entry not in fallback]
    whole = [entry for entry in entries if entry in added]
    rows = [*encoder.model_alone().encode(pieces), *encoder.encode(whole)]
    by_id = dict(enumerate(entries))
    spelt = {
        e: [by_id.get(i, "") for i in row] for e, row in zip(pieces + whole, rows, strict=True)
    }
    # Each twice, so that the space between two words is tested too.
    words = (tokenizer.readable(piece).strip() for piece in pieces)
    texts = [f"{word} {word}" for word in dict.fromkeys(words) if word]
    unknown = tokenizer.unknown_id
    samples = [
        pair for pair in zip(texts, encoder.encode(texts), strict=True) if unknown not in pair[1]
    ]
    if lost := [entry for entry, parts in spelt.items() if "".join(parts) != entry]:
        first = min(lost, key=len)
        detail = (
            f"{len(lost):,} entries encode to other entries' ids: {first!r} gives {spelt[first]}."
        )
        return [Check.failure(name, len(spelt), detail, first), _decoding(samples, encoder)]
    beaten = sum(len(parts) > 1 for parts in spelt.values())
    but = f", but for {beaten:,} that the scores split into other entries" if beaten else ""
    claim = f"The model encodes every piece to its own id{but}."
    return [Check.success(name, len(spelt), claim), _decoding(samples, encoder)]


def _never_continuing(tokenizer: Tokenizer, entries: list[str]) -> set[str]:
    """Return pieces such as ##山, where 山 is listed too and the front end always cuts it off."""
    prefix = tokenizer.prefix
    twins = [e for e in entries if prefix and len(e) == 1 and prefix + e in tokenizer.ids]
    splits = WordSplitter(tokenizer.front_end).split_groups([[f"a{twin}"] for twin in twins])
    return {prefix + t for t, (words, _) in zip(twins, splits, strict=True) if words[:1] == ["a"]}


def _contexts(tokenizer: Tokenizer, entry: str, other: str, split: str) -> list[list[str]]:
    """Return runs of entries in which to try one that cannot stand alone.

    That is a piece that continues a word, or one that a pattern matches only beside something.
    """
    if tokenizer.continues_word(entry):
        return [[other, entry]]
    return [[other, entry], [entry, other], [other, entry, other]] if split == "regex" else []


def _own_ids(entries: list[str], rows: list[list[int]], found: Set[str], idle: Set[str]) -> Check:
    name = "entries_encode"
    lost = [i for i, entry in enumerate(entries) if entry not in found and entry not in idle]
    if not lost:
        but = f", but for {len(idle):,} ## forms of characters that always stand alone"
        claim = f"Every entry encodes to its own id{but if idle else ''}."
        return Check.success(name, len(entries) - len(idle), claim)
    first = min(lost, key=lambda token_id: len(entries[token_id]))
    detail = (
        f"{len(lost):,} entries never encode to their own id: {entries[first]!r} has id {first} "
        f"but encodes to {rows[first]}. Change split or pattern so that it stays whole, or "
        "remove it."
    )
    return Check.failure(name, len(entries), detail, entries[first])


def _decoding(samples: list[tuple[str, list[int]]], encoder: Encoder) -> Check:
    name = "entries_decode"
    decoded = encoder.decode([ids for _, ids in samples])
    wrong = [(text, back) for (text, _), back in zip(samples, decoded, strict=True) if back != text]
    if not wrong:
        return Check.success(
            name, len(samples), "Each encoding that was tried decodes to its text."
        )
    text, back = min(wrong, key=lambda pair: len(pair[0]))
    detail = f"{len(wrong):,} entries do not decode to their text: {text!r} gives {back!r}."
    return Check.failure(name, len(samples), detail, text)
