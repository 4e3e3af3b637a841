"""A causal model is held to how well it predicts text, and a masked one to the words it picks."""

from dataclasses import asdict
from typing import Any

import numpy as np
import regex

from vocabsmith.jsonfiles import Json
from vocabsmith.model.scoring import bits_of
from vocabsmith.outputs.evaluation.intervals import Estimate
from vocabsmith.outputs.evaluation.tasks.task import (
    WORD,
    EncoderModel,
    EncoderTask,
    Question,
    Response,
    Task,
    changed_answers,
    in_context,
)
from vocabsmith.tokenizer.tokenizer import Tokenizer

_WORDS_PER_MASK = 7


class LanguageModelling(Task):
    name, excerpts = "language modelling", 64

    def respond(self, model: Any, tokenizer: Tokenizer, questions: list[Question]) -> list[float]:
        return bits_of(model, tokenizer, [text for (text,) in questions])

    def compare(self, questions: list[Question], before: list[float], after: list[float]) -> Json:
        sizes = [len(text.encode()) for (text,) in questions]
        old, new = Estimate.of_ratio(before, sizes), Estimate.of_ratio(after, sizes)
        figures = {"base": old.value, "result": new.value}
        return {
            "bits_per_byte": figures | {"base_interval": old.interval, "interval": new.interval},
            "loss": asdict(Estimate.of_ratio(np.subtract(after, before), before)),
        }


class MaskedPrediction(EncoderTask):
    """Compares the guesses for masked words. Each word becomes one mask, however long it is."""

    name, excerpts = "masked prediction", 200

    def answer(self, reader: EncoderModel, question: Question) -> tuple[Any, dict[int, str]]:
        """Return the states, and the likeliest token's text by the start of each masked word."""
        ((ids, offsets),) = reader.encoder.encode_with_offsets(question, template=True)
        mask = reader.tokenizer.role_id("mask_token")
        if mask is None:
            return reader.states(ids), {}
        spans = [word.span() for word in _masked_words(question[0])]
        row: list[int] = []
        places: dict[int, int] = {}
        for token, (start, end) in zip(ids, offsets, strict=True):
            word = next((first for first, last in spans if first < end and start < last), None)
            if word is None:
                row.append(token)
            elif word not in places:
                places[word] = len(row)
                row.append(mask)
        states, output = reader.run(row)
        best = output[0][0].argmax(1).tolist()
        read = {word: [best[at]] for word, at in places.items() if at < len(best)}
        texts = reader.encoder.decode(list(read.values()))
        return states, {word: text.strip() for word, text in zip(read, texts, strict=True)}

    def outcome(
        self, questions: list[Question], before: list[Response], after: list[Response]
    ) -> Json:
        changes, counts, flipped = [], [], []
        for (text,), old, new in zip(questions, before, after, strict=True):
            changed = [
                (in_context(word), old.answer[at], new.answer.get(at, "(not read)"))
                for word in _masked_words(text)
                if (at := word.start()) in old.answer and old.answer[at] != new.answer.get(at)
            ]
            changes.append(len(changed))
            counts.append(len(old.answer))
            flipped += changed[:1]
        if not any(counts):
            return {}
        share = Estimate.of_share(changes, counts)
        return changed_answers("masked predictions", share, sum(counts), flipped)


def _masked_words(text: str) -> list["regex.Match[str]"]:
    words = [word for word in WORD.finditer(text) if word[0][0].isalnum()]
    return words[len(text) % min(_WORDS_PER_MASK, len(words) or 1) :: _WORDS_PER_MASK]
