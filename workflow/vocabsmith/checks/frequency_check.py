"""Check the published frequencies, on evidence that no counting job had a part in."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from vocabsmith.checks.check import Check
from vocabsmith.corpus.sample import TrainingEvidence
from vocabsmith.counting.word_files import in_slices
from vocabsmith.counting.words import added_counts, word_table
from vocabsmith.tokenizer.components import parts
from vocabsmith.tokenizer.control_tokens import QUOTE, DocumentEncoder
from vocabsmith.tokenizer.encoder import Encoder, WordSplitter
from vocabsmith.tokenizer.tokenizer import Tokenizer

_NAME = "frequencies"


def frequency_check(
    table: Path,
    result: Tokenizer,
    words: pa.Table,
    corpora: Sequence[TrainingEvidence],
    weights: Sequence[float] | None,
) -> Check:
    """Compare the table with some training documents, and with the size of the whole text.

    `words` is what the counts were made from, and `weights` are those of a mix.
    """
    if any(corpus.is_ids for corpus in corpora):
        return Check.not_run(_NAME, "the corpus is token ids, which its text need not encode to.")
    texts = [text for corpus in corpora for text in corpus.texts]
    published = pa.ipc.open_file(str(table)).read_all().to_pydict()
    if tuple(published["token"]) != result.tokens:
        return Check.failure(_NAME, len(texts), "The table's tokens are not the tokenizer's.")
    encoder = DocumentEncoder(result, Encoder.of(result))
    rows = (encoder.encode(text, as_text=one.as_text) for one in corpora for text in one.texts)
    for token_id, least in Counter(chain(*rows)).most_common():
        if (count := published["count"][token_id]) < least:
            token = result.readable_at(token_id)
            detail = (
                f"The table counts {token!r} {count:,} times, but {len(texts):,} of the training "
                f"documents alone have it {least:,} times."
            )
            return Check.failure(_NAME, len(texts), detail, token)
    factors = zip(corpora, weights or [1], strict=True)
    read = sum(corpus.nonspace_bytes * weight for corpus, weight in factors)
    kept = _share_in_words(result, [text.replace(QUOTE, "") for text in texts])
    share = _nonspace_bytes(words, result) / read if read else 1
    # A normalizer, a pre-tokenizer that removes text and a mix's rounding all blur the figure.
    removes = any(part.get("behavior") == "Removed" for part in parts(result.pre_tokenizer))
    is_exact = kept == 1 and not (result.normalizer or removes or weights)
    detail = f"the counted words hold {share:.1%} of the training text, spaces aside."
    if not (0.99 <= share <= 1.01 if is_exact else share >= min(kept, 1) / 3):
        return Check.failure(_NAME, len(texts), f"Text was skipped or repeated: {detail}")
    claim = f"Each count is at least the token's in {len(texts):,} sampled documents, and {detail}"
    return Check.success(_NAME, len(texts) + 1, claim)


def _share_in_words(result: Tokenizer, texts: list[str]) -> float:
    """Return the share of the texts that is in their words, going by the real front end."""
    found, added = WordSplitter(result.front_end).split_groups([texts])[0]
    whole = sum(byte > 32 for text in texts for byte in text.encode())
    return _nonspace_bytes(word_table(Counter(found), Counter(added)), result) / (whole or 1)


def _nonspace_bytes(words: pa.Table, result: Tokenizer) -> int:
    """Return how many bytes of text the counted words stand for, whitespace aside."""
    mark = result.front_end.space_mark or " "
    # In a byte-level word each character is one byte, and Ā to Ġ are the bytes 0 to 32.
    spaces = "[Ā-Ġ]" if result.is_byte_level else rf"[\x00-\x20\x{{{ord(mark):x}}}]"
    total = 0
    for batch in in_slices(words):
        length = pc.utf8_length if result.is_byte_level else pc.binary_length
        sizes = length(pc.replace_substring_regex(batch["word"], spaces, "")).to_numpy()
        total += int((sizes * batch["count"].to_numpy())[~batch["added"].to_numpy(False)].sum())
    added = added_counts(words).items()
    return total + sum(sum(byte > 32 for byte in token.encode()) * n for token, n in added)
