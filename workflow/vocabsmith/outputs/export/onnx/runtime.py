"""What transformers.js can reproduce of a tokenizer.json."""

from collections.abc import Iterator

import regex

from vocabsmith.outputs.export.runtime import Caveat, Runtime, any_of
from vocabsmith.outputs.export.scored_pieces import RARE_CHARACTERS
from vocabsmith.tokenizer.components import part_types, parts
from vocabsmith.tokenizer.tokenizer import Tokenizer

_MISSING_STEPS = {"ByteLevel", "Nmt"}, {"CharDelimiterSplit", "UnicodeScripts"}


class TransformersJs(Runtime):
    name, setting = "transformers.js", "onnx"
    libraries, model_runs_in = ("onnx", "onnxruntime"), "onnxruntime"

    def obstacle(self, tokenizer: Tokenizer) -> str | None:
        stages = (tokenizer.normalizer, tokenizer.pre_tokenizer)
        for stage, missing in zip(stages, _MISSING_STEPS, strict=True):
            if found := missing.intersection(part_types(stage)):
                return f"it cannot load this tokenizer's {min(found)} step"
        if tokenizer.kind == "byte-fallback Unigram":
            return "its Unigram ignores byte tokens, so rare characters become unknown"
        stated = tokenizer.config.get("unk_token")
        if tokenizer.family == "WordLevel" and tokenizer.unknown != stated:
            return "it does not put in the replacement for a word that was dropped"
        if tokenizer.family == "BPE" and tokenizer.prefix:
            return f"its BPE has no mark such as {tokenizer.prefix} on tokens"
        cuts = parts(tokenizer.pre_tokenizer)
        if tokenizer.family == "WordLevel" and any(p["type"] == "Metaspace" for p in cuts):
            return "its Metaspace step does not split text into words"
        if any(p.get("behavior") not in (None, "Isolated", "Removed") for p in cuts):
            is_idle = not tokenizer.front_end.splits_words
            return None if is_idle else "its Split step cannot join a match to its neighbour"
        return None

    def caveats(self, tokenizer: Tokenizer) -> Iterator[Caveat]:
        steps = part_types(tokenizer.normalizer) + part_types(tokenizer.pre_tokenizer)
        where = "the invisible characters U+0085 and U+FEFF"
        yield Caveat(where, any_of("\x85\ufeff"), is_inherent=True)
        if "Precompiled" in steps:
            yield RARE_CHARACTERS
        if "Digits" in steps:
            yield Caveat("digits other than 0 to 9", regex.compile(r"(?![0-9])\p{N}").search)
        if "Whitespace" in steps:
            yield Caveat("words with letters outside ASCII", lambda text: not text.isascii())
        if whole := [token.content for token in tokenizer.added if token.single_word]:
            yield Caveat("an added token that matches only whole words", any_of(whole))
