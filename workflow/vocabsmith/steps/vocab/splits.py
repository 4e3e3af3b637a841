"""Each way of cutting text into entries, in parts that any tokenizer.json reader has."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

from vocabsmith.config.vocab import Vocab
from vocabsmith.jsonfiles import Json
from vocabsmith.steps.train.pipeline import WORDPIECE_DECODER, refuse_bad_pattern
from vocabsmith.tokenizer.components import in_sequence, isolating
from vocabsmith.tokenizer.longest import ANY, at_longest_entry, escaped

_AT_WHITESPACE = {"type": "WhitespaceSplit"}


def splitting(settings: Vocab, entries: Sequence[str]) -> Json:
    """The pre-tokenizer and decoder for the entries that are not special."""
    cuts: list[Json]
    decoder: Json | None = {"type": "Fuse"}
    if settings.split == "whitespace":
        # Without a decoder, tokens are joined with spaces.
        cuts, decoder = [_AT_WHITESPACE], None
    elif settings.split == "wordpiece":
        cuts, decoder = [_AT_WHITESPACE, *_lone_punctuation(entries)], WORDPIECE_DECODER
    elif settings.split == "kmer":
        cuts = [_AT_WHITESPACE, isolating(_kmers(kmer_length(settings, entries), entries))]
    elif settings.pattern:
        refuse_bad_pattern(settings.pattern, "vocab")
        cuts = [isolating(settings.pattern)]
    else:
        cuts = [at_longest_entry(entries)]
    return {"pre_tokenizer": in_sequence("pretokenizers", cuts), "decoder": decoder}


def kmer_length(settings: Vocab, entries: Sequence[str]) -> int:
    lengths = Counter(map(len, entries))
    return settings.k or max(lengths, key=lambda length: (lengths[length], length), default=1)


def _kmers(k: int, entries: Sequence[str]) -> str:
    """What is left after the last k-mer is one word, or single letters if those are listed."""
    shorter = {len(entry) for entry in entries if len(entry) < k}
    return f"{ANY}{{{k}}}|{ANY}" if shorter == {1} else f"{ANY}{{1,{k}}}"


def _lone_punctuation(entries: Sequence[str]) -> list[Json]:
    """BERT cuts at every punctuation mark, which would break C#4. Only marks that are entries
    by themselves, and part of no other, are cut off."""
    inside = {c for entry in entries if len(entry) > 1 for c in entry.removeprefix("##")}
    marks = [e for e in entries if len(e) == 1 and unicodedata.category(e)[0] in "PS"]
    lone = sorted(set(marks) - inside)
    return [isolating(f"[{escaped(''.join(lone))}]")] if lone else []
