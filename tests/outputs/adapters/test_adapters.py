"""PEFT adapters after an edit, judged by PEFT itself."""

import json
import shutil
from pathlib import Path

import pytest
from safetensors.numpy import load_file, save_file

from helpers.corpus_files import as_jsonl
from helpers.families import prose
from helpers.jobs import last_built, planned, report_part
from helpers.runs import Project
from helpers.stand_in_hub import StandInHub, files_in
from helpers.tiny_models import byte_tokenizer, edit_json, random_model, save_model
from vocabsmith.errors import VocabsmithError
from vocabsmith.outputs.adapters.checks import adapter_check
from vocabsmith.outputs.adapters.origin import require_named_base
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.loading import reload_tokenizer

peft = pytest.importorskip("peft")
torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TABLES = ["embed_tokens", "lm_head"]
# The last id is the rarest merge, which a cut drops.
CHOSEN = [70, 260, 358]
LORA = {"target_modules": ["q_proj"], "r": 2}
KINDS = {
    "plain": ("LoraConfig", LORA),
    "tables": ("LoraConfig", LORA | {"target_modules": TABLES}),
    "saved": ("LoraConfig", LORA | {"modules_to_save": TABLES}),
    "chosen": ("LoraConfig", LORA | {"trainable_token_indices": CHOSEN}),
    "by-layer": (
        "LoraConfig",
        LORA | {"trainable_token_indices": {"embed_tokens": CHOSEN, "lm_head": CHOSEN[::-2]}},
    ),
    "only-chosen": ("TrainableTokensConfig", {"token_indices": CHOSEN}),
    "classifier": ("LoraConfig", LORA | {"task_type": "SEQ_CLS", "modules_to_save": TABLES[:1]}),
    "prompt": ("PromptTuningConfig", {"num_virtual_tokens": 3}),
}
STEPS = [{"subset": {"size": 330}}, {"extend": {"add": 20}}, "reorder"]
CORPORA = {"text": {"files": "text.jsonl"}}


def tokenizer():
    return byte_tokenizer(prose()[:20], 100)


def loaded(folder, kind):
    if kind == "classifier":
        return transformers.LlamaForSequenceClassification.from_pretrained(folder, num_labels=3)
    return transformers.LlamaForCausalLM.from_pretrained(folder)


def prepare(kind, *, tied=False, **changes):
    """Write `base`, and `lora` with random values in all that it trains."""
    model = random_model("LlamaForCausalLM", 359, tie_word_embeddings=tied)
    save_model(model, tokenizer(), Path("base"))
    Path("text.jsonl").write_text(as_jsonl([{"text": text} for text in prose()[:30]]))
    name, settings = KINDS[kind]
    config = getattr(peft, name)(**{"task_type": "CAUSAL_LM"} | settings | changes)
    adapted = peft.get_peft_model(loaded("base", kind), config)
    for parameter in (one for one in adapted.parameters() if one.requires_grad):
        parameter.data += 0.3 * torch.randn_like(parameter)
    adapted.save_pretrained("lora")


def plan_of(steps=STEPS, **settings):
    entry = {"base": "base", "corpus": "text", "steps": steps, "weights": True}
    return planned(CORPORA, small=entry | {"adapters": {"mine": "lora"}} | settings)


def assert_same_logits(kind, model, adapter):
    before, after = reload_tokenizer(Path("base")), reload_tokenizer(model)
    shared = [token for token in after.tokens if token in before.ids and token != "<pad>"]
    outputs = []
    for one, folder, lora in ((before, "base", "lora"), (after, model, adapter)):
        ids = [one.ids[token] for token in shared]
        adapted = peft.PeftModel.from_pretrained(loaded(folder, kind), lora).eval()
        logits = adapted(input_ids=torch.tensor(ids[: len(ids) // 3 * 3]).view(3, -1)).logits
        outputs.append(logits if kind == "classifier" else logits[..., ids])
    torch.testing.assert_close(*outputs, atol=1e-4, rtol=1e-4)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("kind", "tied"), [*((kind, False) for kind in KINDS), ("tables", True), ("chosen", True)]
)
def test_an_adapter_follows_a_cut_an_extension_and_a_reorder(kind, tied):
    prepare(kind, tied=tied)
    plan = plan_of()
    assert [check.passed for check in report_part(plan, "check_adapter").checks] == [True]
    model, adapter = last_built(plan, "write_model"), last_built(plan, "write_adapter")
    assert_same_logits(kind, model / "model", adapter / "adapter")
    config = json.loads((adapter / "adapter/adapter_config.json").read_bytes())
    assert config["base_model_name_or_path"] == "results/small/model"


@pytest.mark.parametrize("kind", ["tables", "saved", "chosen"])
def test_an_adapter_follows_padding_and_a_reset_row(kind):
    prepare(kind)
    plan = plan_of(["reorder"], pad_to_multiple_of=64, reset=[tokenizer().readable_at(260)])
    assert [check.passed for check in report_part(plan, "check_adapter").checks] == [True]
    model, adapter = (last_built(plan, f"write_{n}") / n for n in ("model", "adapter"))
    adapted = peft.PeftModel.from_pretrained(loaded(model, kind), adapter)
    assert adapted(input_ids=torch.tensor([[5]])).logits.shape == (1, 1, 384)


@pytest.mark.parametrize("kind", ["saved", "chosen", "tables"])
def test_a_spare_token_that_an_adapter_trained_keeps_that_row_when_it_is_named(kind):
    pad = tokenizer().ids["<pad>"]
    prepare(kind, **{"trainable_token_indices": [pad]} if kind == "chosen" else {})
    assert not loaded("base", kind).get_input_embeddings().weight[pad].any()
    plan = plan_of([{"special": {"rename": {"<pad>": "<tool>"}, "roles": {"eos": "<tool>"}}}])
    if kind == "tables":
        with pytest.raises(VocabsmithError, match="has trained '<pad>' as a change"):
            last_built(plan, "write_adapter")
        return
    model, adapter = (last_built(plan, f"write_{n}") / n for n in ("model", "adapter"))
    assert loaded(model, kind).get_input_embeddings().weight[pad].any()
    before, after = (
        peft.PeftModel.from_pretrained(loaded(one, kind), lora).get_input_embeddings()
        for one, lora in (("base", "lora"), (model, adapter))
    )
    assert torch.equal(before(torch.tensor([pad])), after(torch.tensor([pad])))


def test_a_new_token_gets_what_the_adapter_did_to_its_pieces():
    prepare("tables")
    plan = plan_of([{"extend": {"words": [" ofthe"]}}])
    model, adapter = (last_built(plan, f"write_{n}") / n for n in ("model", "adapter"))
    adapted = peft.PeftModel.from_pretrained(loaded(model, "tables"), adapter)
    pieces = transformers.AutoTokenizer.from_pretrained("base")(" ofthe").input_ids
    new = reload_tokenizer(model).ids["Ġofthe"]
    *rows, row = adapted.get_input_embeddings()(torch.tensor([*pieces, new]))
    torch.testing.assert_close(torch.stack(rows).mean(0), row, atol=1e-5, rtol=1e-4)


def test_a_trained_row_that_is_dropped_is_named():
    prepare("chosen")
    (note,) = report_part(plan_of(STEPS[:1]), "write_adapter").notes
    assert repr(tokenizer().readable_at(358)) in note and "keep_tokens" in note


def test_an_adapter_follows_from_one_entry_to_the_next():
    prepare("saved")
    shared = {"corpus": "text", "weights": True, "adapters": {"mine": "lora"}}
    first = shared | {"base": "base", "steps": STEPS[:1]}
    second = shared | {"base": "first", "steps": STEPS[2:]}
    plan = planned(CORPORA, first=first, second=second)
    model, adapter = (last_built(plan, f"write_{n}") / n for n in ("model", "adapter"))
    assert_same_logits("saved", model, adapter)
    with pytest.raises(VocabsmithError, match="list it under adapters in first too"):
        planned(CORPORA, first=first | {"adapters": {}}, second=second)


def stale(original, written):
    shutil.copytree(original, written, dirs_exist_ok=True)


def stale_ids(original, written):
    edit_json(written / "adapter_config.json", trainable_token_indices=CHOSEN)


def without_a_tensor(original, written):
    tensors = load_file(written / "adapter_model.safetensors")
    del tensors[next(name for name in tensors if "lora_B" in name)]
    save_file(tensors, written / "adapter_model.safetensors")


@pytest.mark.parametrize(
    ("kind", "damage"),
    [("saved", stale), ("tables", stale), ("chosen", stale_ids), ("plain", without_a_tensor)],
    ids=["saved", "tables", "ids", "tensor"],
)
def test_the_check_fails_on_a_damaged_adapter(kind, damage):
    prepare(kind)
    plan = plan_of(["reorder"])
    model = last_built(plan, "write_model") / "model"
    written = shutil.copytree(last_built(plan, "write_adapter") / "adapter", Path("copy"))
    damage(Path("lora"), written)
    tokenizers = reload_tokenizer(Path("base")), reload_tokenizer(model)
    check = adapter_check("mine", (Path("lora"), written), (Path("base"), model), tokenizers, ["a"])
    assert check.passed is False


def test_an_adapter_whose_layers_the_base_lacks_does_not_pass():
    prepare("plain")
    tensors = load_file("lora/adapter_model.safetensors")
    renamed = {name.replace("self_attn", "attention"): one for name, one in tensors.items()}
    save_file(renamed, "lora/adapter_model.safetensors")
    (check,) = report_part(plan_of(["reorder"]), "check_adapter").checks
    assert check.blocks and "do not agree" in check.detail


def another_name():
    edit_json(Path("lora/adapter_config.json"), base_model_name_or_path="someone/other-model")


def another_tokenizer():
    save_tokenizer(tokenizer().with_tokens(tokenizer().tokens[::-1]), Path("lora"))


def more_rows():
    edit_json(Path("base/config.json"), vocab_size=400)


def fewer_layers():
    edit_json(Path("base/config.json"), num_hidden_layers=1)


def pickled():
    Path("lora/adapter_model.safetensors").rename("lora/adapter_model.bin")


@pytest.mark.parametrize(
    ("changes", "damage", "message"),
    [
        ({}, another_name, "is an adapter of someone/other-model"),
        ({}, another_tokenizer, "its tokenizer has"),
        ({"modules_to_save": TABLES}, more_rows, "has 359 rows, and the base 400"),
        ({}, fewer_layers, "it has 2 layers, and the base 1"),
        ({}, pickled, "pickled weights"),
        ({}, lambda: shutil.rmtree("lora"), "there is no folder 'lora'"),
        ({"target_modules": TABLES, "use_dora": True}, lambda: None, "it has DoRA on"),
    ],
    ids=["name", "tokenizer", "rows", "layers", "pickled", "missing", "dora"],
)
def test_a_wrong_adapter_stops_the_run_while_it_is_planned(changes, damage, message):
    prepare("plain", **changes)
    damage()
    with pytest.raises(VocabsmithError, match=f"adapters.mine.*{message}"):
        plan_of()


def test_a_base_is_known_by_its_name_wherever_it_lay():
    base = "openai-community/gpt2"
    cached = "/hub/models--openai-community--gpt2/snapshots/607a30d"
    for name in (base, "gpt2", "mirror/GPT2", "/elsewhere/gpt2/", cached):
        require_named_base({"base_model_name_or_path": name}, "lora", base)
    for name, other in (("gpt2-medium", base), ("results/a/model", "results/b/model")):
        with pytest.raises(VocabsmithError, match="is an adapter of"):
            require_named_base({"base_model_name_or_path": name}, "lora", other)


@pytest.mark.slow
def test_a_run_publishes_an_adapter_that_finds_its_own_model(tmp_path):
    prepare("saved")
    entry = {"base": "base", "corpus": "text", "steps": STEPS, "weights": True}
    entry["adapters"] = {"mine": "lora", "shared": "acme/lora"}
    with StandInHub() as hub:
        commit = hub.publish("acme/lora", files_in(Path("lora")), kind="model")
        project = Project(tmp_path, hub.environment(tmp_path / "hf"))
        project.run({"corpora": CORPORA, "tokenizers": {"small": entry}})
    assert (
        project.json("small", "manifest.json")["inputs"]["adapters"]["shared"]["commit"] == commit
    )
    mine, shared = (files_in(Path("results/small/adapters", n)) for n in entry["adapters"])
    assert mine == shared
    adapted = peft.AutoPeftModelForCausalLM.from_pretrained("results/small/adapters/mine")
    assert adapted.config.vocab_size == 350
    assert_same_logits("saved", Path("results/small/model"), "results/small/adapters/mine")
    assert "adapters/mine" in (project.results / "small/report.html").read_text()
