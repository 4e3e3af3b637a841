"""Exports of a tokenizer alone, as their own libraries load them, and what is refused."""

import json
import sys
from dataclasses import replace

import pytest

pytest.importorskip("gguf")
pytest.importorskip("sentencepiece")
pytest.importorskip("tiktoken")

import sentencepiece
import tiktoken
import tiktoken.load

from helpers.chats import CHATML, chat_tokenizer
from helpers.corpus_files import as_jsonl
from helpers.editing import ids_of
from helpers.exporting import CORPORA, CUT, exported, write_corpus
from helpers.families import prose, small_tokenizer
from helpers.gguf_models import fields_of
from helpers.jobs import failures, last_built, planned, report_part
from helpers.real_runtimes import need_llama_cpp
from vocabsmith.errors import VocabsmithError
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.loading import load_tokenizer

TEXTS = [*prose()[170:175], "мир 🙂 你好"]
SUBSET = CUT[:1]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    write_corpus(folder := tmp_path_factory.mktemp("exports"))
    save_tokenizer(chat_tokenizer(), folder / "byte-level")
    for family in ("llama2", "metaspace", "unigram", "wordpiece", "llama3"):
        save_tokenizer(small_tokenizer(family), folder / family)
    return folder


@pytest.fixture(autouse=True)
def _inside(folder, monkeypatch):
    monkeypatch.chdir(folder)


def result_of(base, steps, rule):
    plan = planned(CORPORA, t={"base": base, "corpus": "c", "steps": steps})
    return load_tokenizer(last_built(plan, rule) / "tokenizer")


def test_sentencepiece_encodes_and_decodes():
    part, folder = exported("llama2", CUT, {"sentencepiece": True})
    processor = sentencepiece.SentencePieceProcessor(model_file=str(folder / "tokenizer.model"))
    result = result_of("llama2", CUT, "reorder")
    assert failures(part) == [] and processor.encode(TEXTS) == ids_of(result, TEXTS)
    assert processor.decode(processor.encode(TEXTS)) == TEXTS
    assert processor.unk_id() == result.ids["<unk>"]


def test_tiktoken_encodes_and_decodes(monkeypatch, tmp_path):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))
    part, folder = exported("byte-level", SUBSET, {"tiktoken": True})
    stated, texts = json.loads((folder / "tiktoken.json").read_text()), [*TEXTS, "a<|stop|>b"]
    # tiktoken has an earlier file of the same path in its cache.
    (file := tmp_path / "ranks").write_text("YQ== 0")
    tiktoken.load.load_tiktoken_bpe(str(file))
    file.write_bytes((folder / "tokenizer.tiktoken").read_bytes())
    encoding = tiktoken.Encoding(
        "small",
        pat_str=stated["pattern"],
        special_tokens=stated["special_tokens"],
        mergeable_ranks=tiktoken.load.load_tiktoken_bpe(str(file), stated["sha256"]),
    )
    rows = encoding.encode_batch(texts, allowed_special="all")
    assert failures(part) == [] and rows == ids_of(result_of("byte-level", SUBSET, "subset"), texts)
    assert encoding.decode_batch(rows) == texts


def test_a_gguf_vocabulary_has_the_roles_and_the_template():
    need_llama_cpp()
    part, folder = exported("byte-level", CUT, {"gguf": True})
    fields = fields_of(folder / "tokenizer.gguf")
    assert [check.passed for check in part.checks] == [True, True]
    stops = [fields[f"tokenizer.ggml.{role}_token_id"] for role in ("eos", "eot")]
    assert [fields["tokenizer.ggml.tokens"][i] for i in stops] == ["</s>", "<|stop|>"]
    assert fields["tokenizer.chat_template"] == CHATML


def export_on(folder, texts, export, **entry):
    """What the export's job reports, for a corpus of these texts."""
    (folder / "own.jsonl").write_text(as_jsonl(texts))
    plan = planned({"c": {"files": "own.jsonl"}}, t={"corpus": "c", "export": export, **entry})
    return report_part(plan, "export_tokenizer")


def test_a_known_difference_passes_only_where_the_users_text_lacks_it(folder):
    texts, entry = [text[:80].strip() for text in prose()[:10]], {"base": "metaspace", "steps": CUT}
    part = export_on(folder, [*texts[:3], "a</s> b"], {"sentencepiece": True}, **entry)
    assert failures(part) == [] and "known differences: " in part.checks[0].detail
    assert part.metrics["inherited"] > 0 == part.metrics["mismatch_rate"]
    indented = [*texts[:3], f" {texts[3]}"]
    (failure,) = failures(export_on(folder, indented, {"sentencepiece": True}, **entry))
    assert "25.0% of the sampled texts. It differs on a space at the start" in failure
    assert failure.endswith("set checks: {max_mismatch_rate: 0.25}.")
    entry["checks"] = {"max_mismatch_rate": 0.25}
    part = export_on(folder, indented, {"sentencepiece": True}, **entry)
    assert failures(part) == [] and "25.0% of the sampled texts" in part.notes[0]


def test_without_a_corpus_plain_strings_stand_for_the_users_text():
    for base, passes in (("metaspace", False), ("llama2", True)):
        plan = planned({}, t={"base": base, "export": {"sentencepiece": True}})
        assert report_part(plan, "export_tokenizer").checks[0].passed is passes


def test_without_llama_cpp_text_that_may_differ_does_not_pass(folder, monkeypatch):
    monkeypatch.setenv("PATH", "")
    for text, blocks in (("a b", False), (" a b", True)):
        check = export_on(folder, [text], {"gguf": True}, base="metaspace").checks[0]
        assert (check.passed, check.blocks) == (None, blocks)


def test_the_advice_for_a_trained_tokenizer_works():
    with pytest.raises(VocabsmithError, match="train with alphabet: byte_fallback"):
        exported(None, [{"train": {"size": 600}}], {"sentencepiece": True})
    steps = [{"train": {"size": 600, "alphabet": "byte_fallback"}}]
    assert [check.passed for check in exported(None, steps, {"sentencepiece": True})[0].checks] == [
        True
    ]


@pytest.mark.parametrize("kind", ["unigram", "bpe"])
def test_a_list_of_pieces_exports(folder, kind):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(prose()[:30]),
        model_prefix=kind,
        model_type=kind,
        vocab_size=300,
        minloglevel=2,
    )
    steps = [{"vocab": {"file": f"{kind}.vocab", "split": "sentencepiece"}}]
    texts = [*prose()[40:45], " the\tﬁrst\u2003①  line\r\nof\x0bit "]
    part = export_on(folder, texts, {"sentencepiece": True}, steps=steps)
    assert failures(part) == [] and part.metrics["mismatch_rate"] == 0


def test_an_unknown_token_that_only_the_config_names(folder):
    base = small_tokenizer("llama2")
    roles, model = {"unk_token": "<unk>"}, base.model | {"unk_token": None}
    save_tokenizer(replace(base, model=model, config=base.config | roles), folder / "unnamed")
    assert [c.passed for c in exported("unnamed", CUT, {"sentencepiece": True})[0].checks] == [True]


def test_new_unigram_tokens_that_32_bits_miss_are_no_ties(folder):
    entry = {"base": "unigram", "steps": [{"extend": {"add": 200}}]}
    part = export_on(folder, [" ".join(prose()[100:130])], {"sentencepiece": True}, **entry)
    assert "only just beat their parts" in failures(part)[0]


REPLACED = [{"subset": {"size": 300, "dropped": "replace", "replacement": "the"}}]
SHORTEST = [{"subset": {"size": 500, "segmentation": "shortest"}}]
NEW_BOS = [{"special": {"roles": {"bos": "<go>"}}}]
UNIGRAM = [{"train": {"size": 600, "algorithm": "unigram"}}]


@pytest.mark.parametrize(
    ("base", "steps", "setting", "message"),
    [
        ("byte-level", CUT, "tiktoken", "order of the ids.*Remove reorder, or export as gguf"),
        ("llama2", SUBSET, "tiktoken", "no byte-fallback BPE model.*as gguf or sentencepiece"),
        ("byte-level", SUBSET, "sentencepiece", "no byte-level BPE model.*as gguf or tiktoken"),
        ("wordpiece", SUBSET, "gguf", "always uncased BERT's.*Use its tokenizer.json"),
        ("byte-level", REPLACED, "gguf", "WordLevel model.*Leave dropped and segmentation"),
        ("byte-level", SHORTEST, "gguf", "Unigram model.*Leave dropped and segmentation"),
        ("byte-level", NEW_BOS, "gguf", "the template is <s> TEXT </s>. Set template to"),
        (None, UNIGRAM, "gguf", "no byte-fallback Unigram model.*Export it as sentencepiece"),
    ],
)
def test_what_cannot_be_exact_is_refused_while_planning(base, steps, setting, message):
    entry = {"corpus": "c", "steps": steps, "export": {setting: True}}
    with pytest.raises(VocabsmithError, match=f"tokenizers.t.export.{setting}: .*{message}"):
        planned(CORPORA, t=entry | ({"base": base} if base else {}))


def test_an_earlier_entrys_reorder_counts_too():
    first = {"base": "byte-level", "corpus": "c", "steps": CUT}
    with pytest.raises(VocabsmithError, match="order of the ids"):
        planned(CORPORA, first=first, t={"base": "first", "export": {"tiktoken": True}})


def test_a_missing_library_is_an_early_error(monkeypatch):
    monkeypatch.setitem(sys.modules, "tiktoken", None)
    with pytest.raises(VocabsmithError, match=r'needs tiktoken.*pip install "\.\[export\]"'):
        planned(CORPORA, t={"base": "byte-level", "export": {"tiktoken": True}})
