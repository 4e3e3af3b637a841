import json
import re
import shutil
from dataclasses import replace
from itertools import permutations

import pytest
from transformers import AutoTokenizer

import vocabsmith
from helpers.editing import ids_of
from helpers.families import FAMILIES, prose, small_tokenizer
from helpers.faulty_drafts import damaged, failure, tokenizer_of
from helpers.tiny_models import byte_tokenizer, edit_json, random_model, save_model, word_tokenizer
from vocabsmith.model.new_tokens import new_token_pieces
from vocabsmith.model.rows import rows_for
from vocabsmith.tokenizer import id_map
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.loading import reload_tokenizer
from vocabsmith.tokenizer.respelling import same_text_tokens

TEXTS = prose()[:8]
THE = {"byte-level": "Ġthe", "llama2": "▁the", "wordpiece": "the", "suffixed": "the</w>"}
ING = {"byte-level": "ing", "llama2": "ing", "wordpiece": "##ing"}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("families")
    for family in FAMILIES:
        save_tokenizer(small_tokenizer(family), root / family)
    return root


PAIRS = [*permutations(THE, 2), *zip(FAMILIES[1:], FAMILIES[::-1], strict=False)]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("old", "new"), list(dict.fromkeys(PAIRS)))
def test_rows_follow_by_bytes_across_families(folders, old, new, tmp_path):
    draft = vocabsmith.load(folders / old).adopt(folders / new)
    draft.save(tmp_path, held_out=TEXTS[:2])
    base, adopted = small_tokenizer(old), small_tokenizer(new)
    ids = AutoTokenizer.from_pretrained(tmp_path)(TEXTS)["input_ids"]
    assert ids == ids_of(adopted, TEXTS, template=True)
    for spellings in (THE, ING):
        if {old, new} <= spellings.keys():
            assert draft.id_map[adopted.ids[spellings[new]]] == base.ids[spellings[old]]
    assert draft.id_map[:4] == [0, 1, 2, 3]
    if base.byte_alphabet and adopted.byte_alphabet:
        result = reload_tokenizer(tmp_path)
        for token_id, pieces in new_token_pieces(base, result).items():
            spelt = b"".join(base.token_bytes(base.tokens[piece]) for piece in pieces)
            assert spelt == result.token_bytes(result.tokens[token_id])


BASE = byte_tokenizer(TEXTS, 40)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """A model, and another's tokenizer whose special tokens have other names and ids."""
    pytest.importorskip("torch")
    folder = tmp_path_factory.mktemp("pair")
    base = replace(BASE, config=BASE.config | {"model_max_length": 64})
    save_model(random_model("LlamaForCausalLM", len(BASE)), base, folder / "base")
    save_tokenizer(small_tokenizer("llama2"), folder / "plain")
    other = vocabsmith.load(folder / "plain").special(rename={"</s>": "<|end|>"}, add="<|tool|>")
    other.reorder(TEXTS).save(folder / "other")
    edit_json(folder / "other/config.json", vocab_size=1024)
    return folder / "base", folder / "other"


@pytest.mark.filterwarnings("ignore")
def test_the_model_follows(pair, tmp_path):
    import torch
    from transformers import AutoModelForCausalLM

    draft = vocabsmith.load(pair[0]).adopt(pair[1])
    assert "tokenizer puts ['<s>', '<|end|>'] there" in draft.notes[1]
    checks = draft.save(tmp_path, weights=True)
    assert {"logits", "new_rows", "model_roles"} <= {check.name for check in checks if check.passed}
    result = AutoTokenizer.from_pretrained(tmp_path)
    before, after = (AutoModelForCausalLM.from_pretrained(f) for f in (pair[0], tmp_path))
    old, new, ids = before.lm_head.weight, after.lm_head.weight, result.get_vocab()
    assert after.generation_config.eos_token_id == after.config.eos_token_id == ids["<|end|>"]
    assert torch.equal(new[ids["<|end|>"]], old[2])
    assert torch.equal(new[ids["▁the"]], old[BASE.ids["Ġthe"]])
    assert (result.model_max_length, len(new)) == (64, 1024)
    assert torch.allclose(new[-1], old.mean(0), atol=1e-6)


@pytest.mark.filterwarnings("ignore")
def test_special_tokens_that_stand_for_the_same_one_get_rows_of_their_own(pair, tmp_path):
    from safetensors.numpy import load_file

    other = vocabsmith.load(pair[0]).special(roles={"eos": "<|end|>"})
    draft = vocabsmith.load(pair[0]).adopt(other)
    draft.save(tmp_path, weights=True)
    old, new = (load_file(f / "model.safetensors")["lm_head.weight"] for f in (pair[0], tmp_path))
    assert draft.id_map[2] == draft.id_map[len(BASE)] == 2
    assert (new[len(BASE)] == old[2]).all()
    assert 0.1 < ((new[2] - old[2]).std() / old.std()) < 0.5


@pytest.mark.filterwarnings("ignore")
def test_steps_follow_an_adoption(pair, tmp_path):
    other = vocabsmith.train(TEXTS, size=400, roles={"eos": "<|end|>"})
    draft = vocabsmith.load(pair[0]).adopt(other).special(rename={"<|end|>": "<|eot|>"})
    draft = draft.subset(TEXTS, size=350).reorder(TEXTS)
    draft.save(tmp_path, weights=True)
    ids = AutoTokenizer.from_pretrained(tmp_path).get_vocab()
    assert [draft.id_map[ids[token]] for token in ("<|eot|>", "Ġthe")] == [2, BASE.ids["Ġthe"]]
    config = json.loads((tmp_path / "config.json").read_text())
    assert config["eos_token_id"] == ids["<|eot|>"]


@pytest.mark.filterwarnings("ignore")
def test_a_token_that_the_model_needs_can_be_added_back(pair, tmp_path):
    made = random_model("T5ForConditionalGeneration", len(BASE), decoder_start_token_id=1)
    base = vocabsmith.load(save_model(made, BASE, tmp_path / "base"))
    save_tokenizer(word_tokenizer("<unk> </s> the a"), tmp_path / "other")
    draft = base.adopt(tmp_path / "other")
    with pytest.raises(vocabsmith.VocabsmithError, match=r"'<pad>'.* Keep or add that token"):
        draft.save(tmp_path / "result", weights=True)
    draft.special(roles={"pad": "<pad>"}).save(tmp_path / "result", weights=True)
    config = json.loads((tmp_path / "result/config.json").read_text())
    assert config["decoder_start_token_id"] == config["pad_token_id"] == 4


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("setting", "lack"),
    [
        ({"template": "eos"}, "</s> around each text"),
        ({"roles": {"mask": "<mask>"}}, "a mask token"),
        ({"chat_template": "{{ messages[0].content }}"}, "a chat template"),
    ],
)
def test_the_model_keeps_the_inputs_that_it_is_used_to(pair, setting, lack, tmp_path):
    own = tokenizer_of(vocabsmith.load(pair[0]).special(**setting))
    own = replace(own, renamings=())
    base = save_model(random_model("BertForMaskedLM", len(own)), own, tmp_path / "base")
    draft = vocabsmith.load(base).adopt(pair[0])
    with pytest.raises(vocabsmith.VocabsmithError, match=f"inputs_kept: .* used to {lack}"):
        draft.save(tmp_path / "refused", weights=True)
    draft.special(**setting).save(tmp_path / "restored", weights=True)
    with pytest.warns(UserWarning, match="You accepted inputs_kept"):
        draft.save(tmp_path / "accepted", weights=True, checks={"accept": ["inputs_kept"]})


@pytest.mark.filterwarnings("ignore")
def test_an_edited_tokenizer_is_adopted_with_the_rows_that_its_model_has(pair, tmp_path):
    def rows(other):
        draft = vocabsmith.load(pair[0]).adopt(other)
        return rows_for(BASE, tokenizer_of(draft), len(BASE))

    other = vocabsmith.load(pair[1])
    assert rows(other.special(add="<|new|>")) == 1024
    assert rows(vocabsmith.load(pair[0]).adopt(pair[1])) == 1024
    assert rows(other.subset(TEXTS, size=500)) == 500
    edit_json(
        shutil.copytree(pair[1], tmp_path / "short") / "config.json", vocab_size=len(other) - 1
    )
    assert "gets a row for each" in " ".join(other.adopt(tmp_path / "short").notes)


@pytest.mark.filterwarnings("ignore")
def test_the_base_says_how_batches_are_padded(tmp_path):
    """BERT reads its first position, so padding on the left would change every answer."""
    save_tokenizer(BASE, tmp_path / "base")
    other = word_tokenizer("<unk> </s> the a")
    save_tokenizer(
        replace(other, config=other.config | {"padding_side": "left"}), tmp_path / "other"
    )
    draft = vocabsmith.load(tmp_path / "base").adopt(tmp_path / "other")
    assert "special: {roles: {'pad': '<pad>'}}" in draft.notes[-1]
    draft.save(tmp_path / "result")
    assert AutoTokenizer.from_pretrained(tmp_path / "result").padding_side == "right"


@pytest.mark.parametrize(
    ("change", "detail"),
    [
        (
            lambda matches: {t: old for t, old in matches.items() if t == old},
            "has a row in the base",
        ),
        (lambda matches: matches | {t: "e" for t in matches if t[0] == "▁"}, "takes the row of"),
    ],
    ids=["matched by name", "matched with another text"],
)
def test_tokens_that_take_the_wrong_rows_fail(folders, change, detail, monkeypatch, tmp_path):
    draft = vocabsmith.load(folders / "byte-level").adopt(folders / "llama2")
    monkeypatch.setattr(id_map, "same_text_tokens", lambda *pair: change(same_text_tokens(*pair)))
    assert re.search(f"counterparts: .*{detail}", failure(draft, tmp_path))


def without_roles(made):
    record = replace(made.renamings[-1], former=dict.fromkeys(made.special_tokens))
    return replace(made, renamings=(record,))


@pytest.mark.parametrize(
    ("damage", "detail"),
    [
        (without_roles, "counterparts: The eos_token"),
        (lambda made: replace(made, normalizer=None), "same_ids: "),
    ],
)
def test_a_damaged_result_fails(folders, damage, detail, tmp_path):
    draft = vocabsmith.load(folders / "byte-level").adopt(folders / "llama2")
    assert detail in failure(damaged(draft, damage), tmp_path)
