"""`turns`: only some roles of a chat are counted."""

from collections import Counter
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
from transformers import PreTrainedTokenizerFast

from helpers.chats import CHATML, chat_tokenizer, conversations
from helpers.corpus_files import as_jsonl, saved, texts_in
from helpers.editing import oracle
from helpers.jobs import last_built, planned
from helpers.real_tokenizers import real_tokenizer
from vocabsmith.corpus.documents import ReadLog
from vocabsmith.errors import VocabsmithError
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.files import save_tokenizer


def chat(*said):
    roles = {"s": "system", "u": "user", "a": "assistant"}
    return [{"role": roles[text[0]], "content": text[2:]} for text in said]


CHAT = chat("s Be brief.", "u Rain?", "a No.", "u Snow?", "a Yes.")
EACH = "{% for m in messages %}BODY{% endfor %}"
PROMPT = "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
TEMPLATES = {
    "ChatML": CHATML,
    "no prompt": CHATML.removesuffix(PROMPT),
    "always a prompt": CHATML.removesuffix(PROMPT) + "<|start|>assistant\n",
    "an end after all": CHATML + "{% if not add_generation_prompt %}</s>{% endif %}",
    "a prompt that starts the reasoning": CHATML.replace("assistant\n", "assistant\n<think>"),
    "the system's text in the last message": EACH.replace(
        "BODY",
        "{% if m.role == 'user' %}[{{ messages[0].content if loop.last }}{{ m.content }}]"
        "{% elif m.role == 'assistant' %}{{ m.content }}<|stop|>{% endif %}",
    ),
}


def counted(folder, messages, template=CHATML, turns="assistant", **options):
    path = saved(folder, "a.jsonl", as_jsonl([{"text": "whole", "messages": messages}]))
    return texts_in(path, base=chat_tokenizer(template=template), turns=turns, **options)


@pytest.mark.parametrize("template", TEMPLATES)
def test_answers_and_the_tokens_that_end_them(tmp_path, template):
    assert counted(tmp_path, CHAT, TEMPLATES[template]) == ["No.<|stop|>Yes.<|stop|>"]


def test_reasoning_that_later_prompts_drop_and_tool_calls(tmp_path):
    said = "(m.content if loop.last else m.content.split('|')[-1]) ~ m.tool_calls | default('')"
    messages = chat("u Rain?", "a Hm|No.", "u Sure?")
    messages.append({"role": "assistant", "content": None, "tool_calls": ["look"]})
    found = counted(tmp_path, messages, CHATML.replace("m.content", said))
    assert found == ["Hm|No.<|stop|>['look']<|stop|>"]


def test_a_template_that_always_drops_reasoning_needs_leave_to(tmp_path):
    template = CHATML.replace("m.content", "m.content.split('|')[-1]")
    messages = chat("u Rain|?", "a Let me think it over|No.")
    with pytest.raises(VocabsmithError, match=r"`may_omit: \[assistant\.content\]`"):
        counted(tmp_path, messages, template)
    assert counted(tmp_path, messages, template, may_omit="assistant.content") == ["No.<|stop|>"]


def test_other_roles_are_plain_text_and_sharegpts_names_work(tmp_path):
    assert counted(tmp_path, CHAT, turns=["user", "system"]) == ["Be brief.\nRain?\nSnow?"]
    sharegpt = [{"from": "gpt", "value": "Hello."}, {"from": "human", "value": "Hi."}]
    assert counted(tmp_path, sharegpt, turns=["gpt", "human"]) == ["Hello.<|stop|>Hi."]
    typed = [{"role": "Assistant ", "content": "Hello."}, {"from": "GPT", "value": "Hi."}]
    assert counted(tmp_path, typed) == ["Hello.<|stop|>Hi.<|stop|>"]


@pytest.mark.parametrize("family", ["byte-level", "llama2", "metaspace"])
def test_the_ids_are_those_under_transformers_assistant_mask(tmp_path, family):
    template = EACH.replace(
        "BODY",
        "{% if m.role == 'assistant' %}:{% generation %} {{ m.content }}<|stop|>{% endgeneration %}"
        "{% else %}<|start|>{{ m.content }}{% endif %}",
    )
    base = chat_tokenizer(family, template + "{{ ':' if add_generation_prompt }}")
    theirs = PreTrainedTokenizerFast(tokenizer_object=oracle(base), **base.config)
    chats = conversations(10)
    path = saved(tmp_path, "a.jsonl", as_jsonl({"messages": one} for one in chats))
    found = Encoder.of(base).encode(texts_in(path, base=base, turns="assistant"))
    for ids, messages in zip(found, chats, strict=True):
        whole = theirs.apply_chat_template(messages, return_assistant_tokens_mask=True)
        assert ids == np.compress(whole["assistant_masks"], whole["input_ids"]).tolist()


def test_turns_are_cut_from_a_published_template(tmp_path):
    path = saved(tmp_path, "a.jsonl", as_jsonl([{"messages": CHAT[1:]}]))
    found = texts_in(path, base=real_tokenizer("smollm2"), turns="assistant")
    assert found == ["No.<|im_end|>Yes.<|im_end|>"]


def test_a_role_that_the_chats_lack_is_named(tmp_path):
    with pytest.raises(VocabsmithError, match=r"a\.jsonl: .*role 'bot'.* are 'assistant', 'sys"):
        counted(tmp_path, CHAT, turns="bot")
    for turns in (["tool"], ["bot", "user"]):
        counted(tmp_path, CHAT, turns=turns, log=(log := ReadLog()))
        assert f"no message has the role '{turns[0]}'" in log.notes[0]


def test_only_chats_have_turns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path, "a.txt", "Plain text.")
    for corpus in ({"files": "a.txt"}, {"files": "a.txt", "content": "text"}):
        with pytest.raises(VocabsmithError, match=r"turns`? applies only to chat messages"):
            planned(
                {"c": {**corpus, "turns": "user"}},
                t={"corpus": "c", "steps": [{"train": {"size": 300}}]},
            )


def test_counts_are_of_the_turns_and_token_files_of_whole_chats(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_tokenizer(base := chat_tokenizer(), Path("base"))
    chats, encode = conversations(), Encoder.of(base).encode
    saved(tmp_path, "c.jsonl", as_jsonl({"messages": one} for one in chats))
    corpora = {"c": {"files": "c.jsonl", "turns": "assistant", "holdout": 0}}
    plan = planned(corpora, t={"base": "base", "corpus": "c", "tokenize": {"formats": "bin"}})
    counts = np.load(last_built(plan, "count_tokens") / "frequencies.npy")
    answers = Counter(chain(*encode([f"{one[1]['content']}<|stop|>" for one in chats])))
    assert {i: count for i, count in enumerate(counts) if count} == answers
    written = np.fromfile(last_built(plan, "write_tokens") / "tokens/train.bin", np.uint16)
    assert (written == base.ids["<|start|>"]).sum() == 2 * len(chats)
