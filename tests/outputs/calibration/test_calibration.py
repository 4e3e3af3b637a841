import json
import random
import shutil

import pytest
from safetensors.numpy import load_file, save_file

from helpers.exporting import TAKES_SOURCE
from helpers.jobs import failures, planned, report_part
from helpers.tiny_models import byte_tokenizer, edit_json, random_model, save_model
from vocabsmith.errors import VocabsmithError
from vocabsmith.model import loading
from vocabsmith.model.loading import load_model
from vocabsmith.outputs.calibration import refusals as limits
from vocabsmith.outputs.calibration.calibrate import bits_per_byte, calibrate
from vocabsmith.outputs.calibration.settings import Calibrate
from vocabsmith.outputs.model.id_checks import model_id_check
from vocabsmith.outputs.model.logit_checks import logits_check
from vocabsmith.outputs.model.row_checks import tuned_model_check
from vocabsmith.outputs.model.weights import write_model
from vocabsmith.steps.subset.replacement import with_placeholders
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.loading import load_tokenizer

torch = pytest.importorskip("torch")

PHRASES = [" red fox runs", " big owl sleeps", " one cat eats", " wet dog barks"]
TEXTS = ["".join(random.Random(seed).choices(PHRASES, k=4)) for seed in range(120)]
TRAIN, HELD_OUT = TEXTS[:110], TEXTS[110:]
BASE, RESULT = byte_tokenizer(TEXTS, 6), byte_tokenizer(TEXTS, 60)


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def teach(model, steps):
    ids = torch.tensor([[0, *row[:32]] for row in Encoder.of(BASE).encode(TRAIN)])
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(steps):
        batch = ids[torch.randperm(len(ids))[:8]]
        model(batch, labels=batch).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    return model


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A model that knows the phrases, and its copy with mean rows for 40 more tokens."""
    model = random_model(
        "LlamaForCausalLM",
        len(BASE),
        hidden_size=32,
        tie_word_embeddings=True,
        initializer_range=0.02,
    )
    teach(model, 120)
    folder = tmp_path_factory.mktemp("trained")
    source = save_model(model, BASE, folder / "base")
    write_model(source, BASE, RESULT, folder / "means", "tiny")
    return source, folder / "means"


def run(source, means, target, *, train=TRAIN, held_out=HELD_OUT, result=RESULT, **settings):
    settings, base = Calibrate(**{"tokens": 1200, **settings}), load_tokenizer(source)
    return calibrate(means, base, result, settings, iter(train), held_out, target, source)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("tune", ["rows", "model"])
def test_a_reset_row_is_tuned_and_its_old_values_play_no_part(trained, tmp_path, tune):
    token, tuned = BASE.tokens[-1], []
    for scale in (1, -5):
        model = load_model(trained[0])
        model.get_input_embeddings().weight[-1] *= scale
        source, means = save_model(model, BASE, tmp_path / f"base{scale}"), tmp_path / f"{scale}"
        write_model(source, BASE, BASE, means, "tiny", reset=[token], multiple=64)
        target = tmp_path / f"tuned{scale}"
        assert run(source, means, target, result=BASE, tune=tune, tokens=600)["kept"]
        rows = [load_model(one).get_input_embeddings().weight for one in (means, target)]
        assert len(rows[1]) == 320
        assert not torch.equal(rows[0][len(BASE) - 1], rows[1][len(BASE) - 1])
        tuned.append(contents(target))
    assert tuned[0] == tuned[1]


def test_calibration_wins_back_most_of_what_mean_rows_lose(trained, tmp_path):
    source, means = trained
    facts = run(source, means, tmp_path / "a")
    original = bits_per_byte(load_model(source), BASE, HELD_OUT)
    before, after = facts["bits_per_byte"]["before"], facts["bits_per_byte"]["after"]
    assert after - original < (before - original) / 2
    assert after == pytest.approx(bits_per_byte(load_model(tmp_path / "a"), RESULT, HELD_OUT))
    assert (facts["kept"], facts["untied"], facts["tokens"]) == (True, True, 1200)
    assert "tie_word_embeddings" in facts["notes"][-1]
    assert json.loads((tmp_path / "a/config.json").read_text())["tie_word_embeddings"] is False
    assert facts["parameters"]["result"] == load_model(tmp_path / "a").num_parameters()
    run(source, means, tmp_path / "b")
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_rows_that_score_worse_held_out_are_not_kept(trained, tmp_path):
    source, means = trained
    # This text makes one new token likely everywhere; the held-out text has none.
    facts = run(
        source,
        means,
        tmp_path,
        train=[" fox" * 300],
        held_out=["r", "b", "o", "w"] * 2 + [" "],
        replay=0,
    )
    assert facts["bits_per_byte"]["after"] > facts["bits_per_byte"]["before"]
    assert (facts["kept"], facts["untied"]) == (False, False)
    assert contents(tmp_path) == contents(means)


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"held_out": []}, "no held-out text"),
        ({"train": [""]}, "no training text"),
        ({"result": BASE}, "no new rows"),
    ],
)
def test_with_nothing_to_go_on_the_model_is_copied(trained, tmp_path, given, reason):
    facts = run(*trained, tmp_path, **given)
    assert reason in facts["notes"][0]
    assert contents(tmp_path) == contents(trained[1])


@pytest.mark.parametrize("tokens", [1, 10**9])
def test_any_number_of_tokens_gives_a_model_that_is_no_worse(trained, tmp_path, tokens):
    facts = run(*trained, tmp_path, tokens=tokens, train=TRAIN[:5])
    assert facts["tokens"] == min(tokens, sum(map(len, Encoder.of(RESULT).encode(TRAIN[:5]))))
    assert bits_per_byte(load_model(tmp_path), RESULT, HELD_OUT) <= facts["bits_per_byte"]["before"]


@pytest.mark.parametrize(
    ("architecture", "settings", "untied"),
    [
        ("GPT2LMHeadModel", {}, True),
        ("GPTNeoXForCausalLM", {}, False),
        ("PhiForCausalLM", {}, False),
        ("OPTForCausalLM", {"word_embed_proj_dim": 8}, True),
        ("Gemma2ForCausalLM", {"final_logit_softcapping": 3.0}, True),
        ("GraniteForCausalLM", {"logits_scaling": 4.0, "embedding_multiplier": 3.0}, False),
    ],
)
def test_only_new_rows_change(tmp_path, architecture, settings, untied):
    model = teach(random_model(architecture, len(BASE) + 3, initializer_range=0.02, **settings), 50)
    source = save_model(model, BASE, tmp_path / "base", max_shard_size="20kB")
    # Old ids move too, and a piece of some new tokens is gone.
    result = RESULT.with_tokens(reversed([token for token in RESULT.tokens if token != "x"]))
    write_model(source, BASE, result, tmp_path / "means", "tiny")
    facts = run(source, tmp_path / "means", tmp_path / "tuned", tokens=400, result=result)
    assert (facts["kept"], facts["untied"]) == (True, untied)
    assert logits_check(source, tmp_path / "tuned", BASE, result, HELD_OUT).passed
    assert model_id_check(source, tmp_path / "tuned", BASE, result).passed


@pytest.mark.parametrize("tune", ["rows", "model"])
def test_replay_keeps_what_the_corpus_does_not_show(trained, tmp_path, tune):
    narrow = [" red fox runs" * count for count in range(2, 9)] * 80
    scores = []
    for replay in (0, 0.5):
        folder, texts = tmp_path / str(replay), {"train": narrow, "held_out": narrow[:3]}
        facts = run(*trained, folder, tune=tune, replay=replay, tokens=3000, **texts)
        assert facts["kept"] and bool(facts["replayed_texts"]) == bool(replay)
        scores.append(bits_per_byte(load_model(folder), RESULT, HELD_OUT))
    assert scores[1] < scores[0]


OTHER = byte_tokenizer([text[::-1] for text in TEXTS] + TEXTS[:40], 25)
EDITS = {
    "subset": BASE.with_tokens(BASE.tokens[:-4]),
    "ids kept": with_placeholders(BASE.with_tokens(BASE.tokens[:-4]), BASE.tokens),
    "extend": RESULT,
    "train": OTHER,
}


@pytest.mark.parametrize("edit", EDITS)
def test_tuning_the_model_wins_back_loss_and_adds_no_parameter(trained, tmp_path, edit):
    source, result, means, tuned = trained[0], EDITS[edit], tmp_path / "means", tmp_path / "tuned"
    sizes = write_model(source, BASE, result, means, "tiny")
    facts = run(source, means, tuned, result=result, tune="model", tokens=10**4, train=TRAIN * 9)
    assert facts["kept"] and not facts["untied"] and "plain adaptation" in facts["notes"][-1]
    assert facts["bits_per_byte"]["after"] < 0.95 * facts["bits_per_byte"]["before"]
    assert facts["parameters"] == sizes["parameters"] and tuned_model_check(means, tuned).passed
    assert load_model(tuned).num_parameters() == load_model(means).num_parameters()


@pytest.mark.parametrize(
    ("architecture", "settings"),
    [
        ("GPT2LMHeadModel", {}),
        ("GPTNeoXForCausalLM", {}),
        ("PhiForCausalLM", {}),
        ("PhiForCausalLM", {"tie_word_embeddings": True}),
        ("OPTForCausalLM", {"word_embed_proj_dim": 8}),
        ("Gemma2ForCausalLM", {"final_logit_softcapping": 3.0}),
        ("GraniteForCausalLM", {"logits_scaling": 4.0, "embedding_multiplier": 3.0}),
        ("MixtralForCausalLM", {"num_local_experts": 2}),
    ],
)
def test_the_saved_model_is_the_one_that_was_tuned(tmp_path, monkeypatch, architecture, settings):
    from vocabsmith.outputs.calibration.tuning import precision, tune, whole_model

    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    monkeypatch.setattr(whole_model, "_ADAPTER_RATE", 0.05)
    model = teach(random_model(architecture, len(BASE) + 3, initializer_range=0.02, **settings), 20)
    source = save_model(model, BASE, tmp_path / "base", max_shard_size="20kB")
    result = OTHER.with_tokens(reversed(OTHER.tokens))
    ids, expected = torch.tensor(Encoder.of(result).encode(TRAIN[:1])), []

    def fit_and_predict(frozen, tuned, *rest):
        fitted, head = whole_model.fit_model(frozen, tuned, *rest), whole_model.Head(frozen)
        inputs, outputs = frozen.gathered(frozen.embedding.weight), frozen.gathered(head.table)
        inputs[fitted.ids], outputs[fitted.ids] = fitted.inputs, fitted.outputs
        with tuned.attached():
            states = frozen.states(ids, inputs[ids[0]], frozen.head, ids >= 0)[0]
        expected.append(head.logits(head.inputs(states), whole_model.HeadRows(outputs)))
        assert tuned.updates() and precision.product_type(frozen.device) == torch.float32
        return fitted

    monkeypatch.setattr(tune, "fit_model", fit_and_predict)
    write_model(source, BASE, result, tmp_path / "means", "tiny")
    assert run(source, tmp_path / "means", tmp_path / "a", result=result, tune="model")["kept"]
    assert torch.allclose(load_model(tmp_path / "a")(ids).logits[0], expected[0], atol=2e-3)


@pytest.mark.parametrize("fault", ["not finite", "added", "type", "config"])
def test_a_damaged_tuned_model_fails_its_check(trained, tmp_path, fault):
    shutil.copytree(trained[1], tmp_path, dirs_exist_ok=True)
    stored, name = load_file(tmp_path / "model.safetensors"), "model.norm.weight"
    changes = {
        "not finite": {name: stored[name] * float("nan")},
        "added": {"lm_head.weight": stored[name]},
        "type": {name: stored[name].astype("float16")},
    }
    save_file(stored | changes.get(fault, {}), tmp_path / "model.safetensors")
    if fault == "config":
        edit_json(tmp_path / "config.json", tie_word_embeddings=False)
    check = tuned_model_check(trained[1], tmp_path)
    assert check.passed is False and fault in check.detail


def test_planning_tunes_an_adopted_model_and_refuses_what_cannot_work(
    trained, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    save_tokenizer(OTHER, tmp_path / "other")
    (tmp_path / "text.txt").write_text("\n".join(TEXTS))
    corpora = {"text": {"files": "text.txt", "document": "line", "holdout": 0.2}}
    entry = {"base": str(trained[0]), "corpus": "text", "weights": True}
    entry |= {"steps": [{"adopt": {"tokenizer": "./other"}}]}
    entry["calibrate"] = {"tokens": 900, "tune": "model"}
    plan = planned(corpora, a=entry)
    assert report_part(plan, "calibrate_model").metrics["kept"]
    checked = report_part(plan, "check_model")
    assert not failures(checked)
    assert {"logits", "new_rows", "tuned_model"} <= {c.name for c in checked.checks if c.passed}
    with pytest.raises(VocabsmithError, match=r"b\.export\.\w+: .* tune: model changes in 'a'"):
        planned(corpora, a=entry, b={"base": "a", "export": {TAKES_SOURCE: {"source": "a.bin"}}})
    monkeypatch.setattr(limits, "_host_bytes", lambda: 4e8)
    monkeypatch.setattr(shutil, "which", lambda name: None)
    with pytest.raises(VocabsmithError, match=r"about 0\.8 GB .* this machine has 0\.4 GB"):
        planned(corpora, a=entry)


def test_a_checkpoint_saved_without_its_head_gets_one(tmp_path):
    model = teach(random_model("GPT2LMHeadModel", len(BASE), initializer_range=0.02), 50)
    source = save_model(model, BASE, tmp_path / "base")
    stored = load_file(source / "model.safetensors")
    bare = {name.removeprefix("transformer."): values for name, values in stored.items()}
    save_file(bare, source / "model.safetensors", {"format": "pt"})
    write_model(source, BASE, RESULT, tmp_path / "means", "tiny")
    assert run(source, tmp_path / "means", tmp_path / "tuned", tokens=400)["kept"]
    assert set(load_file(tmp_path / "tuned/model.safetensors")) == {*stored, "lm_head.weight"}
    assert run(source, tmp_path / "means", tmp_path / "whole", tune="model")["kept"]
    before, after = (load_file(tmp_path / one / "model.safetensors") for one in ("means", "whole"))
    assert set(after) == set(bare)
    assert (before["h.0.mlp.c_proj.weight"] != after["h.0.mlp.c_proj.weight"]).any()


def test_a_masked_model_is_refused_by_name(tmp_path):
    source = save_model(random_model("BertForMaskedLM", len(BASE)), BASE, tmp_path / "base")
    with pytest.raises(VocabsmithError, match=r"is a BertForMaskedLM\. Remove calibrate"):
        run(source, source, tmp_path / "tuned")


def test_without_torch_the_error_gives_the_install_command(trained, tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "find_spec", lambda name: None)
    with pytest.raises(VocabsmithError, match=r'pip install "\.\[model\]"'):
        run(*trained, tmp_path)
