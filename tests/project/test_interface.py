"""The Python names, and the commands that need no run."""

import json
import pickle
from pathlib import Path

import pytest
from transformers import AutoTokenizer

import vocabsmith
from helpers.families import prose
from helpers.runs import Project
from helpers.tiny_models import byte_tokenizer, edit_json, random_model, save_model
from vocabsmith.checks.check import Check
from vocabsmith.steps import assessment


def test_a_chain_of_edits(tmp_path):
    texts = prose()[:30]
    vocabsmith.train(texts, size=600).save(tmp_path / "base")
    draft = vocabsmith.load(tmp_path / "base").subset(texts, size=400).extend(words=["zebra"])
    draft = draft.reorder(texts)
    checks = draft.save(tmp_path / "edited", held_out=prose()[30:33])
    assert {"round_trip", "same_tokens", "words_are_tokens"} <= {c.name for c in checks if c.passed}
    base, edited = (AutoTokenizer.from_pretrained(tmp_path / name) for name in ("base", "edited"))
    tokens = edited.convert_ids_to_tokens(list(range(len(draft))))
    assert draft.id_map == [base.get_vocab().get(token) for token in tokens]
    assert edited.tokenize(" zebra") == ["Ġzebra"]


def test_a_list_and_a_corpus_file(tmp_path):
    (tmp_path / "list.txt").write_text("a\nb\nc\n")
    (tmp_path / "text.csv").write_text("id;text\n1;c c c b\n2;b a\n")
    vocabsmith.vocab(tmp_path / "list.txt").reorder(tmp_path / "text.csv").save(tmp_path / "out")
    assert AutoTokenizer.from_pretrained(tmp_path / "out").encode("c b a") == [0, 1, 2]


def test_weights(tmp_path):
    pytest.importorskip("torch")
    base = byte_tokenizer(prose()[:5], 50)
    save_model(random_model("GPT2LMHeadModel", len(base)), base, tmp_path / "base")
    draft = vocabsmith.load(tmp_path / "base").train(prose()[5:9], size=280)
    edit_json(tmp_path / "base/config.json", cursor_id=300)
    with pytest.raises(vocabsmith.VocabsmithError, match=r"id_fields: \{cursor_id: true"):
        draft.save(tmp_path / "out", weights=True)
    with pytest.raises(vocabsmith.VocabsmithError, match="Did you mean 'cursor_id'"):
        vocabsmith.load(tmp_path / "base", id_fields={"cursor": True})
    draft = vocabsmith.load(tmp_path / "base", id_fields={"cursor_id": True})
    draft = draft.subset(["a b"], size=280)
    checks = {check.name: check.passed for check in draft.save(tmp_path / "out", weights=True)}
    assert draft.id_map[json.loads((tmp_path / "out/config.json").read_text())["cursor_id"]] == 300
    assert (
        checks["logits"]
        and json.loads((tmp_path / "out/config.json").read_text())["vocab_size"] == 280
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda draft: draft.subset(["a"], sise=3), "Did you mean 'size'"),
        (lambda draft: draft.subset(size=280), "Pass it texts"),
        (lambda draft: draft.subset(["a"], size=[280, 290]), "one size per call"),
        (lambda draft: draft.reorder("a text"), "not one string"),
        (lambda draft: draft.reorder(iter([])), "used up"),
        (lambda draft: draft.train(["a"], size=280), "Put it first"),
        (lambda draft: draft.save(Path(__file__).parent), "exists already"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(vocabsmith.VocabsmithError, match=message):
        call(vocabsmith.train(prose()[:3], size=300))


def test_nothing_is_saved_if_a_check_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(
        assessment, "reload_check", lambda *_: Check.failure("reload", 1, "Broken.")
    )
    with pytest.raises(vocabsmith.VocabsmithError, match="reload: Broken"):
        vocabsmith.train(prose()[:3], size=300).save(tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_init_overwrites_nothing_and_run_reads_a_config_saved_by_windows(tmp_path):
    project, text = (
        Project(tmp_path),
        "tokenizers: {café: {steps: [{vocab: {file: config/music.txt}}]}}",
    )
    config = project.write("config/config.yaml", text.encode("utf-16"))
    assert "kept" in project.vocabsmith("init")
    assert config.read_text("utf-16") == text and (tmp_path / "profiles/slurm/config.yaml").exists()
    shown = project.vocabsmith("run", "--dry-run")
    assert "café" in shown and "trained" not in shown
    target = ["--configfile", "config/config.yaml", "--", "results/café/tokenizer"]
    assert "published_folder" in project.vocabsmith("run", "--dry-run", *target)
    project.write("loop.yaml", "tokenizers: &a {t: *a}")
    assert "no end" in project.vocabsmith("run", "--configfile", "loop.yaml", succeeds=False)


def test_a_config_mistake_stops_snakemake_before_any_job(tmp_path):
    shown = Project(tmp_path).run({"tokenizers": {"t": {"bsae": "x"}}}, succeeds=False)
    assert "tokenizers.t: 'bsae' is not a setting. Did you mean 'base'?" in shown
    assert "Job stats" not in shown


def test_clean_waits_for_a_running_workflow(tmp_path):
    project = Project(tmp_path)
    project.write(".snakemake/locks/0.output.lock", "")
    assert "A run is using this folder" in project.vocabsmith("clean", succeeds=False)


def test_a_draft_from_a_generator_can_be_pickled():
    draft = vocabsmith.train((text for text in prose()[:3]), size=300)
    assert len(pickle.loads(pickle.dumps(draft))) == 300
