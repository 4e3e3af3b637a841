"""What stands around each document in a token file."""

import re
from collections.abc import Callable

from vocabsmith.config.corpus import Content
from vocabsmith.errors import VocabsmithError
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.tokenizer import Tokenizer


def no_end_of_text(*, is_made_here: bool = False) -> VocabsmithError:
    """Return the error for a missing eos. `is_made_here` says that the tokenizer has no base."""
    roles = "roles: {eos: <|endoftext|>}"
    fix = f"Add the step `special: {{{roles}}}`"
    if is_made_here:
        fix = f"Set `{roles}` in its train or vocab step, or add the step `special: {{{roles}}}`"
    return VocabsmithError(
        f"the tokenizer has no end-of-text token (eos) to put after each document. {fix}. "
        "A token that it has already, such as [SEP], can take the role too."
    )


def end_of_text_id(tokenizer: Tokenizer) -> int:
    if (token := tokenizer.config.get("eos_token")) not in tokenizer.ids:
        raise no_end_of_text()
    return tokenizer.ids[token]


def opening_ids(tokenizer: Tokenizer, *, bos: bool) -> list[int]:
    """Return the ids that each document has to start with."""
    if not (bos and tokenizer.post_processor):
        return []
    return Encoder.of(tokenizer).opening(tokenizer.tokens[end_of_text_id(tokenizer)])


def unframer(tokenizer: Tokenizer, content: Content) -> Callable[[str], str]:
    """Return a function that takes the tokens off a document's ends that the writer adds itself.

    A chat or a row of ids may bring its own end-of-text token, and a row of ids its template tokens
    and padding. Plain text is written as it stands.
    """
    if content == "text":
        return str
    end = tokenizer.tokens[end_of_text_id(tokenizer)]
    if content == "messages":
        # ChatML's templates write a line feed after it.
        return lambda text: cut.removesuffix(end) if (cut := text.rstrip()).endswith(end) else text
    template = Encoder.of(tokenizer).frame()
    frame = sorted({*template, end, tokenizer.config.get("pad_token", end)}, key=len, reverse=True)
    # Decoders put a space between a special token and a word, which these encoders add again.
    gap = " ?" if tokenizer.adds_leading_space or not tokenizer.byte_alphabet else ""
    before = re.compile(f"(?:(?:{'|'.join(map(re.escape, frame))}){gap})*")
    # Searching for a pattern that ends the text would take quadratic time on long padding.
    after = re.compile(f"(?:(?:{'|'.join(re.escape(token[::-1]) for token in frame)}){gap})*")
    return lambda text: after.sub("", before.sub("", text, 1)[::-1], 1)[::-1]
