"""What a base could do through transformers, its result can, or a note says what was lost."""

import json

import pytest
import transformers
import yaml
from tokenizers import Tokenizer
from transformers import AutoTokenizer

import vocabsmith
from bugs import put_in
from families import prose, small_tokenizer
from real_tokenizers import real_folder
from tiny_models import edit_json
from vocabsmith.checks.check import AWKWARD_TEXTS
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


def test_a_class_that_would_split_otherwise_is_left_with_a_note(tmp_path):
    draft = vocabsmith.load(nllb(tmp_path / "base"))
    with pytest.warns(match="NllbTokenizer would not load .* language switching"):
        draft.subset(TEXTS, size=450, dropped="replace").save(tmp_path / "result")
    config = json.loads((tmp_path / "result/tokenizer_config.json").read_text())
    assert config["tokenizer_class"] == "PreTrainedTokenizerFast"


def test_a_reordered_mbart_is_told_which_pins_keep_its_languages(tmp_path):
    small, first = small_tokenizer("unigram"), ["<s>", "<pad>", "</s>", "<unk>"]
    pieces = [(token, small.scores[token]) for token in dict.fromkeys([*first, *small.tokens])]
    transformers.MBartTokenizer(vocab=pieces).save_pretrained(tmp_path / "base")
    base = vocabsmith.load(tmp_path / "base")
    with pytest.warns(match="To keep the class, try") as notes:
        base.reorder(TEXTS).save(tmp_path / "moved")
    advice = next(text for note in notes if (text := str(note.message).partition(", try ")[2]))
    base.reorder(TEXTS, **yaml.safe_load(advice.rstrip("."))["reorder"]).save(tmp_path / "pinned")
    pinned = AutoTokenizer.from_pretrained(tmp_path / "pinned", src_lang="de_DE")
    assert pinned.convert_ids_to_tokens(pinned("")["input_ids"]) == ["</s>", "de_DE"]


@pytest.mark.slow
def test_whisper_keeps_its_class_only_while_its_arithmetic_holds(tmp_path):
    base = vocabsmith.load(real_folder("whisper"))
    base.subset(TEXTS, size=3000).save(tmp_path / "cut")
    cut = AutoTokenizer.from_pretrained(tmp_path / "cut", language="french", task="transcribe")
    assert cut.convert_ids_to_tokens(cut("")["input_ids"])[1:3] == ["<|fr|>", "<|transcribe|>"]
    with pytest.warns(match="WhisperTokenizer would not load"):
        base.reorder(TEXTS, pin={"<|fr|>": 0}).save(tmp_path / "moved")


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
    kept = "if not NOT_CARRIED.fullmatch(key)"
    put_in(monkeypatch, "tokenizer.roles", kept, f"{kept} and key != {key!r}")
    with pytest.raises(vocabsmith.VocabsmithError, match=f"abilities: {failure}"):
        edited(chatting, tmp_path / "result")


def test_a_lost_language_setting_fails(monkeypatch, tmp_path):
    base = nllb(tmp_path / "base")
    edit_json(base / "tokenizer_config.json", legacy_behaviour=True)
    put_in(monkeypatch, "tokenizer.roles", "(key):", "(key) and key != 'legacy_behaviour':")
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


def test_files_that_name_no_class_get_a_note(tmp_path):
    with pytest.warns(match="split as in GPT-2"):
        vocabsmith.load(split_files(tmp_path / "base")).save(tmp_path / "result")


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
