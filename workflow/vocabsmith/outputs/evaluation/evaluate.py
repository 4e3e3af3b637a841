"""What an edit costs the model, measured on bounded samples of text that it was not fitted to."""

from pathlib import Path
from typing import Any

from vocabsmith.corpus.sample import Samples
from vocabsmith.jsonfiles import Json, read_json
from vocabsmith.model.files import CONFIG
from vocabsmith.model.loading import explaining_gpu_memory, load_model, require_torch
from vocabsmith.model.scoring import decode_alike, excerpts_of
from vocabsmith.outputs.evaluation.continuations import generated, prompts_for
from vocabsmith.outputs.evaluation.settings import Evaluate
from vocabsmith.outputs.evaluation.tasks import task_in, task_of, unknown_task
from vocabsmith.outputs.evaluation.tasks.language import LanguageModelling
from vocabsmith.outputs.evaluation.tasks.task import Question
from vocabsmith.tokenizer.tokenizer import Tokenizer

_ENGLISH_TOPICS = ("objects", "truth", "naming", "exceptions", "debugger", "import", "class", "try")


@explaining_gpu_memory()
def evaluate(
    source: Path,
    model: Path,
    base: Tokenizer,
    result: Tokenizer,
    settings: Evaluate,
    samples: Samples,
) -> Json:
    """Measure the base's model in `source` and the edited `model`, loading one at a time.

    The figures of the entry's own corpus are at the top, and all others under `corpora`. A corpus
    without a `loss` has an `obstacle`, which says why.
    """
    require_torch("evaluate")
    config, task = read_json(source / CONFIG), task_in(source)
    is_causal = isinstance(task, LanguageModelling)
    count = settings.excerpts or task_of(config).excerpts
    excerpts = samples.each(lambda texts: excerpts_of(list(dict.fromkeys(texts)), count))
    corpora = excerpts.by_corpus()

    def questions_on(texts: list[str]) -> list[Question]:
        is_comparable = not is_causal or decode_alike(base, result, texts)
        return task.questions(texts) if is_comparable else []

    asked = {name: questions_on(texts) for name, texts in excerpts.texts.items()}
    for name, members in samples.members.items():
        is_whole = all(asked[member] or not corpora[member] for member in members)
        asked[name] = [question for member in members for question in asked[member]] * is_whole
    english = questions_on(english_excerpts()) if is_causal else []
    questions = list(dict.fromkeys(one for some in (*asked.values(), english) for one in some))
    prompts = prompts_for(base, next(filter(None, corpora.values()), [])) if is_causal else []
    generations: list[Json] = [{"prompt": prompt, "chat": chat} for prompt, chat in prompts]
    responses: list[dict[Question, Any]] = []
    for side, folder, tokenizer in (("base", source, base), ("result", model, result)):
        loaded = load_model(folder, like=source)
        answers = task.respond(loaded, tokenizer, questions)
        responses.append(dict(zip(questions, answers, strict=True)))
        for entry in generations:
            entry[side] = generated(loaded, tokenizer, entry["prompt"], entry["chat"])
        del loaded

    def compared(some: list[Question]) -> Json:
        before, after = ([found[question] for question in some] for found in responses)
        return task.compare(some, before, after) if some else {}

    figures: dict[str, Json] = {}
    for name, texts in corpora.items():
        size = sum(len(text.encode()) for text in texts)
        found = figures[name] = {"excerpts": len(texts), "bytes": size} | compared(asked[name])
        found |= {"loses_text": True} if texts and not asked[name] else {}
        if "loss" not in found:
            found["obstacle"] = unknown_task(source) or _obstacle(name, found)
    kind = "encoder-decoder" if config.get("is_encoder_decoder") else "encoder"
    facts: Json = {"kind": "causal" if is_causal else kind, "task": task.name}
    # Under max_loss, the check says what could not be measured.
    obstacles = [found["obstacle"] for found in figures.values() if "obstacle" in found]
    facts["notes"] = obstacles * (settings.max_loss is None) + _notes(figures, count)
    facts |= figures.pop(samples.own) if samples.own else {"excerpts": 0, "bytes": 0}
    facts |= {"corpora": figures} if figures else {}
    facts |= {"english_bits_per_byte": compared(english)["bits_per_byte"]} if english else {}
    return facts | ({"generations": generations} if generations else {})


def _obstacle(corpus: str, figures: Json) -> str:
    if figures.get("loses_text"):
        return f"The result loses text of {corpus} that the base kept, so it gets no bits per byte."
    if figures["excerpts"]:
        return (
            f"The {figures['excerpts']} excerpts of {corpus} gave no answers to compare. "
            "Give it more text, or a larger holdout."
        )
    return (
        f"{corpus} has no text that the result has not seen, so the model was not measured on it. "
        "Give it more text, or set its holdout to a share above 0 or to other text."
    )


def _notes(figures: dict[str, Json], count: int) -> list[str]:
    notes = [
        f"Neither model tags a word of {name}, so it shows little. Test on text with more to tag."
        for name, found in figures.items()
        if found.get("answers", {}).get("count") == 0
    ]
    sizes = {name: found["excerpts"] for name, found in figures.items() if "loss" in found}
    if few := [f"{size} of {name}" for name, size in sizes.items() if size < count / 4]:
        notes.append(f"The model was measured on few excerpts: {', '.join(few)}, not {count}.")
    return notes


def english_excerpts() -> list[str]:
    """Return some prose from the running Python's reference manual."""
    from pydoc_data.topics import topics

    prose = [" ".join(topics[name].split("\n\n", 1)[-1].split()) for name in _ENGLISH_TOPICS]
    return excerpts_of(prose, len(prose))
