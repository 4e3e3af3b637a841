"""Check that a trained tokenizer loses no text, and behaves as its settings say."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from vocabsmith.checks.check import Check
from vocabsmith.checks.edit_checks import round_trip_check
from vocabsmith.checks.fairness import fair_requests
from vocabsmith.checks.learnt_tokens import LearntTokens
from vocabsmith.checks.reloaded import ReloadedTokenizer
from vocabsmith.checks.request import Request
from vocabsmith.checks.saved_settings import control_settings, id_request, setting_requests
from vocabsmith.jsonfiles import Json
from vocabsmith.steps.step_checks import CheckTexts, StepChecks
from vocabsmith.steps.train.blank import FROM_PHRASES, FROM_WORDS, reserved_names
from vocabsmith.steps.train.settings import Train
from vocabsmith.steps.train.superwords import superword_figures, superword_requests
from vocabsmith.tokenizer.components import in_sequence, parts
from vocabsmith.tokenizer.encoder import WordSplitter
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.front_end import FrontEnd
from vocabsmith.tokenizer.phrases import cutting_words
from vocabsmith.tokenizer.tokenizer import Tokenizer

# Each split cuts this text into another number of words.
_CUT_APART = "a.b.c dEf 1234567 j\u0301k\u0301l"
_SPLITS = {15: "qwen", 13: "qwen35", 12: "gpt2", 11: "gpt4", 10: "gpt4o"}
_SPLITS |= {8: "punctuation", 4: "whitespace", 1: "none"}
# Each normal form makes something else of this one.
_DIFFERS_BY_FORM = "e\u0301 \u00e9 ½"
_FORMS = {"\u00e9 \u00e9 ½": "nfc", "\u00e9 \u00e9 1\u20442": "nfkc"}
_FORMS |= {"e\u0301 e\u0301 ½": "nfd", "e\u0301 e\u0301 1\u20442": "nfkd"}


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
        (size,), edit = asked.sizes, self.edit
        from_words = LearntTokens(after, asked, edit.words)
        from_phrases = LearntTokens(after, asked, edit.phrases, are_phrases=True)
        # Unigram also stops when no further piece would make the text likelier.
        if result.family != "Unigram" or len(result) >= size:
            yield from_words.amount("size", size, len(result))
        for reason, source in ((FROM_WORDS, from_words), (FROM_PHRASES, from_phrases)):
            yield from source.limits(token for token, why in self.reasons.items() if why == reason)
        learnt = [t for t in result.tokens if self.reasons.get(t) in (FROM_WORDS, FROM_PHRASES)]
        yield from from_words.by_document([t for t in learnt if self.reasons[t] == FROM_WORDS])
        if edit.members:
            yield from fair_requests(
                from_phrases if edit.phrases else from_words, edit.members, learnt
            )
        if asked.superwords:
            yield from superword_requests(self)
        spare = dict.fromkeys(reserved_names(asked), "special")
        yield Request("reserved", "{!r}", spare, dict.fromkeys(result.special_tokens, "special"))
        first_ids = {token: i for i, token in enumerate(asked.special_tokens or [])}
        yield id_request("special_tokens", after, first_ids)
        default = "cls_sep" if self.source is None and result.family == "WordPiece" else None
        wanted = dict(asked, template=asked.template or default, split=asked.named_split)
        shown = control_settings(after) | _pipeline_settings(result)
        yield from setting_requests(wanted, shown)

    def metrics(self, texts: CheckTexts) -> Json:
        if not (self.settings.superwords and texts.held_out):
            return {}
        return {"superwords": superword_figures(self, texts.held_out)}

    def loses_text(self) -> bool:
        return not self.after.tokenizer.byte_alphabet


def _pipeline_settings(tokenizer: Tokenizer) -> Json:
    """Describe a pipeline by what it does to text, under the names of `train`'s settings."""
    splitter = WordSplitter.without_added_tokens(tokenizer.front_end)
    own = parts(tokenizer.pre_tokenizer)
    # Digits that are cut apart would hide how the split cuts them.
    cuts = [cut for cut in parts(cutting_words(tokenizer.pre_tokenizer)) if cut["type"] != "Digits"]
    plain = WordSplitter(FrontEnd(pre_tokenizer=in_sequence("pretokenizers", cuts)))
    alphabet = "byte_fallback" if tokenizer.byte_alphabet else "characters"
    return {
        "algorithm": tokenizer.family.lower(),
        "alphabet": "bytes" if tokenizer.is_byte_level else alphabet,
        "split": _SPLITS.get(len(plain.words(_CUT_APART))),
        "pattern": {cut.get("pattern", {}).get("Regex", "") for cut in own},
        "split_digits": len(splitter.words("123")) == 3,
        "lowercase": splitter.normalize("AB") == "ab",
        "normalize": _FORMS.get(splitter.normalize(_DIFFERS_BY_FORM)),
    }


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
