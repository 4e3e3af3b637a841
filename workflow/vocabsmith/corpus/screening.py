"""Hold a corpus that has been read against a tokenizer, and stop where the user has to decide."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vocabsmith.corpus import Part
from vocabsmith.corpus.documents import ReadLog
from vocabsmith.corpus.shards import PARTS, Shard, are_too_small
from vocabsmith.errors import VocabsmithError
from vocabsmith.tokenizer.control_tokens import QUOTE, ControlTokens
from vocabsmith.tokenizer.encoder import Encoder, WordSplitter
from vocabsmith.tokenizer.tokenizer import Tokenizer

_MOST_NOTES = 10
_COMMON_SHARE, _COMMON_DOCUMENTS = 0.05, 20
_SCREENED_DOCUMENTS = 10_000
"""Of a larger corpus, about so many are looked at. Their hashes choose them."""


def reading_notes(corpus: str, shards: Sequence[Shard]) -> list[str]:
    """Collect what reading had to say about a corpus, for the report."""
    log = ReadLog.merged([shard.listing for shard in shards])
    notes = log.notes[:_MOST_NOTES]
    if more := len(log.notes) - len(notes):
        notes.append(f"{more:,} more notes like these were left out.")
    documents = sum(shard.documents(*PARTS) for shard in shards)
    return (
        selection_notes(corpus, log.removed, documents)
        + omission_notes(log.omitted, documents)
        + notes
    )


def selection_notes(corpus: str, removed: dict[str, int], documents: int) -> list[str]:
    order = (name for name in ("where", "sample", "dedup") if name in removed)
    if not (shares := ", ".join(f"`{name}` removed {removed[name]:,}" for name in order)):
        return []
    return [f"Of the {documents + sum(removed.values()):,} documents of {corpus}, {shares}."]


def refuse_empty(label: str, shards: Sequence[Shard]) -> None:
    if not any(shard.documents(*PARTS) for shard in shards):
        log = ReadLog.merged([shard.listing for shard in shards])
        raise VocabsmithError(f"{label} has no text. {log.why_empty}")


def omission_notes(omitted: dict[str, int], documents: int) -> list[str]:
    return [
        f"As `may_omit` allows, the chat template left {part} out of {count:,} of "
        f"{max(count, documents):,} chats."
        for part, count in sorted(omitted.items())
    ]


def holdout_note(label: str, shards: list[Shard]) -> str | None:
    """Write a note if a few held-out documents are much of the text. Stop if they are most."""
    held_out, whole = (sum(s.text_bytes(*parts) for s in shards) for parts in (PARTS[1:], PARTS))
    asked, share = shards[0].listing.holdout, held_out / whole
    if are_too_small(shards) or share <= min(2 * asked + 0.1, (1 + asked) / 2):
        return None
    note = (
        f"The holdout took {share:.1%} of the corpus's bytes, not {asked * 100:g}%: a few "
        "documents, or copies of one, are much of the text. Cut them up, or set `holdout` to 0 or "
        "to another corpus."
    )
    if share > 0.5:
        raise VocabsmithError(f"{label}: {note}")
    return note


def refuse_common_spellings(label: str, shards: Sequence[Shard], controls: ControlTokens) -> None:
    """Ask for `control_tokens`, if it is not set and many documents spell one."""
    shards = [shard for shard in shards if shard.listing.is_undecided]
    if not (controls.names and (total := sum(shard.documents(*PARTS) for shard in shards))):
        return
    share = _SCREENED_DOCUMENTS / total
    ceiling = np.uint64(min(int(share * 2**64), 2**64 - 1))
    # Arrow's regular expressions take any character by its number.
    spelt = ("".join(rf"\x{{{ord(c):x}}}" for c in name) for name in sorted(controls.names))
    spellings, pattern = Spellings(controls), "|".join(spelt)
    for shard in shards:
        parts: Sequence[Part] = ["held_out"] if share <= shard.listing.holdout else PARTS
        for batch in (batch for part in parts for batch in shard.read(part)):
            texts = batch["text"].filter(pa.array(batch["hash"].to_numpy() <= ceiling))
            as_text = shard.listing.as_text
            found = texts.filter(pc.match_substring_regex(texts, pattern if as_text else QUOTE))
            quoted = map(controls.quote if as_text else str, found.to_pylist())
            spellings.add(list(quoted), others=len(texts) - len(found))
    spellings.refuse_if_common(label)


class Spellings:
    """Counts the documents that spell a control token where no chat template wrote it."""

    def __init__(self, controls: ControlTokens) -> None:
        self._controls, self._documents, self._spelling = controls, 0, 0
        self._example = ""

    def add(self, texts: list[str], others: int = 0) -> None:
        """Count `texts`, whose spellings are quoted, and so many `others` that have none."""
        spelling = [text for text in texts if QUOTE in text]
        self._documents += len(texts) + others
        self._spelling += len(spelling)
        if spelling and not self._example:
            start = spelling[0][spelling[0].index(QUOTE) - 1 :].replace(QUOTE, "")
            self._example = found[0][:60] if (found := self._controls.pattern.match(start)) else ""

    def refuse_if_common(self, label: str) -> None:
        if self._spelling < _COMMON_DOCUMENTS or self._spelling <= _COMMON_SHARE * self._documents:
            return
        example = f", such as {self._example}" if self._example else ""
        raise VocabsmithError(
            f"{label}: {self._spelling / self._documents:.0%} of the documents spell a special "
            f"token{example}. If they mean that token, as chats that were rendered "
            "beforehand do, set `control_tokens: tokens`. If they only quote it, set "
            "`control_tokens: text`."
        )


def refuse_without_line_end(label: str, tokenizer: Tokenizer, *, is_written: bool = False) -> None:
    """Stop if a tokenizer cannot spell the line ends that passages have.

    One that takes a line end for a space counts the same words either way. It is refused only for a
    token file, which `is_written`.
    """
    splitter, encoder = WordSplitter(tokenizer.front_end), Encoder.of(tokenizer)
    is_space = splitter.split_groups([["a\nb"]]) == splitter.split_groups([["a b"]])
    if is_space and not is_written:
        return
    with suppress(VocabsmithError):
        tokens = (tokenizer.tokens[token_id] for token_id in encoder.encode(["\n"])[0])
        if any(b"\n" in tokenizer.token_bytes(token) for token in tokens):
            return
    raise VocabsmithError(
        f"{label}: a plain file is read with its line ends, and the tokenizer cannot spell one. "
        "Set `document: line`, which makes each line a document."
    )
