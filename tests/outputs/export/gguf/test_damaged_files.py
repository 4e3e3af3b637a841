"""A GGUF file is damaged once it is written. Each kind of damage has to fail a named check."""

from dataclasses import replace
from pathlib import Path

import pytest

pytest.importorskip("gguf")

from helpers.chats import CHATML
from helpers.exporting import CUT, assert_fails, damage_exports, exported
from vocabsmith.outputs.export.gguf import jobs
from vocabsmith.outputs.export.gguf.gguf_file import Gguf, field
from vocabsmith.outputs.export.gguf.tensors import EMBEDDINGS, HEAD
from vocabsmith.outputs.export.gguf.vocabulary import GGML, PRE, TEMPLATE, TYPES

pytestmark = pytest.mark.usefixtures("models")

DONE = "{% for m in messages %}{{ m.content }}<|done|>{% endfor %}"
STEPS = {
    "cut": CUT,
    "extended": [{"extend": {"add": 20}}],
    "template": [{"special": {"add": ["<|done|>"], "chat_template": DONE}}],
}
MODEL = {"gguf": {"source": "base.gguf"}}
FIELDS, ROWS = (f"{check}: In the GGUF file, " for check in ("gguf_fields", "gguf_rows"))


def source():
    return Gguf.read(Path("base.gguf"), "it")


def setting(key, change):
    return lambda file: replace(file, fields=file.fields | {key: field(change(file.get(key)))})


def keeping(wanted):
    return lambda file: replace(file, fields={k: v for k, v in file.fields.items() if wanted(k)})


def restoring(ending):
    """Give the fields with this ending the values that the source has."""

    def damage(file):
        old = {key: held for key, held in source().fields.items() if key.endswith(ending)}
        return replace(file, fields=keeping(lambda k: not k.endswith(ending))(file).fields | old)

    return damage


def with_tensor(name, change):
    def damage(file):
        return replace(file, tensors=[change(t) if t.name == name else t for t in file.tensors])

    return damage


def with_rows(name, change):
    return with_tensor(name, lambda t: replace(t, blocks=lambda: [change(t.rows()).tobytes()]))


def source_tensor(tensor):
    return next(one for one in source().tensors if one.name == tensor.name)


def rewrite(path, damage):
    damage(Gguf.read(path, "it")).write(damaged := path.with_suffix(".damaged"))
    damaged.replace(path)


OF_A_VOCABULARY = {
    "another pre-tokenizer": (setting(PRE, lambda _: "default"), "export_gguf"),
    "control tokens as text": (setting(TYPES, lambda types: [1] * len(types)), "export_gguf"),
    "no roles": (keeping(lambda key: not key.endswith("_token_id")), FIELDS + GGML),
    "no frame": (keeping(lambda key: ".add_" not in key), f"{FIELDS}the tokens that are put"),
    "no template": (keeping(lambda key: key != TEMPLATE), f"{FIELDS}the chat"),
}
LAYER = "blk.0.attn_q.weight"
OF_A_MODEL = {
    "merges lost": ("cut", setting(f"{GGML}merges", lambda merges: merges[:-40]), "export_gguf"),
    "stale ids": ("cut", restoring("_token_id"), FIELDS + GGML),
    "stale size": ("cut", restoring(".vocab_size"), f"{FIELDS}llama.vocab_size"),
    "rows out of order": ("cut", with_rows(EMBEDDINGS, lambda r: r[::-1]), ROWS + EMBEDDINGS),
    "head left whole": ("cut", with_tensor(HEAD, source_tensor), "gguf_loads"),
    "a layer lost": (
        "cut",
        lambda file: replace(file, tensors=file.tensors[:-1]),
        "gguf_rows: The GGUF file lacks",
    ),
    "a layer changed": ("cut", with_rows(LAYER, lambda rows: rows * 0), ROWS + LAYER),
    "a new row that is another's": (
        "extended",
        with_rows(EMBEDDINGS, lambda rows: rows[[*range(len(rows) - 1), 40]]),
        f"{ROWS}{EMBEDDINGS} has a wrong row for the new token",
    ),
    "the old template": ("template", setting(TEMPLATE, lambda _: CHATML), f"{FIELDS}the chat"),
    "a turn that never ends": ("template", restoring("_token_id"), f"{FIELDS}'<|done|>' does not"),
}


@pytest.mark.parametrize("steps", STEPS)
def test_an_undamaged_model_passes(steps):
    assert [check.passed for check in exported("base", STEPS[steps], MODEL)[0].checks] == [True] * 4


@pytest.mark.parametrize("case", OF_A_VOCABULARY)
def test_a_damaged_vocabulary_fails(case, monkeypatch):
    damage, failure = OF_A_VOCABULARY[case]
    damage_exports(monkeypatch, "gguf", lambda path: rewrite(path, damage))
    assert_fails(exported("byte-level", CUT, {"gguf": True})[0], failure)


@pytest.mark.parametrize("case", OF_A_MODEL)
def test_a_damaged_model_fails(case, monkeypatch):
    (steps, damage, failure), edit = OF_A_MODEL[case], jobs.edit

    def damaging(*arguments):
        figures = edit(*arguments)
        rewrite(arguments[-2], damage)
        return figures

    monkeypatch.setattr(jobs, "edit", damaging)
    assert_fails(exported("base", STEPS[steps], MODEL)[0], failure)
