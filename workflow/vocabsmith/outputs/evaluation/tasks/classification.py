"""A classifier is held to its label for each text, and a tagger to its label for each word."""

from bisect import bisect_right
from collections import Counter
from typing import Any

from vocabsmith.jsonfiles import Json, read_json
from vocabsmith.model.files import CONFIG
from vocabsmith.outputs.evaluation.intervals import Estimate
from vocabsmith.outputs.evaluation.tasks.task import (
    WORD,
    EncoderModel,
    EncoderTask,
    Question,
    Response,
    changed_answers,
    changed_whole_answers,
    in_context,
    phrase_of,
)

_UNTAGGED, _UNREAD = "O", "(not read)"
_HYPOTHESIS_WORDS = 10


class Classification(EncoderTask):
    name, excerpts = "classification", 400

    def questions(self, excerpts: list[str]) -> list[Question]:
        """Give an entailment model a hypothesis too: from the same text or another, in turn."""
        labels = read_json(self.source / CONFIG).get("id2label") or {}
        if not any("entail" in str(label).lower() for label in labels.values()):
            return super().questions(excerpts)
        return [
            (text, phrase_of(excerpts[at - at % 2], _HYPOTHESIS_WORDS))
            for at, text in enumerate(excerpts)
        ]

    def answer(self, reader: EncoderModel, question: Question) -> tuple[Any, str]:
        encoder, config = reader.encoder, reader.model.config
        is_pair = len(question) > 1
        rows = (
            encoder.encode_pair(*question) if is_pair else encoder.encode(question, template=True)
        )
        states, output = reader.run(*rows)
        logits, is_multiple = output.logits[0], config.problem_type == "multi_label_classification"
        chosen = (logits > 0).nonzero()[:, 0].tolist() if is_multiple else [int(logits.argmax())]
        return states, ", ".join(config.id2label[label] for label in chosen) or "(none)"

    def outcome(
        self, questions: list[Question], before: list[Response], after: list[Response]
    ) -> Json:
        return changed_whole_answers("answers", questions, before, after)


class Tagging(EncoderTask):
    """Compares each word's tag, which is that of its first token.

    Most words have none, and counting those would hide the damage. So only words that either model
    tags are counted.
    """

    name, excerpts = "tagging", 200

    def answer(self, reader: EncoderModel, question: Question) -> tuple[Any, list[str]]:
        ((ids, offsets),) = reader.encoder.encode_with_offsets(question, template=True)
        states, output = reader.run(ids)
        labels = map(reader.model.config.id2label.get, output.logits[0].argmax(1).tolist())
        spans = zip(reader.fitting(offsets), labels, strict=False)
        tokens = [(start, end, str(tag)) for (start, end), tag in spans if end > start]
        ends, tags = [end for _, end, _ in tokens], []
        for word in WORD.finditer(question[0]):
            first = bisect_right(ends, word.start())
            is_read = first < len(tokens) and tokens[first][0] < word.end()
            tags.append(tokens[first][2] if is_read else _UNREAD)
        return states, tags

    def outcome(
        self, questions: list[Question], before: list[Response], after: list[Response]
    ) -> Json:
        changes, tagged, words, flipped = [], [], [], []
        # Where no label is O, one that most words get is the one for no tag.
        labels = Counter(tag for response in before for tag in response.answer if tag != _UNREAD)
        usual = (
            tag for tag, n in labels.items() if n > labels.total() / 2 and not labels[_UNTAGGED]
        )
        untagged = {_UNTAGGED, _UNREAD, *usual}
        for (text,), old, new in zip(questions, before, after, strict=True):
            rows = list(zip(WORD.finditer(text), old.answer, new.answer, strict=True))
            counted = [row for row in rows if not untagged >= {row[1], row[2]}]
            changed = [(in_context(word), was, now) for word, was, now in counted if was != now]
            changes.append(len(changed))
            tagged.append(len(counted))
            words.append(max(len(rows), 1))
            flipped += changed[:1]
        of_all = Estimate.of_share(changes, words)
        changed_share = Estimate.of_share(changes, tagged) if any(tagged) else of_all
        figures = changed_answers("tags", changed_share, sum(tagged), flipped)
        same = of_all.complement()
        figures["answers"]["all_words"] = {"unchanged": same.value, "interval": same.interval}
        return figures
