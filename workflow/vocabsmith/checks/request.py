"""Whether a step did what it was asked to: each setting, read back from the saved files."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TypeAlias

from vocabsmith.checks.check import Check
from vocabsmith.checks.subject import Edit, Subject
from vocabsmith.config.train import Role, Template
from vocabsmith.counting.word_documents import for_learning
from vocabsmith.learning.word_sample import commonest_words
from vocabsmith.tokenizer.phrases import cuts_phrases
from vocabsmith.tokenizer.spelling import FALLBACK_BYTES

Reading: TypeAlias = tuple[str, bool, str]
"""A setting, whether it was met, and what was found instead."""

_WORDS_TRIED, _LONGEST_WORD = 20_000, 16


def request_check(readings: Iterable[Reading]) -> Check | None:
    """None if the step has no setting to read back."""
    found = list(readings)
    for setting, is_met, instead in found:
        if not is_met:
            detail = f"{setting} was not met: {instead}. This is a bug in vocabsmith."
            return Check.failure("request_met", len(found), detail)
    settings = ", ".join(dict.fromkeys(setting for setting, _, _ in found))
    claim = f"Read back from the saved files: {settings}."
    return Check.success("request_met", len(found), claim) if found else None


def learnt_count(
    setting: str,
    asked: int,
    found: int,
    edit: Edit,
    min_documents: int | None,
    least_count: int = 1,
    longest: int | None = None,
) -> Reading:
    """Fewer tokens than were asked for are right only if the corpus has none left to give."""
    if found >= asked or edit.words is None:
        return setting, found == asked, f"it is {found:,}, not {asked:,}"
    tokenizer = edit.after.tokenizer
    is_phrases = edit.phrases is None and cuts_phrases(tokenizer.pre_tokenizer)
    table, documents = for_learning(edit.words(), min_documents, phrases=is_phrases)
    longest = min(longest or _LONGEST_WORD, _LONGEST_WORD)
    rows = commonest_words(table, _WORDS_TRIED, longest, documents)
    words = [row["word"] for row in rows.to_pylist() if row["count"] >= least_count]
    # No merge reaches across a byte that stands in for a character, or across an unknown.
    apart = {*FALLBACK_BYTES, *([] if tokenizer.family == "WordLevel" else [tokenizer.unknown])}
    left = [
        word
        for word, tokens in zip(words, edit.after.word_tokens(words), strict=True)
        if word + tokenizer.suffix not in tokenizer.ids and apart.isdisjoint(tokens)
    ]
    # A few words cannot be tokens, such as those spelt like a special one.
    is_exhausted = len(left) <= 3 + len(words) // 10
    instead = f"it is {found:,}, not {asked:,}, though {len(left):,} words are not yet tokens"
    return setting, is_exhausted, instead


def special_readings(
    result: Subject, specials: list[str], roles: Mapping[Role, str], template: Template | None
) -> Iterator[Reading]:
    tokenizer = result.tokenizer
    for token in specials:
        yield "special_tokens", token in tokenizer.special_tokens, f"{token!r} is not special"
    for role, token in roles.items():
        found = tokenizer.config.get(f"{role}_token", tokenizer.unknown if role == "unk" else None)
        yield "roles", found == token, f"{role} is {found!r}, not {token!r}"
    if template:
        frame = result.encoder.frame()
        wanted = [tokenizer.config.get(f"{r}_token") for r in template.split("_") if r != "none"]
        yield "template", frame == wanted, f"an empty text gives {frame}"
        if frame:
            yield _pair_reading(result, frame[0], template)


def _pair_reading(result: Subject, token: str, template: Template) -> Reading:
    """The second text is framed like the first, without a second `cls`, and is segment 1."""
    # A special token is the one text that every vocabulary can encode.
    texts = (token, token + token)
    first, second = result.encoder.encode(texts, template=True)
    wanted = [(i, 0) for i in first] + [(i, 1) for i in second[template == "cls_sep" :]]
    found = list(zip(*result.encoder.encode_pair(*texts), strict=True))
    return "template", found == wanted, f"a pair of texts gives the ids and segments {found}"
