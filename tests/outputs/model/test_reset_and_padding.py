"""`reset`, spare tokens that are put to use, `pad_to_multiple_of` and new_tokens.json."""

import json
import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import vocabsmith
from helpers.jobs import built, failures, jobs_of, last_built, planned, report_part
from helpers.tiny_models import byte_tokenizer, edit_json, random_model, save_model
from vocabsmith.errors import VocabsmithError
from vocabsmith.model.checkpoint import Checkpoint
from vocabsmith.model.rows import RowPlan
from vocabsmith.outputs.model.checks import model_folder_checks
from vocabsmith.outputs.model.weights import write_model
from vocabsmith.tokenizer.front_end import AddedToken
from vocabsmith.tokenizer.loading import load_tokenizer

torch = pytest.importorskip("torch")

INPUT, HEAD = "model.embed_tokens.weight", "lm_head.weight"
SPARE = ("<zero>", "<twin1>", "<twin2>", "<known>")
TEXTS = ["the cat sat there", "the other cats sat"]
WORDS = byte_tokenizer(TEXTS, 12)
BASE = replace(
    WORDS,
    tokens=(*WORDS.tokens, *SPARE),
    added=(*WORDS.added, *(AddedToken(token, special=True) for token in SPARE)),
    config={"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>"},
)
ZERO, TWIN, OTHER_TWIN, KNOWN = (BASE.ids[token] for token in SPARE)
CAT, PAD = BASE.ids["Ġcat"], BASE.ids["<pad>"]


def tables(folder):
    return load_file(folder / "model.safetensors")


def change(folder, name, row, value):
    tensors, metadata = tables(folder), Checkpoint.open(folder, "it").metadata
    tensors[name][row] = value
    save_file(tensors, folder / "model.safetensors", metadata["model.safetensors"])


def listed(folder):
    return json.loads((folder / "new_tokens.json").read_text())


def changed_rows(source, model, name=INPUT):
    before, after = tables(source)[name], tables(model)[name]
    return np.flatnonzero((before != after[: len(before)]).any(axis=1)).tolist()


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A model in which <pad> and <zero> have zero rows, and the twins share one."""
    model = random_model("LlamaForCausalLM", len(BASE))
    rows = model.get_input_embeddings().weight.data
    rows[ZERO], rows[OTHER_TWIN] = 0, rows[TWIN] * 1.001
    return save_model(model, BASE, tmp_path_factory.mktemp("rows") / "base")


def test_a_reset_row_is_the_mean_of_its_pieces_whatever_it_held(source, tmp_path):
    poisoned = shutil.copytree(source, tmp_path / "poisoned")
    reset = [CAT, BASE.ids["a"], KNOWN]
    for name in (INPUT, HEAD):
        change(poisoned, name, reset, np.nan)
    for base in (source, poisoned):
        target = tmp_path / f"from-{base.name}"
        write_model(base, BASE, BASE, target, "it", reset=[" cat", "a", "<known>"], multiple=64)
    np.testing.assert_equal(tables(tmp_path / "from-base"), tables(target))
    assert listed(target) == changed_rows(source, target, HEAD) == sorted(reset)
    parts = next(merge for merge in BASE.merges if "".join(merge) == "Ġcat")
    expected = tables(source)[INPUT][[BASE.ids[part] for part in parts]].mean(axis=0)
    np.testing.assert_allclose(tables(target)[INPUT][CAT], expected, atol=1e-6)
    plan = RowPlan.as_saved(source, target, BASE, BASE)
    assert (plan.reset, plan.rows) == (set(reset), 320)


@pytest.mark.parametrize(
    ("settings", "reset"),
    [
        ({"rename": {"<zero>": "<tool>", "<known>": "<call>"}}, [ZERO]),
        ({"rename": {"<twin1>": "<tool>"}}, [TWIN]),
        ({"roles": {"eos": "<twin2>", "pad": "<zero>"}}, [ZERO, OTHER_TWIN]),
        ({"chat_template": "{{ messages[0].content }}<zero>"}, [ZERO]),
        ({"roles": {"sep": "<pad>"}}, [PAD]),
        ({"rename": {"<pad>": "<blank>"}}, []),
    ],
)
def test_a_spare_token_that_is_put_to_use_gets_a_row_of_its_own(source, tmp_path, settings, reset):
    draft, model = vocabsmith.load(source).special(**settings), tmp_path / "model"
    if reset:
        with pytest.warns(UserWarning, match="was zero or shared"):
            checks = draft.save(model, weights=True)
    else:
        checks = draft.save(model, weights=True)
    assert {"logits", "new_tokens"} <= {check.name for check in checks if check.passed}
    assert changed_rows(source, model) == listed(model) == reset
    rows = tables(model)[INPUT]
    for row in reset:
        assert np.sort(np.linalg.norm(rows - rows[row], axis=1))[1] > 0.1 and rows[row].any()


def test_a_padded_model_never_writes_a_spare_id_and_keeps_its_logits(source, tmp_path):
    from transformers import AutoModelForCausalLM

    vocabsmith.load(source).special(add=["<new>"]).save(
        tmp_path / "model", weights=True, pad_to_multiple_of=1024
    )
    base, model = map(AutoModelForCausalLM.from_pretrained, (source, tmp_path / "model"))
    ids = torch.tensor([[0, CAT, KNOWN]])
    assert model.config.vocab_size == 1024 and listed(tmp_path / "model") == [len(BASE)]
    torch.testing.assert_close(model(ids).logits[..., : len(BASE)], base(ids).logits)
    sampling = {"do_sample": True, "top_k": 0, "temperature": 100.0, "max_new_tokens": 20}
    assert model.generate(ids.repeat(10, 1), **sampling).max() <= len(BASE)


def test_an_entry_lists_its_base_entrys_new_rows_too(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.txt").write_text("\n".join(TEXTS * 20))
    first = {"base": str(source), "steps": [{"special": {"add": ["<a>"]}}], "reset": " cat"}
    second = {"base": "first", "corpus": "c", "reset": ["<known>"]}
    second["steps"] = [{"special": {"add": ["<b>"]}}, "reorder"]
    plan = planned(
        {"c": {"files": ["text.txt"], "document": "line"}},
        first=first | {"weights": True, "pad_to_multiple_of": 64},
        second=second | {"weights": True},
    )
    part, model = report_part(plan, "check_model"), last_built(plan, "write_model") / "model"
    assert failures(part) == [] and "reset_rows" in [check.name for check in part.checks]
    result = load_tokenizer(model)
    assert {result.tokens[i] for i in listed(model)} == {"<a>", "<b>", "Ġcat", "<known>"}
    assert Checkpoint.open(model, "it").reset_rows == [KNOWN]
    generation = json.loads((model / "generation_config.json").read_text())
    assert generation["suppress_tokens"] == list(range(len(result), 320))


def test_token_files_state_the_padded_size(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.txt").write_text("\n".join(TEXTS * 20))
    entry = {"base": str(source), "corpus": "c", "tokenize": {"formats": "bin"}}
    plan = planned({"c": {"files": ["text.txt"]}}, t=entry | {"pad_to_multiple_of": 64})
    tokens = built(plan, jobs_of(plan, "write_tokens")[0]) / "tokens"
    assert json.loads((tokens / "meta.json").read_text())["vocab_size"] == 320
    assert pickle.loads((tokens / "meta.pkl").read_bytes()) == {"vocab_size": 320}
    assert failures(report_part(plan, "check_tokens")) == []


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"reset": "untrained"}, "reset changes the model's rows. Add weights: true"),
        ({"pad_to_multiple_of": 64}, "Add weights: true or tokenize"),
        ({"weights": True, "pad_to_multiple_of": 0}, "pad_to_multiple_of"),
        ({"weights": True, "reset": ["<knwon>"]}, "reset: '<knwon>' is not a token.*'<known>'"),
        ({"weights": True, "reset": ["untrained"]}, "write reset: untrained"),
    ],
)
def test_bad_settings_are_refused_while_planning(source, tmp_path, monkeypatch, entry, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(VocabsmithError, match=message):
        planned({}, t={"base": str(source), **entry})


DAMAGE = {
    "reset_rows: The row of ' cat' is still the base's": lambda model, old: change(
        model, HEAD, CAT, old[HEAD][CAT]
    ),
    "reset_rows: The row of '<call>' is zero or shared": lambda model, old: change(
        model, HEAD, KNOWN, old[HEAD][7]
    ),
    "reset_rows: The row of ' cat' was not reset": lambda model, _: save_file(
        tables(model), model / "model.safetensors", {"format": "pt"}
    ),
    "new_rows: In model.embed_tokens.weight, the row of '<tool>' is all zeros": lambda model, _: (
        change(model, INPUT, ZERO, 0.0),
        change(model, INPUT, PAD, 1.0),
    ),
    "spare_rows: In lm_head.weight": lambda model, _: change(model, HEAD, -1, 0),
    "spare_rows: Generation can choose": lambda model, _: edit_json(
        model / "generation_config.json", suppress_tokens=...
    ),
    f"new_tokens: new_tokens.json is wrong about the id {ZERO}": lambda model, _: (
        model / "new_tokens.json"
    ).write_text(f"[{CAT}]"),
    "new_tokens: new_tokens.json is missing": lambda model, _: (model / "new_tokens.json").unlink(),
}


@pytest.mark.parametrize("failure", DAMAGE)
def test_damaged_files_fail(source, tmp_path, failure):
    draft = vocabsmith.load(source).special(rename={"<zero>": "<tool>", "<known>": "<call>"})
    result, settings = draft._history.tokenizer, {"reset": [" cat"], "multiple": 64}
    write_model(source, BASE, result, tmp_path, "it", **settings)
    DAMAGE[failure](tmp_path, tables(source))
    checks = model_folder_checks(source, tmp_path, BASE, result, [], **settings)
    assert any(f"{c.name}: {c.detail}".startswith(failure) for c in checks if c.passed is False)


@pytest.mark.slow
def test_peft_trains_just_the_listed_rows(source, tmp_path):
    peft = pytest.importorskip("peft")
    from transformers import AutoModelForCausalLM

    vocabsmith.load(source).special(add=["<new>"]).save(tmp_path / "m", weights=True, reset=" cat")
    config = peft.LoraConfig(
        target_modules=["q_proj"], trainable_token_indices=listed(tmp_path / "m")
    )
    model = peft.get_peft_model(AutoModelForCausalLM.from_pretrained(tmp_path / "m"), config)
    ids = torch.tensor([[0, CAT, len(BASE), KNOWN, 9]])
    model(ids, labels=ids).loss.backward()
    torch.optim.SGD(model.parameters(), lr=1).step()
    model.merge_and_unload().save_pretrained(tmp_path / "tuned")
    assert changed_rows(tmp_path / "m", tmp_path / "tuned") == [CAT, len(BASE)]
