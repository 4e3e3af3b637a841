"""What every task is: the questions for a model, its answers, and how two sets of them differ.

A task's figures have a `loss`, the share that `max_loss` limits, unless nothing could be measured.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar, TypeAlias, TypeVar

import numpy as np
import regex
from numpy.typing import NDArray

from vocabsmith.jsonfiles import Json
from vocabsmith.model.loading import context_length
from vocabsmith.model.scoring import start_id
from vocabsmith.outputs.evaluation.intervals import Estimate
from vocabsmith.progress import progress_bar
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.tokenizer import Tokenizer

WORD = regex.compile(r"\p{Han}|[\w--\p{Han}]+|[^\w\s]", regex.VERSION1)
_EXAMPLES, _CONTEXT_CHARACTERS, _LONGEST_INPUT = 12, 40, 512

Question: TypeAlias = tuple[str, ...]
"""The texts of one input, such as a query and its passages."""
Item = TypeVar("Item")


@dataclass(frozen=True)
class Task(ABC):
    """One way to measure a model against its base."""

    source: Path
    """The base model's folder."""

    name: ClassVar[str]
    excerpts: ClassVar[int]
    """By default: enough for the interval to be useful."""

    def questions(self, excerpts: list[str]) -> list[Question]:
        """Return the inputs for both models. They depend on neither tokenizer."""
        return [(text,) for text in excerpts]

    @abstractmethod
    def respond(self, model: Any, tokenizer: Tokenizer, questions: list[Question]) -> list[Any]:
        """Return what the model makes of each question."""

    @abstractmethod
    def compare(self, questions: list[Question], before: list[Any], after: list[Any]) -> Json:
        """Return the figures for the base's responses and the result's."""


@dataclass(frozen=True)
class Response:
    """What an encoder makes of one question."""

    vector: NDArray[np.float64]
    """The pooled hidden state, of length one."""
    answer: Any = None


@dataclass(frozen=True)
class EncoderModel:
    """A model that reads its input whole, with its tokenizer."""

    model: Any
    tokenizer: Tokenizer
    encoder: Encoder

    def fitting(self, row: Sequence[Item]) -> list[Item]:
        """Cut a row to the model's length, but keep its end, which some heads look for."""
        return [*row[:-1][: context_length(self.model, _LONGEST_INPUT) - 1], *row[-1:]]

    def states(self, ids: Sequence[int]) -> Any:
        """Return the last hidden state of each token, without running the head."""
        return self._body(**self._inputs(ids))[0][0]

    def run(self, ids: Sequence[int], type_ids: Sequence[int] = ()) -> tuple[Any, Any]:
        """Return the last hidden state of each token, and the head's output."""
        states = []
        with self._body.register_forward_hook(lambda *call: states.append(call[2][0][0])):
            output = self.model(**self._inputs(ids, type_ids))
        return states[0], output

    @property
    def _body(self) -> Any:
        model = self.model
        return model.get_encoder() if model.config.is_encoder_decoder else model.base_model

    def _inputs(self, ids: Sequence[int], type_ids: Sequence[int] = ()) -> Json:
        import torch

        rows = {"input_ids": self.fitting(ids) or [start_id(self.tokenizer)]}
        if any(type_ids) and getattr(self.model.config, "type_vocab_size", 0) > max(type_ids):
            rows["token_type_ids"] = self.fitting(type_ids)
        return {name: torch.tensor([row], device=self.model.device) for name, row in rows.items()}


class EncoderTask(Task):
    """A task of a model that reads its input whole. Its figures also have the similarity of the
    two models' hidden states, which is never its loss."""

    def respond(
        self, model: Any, tokenizer: Tokenizer, questions: list[Question]
    ) -> list[Response]:
        import torch

        reader, found = EncoderModel(model, tokenizer, Encoder.of(tokenizer)), []
        with torch.no_grad(), progress_bar("Evaluating", total=len(questions), unit="text") as bar:
            for question in questions:
                states, answer = self.answer(reader, question)
                vector = torch.nn.functional.normalize(self.pooled(states.double()), dim=0)
                found.append(Response(vector.cpu().numpy(), answer))
                bar.update()
        return found

    def compare(
        self, questions: list[Question], before: list[Response], after: list[Response]
    ) -> Json:
        old, new = (np.array([response.vector for response in side]) for side in (before, after))
        cosines = np.nan_to_num((old * new).sum(1)).clip(-1, 1)
        mean = Estimate.of_ratio(cosines)
        similarity = {"mean": mean.value, "min": float(cosines.min()), "interval": mean.interval}
        return {"similarity": similarity, **self.outcome(questions, before, after)}

    def answer(self, reader: EncoderModel, question: Question) -> tuple[Any, Any]:
        """Return the hidden states, and what the model's user gets."""
        return reader.states(reader.encoder.encode(question, template=True)[0]), None

    def pooled(self, states: Any) -> Any:
        return states.mean(0)

    @abstractmethod
    def outcome(
        self, questions: list[Question], before: list[Response], after: list[Response]
    ) -> Json:
        """Return the task's own figures."""


class UnknownTask(Task):
    """A head that no other task fits. It has no figures, so it passes no `max_loss`."""

    name, excerpts = "unknown", 200

    def respond(self, model: Any, tokenizer: Tokenizer, questions: list[Question]) -> list[None]:
        return [None] * len(questions)

    def compare(self, questions: list[Question], before: list[None], after: list[None]) -> Json:
        return {}


def changed_answers(
    unit: str, changed: Estimate, count: int, flipped: Sequence[tuple[str, str, str]]
) -> Json:
    """Return the figures of a task with answers. `flipped` has inputs with both their answers."""
    same = changed.complement()
    examples = [
        {"text": text, "base": old, "result": new} for text, old, new in flipped[:_EXAMPLES]
    ]
    figures = {"unit": unit, "count": count, "unchanged": same.value, "interval": same.interval}
    return {"answers": figures | {"flipped": examples}, "loss": asdict(changed)}


def changed_whole_answers(
    unit: str, questions: list[Question], before: list[Response], after: list[Response]
) -> Json:
    """Return the figures of a task whose answers are either the same or not."""
    rows = [
        (" | ".join(question), old.answer, new.answer)
        for question, old, new in zip(questions, before, after, strict=True)
    ]
    flipped = sorted((row for row in rows if row[1] != row[2]), key=lambda row: len(row[0]))
    changed = Estimate.of_share([old != new for _, old, new in rows])
    return changed_answers(unit, changed, len(rows), flipped)


def phrase_of(text: str, words: int) -> str:
    """Return that many words from the middle of a text."""
    found = list(WORD.finditer(text))
    chosen = found[max(len(found) - words, 0) // 2 :][:words]
    return text[chosen[0].start() : chosen[-1].end()] if chosen else text


def in_context(word: "regex.Match[str]") -> str:
    """Return a word in brackets, with the text around it."""
    text, (start, end) = word.string, word.span()
    before, after = text[:start][-_CONTEXT_CHARACTERS:], text[end:][:_CONTEXT_CHARACTERS]
    return f"{before}⟦{word[0]}⟧{after}"
