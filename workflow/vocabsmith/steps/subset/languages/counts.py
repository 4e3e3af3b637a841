"""The word counts that a text in some languages would have, alone or blended with a corpus's."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from vocabsmith.counting.count import count_texts
from vocabsmith.counting.frequencies import Frequencies, token_frequencies
from vocabsmith.counting.scanning.scanner import Scanner
from vocabsmith.counting.scanning.spans import END_OF_TEXT
from vocabsmith.errors import VocabsmithError
from vocabsmith.steps.subset.languages.base_text import BaseText
from vocabsmith.steps.subset.languages.word_lists import (
    cases,
    spellings,
    unspaced_share,
    word_frequencies,
)
from vocabsmith.steps.subset.protection import CorpusCounts
from vocabsmith.steps.subset.spare import main_scripts
from vocabsmith.tokenizer.tokenizer import Tokenizer

Shares: TypeAlias = NDArray[np.float64]

# Counts are whole numbers, so the blend is scaled to this many words.
_TOTAL = 1e12
# A list counts for as much as this many tokens of its language in the corpus.
_LIST_TOKENS, _LEAST_LIST_SHARE = 30_000, 0.05
# With less of the corpus than this in a language, its list has to stand in for it.
_PRESENT_SHARE, _TELLING_TOKENS = 0.2, 100
# The characters that make up this share of a language's text always stay.
_COVERAGE = 0.9998
_MAIN_SCRIPT_SHARE, _RAREST = 0.1, 1e-8
# A form of a word is this many bits less likely for each further token that it takes.
_BITS_PER_TOKEN = 3.0
_UNKNOWN_TOKENS = 10
# The share of each word's uses that goes to its forms whatever the base makes of them.
_BLIND_SHARE = 0.3
_BASE_SHARE = 0.1
_NAME_WEIGHT = 16


def with_languages(
    tokenizer: Tokenizer, languages: Sequence[str], corpus: CorpusCounts | None
) -> CorpusCounts:
    """Return the counts of the languages in equal shares, blended with those of any corpus."""
    base = BaseText(tokenizer)
    tables, alphabets = zip(*(_language(base, code) for code in languages), strict=True)
    letters = (f"a {character}" for alphabet in alphabets for character in sorted(alphabet))
    spelt, weights = [count_texts(letters, tokenizer.front_end)], [1.0] * len(tables)
    if corpus and (size := int(corpus.frequencies.sum())):
        found = [_share_of_corpus(tokenizer, table, corpus.frequencies) for table in tables]
        weights = [
            max(
                _LIST_TOKENS / (_LIST_TOKENS + share * size),
                1 - share * len(found) / _PRESENT_SHARE,
                _LEAST_LIST_SHARE,
            )
            for share in found
        ]
        # The corpus gets what the lists leave, and counts as a language if it is in none of them.
        weights.append(max(len(weights) - sum(weights), size / (_LIST_TOKENS + size)))
        tables, spelt = (*tables, corpus.words), [*spelt, corpus.words]
    parts = [
        _scaled(one, weight / sum(weights)) for one, weight in zip(tables, weights, strict=True)
    ]
    summed = pa.concat_tables(parts).group_by(["word", "added"]).aggregate([("count", "sum")])
    words = pa.table(
        {"word": summed["word"], "count": summed["count_sum"], "added": summed["added"]}
    )
    held_out = corpus.held_out_words if corpus else None
    return CorpusCounts(
        words, token_frequencies(tokenizer, words), held_out, pa.concat_tables(spelt)
    )


def favouring_names(tokenizer: Tokenizer, counts: CorpusCounts) -> CorpusCounts:
    """Count capitalised words many times over. A tagger misreads a name that is cut up."""
    # Among byte-level spellings, the mark for a space is itself a capital.
    start = r"^Ġ?[A-Z][a-z]" if tokenizer.is_byte_level else r"^[▁ ]?\p{Lu}\p{Ll}"
    is_name = pc.match_substring_regex(counts.words["word"], start)
    weighted = pc.multiply(counts.words["count"], pc.if_else(is_name, _NAME_WEIGHT, 1))
    words = counts.words.set_column(1, "count", weighted)
    return replace(counts, words=words, frequencies=token_frequencies(tokenizer, words))


def _share_of_corpus(tokenizer: Tokenizer, words: pa.Table, corpus: Frequencies) -> float:
    """Estimate how much of a corpus is in a language, by how often it has its commonest tokens."""
    expected = token_frequencies(tokenizer, _scaled(words, 1))
    telling = np.argsort(-expected, kind="stable")[
        : min(_TELLING_TOKENS, np.count_nonzero(expected))
    ]
    return float(np.median(corpus[telling] / expected[telling]) * expected.sum() / corpus.sum())


def _language(base: BaseText, code: str) -> tuple[pa.Table, set[str]]:
    """Return a language's words with their shares, and the characters that it cannot do without."""
    tokenizer, listed = base.tokenizer, word_frequencies(code)
    frequencies = np.fromiter(listed.values(), float) / sum(listed.values())
    written = [(list(map(spell, listed)), share) for spell, share in spellings(code)]
    words, counts = _in_every_case(base, code, written, frequencies)
    letters = [_letter_shares(some, frequencies) for some, _ in written]
    alphabet = {c for shares in letters for c in _commonest(shares)}
    alphabet |= {c for recase, _ in cases(code) for letter in alphabet for c in recase(letter)}
    scripts = {script for shares in letters for script in main_scripts(shares, _MAIN_SCRIPT_SHARE)}
    mark = "Ġ" if tokenizer.is_byte_level else tokenizer.front_end.space_mark or " "
    unspaced = unspaced_share(code)
    # The base's tokens stand for names and rare words, and where there are no spaces for phrases.
    own, chances = base.written_in(alphabet, scripts)
    parts = [
        (words, counts * (1 - unspaced)),
        (pc.utf8_ltrim(words, mark), counts * unspaced),
        (own, chances / (chances.sum() or 1) * (_BASE_SHARE + unspaced / 2)),
        base.symbols(scripts),
    ]
    table = pa.concat_tables(
        pa.table({"word": some, "count": shares, "added": np.zeros(len(some), bool)})
        for some, shares in parts
    )
    return table.filter((pc.field("word") != "") & (pc.field("count") > _RAREST)), alphabet


def _in_every_case(
    base: BaseText, code: str, written: list[tuple[list[str], float]], frequencies: Shares
) -> tuple[pa.Array, Shares]:
    """Share each listed word's frequency among its forms, and cut those as the tokenizer does.

    The lists have no case, but the base has: it spells "London" in fewer tokens than "london".
    """
    tokenizer = base.tokenizer
    space, forms = "" if tokenizer.adds_leading_space else " ", list(product(written, cases(code)))
    priors = np.array([[spelt * cased] for (_, spelt), (_, cased) in forms])
    every = [space + recase(word) for (words, _), (recase, _) in forms for word in words]
    texts = pa.array(every, pa.large_string()).dictionary_encode()
    places, distinct = texts.indices.to_numpy().reshape(len(forms), -1), len(texts.dictionary)

    scanner = Scanner(tokenizer.front_end)
    numbers = np.concatenate(list(scanner.scan(texts.dictionary)))
    is_word = numbers >= scanner.first_word
    owners, numbers = np.cumsum(numbers == END_OF_TEXT)[is_word], numbers[is_word]
    words, numbers = scanner.words(), numbers - scanner.first_word
    ids, lengths = base.word_ids.encode(words)
    of_ids = np.repeat(np.arange(len(words)), lengths)
    unknowns = np.bincount(of_ids, ids == tokenizer.unknown_id, len(words))
    lost, tokens = (np.bincount(owners, n[numbers], distinct)[places] for n in (unknowns, lengths))
    if frequencies @ lost.all(axis=0) > 0.5:
        raise VocabsmithError(
            f"subset.languages: most words of {code!r} are unknown to the base, so no choice of "
            "its tokens can serve that language. Remove it, or use a base that has it."
        )
    costs = tokens + _UNKNOWN_TOKENS * lost
    likely = priors * 2 ** (_BITS_PER_TOKEN * (costs.min(axis=0) - costs))
    shares = _BLIND_SHARE * priors + (1 - _BLIND_SHARE) * likely / likely.sum(axis=0)
    of_texts = np.bincount(places.ravel(), (shares * frequencies).ravel(), distinct)
    return words, np.asarray(np.bincount(numbers, of_texts[owners], len(words)), float)


def _letter_shares(words: list[str], frequencies: Shares) -> dict[str, float]:
    points = np.frombuffer("".join(words).encode("utf-32-le"), np.uint32)
    counts = np.bincount(points, np.repeat(frequencies, list(map(len, words))))
    shares = counts / counts.sum()
    return {chr(point): shares[point] for point in np.flatnonzero(counts).tolist()}


def _commonest(shares: dict[str, float]) -> list[str]:
    """Return the characters that make up all but a sliver of the text."""
    ranked = sorted(shares, key=shares.__getitem__, reverse=True)
    return ranked[: np.searchsorted(np.cumsum([shares[c] for c in ranked]), _COVERAGE) + 1]


def _scaled(words: pa.Table, share: float) -> pa.Table:
    counts = words["count"].to_numpy()
    counts = np.ceil(counts * (share * _TOTAL / counts.sum())).astype(np.int64)
    return pa.table({"word": words["word"], "count": counts, "added": words["added"]})
