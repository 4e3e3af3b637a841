"""Jobs that count: the words of a shard, the words of a corpus, and its tokens."""

import shutil
from pathlib import Path

import numpy as np

from vocabsmith.corpus import Part
from vocabsmith.corpus.shards import PARTS, Shard, are_too_small, is_too_small
from vocabsmith.counting.count import WordCounter, slowness_note
from vocabsmith.counting.word_documents import SMALL_CORPUS, first_documents
from vocabsmith.counting.word_files import (
    MEMBER,
    SET_ASIDE,
    SUMMARY,
    WORDS,
    CountSummary,
    WordCounts,
    merge_words,
    mix_weights,
    write_words,
)
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import read_record, write_record
from vocabsmith.progress import progress_bar
from vocabsmith.tokenizer.front_end import FrontEnd

SPILL_BYTES = 150 << 20
"""A larger table of words goes to disk. Writing it takes about four times its size."""


def count_words(
    part: Part, share: tuple[int, int], enough: int, shard: Shard, front_end: Path, words: Path
) -> str | None:
    """Count the words in one share of a shard's part. Returns a note if that is slow."""
    counter = WordCounter(read_record(front_end, FrontEnd), enough, as_text=shard.listing.as_text)
    doing = "Counting on the slow, plain path" if counter.obstacle else "Counting"

    def count(part: Part, target: Path) -> None:
        spilt: list[Path] = []
        with progress_bar(doing, total=shard.text_bytes(part) // share[1]) as bar:
            for batch in shard.read(part, share):
                counter.add(batch["text"], batch["hash"].to_numpy())
                bar.update(batch["text"].nbytes)
                if counter.nbytes > SPILL_BYTES:
                    spilt.append(target.with_suffix(f".{len(spilt)}"))
                    write_words(counter.take(), spilt[-1])
        write_words(counter.take(), last := target.with_suffix(".last") if spilt else target)
        if spilt:
            merge_words([*spilt, last], target, enough=enough)
            for file in (*spilt, last):
                file.unlink()

    words.mkdir()
    count(part, words / WORDS)
    # If the whole corpus proves too small to hold anything out, the merge takes these back.
    has_set_aside = part == "train" and are_too_small([shard]) and shard.documents("held_out") > 0
    if has_set_aside:
        count("held_out", words / SET_ASIDE)
    train, held_out = (shard.documents(name) if share[0] == 0 else 0 for name in PARTS)
    some = first_documents(b["hash"].to_pylist() for name in PARTS for b in shard.read(name))
    write_record(
        words / SUMMARY,
        CountSummary(counter.method, train, held_out, has_set_aside, some, shard.listing.why_empty),
    )
    return slowness_note(counter.obstacle, shard.text_bytes(part) / 1e9)


def merge_counts(
    corpus: str,
    enough: int,
    parts: list[WordCounts],
    words: Path,
    holdout: float | None = None,
    shares: list[float] | None = None,
    keeps_members: bool = False,
) -> None:
    """Add up tables of words.

    `holdout` is given where the parts are a whole corpus, and `shares` where they are a mix.
    """
    files = [part.file(WORDS) for part in parts]
    set_aside = [part.file(SET_ASIDE) for part in parts if part.summary.has_set_aside]
    train = sum(part.summary.training_documents for part in parts)
    held_out = sum(part.summary.held_out_documents for part in parts)
    why_empty = max((part.summary.why_empty for part in parts), key=len)
    if holdout is not None:
        if not train + held_out:
            raise VocabsmithError(f"corpora.{corpus} has no text. {why_empty}")
        files += set_aside if is_too_small(train, held_out, holdout) else []
        set_aside = []
    weights = mix_weights(files, shares) if shares else None
    totals = [int(part.table()["count"].to_numpy().sum()) for part in parts] if shares else None
    some = first_documents(part.summary.some_documents for part in parts)
    is_small = holdout is not None and len(some) < SMALL_CORPUS
    words.mkdir()
    merge_words(files, words / WORDS, shares, enough=enough, is_small=is_small)
    for number, file in enumerate(files if keeps_members else ()):
        shutil.copyfile(file, words / MEMBER.format(number))
    if set_aside:
        merge_words(set_aside, words / SET_ASIDE, enough=enough)
    method = parts[0].summary.method
    summary = CountSummary(
        method, train, held_out, bool(set_aside), some, why_empty, weights, totals
    )
    write_record(words / SUMMARY, summary)


def count_tokens(tokenizer: Path, words: WordCounts, frequencies: Path) -> None:
    """Save the token frequencies that a table of words gives."""
    from vocabsmith.counting.frequencies import token_frequencies
    from vocabsmith.tokenizer.loading import reload_tokenizer

    np.save(frequencies, token_frequencies(reload_tokenizer(tokenizer), words.table()))


def count_stored_ids(tokenizer: Path, shards: list[Shard], frequencies: Path) -> None:
    """Save the token frequencies of a corpus of ids, as they stand."""
    from vocabsmith.tokenizer.loading import reload_tokenizer

    total = np.zeros(len(reload_tokenizer(tokenizer)), np.int64)
    for part in PARTS if are_too_small(shards) else PARTS[:1]:
        for counts in (shard.id_counts(part) for shard in shards):
            total[: len(counts)] += counts
    np.save(frequencies, total)
