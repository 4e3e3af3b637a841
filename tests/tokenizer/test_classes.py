"""What a base could do through transformers, its result can, or the run stops."""

import json

import pytest
import transformers
from tokenizers import Tokenizer
from transformers import AutoTokenizer

import vocabsmith
from helpers.families import prose, small_tokenizer
from helpers.real_tokenizers import real_folder
from helpers.tiny_models import edit_json
from vocabsmith.checks.check import AWKWARD_TEXTS
from vocabsmith.jsonfiles import write_json
from vocabsmith.tokenizer.files import save_tokenizer

TEXTS = prose()[:10]
LANGUAGES = ["eng_Latn", "fra_Latn", "deu_Latn"]
TEMPLATE = "{% for t in tools or [] %}{{ t | tojson }}{% endfor %}{{ messages[-1].content }}</s>"
RESPONSES = {
    "start_anchor": "<s>",
    "fields": {"content": {"close": "</s>", "content": "text"}},
}


def of_class(name, folder, family="byte-level", **settings):
    """A folder as transformers itself saves it."""
    small = small_tokenizer(family)
    merges = {"merges": list(small.merges)} if small.merges else {}
    getattr(transformers, name)(vocab=dict(small.ids), **merges, **settings).save_pretrained(folder)
    return folder


def edited(base, folder):
    checks = vocabsmith.load(base).subset(TEXTS, size=450).reorder(TEXTS).save(folder)
    return AutoTokenizer.from_pretrained(folder), {check.name: check for check in checks}


def nllb(folder):
    return of_class("NllbTokenizer", folder, "fallback-split", extra_special_tokens=LANGUAGES)


def test_nllb_translates_from_the_language_asked_for(tmp_path):
    _, checks = edited(nllb(tmp_path / "base"), tmp_path / "result")
    assert "language switching" in checks["abilities"].detail
    result = AutoTokenizer.from_pretrained(
        tmp_path / "result", src_lang="fra_Latn", tgt_lang="deu_Latn"
    )
    batch = result("le chat", text_target="die Katze")
    firsts = [batch["input_ids"][0], batch["labels"][0]]
    assert result.convert_ids_to_tokens(firsts) == ["fra_Latn", "deu_Latn"]


def test_a_stale_language_frame_gives_way_to_the_classs(tmp_path):
    base = nllb(tmp_path / "base")
    edit_json(base / "tokenizer.json", post_processor=None)
    result, _ = edited(base, tmp_path / "result")
    by_file = Tokenizer.from_file(str(tmp_path / "result/tokenizer.json")).encode("")
    assert by_file.tokens == ["eng_Latn", "</s>"]
    assert type(result).__name__ == "NllbTokenizer"


def test_a_lost_class_fails_unless_the_user_accepts_that(tmp_path):
    draft = vocabsmith.load(nllb(tmp_path / "base")).subset(TEXTS, size=450, dropped="replace")
    with pytest.raises(vocabsmith.VocabsmithError, match=r"switching.*accept: \[class_kept"):
        draft.save(tmp_path / "result")
    with pytest.warns(match="NllbTokenizer would not load .* language switching"):
        draft.save(tmp_path / "result", checks={"accept": ["class_kept"]})
    config = json.loads((tmp_path / "result/tokenizer_config.json").read_text())
    assert config["tokenizer_class"] == "PreTrainedTokenizerFast"


def test_a_tokenizer_with_code_of_its_own_fails_until_the_user_accepts_that(tmp_path):
    save_tokenizer(small_tokenizer("byte-level"), base := tmp_path / "base")
    edit_json(base / "tokenizer_config.json", auto_map={"AutoTokenizer": ["own.Own", None]})
    with pytest.raises(vocabsmith.VocabsmithError, match=r"class_kept: .* code of its own"):
        vocabsmith.load(base).save(tmp_path / "result")
    with pytest.warns(match="You accepted class_kept"):
        vocabsmith.load(base).save(tmp_path / "result", checks={"accept": ["class_kept"]})


@pytest.mark.parametrize("name", ["MBartTokenizer", "MBart50Tokenizer", "NllbTokenizer"])
def test_a_reordered_translator_still_switches_languages(name, tmp_path):
    small = small_tokenizer("fallback-split" if name == "NllbTokenizer" else "unigram")
    tokens = dict.fromkeys(["<s>", "<pad>", "</s>", "<unk>", *small.tokens])
    if name == "NllbTokenizer":
        language, given = "deu_Latn", {"merges": list(small.merges)}
        given["vocab"] = {token: i for i, token in enumerate(tokens)}
    else:
        pieces = [(token, small.scores.get(token, 0.0)) for token in (*tokens, "de_DE", "en_XX")]
        language, given = "de_DE", {"vocab": pieces}
    getattr(transformers, name)(**given).save_pretrained(tmp_path / "base")
    edited(tmp_path / "base", tmp_path / "result")
    before, after = (
        AutoTokenizer.from_pretrained(tmp_path / folder, src_lang=language)
        for folder in ("base", "result")
    )
    framed = [one.convert_ids_to_tokens(one("猫")["input_ids"]) for one in (before, after)]
    assert framed[0] == framed[1] and {language, "<unk>"} <= set(framed[1])


@pytest.mark.slow
def test_whisper_keeps_its_languages_and_timestamps_or_the_step_stops(tmp_path):
    base = vocabsmith.load(real_folder("whisper"))
    said = "<|0.00|> the pizzeria<|12.34|>"
    for name, draft in {
        "cut": base.subset(TEXTS, size=3000).reorder(TEXTS),
        "trained": base.train(TEXTS, size=2500).special(rename={"<|startoflm|>": "<|own|>"}),
    }.items():
        draft.save(tmp_path / name)
        loaded = AutoTokenizer.from_pretrained(tmp_path / name, language="french", task="translate")
        ids = loaded(said)["input_ids"]
        assert loaded.convert_ids_to_tokens(ids)[1:3] == ["<|fr|>", "<|translate|>"]
        assert loaded.decode(ids, skip_special_tokens=True) == " the pizzeria"
        assert loaded.decode(ids, skip_special_tokens=True, decode_with_timestamps=True) == said
    for edit, message in (
        (lambda: base.extend(words="pizzeria"), "for a timestamp.*Use train"),
        (lambda: base.special(markers=["<laugh>"]), "for a timestamp.*Use rename"),
        (lambda: base.reorder(TEXTS, pin={"<|fr|>": 0}), "Remove that pin"),
        (lambda: base.subset(drop_tokens=["<|1.00|>"]), "the model computes with its id"),
    ):
        with pytest.raises(vocabsmith.VocabsmithError, match=message):
            edit()


def test_clips_end_of_text_stays_the_highest_id(tmp_path):
    small = small_tokenizer("byte-level")
    save_tokenizer(small.with_tokens(sorted(small.tokens, key="</s>".__eq__)), tmp_path)
    edit_json(tmp_path / "config.json", model_type="clip", text_config={"eos_token_id": 2})
    base = vocabsmith.load(tmp_path)
    assert base.reorder(["a b </s></s>"]).id_map[-1] == len(small) - 1
    with pytest.raises(vocabsmith.VocabsmithError, match="by its highest id"):
        base.extend(words="pizzeria")


PROMPT = "Qz translate the Python object:"


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("config.json", {"task_specific_params": {"a": {"prefix": PROMPT}}}),
        ("generation_config.json", {"stop_strings": [PROMPT]}),
        ("config_sentence_transformers.json", {"prompts": {"query": PROMPT}}),
        ("processor_config.json", {"chat_template": PROMPT + "{{ messages[0].content }}"}),
        ("chat_template.json", {"chat_template": PROMPT + "{{ messages[0].content }}"}),
        ("tokenizer_config.json", {"default_system_prompt": PROMPT}),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_a_fixed_prompt_keeps_its_tokens_wherever_it_is_stored(chatting, file, content, tmp_path):
    def tokens(name):
        vocabsmith.load(chatting).subset(["a b"], size=330).save(tmp_path / name)
        return Tokenizer.from_file(str(tmp_path / name / "tokenizer.json")).encode(PROMPT).tokens

    whole = Tokenizer.from_file(str(chatting / "tokenizer.json")).encode(PROMPT).tokens
    assert tokens("unprotected") != whole
    edit_json(chatting / file, **content)
    assert tokens("protected") == whole


@pytest.mark.parametrize("name", ["CohereTokenizer", "Siglip2Tokenizer"])
def test_a_classs_padding_side_is_written_out(name, tmp_path):
    save_tokenizer(small_tokenizer("byte-level"), base := tmp_path / "base")
    edit_json(base / "tokenizer.json", padding=None)
    edit_json(base / "tokenizer_config.json", tokenizer_class=name)
    edited(base, tmp_path / "result")
    generic = transformers.PreTrainedTokenizerFast.from_pretrained(tmp_path / "result")
    assert generic.padding_side == "left"


@pytest.fixture
def chatting(tmp_path):
    save_tokenizer(small_tokenizer("byte-level"), base := tmp_path / "base")
    settings = {"response_template": RESPONSES, "house_style": {"a": [1]}, "padding_side": "left"}
    edit_json(base / "tokenizer_config.json", chat_template=TEMPLATE, image_token_id=9, **settings)
    return base


def test_every_setting_without_an_id_is_carried(chatting, tmp_path):
    result, checks = edited(chatting, tmp_path / "result")
    assert result.parse_response("hello</s>", prefix="<s>")["content"] == "hello"
    assert result.init_kwargs["house_style"] == {"a": [1]}
    assert "image_token_id" not in result.init_kwargs
    assert "chat prompts" in checks["abilities"].detail


def test_an_unfamiliar_id_in_the_tokenizers_own_config_follows_once_declared(chatting, tmp_path):
    edit_json(chatting / "tokenizer_config.json", stop_ids=[300])
    with pytest.raises(vocabsmith.VocabsmithError, match=r"id_fields: \{stop_ids: true"):
        vocabsmith.load(chatting).reorder(TEXTS)
    draft = vocabsmith.load(chatting, id_fields={"stop_ids": True})
    draft = draft.subset(["a b"], size=330).reorder(TEXTS)
    draft.save(tmp_path / "result")
    (stored,) = AutoTokenizer.from_pretrained(tmp_path / "result").init_kwargs["stop_ids"]
    assert draft.id_map[stored] == 300


def lose_setting(monkeypatch, key):
    """Take a setting out of each tokenizer_config.json that is saved from now on."""

    def write_without(path, config):
        write_json(path, {name: value for name, value in config.items() if name != key})

    monkeypatch.setattr("vocabsmith.tokenizer.files.write_json", write_without)


@pytest.mark.parametrize(
    ("key", "failure"),
    [
        ("response_template", "response_template was"),
        ("padding_side", "padding_side was 'left'"),
        ("chat_template", "the prompt for user was"),
        ("eos_token", "eos_token was '</s>'"),
    ],
)
def test_a_lost_setting_fails(chatting, key, failure, monkeypatch, tmp_path):
    lose_setting(monkeypatch, key)
    with pytest.raises(vocabsmith.VocabsmithError, match=f"abilities: {failure}"):
        edited(chatting, tmp_path / "result")


def test_a_lost_language_setting_fails(monkeypatch, tmp_path):
    base = nllb(tmp_path / "base")
    edit_json(base / "tokenizer_config.json", legacy_behaviour=True)
    lose_setting(monkeypatch, "legacy_behaviour")
    with pytest.raises(vocabsmith.VocabsmithError, match="abilities: src_lang="):
        edited(base, tmp_path / "result")


def split_files(folder, **config):
    small = small_tokenizer("qwen")
    folder.mkdir()
    (folder / "vocab.json").write_text(json.dumps(small.ids))
    merges = "".join(f"{left} {right}\n" for left, right in small.merges)
    (folder / "merges.txt").write_text(f"#version: 0.2\n{merges}", encoding="utf-8")
    for name, content in config.items():
        edit_json(folder / f"{name}.json", **content)
    return folder


@pytest.mark.parametrize(
    "config",
    [
        {"tokenizer_config": {"tokenizer_class": "Qwen2Tokenizer"}},
        {"config": {"model_type": "qwen2"}},
        {"tokenizer_config": {"tokenizer_class": "RobertaTokenizer", "add_prefix_space": True}},
    ],
    ids=["named", "implied", "roberta"],
)
def test_without_tokenizer_json_the_ids_are_transformers(config, tmp_path):
    base, texts = split_files(tmp_path / "base", **config), [*AWKWARD_TEXTS, *TEXTS]
    vocabsmith.load(base).save(tmp_path / "result")
    theirs, ours = (AutoTokenizer.from_pretrained(f) for f in (base, tmp_path / "result"))
    assert ours(texts)["input_ids"] == theirs(texts)["input_ids"]


def test_files_that_name_no_class_and_are_not_like_gpt2s_are_refused(tmp_path):
    with pytest.raises(vocabsmith.VocabsmithError, match="does not say how text is split"):
        vocabsmith.load(split_files(tmp_path / "base"))


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"tokenizer_class": "BertJapaneseTokenizer"}, "splits text in Python code"),
        ({"tokenizer_class": "BertJapaneseTokenizer", "word_tokenizer_type": "mecab"}, "fugashi"),
        ({"tokenizer_class": "HomeMadeTokenizer"}, "transformers (has no class|cannot load)"),
    ],
    ids=["python", "mecab", "unknown"],
)
def test_a_split_that_no_file_can_hold_is_refused(settings, reason, tmp_path):
    (tmp_path / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n猫\n", "utf-8")
    edit_json(tmp_path / "tokenizer_config.json", **settings)
    with pytest.raises(vocabsmith.VocabsmithError, match=f"has no tokenizer.json, and .*{reason}"):
        vocabsmith.load(tmp_path)
