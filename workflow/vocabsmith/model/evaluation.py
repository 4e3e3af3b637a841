"""What an edit costs the model, measured on a bounded sample of held-out text."""

from pathlib import Path
from typing import Any

from vocabsmith.config.entry import Evaluate
from vocabsmith.errors import VocabsmithError
from vocabsmith.jsonfiles import Json, read_json
from vocabsmith.model.architecture import generates
from vocabsmith.model.files import CONFIG
from vocabsmith.model.loading import context_length, load_model, require_torch
from vocabsmith.model.scoring import bits_per_byte, excerpts_of, start_id
from vocabsmith.tokenizer.chat import chat_templates, render_chat
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.tokenizer import Tokenizer

_ENGLISH_TOPICS = ("objects", "truth", "naming", "exceptions", "debugger", "import", "class", "try")
_QUESTION = "What is the capital of France? Answer in one sentence."
_PROMPTS = 2
_PROMPT_CHARACTERS = 80
_NEW_TOKENS = 32


def evaluate(
    source: Path,
    model: Path,
    base: Tokenizer,
    result: Tokenizer,
    settings: Evaluate,
    held_out: list[str],
) -> Json:
    """Figures for the base model at `source` and the edited one at `model`, loaded in turn."""
    require_torch("evaluate")
    config = read_json(source / CONFIG)
    kind = "causal" if generates(config) else "encoder"
    kind = "encoder-decoder" if config.get("is_encoder_decoder") else kind
    excerpts = excerpts_of(held_out, settings.excerpts)
    size = sum(len(text.encode()) for text in excerpts)
    facts: Json = {"kind": kind, "excerpts": len(excerpts), "bytes": size, "notes": []}
    if not excerpts:
        return {**facts, "notes": ["There is no held-out text to evaluate the model on."]}
    if kind != "causal":
        before = _pooled(load_model(source), base, excerpts, source)
        after = _pooled(load_model(model, like=source), result, excerpts, source)
        cosines = (before * after).sum(1).clamp(-1, 1)
        return {**facts, "similarity": {"mean": cosines.mean().item(), "min": cosines.min().item()}}
    samples = {"bits_per_byte": excerpts, "english_bits_per_byte": english_excerpts()}
    for name, texts in list(samples.items()):
        if _decoded(base, texts) != _decoded(result, texts):
            # A model would score well for predicting "the the the".
            facts["notes"].append(
                f"The result loses text that the base kept, so no {name} is given."
            )
            del samples[name]
    generations = [{"prompt": prompt, "chat": chat} for prompt, chat in _prompts(base, excerpts)]
    for side, folder, tokenizer in (("base", source, base), ("result", model, result)):
        loaded = load_model(folder, like=source)
        for name, texts in samples.items():
            facts.setdefault(name, {})[side] = bits_per_byte(loaded, tokenizer, texts)
        for entry in generations:
            entry[side] = _generated(loaded, tokenizer, str(entry["prompt"]), bool(entry["chat"]))
        del loaded
    return {**facts, "generations": generations}


def english_excerpts() -> list[str]:
    """Prose from the running Python's reference manual."""
    from pydoc_data.topics import topics

    prose = [" ".join(topics[name].split("\n\n", 1)[-1].split()) for name in _ENGLISH_TOPICS]
    return excerpts_of(prose, len(prose))


def _decoded(tokenizer: Tokenizer, texts: list[str]) -> list[str]:
    encoder = Encoder.of(tokenizer)
    return encoder.decode(encoder.encode(texts))


def _prompts(base: Tokenizer, excerpts: list[str]) -> list[tuple[str, bool]]:
    """Each prompt, and whether it goes through the chat template."""
    # Ending between words keeps a prompt from splitting a token that only one side has.
    openings = [text.strip()[:_PROMPT_CHARACTERS].rsplit(None, 1)[0] for text in excerpts]
    prompts = [(text, False) for text in excerpts_of(openings, _PROMPTS)]
    return [*prompts, (_QUESTION, True)] if chat_templates(base.config) else prompts


def _generated(model: Any, tokenizer: Tokenizer, prompt: str, chat: bool) -> str:
    import torch

    encoder = Encoder.of(tokenizer)
    if chat:
        try:
            text = render_chat(tokenizer.config, [{"role": "user", "content": prompt}], prompt=True)
        except VocabsmithError as error:
            return f"({error})"
        ids = encoder.encode([text])[0]
    else:
        ids = [start_id(tokenizer), *encoder.encode([prompt])[0]]
    room = context_length(model, 1024)
    new_tokens = min(_NEW_TOKENS, room // 2)
    ids = ids[new_tokens - room :]
    inputs = torch.tensor([ids], device=model.device)
    output = model.generate(
        input_ids=inputs,
        attention_mask=torch.ones_like(inputs),
        max_new_tokens=new_tokens,
        do_sample=False,
        num_beams=1,
    )
    # Decoded alone, the continuation could lose its leading space.
    given, whole = encoder.decode([ids, output[0].tolist()])
    return whole[len(given) :]


def _pooled(model: Any, tokenizer: Tokenizer, texts: list[str], folder: Path) -> Any:
    """A unit vector per text: the mean state, unless sentence-transformers pools otherwise."""
    import torch

    pooling = next((read_json(path) for path in folder.glob("*_Pooling/config.json")), {})
    position = None
    if pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") == "cls":
        position = 0
    elif pooling.get("pooling_mode_lasttoken") or pooling.get("pooling_mode") == "lasttoken":
        position = -1
    body = model.get_encoder() if model.config.is_encoder_decoder else model.base_model
    length, vectors = context_length(model, 512), []
    with torch.no_grad():
        for ids in Encoder.of(tokenizer).encode(texts, template=True):
            kept = [*ids[:-1][: length - 1], *ids[-1:]] or [start_id(tokenizer)]
            states = body(input_ids=torch.tensor([kept], device=model.device))[0][0].double()
            vectors.append(states.mean(0) if position is None else states[position])
    return torch.nn.functional.normalize(torch.stack(vectors)).cpu()
