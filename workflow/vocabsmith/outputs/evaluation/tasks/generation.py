"""An encoder-decoder is held to the text that it writes."""

from dataclasses import dataclass, replace
from difflib import SequenceMatcher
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
)
from vocabsmith.progress import progress_bar
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.tokenizer import Tokenizer

_NEW_TOKENS, _BATCH = 48, 16


@dataclass(frozen=True)
class _Written:
    text: str
    is_cut_off: bool


class Generation(EncoderTask):
    """Compares what the models write for each excerpt, after each prefix in the config.

    T5 has prefixes such as "summarize: ". The one under which most words change gives the figures.
    """

    name, excerpts = "generation", 32

    def questions(self, excerpts: list[str]) -> list[Question]:
        config = read_json(self.source / CONFIG)
        uses = [config, *(config.get("task_specific_params") or {}).values()]
        prefixes = {use["prefix"] for use in uses if isinstance(use, dict) and use.get("prefix")}
        return [(text, prefix) for prefix in sorted(prefixes) or [""] for text in excerpts]

    def respond(
        self, model: Any, tokenizer: Tokenizer, questions: list[Question]
    ) -> list[Response]:
        prompts = [prefix + text for text, prefix in questions]
        read = super().respond(model, tokenizer, [(prompt,) for prompt in prompts])
        reader, written = EncoderModel(model, tokenizer, Encoder.of(tokenizer)), []
        with progress_bar("Generating", total=len(prompts), unit="text") as bar:
            for at in range(0, len(prompts), _BATCH):
                written += _generate(reader, batch := prompts[at : at + _BATCH])
                bar.update(len(batch))
        return [replace(one, answer=text) for one, text in zip(read, written, strict=True)]

    def outcome(
        self, questions: list[Question], before: list[Response], after: list[Response]
    ) -> Json:
        shares: dict[str, list[tuple[float, str, str, str]]] = {}
        for (text, prefix), old, new in zip(questions, before, after, strict=True):
            if old.answer.text or new.answer.text:
                row = prefix + text, old.answer.text, new.answer.text
                shares.setdefault(prefix, []).append((_changed(old.answer, new.answer), *row))
        if not shares:
            return {}
        means = {prefix: sum(row[0] for row in rows) / len(rows) for prefix, rows in shares.items()}
        rows = sorted(shares[worst := max(means, key=means.__getitem__)], reverse=True)
        changed = Estimate.of_share([row[0] for row in rows])
        flipped = [row[1:] for row in rows if row[0]]
        figures = changed_answers("generated words", changed, len(rows), flipped)
        figures["answers"] |= {"prefix": worst, "changed_by_prefix": means} if worst else {}
        return figures


def _generate(reader: EncoderModel, prompts: list[str]) -> list[_Written]:
    import torch

    model, encoder = reader.model, reader.encoder
    rows = [reader.fitting(ids) for ids in encoder.encode(prompts, template=True)]
    width, padding = max(map(len, rows)), reader.tokenizer.role_id("pad_token") or 0
    ids = [row + [padding] * (width - len(row)) for row in rows]
    mask = [[int(at < len(row)) for at in range(width)] for row in rows]
    output = model.generate(
        input_ids=torch.tensor(ids, device=model.device),
        attention_mask=torch.tensor(mask, device=model.device),
        max_new_tokens=_NEW_TOKENS,
        min_length=0,
        forced_eos_token_id=None,
        do_sample=False,
        num_beams=1,
        num_return_sequences=1,
    ).tolist()
    ends = model.generation_config.eos_token_id
    stops = set(ends if isinstance(ends, list) else [ends])
    return [
        _Written(text.strip(), stops.isdisjoint(row[1:]))
        for text, row in zip(encoder.decode(output, specials=False), output, strict=True)
    ]


def _changed(old: _Written, new: _Written) -> float:
    """Return the share of the two texts' words that do not line up."""
    sides = [WORD.findall(one.text) for one in (old, new)]
    # A limit in tokens cuts two tokenizers' texts at different words, and perhaps inside one.
    cuts = [len(words) - 1 for words, one in zip(sides, (old, new), strict=True) if one.is_cut_off]
    first, second = (words[: max(min(cuts), 1) if cuts else None] for words in sides)
    return 1 - SequenceMatcher(None, first, second, autojunk=False).ratio()
