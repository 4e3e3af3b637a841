"""What a model is for, and how much of that an edit leaves.

Each task's figures have a `loss`: the share that `max_loss` limits.
"""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import regex
from numpy.typing import NDArray

from vocabsmith.jsonfiles import Json, read_json
from vocabsmith.model.architecture import auto_class, generates
from vocabsmith.model.intervals import Estimate
from vocabsmith.model.loading import context_length
from vocabsmith.model.scoring import bits_of, start_id
from vocabsmith.progress import progress_bar
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.tokenizer import Tokenizer

_NEIGHBOURS, _EXCERPTS_PER_NEIGHBOUR = 10, 5
_EXAMPLES, _CONTEXT_CHARACTERS = 12, 40
_WORD = regex.compile(r"\p{Han}|[\w--\p{Han}]+|[^\w\s]", regex.VERSION1)
_UNTAGGED, _UNREAD = "O", "(not read)"


@dataclass(frozen=True)
class Task(ABC):
    source: Path
    """The base model's folder."""

    name: ClassVar[str]
    excerpts: ClassVar[int]
    """By default: enough for the interval to be useful."""

    @abstractmethod
    def respond(self, model: Any, tokenizer: Tokenizer, texts: list[str]) -> list[Any]:
        """What the model makes of each text."""

    @abstractmethod
    def compare(self, texts: list[str], before: list[Any], after: list[Any]) -> Json: ...


def task_of(config: Json) -> type[Task]:
    loader = auto_class(config)
    labels = config.get("id2label") or range(config.get("num_labels", 2))
    if generates(config) and not config.get("is_encoder_decoder"):
        return LanguageModelling
    if loader == "AutoModelForTokenClassification":
        return Tagging
    # A single score, such as a reranker's, has no answer that could change.
    has_answers = len(labels) > 1 and config.get("problem_type") != "regression"
    if loader == "AutoModelForSequenceClassification" and has_answers:
        return Classification
    return Embedding


class LanguageModelling(Task):
    name, excerpts = "language modelling", 64

    def respond(self, model: Any, tokenizer: Tokenizer, texts: list[str]) -> list[float]:
        return bits_of(model, tokenizer, texts)

    def compare(self, texts: list[str], before: list[float], after: list[float]) -> Json:
        sizes = [len(text.encode()) for text in texts]
        old, new = Estimate.of_ratio(before, sizes), Estimate.of_ratio(after, sizes)
        figures = {"base": old.value, "result": new.value}
        return {
            "bits_per_byte": figures | {"base_interval": old.interval, "interval": new.interval},
            "loss": asdict(Estimate.of_ratio(np.subtract(after, before), before)),
        }


@dataclass(frozen=True)
class _Reading:
    vector: NDArray[np.float64]
    """The pooled output, of length one."""
    answer: Any


class Embedding(Task):
    name, excerpts = "embedding", 200

    def respond(self, model: Any, tokenizer: Tokenizer, texts: list[str]) -> list[_Reading]:
        import torch

        length, position, found = context_length(model, 512), self._pooled_position(), []
        rows = Encoder.of(tokenizer).encode_with_offsets(texts, template=True)
        with torch.no_grad(), progress_bar("Evaluating", total=len(rows), unit="text") as bar:
            for text, (ids, offsets) in zip(texts, rows, strict=True):
                kept = [*ids[:-1][: length - 1], *ids[-1:]] or [start_id(tokenizer)]
                states, logits = self._run(model, torch.tensor([kept], device=model.device))
                pooled = states.double().mean(0) if position is None else states[position].double()
                vector = torch.nn.functional.normalize(pooled, dim=0).cpu().numpy()
                spans = [*offsets[:-1][: length - 1], *offsets[-1:]]
                found.append(_Reading(vector, self._answer(model.config, logits, text, spans)))
                bar.update()
        return found

    def compare(self, texts: list[str], before: list[_Reading], after: list[_Reading]) -> Json:
        old, new = (np.array([reading.vector for reading in side]) for side in (before, after))
        cosines = (old * new).sum(1).clip(-1, 1)
        mean = Estimate.of_ratio(cosines)
        similarity = {"mean": mean.value, "min": float(cosines.min()), "interval": mean.interval}
        return {"similarity": similarity, **self._outcome(texts, before, after, mean)}

    def _outcome(
        self, texts: list[str], before: list[_Reading], after: list[_Reading], mean: Estimate
    ) -> Json:
        figures = {"loss": asdict(mean.complement())}
        if count := min(_NEIGHBOURS, len(texts) // _EXCERPTS_PER_NEIGHBOUR):
            pairs = zip(_nearest(before, count), _nearest(after, count), strict=True)
            kept = Estimate.of_ratio([len(old & new) for old, new in pairs], count)
            figures["neighbours"] = {"count": count, "kept": kept.value, "interval": kept.interval}
        return figures

    def _run(self, model: Any, ids: Any) -> tuple[Any, Any]:
        """The states to pool, and the logits of a head that answers."""
        return _body(model)(input_ids=ids)[0][0], None

    def _answer(self, config: Any, logits: Any, text: str, spans: list[tuple[int, int]]) -> Any:
        return None

    def _pooled_position(self) -> int | None:
        """None for the mean state, unless sentence-transformers pools otherwise."""
        pooling = next((read_json(path) for path in self.source.glob("*_Pooling/config.json")), {})
        for mode, position in (("cls", 0), ("lasttoken", -1)):
            is_set = any(pooling.get(f"pooling_mode_{key}") for key in (mode, f"{mode}_token"))
            if is_set or pooling.get("pooling_mode") == mode:
                return position
        return None


class Classification(Embedding):
    name, excerpts = "classification", 400

    def _run(self, model: Any, ids: Any) -> tuple[Any, Any]:
        states = []
        with _body(model).register_forward_hook(lambda *call: states.append(call[2][0][0])):
            logits = model(input_ids=ids).logits[0]
        return states[0], logits

    def _answer(self, config: Any, logits: Any, text: str, spans: list[tuple[int, int]]) -> Any:
        is_multiple = config.problem_type == "multi_label_classification"
        chosen = (logits > 0).nonzero()[:, 0].tolist() if is_multiple else [int(logits.argmax())]
        return ", ".join(config.id2label[label] for label in chosen) or "(none)"

    def _outcome(
        self, texts: list[str], before: list[_Reading], after: list[_Reading], mean: Estimate
    ) -> Json:
        rows = list(zip(texts, (r.answer for r in before), (r.answer for r in after), strict=True))
        changed = Estimate.of_share([old != new for _, old, new in rows])
        flipped = sorted((row for row in rows if row[1] != row[2]), key=lambda row: len(row[0]))
        return _answers(changed, len(rows), flipped)


class Tagging(Classification):
    """An answer is a word's tag: that of its first token. Most words have none, and counting
    those would hide the damage. So only words that either model tags are counted."""

    name, excerpts = "tagging", 200

    def _answer(self, config: Any, logits: Any, text: str, spans: list[tuple[int, int]]) -> Any:
        labels = (config.id2label[label] for label in logits.argmax(1).tolist())
        tokens = [
            (*span, tag) for span, tag in zip(spans, labels, strict=False) if span[1] > span[0]
        ]
        ends, tags = [end for _, end, _ in tokens], []
        for word in _WORD.finditer(text):
            first = bisect_right(ends, word.start())
            is_read = first < len(tokens) and tokens[first][0] < word.end()
            tags.append(tokens[first][2] if is_read else _UNREAD)
        return tags

    def _outcome(
        self, texts: list[str], before: list[_Reading], after: list[_Reading], mean: Estimate
    ) -> Json:
        changes, tagged, words, flipped = [], [], [], []
        # Where no label is O, one that most words get is the one for no tag.
        labels = Counter(tag for reading in before for tag in reading.answer if tag != _UNREAD)
        usual = (
            tag for tag, n in labels.items() if n > labels.total() / 2 and not labels[_UNTAGGED]
        )
        untagged = {_UNTAGGED, _UNREAD, *usual}
        for text, old, new in zip(texts, before, after, strict=True):
            rows = list(zip(_WORD.finditer(text), old.answer, new.answer, strict=True))
            counted = [row for row in rows if not untagged >= {row[1], row[2]}]
            changed = [(_in_context(word), was, now) for word, was, now in counted if was != now]
            changes.append(len(changed))
            tagged.append(len(counted))
            words.append(max(len(rows), 1))
            flipped += changed[:1]
        of_all = Estimate.of_share(changes, words)
        changed_share = Estimate.of_share(changes, tagged) if any(tagged) else of_all
        figures = _answers(changed_share, sum(tagged), flipped)
        same = of_all.complement()
        figures["answers"]["all_words"] = {"unchanged": same.value, "interval": same.interval}
        return figures


def _body(model: Any) -> Any:
    return model.get_encoder() if model.config.is_encoder_decoder else model.base_model


def _nearest(readings: list[_Reading], count: int) -> list[set[int]]:
    vectors = np.array([reading.vector for reading in readings])
    found = []
    for own, vector in enumerate(vectors):
        distances = -(vectors @ vector)
        distances[own] = np.inf
        found.append(set(np.argsort(distances, kind="stable")[:count].tolist()))
    return found


def _answers(changed: Estimate, count: int, flipped: Sequence[tuple[str, str, str]]) -> Json:
    same = changed.complement()
    examples = [
        {"text": text, "base": old, "result": new} for text, old, new in flipped[:_EXAMPLES]
    ]
    figures = {"count": count, "unchanged": same.value, "interval": same.interval}
    return {"answers": figures | {"flipped": examples}, "loss": asdict(changed)}


def _in_context(word: "regex.Match[str]") -> str:
    text, (start, end) = word.string, word.span()
    before, after = text[:start][-_CONTEXT_CHARACTERS:], text[end:][:_CONTEXT_CHARACTERS]
    return f"{before}⟦{word[0]}⟧{after}"
