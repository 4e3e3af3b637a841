"""Bugs are put into exports and imports, one at a time. Each must fail a named check."""
# ruff: noqa: E501

import pytest

import vocabsmith
from helpers.bugs import put_in
from helpers.chats import chat_tokenizer
from helpers.exporting import CUT, exported, save_encoder, save_llama, write_corpus
from helpers.families import prose, small_tokenizer
from helpers.jobs import failures
from helpers.real_runtimes import need_llama_cpp
from vocabsmith.outputs.export.table import EXPORTS
from vocabsmith.tokenizer.files import save_tokenizer

MODEL = {"gguf": {"source": "llama.gguf"}}
ASKED = {
    "pieces": ("llama2", CUT, {"sentencepiece": True}),
    "unigram": ("unigram", CUT, {"sentencepiece": True}),
    "ranks": ("chat", CUT[:1], {"tiktoken": True}),
    "vocabulary": ("chat", CUT, {"gguf": True}),
    "model": ("llama", CUT, MODEL),
    "extended": ("llama", [{"extend": {"add": 20}}], MODEL),
    "template": ("llama", [{"special": {"add": ["<|done|>"], "chat_template": "{% for m in messages %}{{ m.content }}<|done|>{% endfor %}"}}], MODEL),
    "encoder": ("encoder", [*CUT, {"extend": {"add": 20}}], {"onnx": {"source": "onnx/model.onnx"}}),
}  # fmt: skip
IN_FILE = "In the GGUF file, "
# Name: what is asked for, the module, its text and what that becomes, and how a failure begins.
BUGS = {
    "merges in reverse": ("pieces", "runtimes.ranks", "-1.0 - place", "1.0 + place", "export_sentencepiece"),
    "no space in front": ("pieces", "runtimes.sentencepiece_files", "= spacing.adds_space", "= False", "export_sentencepiece"),
    "bytes as plain pieces": ("pieces", "runtimes.pieces", "return TokenType.BYTE", "return TokenType.NORMAL", "export_sentencepiece: SentencePiece cannot load"),
    "equal scores": ("unigram", "runtimes.ranks", "tokenizer.scores.get(token, 0.0)", "-1.0", "export_sentencepiece"),
    "ranks off by one": ("ranks", "runtimes.tiktoken_files", "byte_level_bytes(token): i", "byte_level_bytes(token): i + 1000", "export_tiktoken"),
    "no pattern": ("ranks", "runtimes.tiktoken_files", "pattern=_pattern(tokenizer)", r'pattern=r"\S+|\s+"', "export_tiktoken"),
    "no special tokens": ("ranks", "runtimes.tiktoken_files", "if t in tokenizer.added_tokens}", "if False}", "export_tiktoken"),
    "another pre-tokenizer": ("vocabulary", "runtimes.llama_cpp.vocabulary", 'pre_for(tokenizer) if model == "gpt2"', '"default" if model == "gpt2"', "export_gguf"),
    "control tokens as text": ("vocabulary", "runtimes.pieces", "return TokenType.CONTROL", "return TokenType.NORMAL", "export_gguf"),
    "roles left out": ("vocabulary", "runtimes.llama_cpp.program", "vocabulary.role_fields(tokenizer) | ", "", f"gguf_fields: {IN_FILE}tokenizer.ggml."),
    "no frame": ("vocabulary", "runtimes.llama_cpp.vocabulary", "role in known for", "False for", f"gguf_fields: {IN_FILE}the tokens that are put around"),
    "template left out": ("vocabulary", "runtimes.llama_cpp.program", "vocabulary.template_fields(tokenizer)", "{}", f"gguf_fields: {IN_FILE}the chat"),
    "merges lost": ("model", "runtimes.llama_cpp.vocabulary", "in tokenizer.merges]", "in tokenizer.merges[:-40]]", "export_gguf"),
    "stale ids": ("model", "runtimes.llama_cpp.editing", "else moved[i] for key", "else i for key", f"gguf_fields: {IN_FILE}tokenizer.ggml."),
    "stale size": ("model", "runtimes.llama_cpp.editing", "changes[size] = plan.rows", "pass", f"gguf_fields: {IN_FILE}llama.vocab_size"),
    "rows not moved": ("model", "runtimes.llama_cpp.tables", "rows[origins[start", "rows[np.sort(origins)[start", f"gguf_rows: {IN_FILE}"),
    "head left whole": ("model", "runtimes.llama_cpp.tables", "if t.name in SIDES else", "if t.name == EMBEDDINGS else", "gguf_loads"),
    "a layer lost": ("model", "runtimes.llama_cpp.editing", "Gguf(fields, tensors)", "Gguf(fields, tensors[:-1])", "gguf_rows: The GGUF file lacks"),
    "a layer changed": ("model", "runtimes.llama_cpp.tables", "else t for t", "else replace(t, blocks=lambda t=t: [bytes(t.nbytes)]) for t", f"gguf_rows: {IN_FILE}blk"),
    "new rows from one piece": ("extended", "runtimes.llama_cpp.tables", "else starts(row)", "else values_of(rows[plan.pieces[row][:1]], kind)", f"gguf_rows: {IN_FILE}"),
    "the old template": ("template", "runtimes.llama_cpp.editing", "is_adopted or chat_templates(base.config) != chat_templates(result.config)", "False", f"gguf_fields: {IN_FILE}the chat"),
    "a turn that never ends": ("template", "runtimes.llama_cpp.editing", "stop_ids(base, result, old_stops)", "old_stops", f"gguf_fields: {IN_FILE}'<|done|>' does not end"),
    "embeddings not moved": ("encoder", "runtimes.onnx_files", "values[origins]", "values[np.sort(origins)]", "export_onnx: In onnxruntime, surviving"),
    "embeddings cut short": ("encoder", "runtimes.onnx_files", "np.asarray(rows)", "np.asarray(rows[:-5])", "export_onnx: onnxruntime cannot"),
    "new rows of NaN": ("encoder", "runtimes.onnx_files", "rows[row] = mean", "rows[row] = np.nan", "export_onnx: New tokens"),
}  # fmt: skip
IMPORT_BUGS = {
    "sentencepiece": ("llama2", "runtimes.sentencepiece_files", "normalizer.add_dummy_prefix,", "False,"),
    "tiktoken": ("byte-level", "runtimes.tiktoken_files", '("")[1])', '("")[1])[::-1]'),
    "gguf": ("llama3", "runtimes.llama_cpp.reading", "byte_level_pipeline(patterns)", r'byte_level_pipeline([r"\S+"])'),
}  # fmt: skip


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    need_llama_cpp()
    pytest.importorskip("torch")
    from helpers.gguf_models import convert

    write_corpus(folder := tmp_path_factory.mktemp("exports"))
    save_tokenizer(chat_tokenizer(), folder / "chat")
    for family in ("llama2", "unigram"):
        save_tokenizer(small_tokenizer(family), folder / family)
    convert(save_llama(folder / "llama"), folder / "llama.gguf")
    save_encoder(folder / "encoder")
    return folder


@pytest.fixture(autouse=True)
def _inside(folder, monkeypatch):
    monkeypatch.chdir(folder)


@pytest.mark.parametrize("asked", ASKED)
def test_without_a_bug_every_check_passes(asked):
    checks = exported(*ASKED[asked])[0].checks
    assert checks and [check.detail for check in checks if not check.passed] == []


@pytest.mark.parametrize("bug", BUGS)
def test_a_bug_in_an_export(bug, monkeypatch):
    asked, module, old, new, failure = BUGS[bug]
    put_in(monkeypatch, module, old, new)
    found = failures(exported(*ASKED[asked])[0])
    assert any(line.startswith(failure) for line in found), found


@pytest.mark.parametrize("setting", IMPORT_BUGS)
def test_a_bug_in_an_import(setting, monkeypatch, tmp_path):
    family, *bug = IMPORT_BUGS[setting]
    EXPORTS[setting].write(small_tokenizer(family), tmp_path)
    file, texts = tmp_path / EXPORTS[setting].files[0], prose()[100:120]
    vocabsmith.load(file).save(tmp_path / "sound", held_out=texts)
    put_in(monkeypatch, *bug)
    with pytest.raises(vocabsmith.VocabsmithError, match="gives other ids than the base's"):
        vocabsmith.load(file).save(tmp_path / "broken", held_out=texts)
