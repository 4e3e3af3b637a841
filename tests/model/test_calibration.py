import json
import random

import pytest
from safetensors.numpy import load_file, save_file

from tiny_models import byte_tokenizer, random_model, save_model
from vocabsmith.checks.model_checks import logits_check, model_id_check
from vocabsmith.config.model import Calibrate
from vocabsmith.errors import VocabsmithError
from vocabsmith.model import loading
from vocabsmith.model.calibration import calibrate
from vocabsmith.model.loading import load_model
from vocabsmith.model.scoring import bits_per_byte
from vocabsmith.model.weights import write_model
from vocabsmith.tokenizer.encoder import Encoder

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


def run(source, means, target, *, tokens=1200, train=TRAIN, held_out=HELD_OUT, result=RESULT):
    settings = Calibrate(tokens=tokens)
    return calibrate(means, BASE, result, settings, iter(train), held_out, target, source)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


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
        source, means, tmp_path, train=[" fox" * 300], held_out=["r", "b", "o", "w"] * 2 + [" "]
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


def test_a_checkpoint_saved_without_its_head_gets_one(tmp_path):
    model = teach(random_model("GPT2LMHeadModel", len(BASE), initializer_range=0.02), 50)
    source = save_model(model, BASE, tmp_path / "base")
    stored = load_file(source / "model.safetensors")
    bare = {name.removeprefix("transformer."): values for name, values in stored.items()}
    save_file(bare, source / "model.safetensors", {"format": "pt"})
    write_model(source, BASE, RESULT, tmp_path / "means", "tiny")
    assert run(source, tmp_path / "means", tmp_path / "tuned", tokens=400)["kept"]
    assert set(load_file(tmp_path / "tuned/model.safetensors")) == {*stored, "lm_head.weight"}


def test_a_masked_model_is_refused_by_name(tmp_path):
    source = save_model(random_model("BertForMaskedLM", len(BASE)), BASE, tmp_path / "base")
    with pytest.raises(VocabsmithError, match=r"is a BertForMaskedLM\. Remove calibrate"):
        run(source, source, tmp_path / "tuned")


def test_without_torch_the_error_gives_the_install_command(trained, tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "find_spec", lambda name: None)
    with pytest.raises(VocabsmithError, match=r'pip install "\.\[model\]"'):
        run(*trained, tmp_path)
