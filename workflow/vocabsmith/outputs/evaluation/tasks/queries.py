"""Models that read a query beside a text. The queries are made from the excerpts' own words."""

from itertools import combinations
from typing import Any

import numpy as np

from vocabsmith.jsonfiles import Json
from vocabsmith.outputs.evaluation.intervals import Estimate
from vocabsmith.outputs.evaluation.tasks.task import (
    WORD,
    EncoderModel,
    EncoderTask,
    Question,
    Response,
    changed_answers,
    changed_whole_answers,
    phrase_of,
)

_QUERY_WORDS, _PASSAGES, _LONGEST_ANSWER = 8, 6, 30
_QUESTION_WORDS = ("What", "Who", "Where", "When")


class QuestionAnswering(EncoderTask):
    """Compares the spans that the models mark in each excerpt."""

    name, excerpts = "question answering", 200

    def questions(self, excerpts: list[str]) -> list[Question]:
        return [
            (f"{asking} {phrase_of(text, min(_QUERY_WORDS, len(WORD.findall(text)) // 2))}?", text)
            for at, text in enumerate(excerpts)
            for asking in [_QUESTION_WORDS[at % len(_QUESTION_WORDS)]]
        ]

    def answer(self, reader: EncoderModel, question: Question) -> tuple[Any, str]:
        states, output = reader.run(*reader.encoder.encode_pair(*question))
        spans = reader.fitting(reader.encoder.second_offsets(*question))
        places = [at for at, (start, end) in enumerate(spans) if end > start]
        if not places:
            return states, ""
        starts, ends = (output[f"{edge}_logits"][0, places].float() for edge in ("start", "end"))
        scores = (starts[:, None] + ends).cpu().numpy()
        firsts, lasts = np.indices(scores.shape)
        scores[(lasts < firsts) | (lasts - firsts >= _LONGEST_ANSWER)] = -np.inf
        first, last = divmod(int(scores.argmax()), len(places))
        start, end = spans[places[first]][0], spans[places[last]][1]
        # A token may be part of a word, and the answer is given in whole words.
        words = [w for w in WORD.finditer(question[1]) if w.start() < end and start < w.end()]
        return states, question[1][words[0].start() : words[-1].end()] if words else ""

    def outcome(
        self, questions: list[Question], before: list[Response], after: list[Response]
    ) -> Json:
        return changed_whole_answers("answer spans", questions, before, after)


class Reranking(EncoderTask):
    """Compares which of two passages each model scores higher."""

    name, excerpts = "ranking", 64

    def questions(self, excerpts: list[str]) -> list[Question]:
        """Pair each query with the passages that share most words with it, as a search would."""
        words = [set(WORD.findall(text.lower())) for text in excerpts]
        found = []
        for query in (phrase_of(text, _QUERY_WORDS) for text in excerpts):
            asked = set(WORD.findall(query.lower()))
            order = np.argsort([-len(asked & held) for held in words], kind="stable")
            found.append((query, *(excerpts[at] for at in order[:_PASSAGES])))
        return found

    def answer(self, reader: EncoderModel, question: Question) -> tuple[Any, Any]:
        query, *passages = question
        runs = [reader.run(*reader.encoder.encode_pair(query, passage)) for passage in passages]
        return runs[0][0], np.array([output.logits[0].tolist() for _, output in runs])

    def outcome(
        self, questions: list[Question], before: list[Response], after: list[Response]
    ) -> Json:
        changes, counts, flipped = [], [], []
        for (query, *passages), old, new in zip(questions, before, after, strict=True):
            pairs = list(combinations(range(len(passages)), 2))
            swapped = [
                (a, b) if old.answer[a, 0] > old.answer[b, 0] else (b, a)
                for a, b in pairs
                if any((old.answer[a] > old.answer[b]) != (new.answer[a] > new.answer[b]))
            ]
            changes.append(len(swapped))
            counts.append(len(pairs))
            flipped += [(query, passages[a], passages[b]) for a, b in swapped[:1]]
        if not any(counts):
            return {}
        share = Estimate.of_share(changes, counts)
        return changed_answers("ranked pairs", share, sum(counts), flipped)
