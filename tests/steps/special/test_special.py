import json
import shutil
from dataclasses import replace

import pytest
from transformers import AutoTokenizer

import vocabsmith
from helpers.families import FAMILIES, prose
from helpers.faulty_drafts import damaged, draft_of, failure, passed_off
from helpers.real_tokenizers import real_folder
from helpers.tiny_models import byte_tokenizer, edit_json, random_model, save_model

TEXTS = prose()[:8]
CHAT = (
    "{% for m in messages %}<|turn|>{{ m.role }}\n{{ m.content }}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"
)
EVERYTHING = {
    "add": ["<|turn|>", "<|end|>"],
    "markers": ["<tool_call>"],
    "rename": {"</s>": "<|stop|>"},
    "roles": {"mask": "<mask>"},
    "chat_template": CHAT,
}


@pytest.mark.parametrize("family", FAMILIES)
def test_every_setting_works_on_every_family(family, tmp_path):
    base = draft_of(family, tmp_path)
    draft = base.special(**EVERYTHING)
    draft.save(tmp_path / "result", held_out=TEXTS[:2])
    assert draft.id_map == [*range(len(base)), None, None, None, None]
    result = AutoTokenizer.from_pretrained(tmp_path / "result")
    assert (result.eos_token, result.eos_token_id, result.mask_token) == ("<|stop|>", 2, "<mask>")
    assert result("")["input_ids"] == [1, 2]
    chat = result.apply_chat_template([{"role": "user", "content": "<tool_call>"}])["input_ids"]
    tokens = [token for token in result.convert_ids_to_tokens(chat) if token.startswith("<")]
    assert [t for t in tokens if "0x" not in t and t != "<unk>"] == [
        "<|turn|>",
        "<tool_call>",
        "<|end|>",
    ]
    said = result.decode(chat, skip_special_tokens=True)
    assert "<tool_call>" in said and "<|end|>" not in said


def test_later_steps_keep_markers_and_follow_a_rename(tmp_path):
    base = draft_of("byte-level", tmp_path)
    draft = base.special(markers="<tool_call>", rename={"<s>": "</s>", "</s>": "<s>"})
    draft = draft.subset(TEXTS, size=400).reorder(TEXTS).special(rename={"<s>": "<end>"}, add="<s>")
    draft.save(tmp_path / "result")
    ids = AutoTokenizer.from_pretrained(tmp_path / "result").get_vocab()
    origins = [draft.id_map[ids[token]] for token in ("<end>", "</s>", "<s>", "<tool_call>")]
    assert origins == [2, 1, None, None]


def test_a_dropped_token_that_is_added_again_is_still_the_bases(tmp_path):
    draft_of("byte-level", tmp_path).special(markers="<call>").save(tmp_path / "first")
    base = vocabsmith.load(tmp_path / "first")
    smaller = base.subset(TEXTS, size=400)
    assert len(base) - 1 not in smaller.id_map
    assert smaller.special(markers="<call>").id_map[-1] == len(base) - 1
    assert base.special(rename={"<call>": "<a>"}).special(add="<call>").id_map[-1] is None


def test_a_template_is_set_and_a_chat_template_is_read_from_a_file(tmp_path):
    (file := tmp_path / "chat.jinja").write_bytes(CHAT.replace("\n", "\r\n").encode("utf-8-sig"))
    draft = draft_of("byte-level", tmp_path).special(
        add="<|turn|>", roles={"eos": "<|end|>"}, template="eos", chat_template=str(file)
    )
    draft.save(tmp_path / "result")
    result = AutoTokenizer.from_pretrained(tmp_path / "result")
    assert result.convert_ids_to_tokens(result("")["input_ids"]) == ["<|end|>"]
    assert result.chat_template == CHAT
    assert "</s>" in result.all_special_tokens


def test_a_rename_reaches_the_chat_template(tmp_path):
    draft = draft_of("byte-level", tmp_path).special(
        add=["<|turn|>", "<|end|>"], chat_template=CHAT
    )
    draft.save(tmp_path / "first")
    vocabsmith.load(tmp_path / "first").special(rename={"<|end|>": "<|eot|>"}).save(
        tmp_path / "next"
    )
    result = AutoTokenizer.from_pretrained(tmp_path / "next")
    assert result.chat_template == CHAT.replace("<|end|>", "<|eot|>")


def test_berts_reserved_token_keeps_its_id(tmp_path):
    draft = vocabsmith.load(real_folder("bert")).special(
        rename={"[unused1]": "[E1]"}, add="[unused2]"
    )
    draft.save(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path)("a[E1][unused2]").input_ids[2:4] == [2, 3]
    assert draft.id_map == list(range(30522))


@pytest.mark.parametrize(
    ("settings", "note"),
    [
        ({"add": "<s>"}, "'<s>' was there already, with id 1"),
        ({"roles": {"eos": "<end>"}}, "'</s>' is no longer the eos_token, but is still put around"),
        ({"chat_template": "<think>{{ messages[0].content }}"}, "writes <think> as ordinary text"),
    ],
)
def test_a_token_that_was_there_or_lost_its_role_gets_a_note(settings, note, tmp_path):
    assert note in draft_of("byte-level", tmp_path).special(**settings).notes[0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "say what to change"),
        ({"add": "in"}, "'in' is an ordinary token"),
        ({"add": "<|é|>"}, "decoder would turn"),
        ({"add": "<a>", "markers": "<a>"}, "both special and a marker"),
        ({"markers": "</s>"}, "'</s>' is the eos_token"),
        ({"rename": {"<pda>": "<a>"}}, "Did you mean '<pad>'"),
        ({"rename": {"<pad>": "<s>"}}, "'<s>' is a token already, with id 1"),
        ({"rename": {"Ġthe": "<a>"}}, "ordinary token"),
        ({"template": "cls_sep"}, "needs a cls token"),
        ({"chat_template": CHAT}, r"writes <\|turn\|>, <\|end\|>, which would be split"),
        ({"chat_template": "{{ messages[0].content"}, "does not work: unexpected end"),
        ({"chat_template": "{{ sep_token }}{{ messages[0].content }}"}, "writes sep_token"),
        ({"chat_template": "chat.jinja"}, "there is no file chat.jinja"),
    ],
)
def test_impossible_settings_are_refused(settings, message, tmp_path):
    with pytest.raises(vocabsmith.VocabsmithError, match=message):
        draft_of("byte-level", tmp_path).special(**settings)


def test_extend_sends_a_control_token_to_special(tmp_path):
    with pytest.raises(vocabsmith.VocabsmithError, match=r"special: \{markers: \['<tool_call>'\]"):
        draft_of("byte-level", tmp_path).extend(words="<tool_call>")


BASE = byte_tokenizer(TEXTS, 30)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    pytest.importorskip("torch")
    made = random_model("LlamaForCausalLM", len(BASE), pad_token_id=None)
    folder = save_model(made, BASE, tmp_path_factory.mktemp("model"))
    edit_json(folder / "tokenizer_config.json", pad_token=...)
    return folder


def test_the_model_follows(model, tmp_path):
    import torch
    from transformers import AutoModelForCausalLM

    settings = EVERYTHING | {"roles": {"pad": "[PAD]"}}
    vocabsmith.load(model).special(**settings).save(tmp_path, weights=True)
    ids = AutoTokenizer.from_pretrained(tmp_path).get_vocab()
    before, after = (AutoModelForCausalLM.from_pretrained(f) for f in (model, tmp_path))
    assert after.config.pad_token_id == after.generation_config.pad_token_id == ids["[PAD]"]
    assert after.generation_config.eos_token_id == [ids["<|stop|>"], ids["<|end|>"]]
    old, new = before.lm_head.weight, after.lm_head.weight
    assert torch.equal(new[: len(old)], old)
    pieces = AutoTokenizer.from_pretrained(model).encode("<|end|>")
    spread = (old - old.mean(0)).norm(dim=1).mean()
    for token, mean in (("<|end|>", old[pieces].mean(0)), ("[PAD]", old.mean(0))):
        assert 0.1 < (new[ids[token]] - mean).norm() / spread < 0.4
    biased = {"sequence_bias": [[[ids["<|end|>"]], 100.0]], "max_new_tokens": 5}
    assert after.generate(torch.tensor([[0]]), **biased).tolist() == [[0, ids["<|end|>"]]]


def test_a_new_eos_comes_first_and_the_old_one_still_stops(model, tmp_path):
    vocabsmith.load(model).special(roles={"eos": "<|end|>"}).save(tmp_path, weights=True)
    files = ("config.json", "generation_config.json")
    stops = [json.loads((tmp_path / file).read_text())["eos_token_id"] for file in files]
    assert stops == [len(BASE), [len(BASE), 2]]


def test_a_pad_that_only_the_tokenizer_knew_reaches_the_config(model, tmp_path):
    base = shutil.copytree(model, tmp_path / "base")
    edit_json(base / "tokenizer_config.json", pad_token="<pad>")
    vocabsmith.load(base).special(roles={"pad": "<pad>"}).save(tmp_path / "result", weights=True)
    assert json.loads((tmp_path / "result/config.json").read_text())["pad_token_id"] == 1


def test_a_pad_that_positions_count_from_can_only_be_renamed(tmp_path):
    pytest.importorskip("torch")
    base = vocabsmith.load(
        save_model(random_model("RobertaModel", len(BASE)), BASE, tmp_path / "a")
    )
    with pytest.raises(vocabsmith.VocabsmithError, match="counts positions"):
        base.special(roles={"pad": "[PAD]"})
    base.special(rename={"<pad>": "[PAD]"}).reorder(TEXTS).save(tmp_path / "b", weights=True)
    assert AutoTokenizer.from_pretrained(tmp_path / "b").pad_token_id == 1


@pytest.mark.parametrize(
    ("setting", "done"),
    [
        ("markers", {"markers": [], "add": [*EVERYTHING["add"], "<tool_call>"]}),
        ("add", {"markers": ["<tool_call>", "<|end|>"], "add": "<|turn|>"}),
        ("rename", {"rename": {}, "add": [*EVERYTHING["add"], "<|stop|>"]}),
        ("roles", {"roles": {"sep": "<mask>"}}),
        ("chat_template", {"chat_template": "{{ messages }}"}),
    ],
)
def test_a_setting_that_was_not_followed_fails(setting, done, tmp_path):
    draft = passed_off(draft_of("byte-level", tmp_path).special(**EVERYTHING | done), EVERYTHING)
    assert f"request_met: {setting} was not met" in failure(draft, tmp_path)


def with_new_tokens_first(made):
    return made.with_tokens(made.tokens[-4:] + made.tokens[:-4])


def matching_only_whole_words(made):
    return replace(made, added=tuple(replace(token, single_word=True) for token in made.added))


@pytest.mark.parametrize(
    ("check", "damage"),
    [("old_ids_stay", with_new_tokens_first), ("control_tokens", matching_only_whole_words)],
)
def test_a_damaged_result_fails(check, damage, tmp_path):
    draft = damaged(draft_of("byte-level", tmp_path).special(**EVERYTHING), damage)
    assert f" {check}: " in failure(draft, tmp_path)


def test_a_dataset_is_converted_across_a_rename(tmp_path):
    from datasets import Dataset, load_from_disk

    from vocabsmith.outputs.convert.jobs import convert_dataset

    base = draft_of("byte-level", tmp_path)
    base.special(rename={"</s>": "<|end|>"}, markers="<call>").save(result := tmp_path / "result")
    rows = AutoTokenizer.from_pretrained(tmp_path / "base")(["the<call>"])["input_ids"]
    Dataset.from_dict({"input_ids": rows}).save_to_disk(source := tmp_path / "rows")
    target, part = tmp_path / "converted", tmp_path / "part.json"
    convert_dataset(source, False, [], tmp_path / "base", result, [], target, part)
    assert [check["passed"] for check in json.loads(part.read_text())["checks"]][-1] is True
    expected = AutoTokenizer.from_pretrained(result)("the<call>")["input_ids"]
    assert load_from_disk(target)[0]["input_ids"] == expected and expected[-2:] == [len(base), 2]


def test_the_card_keeps_the_licence_and_no_path(model, tmp_path):
    from huggingface_hub import ModelCard

    base = shutil.copytree(model, tmp_path / "base")
    (base / "README.md").write_text("---\nlicense: mit\nlanguage: [fi]\nbase_model: a/b\n---\n")
    (file := tmp_path / "chat.jinja").write_text(CHAT)
    settings = EVERYTHING | {"chat_template": str(file), "markers": "<`x`>"}
    vocabsmith.load(base).special(**settings).save(tmp_path / "result", weights=True)
    card = ModelCard.load(tmp_path / "result/README.md")
    assert card.data.to_dict() == {
        "license": "mit",
        "library_name": "transformers",
        "tags": ["vocabsmith"],
    }
    assert str(tmp_path) not in card.text and '1. special: `` {"add"' in card.text
    assert "The cost to the model's quality was not measured." in card.text
