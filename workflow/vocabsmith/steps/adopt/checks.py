"""Checks that a result is the adopted tokenizer, and that its tokens found the right rows."""

from collections.abc import Iterator, Sequence

from vocabsmith.checks.check import Check, check_texts
from vocabsmith.checks.reloaded import ReloadedTokenizer
from vocabsmith.steps.adopt.settings import Adopt
from vocabsmith.steps.adopt.step import MODEL_SETTINGS
from vocabsmith.steps.step_checks import CheckTexts, StepChecks
from vocabsmith.tokenizer.id_map import NO_ID, base_ids

_TOKENS_TRIED = 5000


class AdoptChecks(StepChecks[Adopt]):
    def checks(self, texts: CheckTexts) -> Iterator[Check]:
        assert self.edit.adopted is not None
        yield _same_ids_check(self.edit.adopted, self.after, texts.all)
        yield _counterparts_check(self.before, self.after)

    def loses_text(self) -> bool:
        return not self.after.tokenizer.byte_alphabet

    def changed_settings(self) -> set[str]:
        return set(MODEL_SETTINGS)


def _same_ids_check(
    adopted: ReloadedTokenizer, result: ReloadedTokenizer, texts: Sequence[str]
) -> Check:
    if adopted.saved.spec != result.saved.spec:
        return Check.failure("same_ids", 1, "tokenizer.json is not the adopted tokenizer's.")

    def failures(some: Sequence[str]) -> list[bool]:
        rows = (side.encoder.encode(some, template=True) for side in (adopted, result))
        return [theirs != ours for theirs, ours in zip(*rows, strict=True)]

    claim = "tokenizer.json is the adopted one's, and each text gets that one's ids."
    return check_texts("same_ids", texts, failures, claim, "get other ids than in the adopted one.")


def _counterparts_check(before: ReloadedTokenizer, after: ReloadedTokenizer) -> Check:
    """Check that matched tokens decode alike, and that no match was missed.

    The two real decoders are the judges, not the code that matched the tokens.
    """
    name, base, result = "counterparts", before.tokenizer, after.tokenizer
    origins = base_ids(base, result).tolist()
    for role in ("eos_token", "bos_token", "pad_token", "unk_token", "mask_token"):
        token, old = result.config.get(role), base.config.get(role)
        if token and old:
            rivals = {base.config.get(key) for key, held in result.config.items() if held == token}
            if origins[result.ids[token]] not in [base.ids[t] for t in rivals if t]:
                return Check.failure(
                    name, 1, f"The {role} does not take the row of {old!r}.", token
                )
    ordinary = [i for i, token in enumerate(result.tokens) if token not in result.added_tokens]
    some = ordinary[:: len(ordinary) // _TOKENS_TRIED + 1]
    matched = [i for i in some if origins[i] != NO_ID]
    ours, theirs = _texts(after, matched), _texts(before, [origins[i] for i in matched])
    is_exact = all(one.is_byte_level or one.front_end.space_mark for one in (base, result))
    is_exact &= all(one.decoder and not one.suffix for one in (base, result))
    for token_id, new, old in zip(matched, ours, theirs, strict=True):
        is_text = "\ufffd" not in new + old
        if is_text and (new != old if is_exact else _bare(new) != _bare(old)):
            detail = f"{new!r} takes the row of {old!r}."
            return Check.failure(name, len(some), detail, result.tokens[token_id])
    known = set(
        _texts(before, [i for i, t in enumerate(base.tokens) if t not in base.added_tokens])
    )
    unmatched = [i for i in some if origins[i] == NO_ID and is_exact]
    for text in _texts(after, unmatched):
        if text.strip().isalpha() and text in known:
            return Check.failure(
                name, len(some), f"{text!r} has a row in the base, but is new.", text
            )
    claim = "Each sampled token that takes a row decodes as that row's token did, and roles match."
    return Check.success(name, len(some), claim)


def _texts(reloaded: ReloadedTokenizer, ids: list[int]) -> list[str]:
    """Decode each token after another one, since decoders drop the space that starts a text."""
    lead = reloaded.ids(["a"])[0]
    start, *texts = reloaded.encoder.decode([lead, *([*lead, token_id] for token_id in ids)])
    return [text.removeprefix(start) for text in texts]


def _bare(text: str) -> str:
    """Strip the marks that a family leaves where it has no decoder, or keeps no spaces."""
    word = text.strip().removesuffix("</w>").strip()
    return word.removeprefix("##").strip("▁Ġ ") or word
