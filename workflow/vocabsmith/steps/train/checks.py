"""Check that a trained tokenizer loses no text, and behaves as its settings say."""

import tempfile
from collections.abc import Iterator, Sequence, Set
from pathlib import Path
from unicodedata import normalize

from vocabsmith.checks.check import Check
from vocabsmith.checks.edit_checks import round_trip_check
from vocabsmith.checks.learnt_tokens import LearntTokens
from vocabsmith.checks.reloaded import ReloadedTokenizer
from vocabsmith.checks.request import Request
from vocabsmith.checks.saved_settings import SavedSettings, id_request
from vocabsmith.jsonfiles import Json
from vocabsmith.steps.step_checks import CheckTexts, StepChecks
from vocabsmith.steps.train.blank import FROM_PHRASES, FROM_WORDS
from vocabsmith.steps.train.settings import Train
from vocabsmith.steps.train.superwords import superword_figures, superword_requests
from vocabsmith.tokenizer.components import in_sequence, parts
from vocabsmith.tokenizer.encoder import WordSplitter
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.front_end import FrontEnd
from vocabsmith.tokenizer.phrases import cutting_words

# Each split cuts this text into another number of words.
_CUT_APART = "a.b.c dEf 1234567 j\u0301k\u0301l"
_SPLITS = {15: "qwen", 13: "qwen35", 12: "gpt2", 11: "gpt4", 10: "gpt4o"}
_SPLITS |= {8: "punctuation", 4: "whitespace", 1: "none"}
_DIFFERS_BY_FORM = "e\u0301 é ½"


class TrainChecks(StepChecks[Train]):
    def checks(self, texts: CheckTexts) -> Iterator[Check]:
        if self.loses_text():
            return
        if self.source is None:
            yield _round_trip_without_base(self.after, texts.all)
        else:
            yield round_trip_check(self.before, self.after, texts.all)

    def requests(self) -> Iterator[Request]:
        asked, after, result = self.settings, self.after, self.after.tokenizer
        (size,), limits = (
            asked.sizes,
            (asked.min_documents, asked.min_count, asked.max_token_length),
        )
        from_words = LearntTokens(after, self.edit.words, False, *limits)
        from_phrases = LearntTokens(after, self.edit.phrases, True, *limits)
        # Unigram also stops when no further piece would make the text likelier.
        if result.family != "Unigram" or len(result) >= size:
            yield from_words.amount("size", size, len(result))
        for reason, learnt in ((FROM_WORDS, from_words), (FROM_PHRASES, from_phrases)):
            yield from learnt.limits(token for token, why in self.reasons.items() if why == reason)
        if asked.superwords:
            yield from superword_requests(self)
        first_ids = {token: i for i, token in enumerate(asked.special_tokens or [])}
        yield id_request("special_tokens", after, first_ids)
        default = "cls_sep" if self.source is None and result.family == "WordPiece" else None
        yield from _SavedPipeline(after).requests(asked, template=asked.template or default)

    def metrics(self, texts: CheckTexts) -> Json:
        if not (self.settings.superwords and texts.held_out):
            return {}
        return {"superwords": superword_figures(self, texts.held_out)}

    def loses_text(self) -> bool:
        return not self.after.tokenizer.byte_alphabet


class _SavedPipeline(SavedSettings):
    """Adds the settings of the pipeline, told by what it does to a text."""

    @property
    def algorithm(self) -> str:
        return self.reloaded.tokenizer.family.lower()

    @property
    def alphabet(self) -> str:
        if self.reloaded.tokenizer.is_byte_level:
            return "bytes"
        return "byte_fallback" if self.reloaded.tokenizer.byte_alphabet else "characters"

    @property
    def split(self) -> str | None:
        cuts = parts(cutting_words(self.reloaded.tokenizer.pre_tokenizer))
        # Digits that are cut apart would hide how the split cuts them.
        plain = in_sequence("pretokenizers", [cut for cut in cuts if cut["type"] != "Digits"])
        return _SPLITS.get(len(WordSplitter(FrontEnd(pre_tokenizer=plain)).words(_CUT_APART)))

    @property
    def pattern(self) -> Set[str]:
        cuts = parts(self.reloaded.tokenizer.pre_tokenizer)
        return set(filter(None, (cut.get("pattern", {}).get("Regex") for cut in cuts)))

    @property
    def split_digits(self) -> bool:
        return len(self._splitter().words("123")) == 3

    @property
    def lowercase(self) -> bool:
        return self._splitter().normalize("AB") == "ab"

    @property
    def normalize(self) -> str | None:
        forms = ("NFC", "NFD", "NFKC", "NFKD")
        by_text = {normalize(form, _DIFFERS_BY_FORM): form.lower() for form in forms}  # type: ignore[arg-type]
        return by_text.get(self._splitter().normalize(_DIFFERS_BY_FORM))

    def _splitter(self) -> WordSplitter:
        return WordSplitter.without_added_tokens(self.reloaded.tokenizer.front_end)


def _round_trip_without_base(result: ReloadedTokenizer, texts: Sequence[str]) -> Check:
    """Compare the result with the same pipeline when that spells everything in bytes."""
    tokenizer = result.tokenizer
    wanted = {*tokenizer.byte_alphabet, *tokenizer.added_tokens, tokenizer.front_end.space_mark}
    wanted |= tokenizer.referenced_tokens
    with tempfile.TemporaryDirectory() as scratch:
        tokens = [*(t for t in tokenizer.tokens if t in wanted), *tokenizer.byte_alphabet]
        save_tokenizer(tokenizer.with_tokens(dict.fromkeys(tokens)), Path(scratch))
        claim = "Each text tried decodes to itself, unless the pipeline alone changes it."
        return round_trip_check(ReloadedTokenizer(Path(scratch)), result, texts, claim)
