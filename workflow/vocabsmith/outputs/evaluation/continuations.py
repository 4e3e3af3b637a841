"""Greedy continuations, for a report to show the base's beside the result's."""

from typing import Any

from vocabsmith.errors import VocabsmithError
from vocabsmith.model.loading import context_length
from vocabsmith.model.scoring import excerpts_of, start_id
from vocabsmith.tokenizer.chat import chat_templates, render_chat
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.tokenizer import Tokenizer

_QUESTION = "What is the capital of France? Answer in one sentence."
_PROMPTS = 2
_PROMPT_CHARACTERS = 80
_NEW_TOKENS = 32


def prompts_for(base: Tokenizer, excerpts: list[str]) -> list[tuple[str, bool]]:
    """Return each prompt, and whether it goes through the chat template."""
    # Ending between words keeps a prompt from splitting a token that only one side has.
    openings = [text.strip()[:_PROMPT_CHARACTERS].rsplit(None, 1)[0] for text in excerpts]
    prompts = [(text, False) for text in excerpts_of(openings, _PROMPTS)]
    return [*prompts, (_QUESTION, True)] if chat_templates(base.config) else prompts


def generated(model: Any, tokenizer: Tokenizer, prompt: str, chat: bool) -> str:
    """Return the model's greedy continuation of a prompt."""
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
