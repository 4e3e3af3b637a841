"""How much of a text a tokenizer without byte tokens cannot spell."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vocabsmith.checks.check import Check
from vocabsmith.checks.findings import normalizer_warnings
from vocabsmith.config.entry import Checks
from vocabsmith.counting.count import count_texts
from vocabsmith.counting.frequencies import Frequencies, token_frequencies
from vocabsmith.counting.word_files import in_slices
from vocabsmith.counting.words import model_words
from vocabsmith.tokenizer.tokenizer import Tokenizer

_NOTED_FROM, _NOTED_FROM_IF_ASKED = 0.1, 0.5


def known_text_check(
    base: Tokenizer,
    frequencies: Frequencies,
    read_words: Callable[[], pa.Table] | None,
    by_corpus: Mapping[str, Sequence[str]],
    limits: Checks,
) -> Check | None:
    """Fail if much of the text that a step went by was unknown to the tokenizer before it.

    A mix's counts could hide one such member, so each member's sample is judged too.
    """
    limit = limits.max_unknown_rate
    # A list of whole words is meant to leave the others unknown.
    is_word_list = base.family == "WordLevel" and not any(normalizer_warnings(base))
    if base.byte_alphabet or is_word_list:
        return None
    shares = {}
    if base.unknown is not None or read_words:
        shares["the training text"] = _unknown_share(base, frequencies, read_words and read_words())
    corpora = by_corpus if len(by_corpus) > 1 or not shares else {}
    shares |= {f"the sample of {name}": _share_of(base, texts) for name, texts in corpora.items()}
    if not shares:
        reason = "counts do not show the text that this BPE deletes, and no text is held out."
        is_required = bool(limits.given("max_unknown_rate")) and limit < 1
        return Check.not_run("known_text", reason, is_required=is_required)
    worst, samples = max(shares, key=shares.__getitem__), int(frequencies.sum())
    share = shares[worst]
    detail = f"{share:.1%} of {worst} was unknown before this step; the limit is {limit:.0%}."
    if share <= limit:
        return Check.success("known_text", samples, detail)
    advice = f" So the step had little to go by. {_fix(base)} Or raise checks.max_unknown_rate."
    return Check.failure("known_text", samples, detail + advice)


def unknown_text_notes(
    tokenizer: Tokenizer, texts: Sequence[str], *, is_asked: bool
) -> Iterator[str]:
    """Yield a note if much of the text is unknown. It takes more if the user asked for loss."""
    if tokenizer.byte_alphabet or not texts:
        return
    share = _share_of(tokenizer, texts)
    if share > (_NOTED_FROM_IF_ASKED if is_asked else _NOTED_FROM):
        fate = "unknown or replaced" if tokenizer.unknown else "deleted"
        fix = _fix(tokenizer, "If that is not meant, keep or list more tokens." * is_asked)
        yield f"{share:.1%} of the sampled text is {fate}. {fix}"


def _unknown_share(tokenizer: Tokenizer, frequencies: Frequencies, words: pa.Table | None) -> float:
    """Return the unknown share of the tokens or, given the words, of the characters if larger.

    One unknown token can stand for a whole sentence, and a BPE without one leaves no token at all.
    """
    mark = tokenizer.front_end.space_mark or " "
    unknowns = tokens = spelt = 0
    for token_id in np.flatnonzero(frequencies).tolist():
        token, count = tokenizer.tokens[token_id], int(frequencies[token_id])
        if token == tokenizer.unknown:
            unknowns += count
        elif token not in tokenizer.special_tokens and token != mark:
            tokens += count
            bare = tokenizer.unmarked(token)
            spelt += count * len(bare.replace(mark, ""))
    characters = 0
    for batch in in_slices(words) if words else ():
        rows = model_words(batch)
        sizes = pc.utf8_length(pc.replace_substring(rows["word"], mark, "")).to_numpy()
        characters += int((sizes * rows["count"].to_numpy()).sum())
    return max(unknowns / max(unknowns + tokens, 1), (characters - spelt) / max(characters, 1))


def _share_of(tokenizer: Tokenizer, texts: Sequence[str]) -> float:
    words = count_texts(texts, tokenizer.front_end)
    return _unknown_share(tokenizer, token_frequencies(tokenizer, words), words)


def _fix(tokenizer: Tokenizer, otherwise: str = "") -> str:
    """Return advice on unknown text, which names the normalizer if that is the cause."""
    usual = "Use a base that knows this text, or teach it with extend first."
    return next(map(str, normalizer_warnings(tokenizer)), otherwise or usual)
