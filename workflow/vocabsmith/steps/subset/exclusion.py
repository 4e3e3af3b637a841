"""The tokens that go whatever their count."""

import regex

from vocabsmith.steps.constraints import find_tokens
from vocabsmith.steps.subset.settings import Subset
from vocabsmith.tokenizer.merge_tree import MergeTree
from vocabsmith.tokenizer.spelling import is_placeholder
from vocabsmith.tokenizer.tokenizer import Tokenizer

_MOST_NAMED = 20


def banned_tokens(tokenizer: Tokenizer, settings: Subset, tree: MergeTree) -> set[str]:
    """Return `drop_tokens`, all that is built from them, and the placeholders of unused ids."""
    banned = set(find_tokens(tokenizer, settings.drop_tokens, "subset.drop_tokens"))
    for token in sorted(tokenizer.tokens, key=len) if banned else ():
        if not banned.isdisjoint(tree.parts(token)):
            banned.add(token)
    return banned | set(filter(is_placeholder, tokenizer.tokens))


def dependant_notes(tokenizer: Tokenizer, settings: Subset, tree: MergeTree) -> list[str]:
    """Name the tokens that go because they are built from one in `drop_tokens`."""
    if not (named := set(find_tokens(tokenizer, settings.drop_tokens, "subset.drop_tokens"))):
        return []
    banned = banned_tokens(tokenizer, settings, tree) - named
    gone = [token for token in tokenizer.tokens if token in banned and not is_placeholder(token)]
    listed = ", ".join(repr(tokenizer.readable(token)[:50]) for token in gone[:_MOST_NAMED])
    more = f" and {len(gone) - _MOST_NAMED:,} more" * (len(gone) > _MOST_NAMED)
    return [f"These went too, as they are built from drop_tokens: {listed}{more}."] * bool(gone)


def foreign_tokens(tokenizer: Tokenizer, scripts: list[str], tree: MergeTree) -> set[str]:
    """Return the tokens with a letter of another script. Digits, marks and emoji belong to all."""
    if not scripts:
        return set()
    allowed = "".join(rf"\p{{scx={script}}}" for script in [*scripts, "Common", "Inherited"])
    foreign = regex.compile(rf"[^{allowed}\p{{Script=Common}}\p{{Script=Inherited}}]")
    native = regex.compile("[" + "".join(rf"\p{{scx={script}}}" for script in scripts) + "]")
    fragments: dict[str, bool] = {}
    wanted: list[str] = []
    for token in tokenizer.tokens:
        # The w of </w> is no letter of the text.
        data = tokenizer.token_bytes(token.removesuffix(tokenizer.suffix))
        text = data.decode(errors="ignore")
        if len(text.encode()) < len(data) > 1:
            fragments[token] = bool(native.search(text)) and not foreign.search(text)
        elif not foreign.search(text):
            wanted.append(token)
    # Part of a character has no script. It stays if it helps to spell the wanted ones.
    wanted += [token for token, has_native_text in fragments.items() if has_native_text]
    wanted += _native_fragments(tokenizer, list(fragments), native)
    return set(tokenizer.tokens) - set(tree.with_ancestors(wanted))


def _native_fragments(
    tokenizer: Tokenizer, fragments: list[str], native: "regex.Pattern[str]"
) -> list[str]:
    """Return the parts of characters that can start a character of the wanted scripts."""
    characters = native.findall("".join(map(chr, range(0x80, 0xD800))))
    starts = {encoded[:n] for encoded in map(str.encode, characters) for n in (1, 2)}
    return [t for t in fragments if tokenizer.token_bytes(t).removeprefix(b" ") in starts]
