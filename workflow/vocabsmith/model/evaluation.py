"""What an edit costs the model, measured on bounded samples of text that it was not fitted to."""

from pathlib import Path
from typing import Any

from vocabsmith.config.model import Evaluate
from vocabsmith.corpus.sample import Samples
from vocabsmith.jsonfiles import Json, read_json
from vocabsmith.model.files import CONFIG
from vocabsmith.model.generations import generated, prompts_for
from vocabsmith.model.loading import load_model, require_torch
from vocabsmith.model.scoring import decode_alike, excerpts_of
from vocabsmith.model.tasks import LanguageModelling, task_of
from vocabsmith.tokenizer.tokenizer import Tokenizer

_ENGLISH_TOPICS = ("objects", "truth", "naming", "exceptions", "debugger", "import", "class", "try")


def evaluate(
    source: Path,
    model: Path,
    base: Tokenizer,
    result: Tokenizer,
    settings: Evaluate,
    samples: Samples,
) -> Json:
    """Figures for the base model at `source` and the edited one at `model`, loaded in turn.

    Those of the entry's own corpus are at the top, and all others under `corpora`.
    """
    require_torch("evaluate")
    config = read_json(source / CONFIG)
    task, notes = task_of(config)(source), []
    is_causal, count = isinstance(task, LanguageModelling), settings.excerpts or task.excerpts
    excerpts = samples.each(lambda texts: excerpts_of(list(dict.fromkeys(texts)), count))
    corpora, english = excerpts.by_corpus(), english_excerpts() if is_causal else []

    def is_comparable(texts: list[str]) -> bool:
        return bool(texts) and (not is_causal or decode_alike(base, result, texts))

    measured = {name: texts for name, texts in corpora.items() if is_comparable(texts)}
    for name in (name for name in corpora if name not in measured):
        notes.append(
            f"The result loses text of {name} that the base kept, so no bits per byte are given."
            if corpora[name]
            else f"There is no held-out text of {name} to evaluate the model on."
        )
    english = english if is_comparable(english) else []
    texts = list(dict.fromkeys(text for some in (*measured.values(), english) for text in some))
    prompts = prompts_for(base, next(filter(None, corpora.values()), [])) if is_causal else []
    generations: list[Json] = [{"prompt": prompt, "chat": chat} for prompt, chat in prompts]
    responses: list[dict[str, Any]] = []
    for side, folder, tokenizer in (("base", source, base), ("result", model, result)):
        loaded = load_model(folder, like=source)
        responses.append(dict(zip(texts, task.respond(loaded, tokenizer, texts), strict=True)))
        for entry in generations:
            entry[side] = generated(loaded, tokenizer, entry["prompt"], entry["chat"])
        del loaded

    def compared(some: list[str]) -> Json:
        before, after = ([found[text] for text in some] for found in responses)
        return task.compare(some, before, after)

    figures: dict[str, Json] = {
        name: {"excerpts": len(some), "bytes": sum(len(text.encode()) for text in some)}
        | (compared(some) if name in measured else {})
        for name, some in corpora.items()
    }
    notes += (
        f"Neither model tags a word of {name}, so it shows little. Test on text with more to tag."
        for name, found in figures.items()
        if found.get("answers", {}).get("count") == 0
    )
    if few := [f"{len(t)} of {name}" for name, t in measured.items() if len(t) < count / 4]:
        notes.append(f"The model was measured on few excerpts: {', '.join(few)}, not {count}.")
    kind = "encoder-decoder" if config.get("is_encoder_decoder") else "encoder"
    facts: Json = {"kind": "causal" if is_causal else kind, "task": task.name, "notes": notes}
    facts |= figures.pop(samples.own) if samples.own else {"excerpts": 0, "bytes": 0}
    facts |= {"corpora": figures} if figures else {}
    facts |= {"english_bits_per_byte": compared(english)["bits_per_byte"]} if english else {}
    return facts | ({"generations": generations} if generations else {})


def english_excerpts() -> list[str]:
    """Prose from the running Python's reference manual."""
    from pydoc_data.topics import topics

    prose = [" ".join(topics[name].split("\n\n", 1)[-1].split()) for name in _ENGLISH_TOPICS]
    return excerpts_of(prose, len(prose))
