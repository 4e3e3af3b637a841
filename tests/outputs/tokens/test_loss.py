"""`loss`: just the chosen turns are learnt, under templates of every shape."""

from itertools import groupby, pairwise
from pathlib import Path

import numpy as np
import pytest
from datasets import load_from_disk
from transformers import AutoTokenizer

from helpers.chats import CHATML, chat_tokenizer, conversations
from helpers.jobs import failures, report_part
from helpers.token_files import (
    ALL,
    TEXTS,
    corpus,
    notes,
    plan_for,
    rows,
    written,
)
from vocabsmith.errors import VocabsmithError
from vocabsmith.outputs.tokens import stream
from vocabsmith.tokenizer.files import save_tokenizer

pytestmark = pytest.mark.usefixtures("beside_a_base")

ASSISTANT = ALL | {"loss": "assistant"}
CALL = {"type": "function", "function": {"name": "sum", "arguments": {"a": 1}}}
CHAT = [
    {"role": "system", "content": "Be brief"},
    {"role": "user", "content": "the same"},
    {"role": "assistant", "content": "the same"},
    {"role": "user", "content": "Say <|stop|> now"},
    {"role": "assistant", "content": "мир <|stop|>!"},
]
WITH_TOOL = [
    {"role": "user", "content": "Add"},
    {"role": "assistant", "content": "", "tool_calls": [CALL], "reasoning_content": "Hm"},
    {"role": "tool", "content": "two"},
    {"role": "assistant", "content": "Two"},
]
CALLING = {"role": "assistant", "content": "Wait ", "tool_calls": [CALL]}
EACH = "{%% for m in messages %%}%s{%% endfor %%}"
PROMPT = "{%% if add_generation_prompt %%}%s{%% endif %%}"
CALLS = (
    "{% for c in m.tool_calls or [] %}[{{ c.function.name }}{{ c.function.arguments }}]{% endfor %}"
)
HEADER = "<|start|>{{ m.role }}\n"
OPEN = PROMPT % "<|start|>assistant\n"
ANSWER = "{%% if m.role == 'assistant' %%}%s{%% else %%}%s{%% endif %%}"
TEMPLATES = {
    "chatml": (CHATML, CHAT, ["the same<|stop|>", "мир <|stop|>!<|stop|>"]),
    "no header, as Llama 2": (
        EACH % (ANSWER % (" {{ m.content }} </s>", "[INST] {{ m.content }} [/INST]")),
        CHAT,
        [" the same </s>", " мир <|stop|>! </s>"],
    ),
    "the system's text moves to the last question, as Mistral": (
        "{% for m in messages[1:] %}"
        + ANSWER
        % (
            " {{ m.content }}</s>",
            "<|start|>{{ messages[0].content if loop.revindex <= 2 }}{{ m.content }}<|stop|>",
        )
        + "{% endfor %}",
        CHAT,
        [" the same</s>", " мир <|stop|>!</s>"],
    ),
    "no token ends a turn": (
        EACH % "{{ m.role }}: {{ m.content }}\n\n" + PROMPT % "assistant:",
        CHAT,
        [" the same\n\n", " мир <|stop|>!\n\n</s>"],
    ),
    "only the last answer reasons, as Qwen 3": (
        EACH
        % (
            HEADER
            + "{{ '<think></think>' if loop.last and m.role == 'assistant' }}"
            + "{{ m.content }}<|stop|>\n"
        )
        + OPEN,
        CHAT,
        ["the same<|stop|>", "<think></think>мир <|stop|>!<|stop|>"],
    ),
    "an empty tag stands for no reasoning, as Nemotron": (
        EACH
        % (
            HEADER
            + "{{ '<r>' + m.reasoning_content if m.reasoning_content }}</r>"
            + "{{ m.content }}<|stop|>"
        )
        + PROMPT % "<|start|>assistant\n<r>",
        [WITH_TOOL[0], WITH_TOOL[-1] | {"reasoning_content": "Hm"}],
        ["<r>Hm</r>Two<|stop|>"],
    ),
    "two tokens end a turn, as Command R7B": (
        EACH % (HEADER + "{{ m.content }}<|stop|></s>") + "<|start|>assistant{{ '\\n' }}",
        CHAT[:3],
        ["the same<|stop|></s>"],
    ),
    "a tool answers within the turn, as Gemma 4": (
        EACH
        % (
            "{% if m.role == 'tool' %}{{ m.content if loop.previtem.tool_calls }}<|start|>"
            + "{% else %}{{ '<|start|>' + m.role if loop.first or loop.previtem.role != 'tool' }}"
            + "{{ m.content }}"
            + CALLS
            + "{{ '</s>' if m.tool_calls else '<|stop|>' }}{% endif %}"
        )
        + PROMPT % "<|start|>assistant",
        [WITH_TOOL[0], {"role": "assistant", "tool_calls": [CALL]}, *WITH_TOOL[2:]],
        ["[sum{'a': 1}]</s>", "Two<|stop|>"],
    ),
    "the prompt skips the reasoning, and a call's text follows the tool's, as large Gemma 4": (
        EACH
        % (
            "{% if m.role == 'tool' %}{% if loop.previtem.tool_calls %}"
            + "{{ m.content }}<|start|>{{ loop.previtem.content }}{% endif %}"
            + "{% else %}{{ '<|start|>' + m.role if loop.first or loop.previtem.role != 'tool' }}"
            + CALLS
            + "{{ '</s>' if m.tool_calls else m.content + '<|stop|>' }}{% endif %}"
        )
        + PROMPT % "<|start|>assistant<r>none</r>",
        [WITH_TOOL[0], CALLING, *WITH_TOOL[2:]],
        ["[sum{'a': 1}]</s>", "Wait Two<|stop|>"],
    ),
    "the next header follows a call's text at once": (
        EACH
        % (
            "{% if m.role == 'tool' %}{% if loop.previtem.tool_calls %}"
            + "{{ m.content }}<|stop|>{{ loop.previtem.content }}{% endif %}{% else %}"
            + HEADER
            + CALLS
            + "{{ '</s>' if m.tool_calls else m.content + '<|stop|>' }}{% endif %}"
        )
        + OPEN,
        [WITH_TOOL[0], CALLING, *WITH_TOOL[2:]],
        ["[sum{'a': 1}]</s>", "Wait ", "Two<|stop|>"],
    ),
    "an answer without weight": (
        CHATML,
        [*CHAT[:4], CHAT[4] | {"weight": 0}],
        ["the same<|stop|>"],
    ),
    "a call ends otherwise, as Llama 3": (
        EACH
        % (
            HEADER
            + "{{ m.reasoning_content }}{{ m.content }}"
            + CALLS
            + "{{ '</s>' if m.tool_calls else '<|stop|>' }}"
        )
        + OPEN,
        WITH_TOOL,
        ["Hm[sum{'a': 1}]</s>", "Two<|stop|>"],
    ),
    "a tool's answer needs its call, as gpt-oss": (
        EACH
        % (
            "{{ raise_exception('no call') if m.role == 'tool' and not loop.previtem.tool_calls }}"
            + HEADER
            + "{{ m.reasoning_content }}{{ m.content }}"
            + CALLS
            + "<|stop|>"
        )
        + OPEN,
        WITH_TOOL,
        ["Hm[sum{'a': 1}]<|stop|>", "Two<|stop|>"],
    ),
}


def chats(rows):
    return {"c": corpus("c", rows, "messages", holdout=0, control_tokens="text")}


def learnt(folder, row=0):
    """The text of each run of learnt tokens."""
    found, tokenizer = (
        load_from_disk(folder / "dataset")["train"][row],
        AutoTokenizer.from_pretrained("base"),
    )
    runs = groupby(found["labels"], lambda label: label != -100)
    return [tokenizer.decode(list(run)) for is_learnt, run in runs if is_learnt]


@pytest.mark.parametrize("name", TEMPLATES)
def test_each_answer_is_learnt_with_its_end_and_the_ids_stay(name):
    template, chat, expected = TEMPLATES[name]
    save_tokenizer(chat_tokenizer(template=template), Path("base"))
    folder = written(plan_for(chats([chat]), ASSISTANT))
    assert learnt(folder) == expected
    assert rows(folder) == rows(written(plan_for(chats([chat]))))
    labels = np.array(load_from_disk(folder / "dataset")["train"][0]["labels"])
    for mask in ("train.mask", "megatron/train.mask"):
        assert np.fromfile(folder / mask, np.uint8).tolist() == (labels != -100).tolist()


@pytest.mark.parametrize("family", ["byte-level", "llama3", "llama2", "metaspace"])
def test_the_mask_is_that_of_transformers_for_a_template_with_generation_marks(family):
    said = "{{ m.content }}<|stop|>"
    body = ANSWER % ("{% generation %}" + said + "{% endgeneration %}", said)
    save_tokenizer(
        chat_tokenizer(family, EACH % (HEADER[:-1] + "{{ '\\n' }}" + body) + OPEN), Path("base")
    )
    many = [first + second for first, second in pairwise(conversations(12))]
    found = load_from_disk(written(plan_for(chats(many), ASSISTANT)) / "dataset")["train"]
    tokenizer = AutoTokenizer.from_pretrained("base")
    for chat, row in zip(many, found, strict=True):
        theirs = tokenizer.apply_chat_template(chat, return_assistant_tokens_mask=True)
        pairs = zip(theirs["input_ids"], theirs["assistant_masks"], strict=True)
        assert row["labels"] == [-100, *(one if mask else -100 for one, mask in pairs), -100]


def test_other_roles_can_be_learnt():
    folder = written(plan_for(chats([CHAT]), {"loss": ["human"]}))
    assert learnt(folder) == ["the same<|stop|>", "Say <|stop|> now<|stop|>"]


def test_masks_follow_their_documents_and_the_same_chats_are_held_out():
    corpora = {"chats": corpus("chats", conversations(60), "messages", holdout=0.2, shard_mb=0.004)}
    corpora |= {"plain": corpus("plain", TEXTS, holdout=0), "c": {"mix": {"chats": 1, "plain": 1}}}
    settings = ALL | {"shuffle": 0, "shard_tokens": 2000, "length": 700, "pack": "whole"}
    folder = written(plan_for(corpora, settings | {"loss": "assistant"}))
    assert rows(folder) == rows(written(plan_for(corpora, settings)))
    ids, mask = (
        np.concatenate([np.fromfile(file, kind) for file in sorted(folder.glob(f"train*.{end}"))])
        for end, kind in (("bin", "<u2"), ("mask", np.uint8))
    )
    text = AutoTokenizer.from_pretrained("base").decode(ids[mask == 1])
    assert "солнце" not in text and "<|start|>" not in text and all(one in text for one in TEXTS)


@pytest.mark.parametrize(
    ("template", "chat", "message"),
    [
        (EACH % "{{ m.content }}" * 2, CHAT, r"line 1 has message 3 \(assistant\)"),
        (
            EACH % "{{ m.content }}",
            [{"role": r, "content": c} for r, c in (("user", " th"), ("assistant", "e"))],
            "the token ' the' is partly",
        ),
        (CHATML, CHAT[:2], "no chat of c has a turn of assistant"),
        (
            CHATML.replace("m.content", "m.content ~ m.tool_responses"),
            [CHAT[1], CHAT[2] | {"tool_responses": "one"}],
            "has message 2",
        ),
    ],
)
def test_a_mask_that_cannot_be_exact_or_is_empty_stops_the_run(template, chat, message):
    save_tokenizer(chat_tokenizer(template=template), Path("base"))
    with pytest.raises(VocabsmithError, match=message):
        written(plan_for(chats([chat]), ASSISTANT))


def test_chats_that_teach_nothing_are_named():
    assert "some chats have no turn" in notes(plan_for(chats([CHAT, CHAT[:2]]), ASSISTANT))


def test_loss_on_plain_text_is_refused_while_planning():
    with pytest.raises(VocabsmithError, match="loss needs chat messages"):
        plan_for({"c": corpus("c", TEXTS)}, ASSISTANT)


@pytest.mark.parametrize("damage", [lambda mask: np.roll(mask, 1), lambda mask: mask | 1])
def test_a_wrong_mask_fails(monkeypatch, damage):
    real = stream.IdStream.masks
    monkeypatch.setattr(stream.IdStream, "masks", lambda self: map(damage, real(self)))
    (failure,) = failures(report_part(plan_for(chats(conversations()), ASSISTANT), "check_tokens"))
    assert failure.startswith("loss_masks")
