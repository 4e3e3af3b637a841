"""Each way of cutting text into entries, in parts that any tokenizer.json reader has."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from vocabsmith.jsonfiles import Json
from vocabsmith.steps.components import WORDPIECE_DECODER, refuse_bad_pattern
from vocabsmith.steps.vocab.list_file import SPLITS_AT_WHITESPACE
from vocabsmith.steps.vocab.sentencepiece import marking
from vocabsmith.steps.vocab.settings import Vocab
from vocabsmith.tokenizer.components import in_sequence, isolating
from vocabsmith.tokenizer.longest import ANY, at_longest_entry, escaped
from vocabsmith.tokenizer.spelling import SPACE_MARK, replacing
from vocabsmith.tokenizer.tokenizer import Tokenizer

_AT_WHITESPACE = {"type": "WhitespaceSplit"}
_USUAL_SPACES = ("|", "▁", "␣", "<space>", "[space]", "<sp>", "<spc>")
# The ranges that BERT makes a word of each character in.
_IDEOGRAPHS = (
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002a6df\U0002a700-\U0002ceaf"
    "\U0002f800-\U0002fa1f"
)
_IDEOGRAPH = re.compile(f"[{_IDEOGRAPHS}]")
_IDEOGRAPH_OR_KANA = re.compile(f"[{_IDEOGRAPHS}\u3041-\u30ff]")


def splitting(settings: Vocab, entries: Sequence[str], specials: Sequence[str]) -> Json:
    """Return the normalizer, pre-tokenizer and decoder for the entries that are not special."""
    if settings.split == "sentencepiece":
        return marking(entries)
    cuts: list[Json]
    decoder: Json | None = {"type": "Fuse"}
    if settings.split == "whitespace":
        # Without a decoder, tokens are joined with spaces.
        cuts, decoder = [_AT_WHITESPACE], None
    elif settings.split == "wordpiece":
        cuts, decoder = [_AT_WHITESPACE, *_lone_characters(entries)], WORDPIECE_DECODER
    elif settings.split == "kmer":
        cuts = [_AT_WHITESPACE, isolating(_kmers(kmer_length(settings, entries), entries))]
    elif settings.pattern:
        refuse_bad_pattern(settings.pattern, "vocab")
        cuts = [isolating(settings.pattern)]
    else:
        cuts = [at_longest_entry(entries)]
    parts = {"pre_tokenizer": in_sequence("pretokenizers", cuts), "decoder": decoder}
    if settings.space is None or settings.space == " ":
        return parts
    # The decoder sees each token alone. It has to leave a special one such as <|pad|> as it is.
    mends = [
        {**replacing("", token), "pattern": {"Regex": rf"\A{escaped(spaced)}\z"}}
        for token in specials
        if (spaced := token.replace(settings.space, " ")) != token
    ]
    decoder = in_sequence("decoders", [replacing(settings.space, " "), *mends, {"type": "Fuse"}])
    return {**parts, "normalizer": replacing(" ", settings.space), "decoder": decoder}


def space_entry(tokenizer: Tokenizer) -> str:
    """Return the entry that `splitting` made stand for a space."""
    normalizer = tokenizer.normalizer or {}
    return str(normalizer["content"]) if normalizer.get("pattern") == {"String": " "} else " "


def missing_setting_notes(settings: Vocab, entries: Sequence[str], file: Path) -> list[str]:
    """Advise on a list that marks spaces in a way that the settings do not mention."""
    if settings.space or settings.split == "sentencepiece":
        return []
    if marked := [e for e in entries if e.startswith(SPACE_MARK) and e.strip(SPACE_MARK)]:
        return [
            f"{file} has entries such as {marked[0]!r}, which ordinary text never matches. If "
            f"{SPACE_MARK} marks the start of a word, set split: sentencepiece."
        ]
    # Among whole words, | is more likely a bar line or an operator.
    letters = sum(len(entry) == 1 for entry in entries)
    spells = settings.split not in SPLITS_AT_WHITESPACE or 2 * letters > len(entries)
    marks = [entry for entry in entries if entry.casefold() in _USUAL_SPACES]
    if " " in entries or not (spells and marks):
        return []
    return [
        f"{file} lists {marks[0]!r} and no space, so spaces in the text get no entry. If it "
        f'stands for a space, as in a CTC vocabulary, set space: "{marks[0]}".'
    ]


def kmer_length(settings: Vocab, entries: Sequence[str]) -> int:
    lengths = Counter(map(len, entries))
    return settings.k or max(lengths, key=lambda length: (lengths[length], length), default=1)


def _kmers(k: int, entries: Sequence[str]) -> str:
    """Return the pattern of a k-mer. What is left is one word, or letters if those are listed."""
    shorter = {len(entry) for entry in entries if len(entry) < k}
    return f"{ANY}{{{k}}}|{ANY}" if shorter == {1} else f"{ANY}{{1,{k}}}"


def _lone_characters(entries: Sequence[str]) -> list[Json]:
    """Cut off the marks that are entries by themselves, and part of no other entry.

    BERT cuts at every punctuation mark, which would break C#4.
    """
    inside = {c for entry in entries if len(entry) > 1 for c in entry.removeprefix("##")}
    marks = [e for e in entries if len(e) == 1 and unicodedata.category(e)[0] in "PS"]
    ranges = _IDEOGRAPHS if _lists_ideographs_singly(entries) else ""
    if not ranges and not any(entry.startswith("##") for entry in entries):
        # Nothing can continue a word, so a cut can only make unknown text known.
        marks += filter(_IDEOGRAPH.fullmatch, entries)
    lone = escaped("".join(sorted(set(marks) - inside))) + ranges
    return [isolating(f"[{lone}]")] if lone else []


def _lists_ideographs_singly(entries: Sequence[str]) -> bool:
    """Return whether the list has each ideograph only alone, and perhaps again after ##.

    BERT's Chinese and multilingual lists do. One that has 山水, or 食 and ##べる, does not.
    """
    listed = set(entries)
    pieces = [entry[2:] for entry in entries if entry.startswith("##") and entry != "##"]
    starts = [entry for entry in entries if not entry.startswith("##")]
    held = [text for text in starts + pieces if _IDEOGRAPH.search(text)]
    has_other_starts = not all(map(_IDEOGRAPH.match, starts))
    return (
        bool(held)
        and all(len(text) == 1 for text in held)
        and all(piece[0] in listed for piece in pieces if _IDEOGRAPH_OR_KANA.match(piece))
        and (has_other_starts or listed.issuperset(pieces))
    )
