"""A small tokenizer with a chat template, and conversations for it."""

from dataclasses import replace

from helpers.families import prose, small_tokenizer
from vocabsmith.tokenizer.front_end import AddedToken

CHATML = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|stop|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)


def chat_tokenizer(family="byte-level", template=CHATML):
    base, tokens = small_tokenizer(family), ("<|start|>", "<|stop|>")
    return replace(
        base,
        tokens=(*base.tokens, *tokens),
        added=(*base.added, *map(AddedToken, tokens)),
        config={**base.config, "eos_token": "</s>", "chat_template": template},
    )


def conversations(count=40):
    """Only the user writes Russian."""
    return [
        [
            {"role": "user", "content": f"мир и солнце {number}"},
            {"role": "assistant", "content": text[:300].strip()},
        ]
        for number, text in enumerate(prose()[:count])
    ]
