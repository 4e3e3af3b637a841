"""A model's own GGUF file, edited to match a result."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("torch")
pytest.importorskip("gguf")

from dataclasses import replace

import torch

from helpers.chats import chat_tokenizer
from helpers.editing import ids_of
from helpers.exporting import CORPORA, CUT, exported
from helpers.families import prose, small_tokenizer
from helpers.jobs import failures, last_built, planned
from helpers.tiny_models import random_model
from outputs.export.gguf.models import convert, fields_of, save_llama, tensors_of
from vocabsmith.errors import VocabsmithError
from vocabsmith.model.loading import load_model
from vocabsmith.outputs.export.gguf.checks import field_check
from vocabsmith.outputs.export.gguf.editing import require_same_layers
from vocabsmith.outputs.export.gguf.gguf_file import Gguf, field
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.front_end import AddedToken
from vocabsmith.tokenizer.loading import load_tokenizer
from vocabsmith.tokenizer.spelling import placeholder

TOKENS, TABLES = "tokenizer.ggml.tokens", ("token_embd.weight", "output.weight")
EXTENDED = [{"extend": {"add": 20}}]
pytestmark = pytest.mark.usefixtures("models")


def edited(base, steps, source=None, **entry):
    part, written = exported(base, steps, {"gguf": {"source": source or f"{base}.gguf"}}, **entry)
    assert failures(part) == [] and [check.passed for check in part.checks] == [True] * 4
    return written / "model.gguf", part


def model_of(base, steps, **entry):
    entry = {"base": base, "corpus": "c", "steps": steps, "weights": True, **entry}
    plan = planned(CORPORA, t=entry)
    if "calibrate" in entry:
        return last_built(plan, "calibrate_model") / "calibrated"
    return last_built(plan, "write_model") / "model"


def test_it_is_what_converting_the_results_model_gives(folder, tmp_path):
    file, part = edited("base", CUT)
    fresh = convert(model_of("base", CUT), tmp_path / "fresh.gguf")
    np.testing.assert_equal(tensors_of(file), tensors_of(fresh))
    assert fields_of(file) == fields_of(fresh)
    sizes = {"base": (folder / "base.gguf").stat().st_size, "result": file.stat().st_size}
    assert part.metrics["file_bytes"] == sizes and sizes["result"] < sizes["base"]


@pytest.mark.parametrize("base", ["base", "pieces"])
@pytest.mark.parametrize("steps", [CUT, EXTENDED])
def test_each_token_keeps_its_row(base, steps, folder):
    file, _ = edited(base, steps)
    old_ids = {token: i for i, token in enumerate(fields_of(folder / f"{base}.gguf")[TOKENS])}
    kept = {i: old_ids[t] for i, t in enumerate(fields_of(file)[TOKENS]) if t in old_ids}
    before, after = tensors_of(folder / f"{base}.gguf"), tensors_of(file)
    assert len(kept) >= 500
    for name in TABLES:
        assert after[name][0] == before[name][0]
        np.testing.assert_equal(after[name][1][[*kept]], before[name][1][[*kept.values()]])


def test_reset_rows_are_the_models_and_its_padding_is_left_out(folder):
    entry = {"reset": [" the"], "pad_to_multiple_of": 512}
    file, _ = edited("base", [], weights=True, **entry)
    model = load_model(model_of("base", [], **entry))
    before, after = (tensors_of(one)[TABLES[0]][1] for one in (folder / "base.gguf", file))
    row = fields_of(file)[TOKENS].index("Ġthe")
    assert np.flatnonzero((before != after).any(axis=1)).tolist() == [row]
    np.testing.assert_allclose(after[row], model.get_input_embeddings().weight[row], atol=0.01)
    child = {"base": "t", "export": {"gguf": {"source": "base.gguf"}}}
    with pytest.raises(VocabsmithError, match=r"rows that 't' resets\. Add weights: true"):
        planned(CORPORA, t={"base": "base", "weights": True, **entry}, child=child)


def test_new_rows_of_a_type_that_cannot_be_written_make_the_table_q8(folder):
    convert(save_llama(folder / "wide", width=256), folder / "wide-f16.gguf", "F16")
    quantize = ["llama-quantize", "wide-f16.gguf", "wide.gguf", "Q4_K_M", "1"]
    subprocess.run(quantize, check=True, capture_output=True)
    assert [tensors_of(edited("wide", CUT)[0])[name][0] for name in TABLES] == ["Q4_K", "Q6_K"]
    file, part = edited("wide", EXTENDED)
    assert [tensors_of(file)[name][0] for name in TABLES] == ["Q8_0", "Q8_0"]
    assert "token_embd.weight in the GGUF file is now Q8_0" in " ".join(part.notes)


def test_calibrated_rows_and_the_head_that_they_untie(folder, tmp_path):
    pytest.importorskip("vocabsmith.outputs.calibration.settings")
    save_llama(folder / "tied", tie_word_embeddings=True, initializer_range=0.02)
    # Calibration is kept only if it helps, which it cannot on a model that knows nothing.
    model = load_model(folder / "tied").requires_grad_()
    ids = torch.tensor([row[:64] for row in ids_of(chat_tokenizer(), prose()[100:160])])
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
    for batch in ids.split(4) * 5:
        model(batch, labels=batch).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    model.save_pretrained(folder / "tied")
    convert(folder / "tied", folder / "tied.gguf", "F32")
    tuning = {"calibrate": {"tokens": 3000}}
    file, part = edited("tied", EXTENDED, weights=True, **tuning)
    fresh = convert(model_of("tied", EXTENDED, **tuning), tmp_path / "fresh.gguf", "F32")
    np.testing.assert_equal(tensors_of(file), tensors_of(fresh))
    assert "one more table" in part.notes[0]


def test_special_tokens_and_a_new_template():
    template = "{% for m in messages %}{{ m.content }}<|done|>{% endfor %}"
    settings = {"add": ["<|done|>"], "rename": {"<pad>": "<blank>"}, "chat_template": template}
    settings |= {"roles": {"eos": "<|done|>"}, "template": "bos"}
    file, _ = edited("base", [{"special": settings}, "reorder"])
    fields = fields_of(file)
    named = [fields[TOKENS][fields[f"tokenizer.ggml.{r}_token_id"]] for r in ("eos", "padding")]
    assert named == ["<|done|>", "<blank>"] and fields["tokenizer.chat_template"] == template


def test_an_adopted_tokenizer_brings_its_own_kind_of_vocabulary(folder):
    save_tokenizer(small_tokenizer("llama2"), folder / "other")
    fields = fields_of(edited("base", [{"adopt": {"tokenizer": "other"}}])[0])
    assert fields["tokenizer.ggml.model"] == "llama" and "tokenizer.ggml.merges" not in fields


def test_a_tokenizer_trained_like_the_base():
    assert len(fields_of(edited("base", [{"train": {"size": 400}}])[0])[TOKENS]) == 400


def test_the_source_is_the_first_bases_model_and_can_be_that_base():
    earlier = {"first": {"base": "base", "corpus": "c", "steps": CUT[:1]}}
    at_once = tensors_of(edited("base", CUT)[0])
    np.testing.assert_equal(
        tensors_of(edited("first", CUT[1:], "base.gguf", earlier=earlier)[0]), at_once
    )
    assert len(fields_of(edited("base.gguf", CUT, "base.gguf")[0])[TOKENS]) == 500


def test_without_llama_cpp_its_checks_are_null_and_say_how_to_install_it(monkeypatch):
    monkeypatch.setenv("PATH", os.devnull)
    part, _ = exported("base", CUT, {"gguf": {"source": "base.gguf"}})
    verdicts = {check.name: check.passed for check in part.checks}
    assert verdicts == {
        "export_gguf": None,
        "gguf_fields": True,
        "gguf_rows": True,
        "gguf_loads": None,
    }
    assert "conda install -c conda-forge llama.cpp" in part.checks[0].detail


def test_a_source_that_is_not_the_base_is_refused_before_any_counting(folder):
    extra = {"per_layer_token_embd.weight": np.ones((702, 32), np.float32)}
    convert(folder / "base", folder / "layered.gguf", extra=extra)
    whole = (folder / "base.gguf").read_bytes()
    (folder / "cut.gguf").write_bytes(whole[:-1000])
    (folder / "pointer.gguf").write_text("version https://git-lfs.github.com/spec/v1\n")
    for source, message in {
        "pieces.gguf": "pieces.gguf is not the base's model: its token 4 is",
        "layered.gguf": "a tensor per_layer_token_embd.weight",
        "cut.gguf": "cut.gguf cannot be read as a GGUF file",
        "pointer.gguf": "not a Git LFS pointer",
        "base": "is a folder",
        "missing.gguf": "there is no file 'missing.gguf'",
    }.items():
        export = {"gguf": {"source": source}}
        with pytest.raises(VocabsmithError, match=f"tokenizers.t.export.gguf: .*{message}"):
            planned(CORPORA, t={"base": "base", "corpus": "c", "steps": CUT, "export": export})


@pytest.mark.parametrize(
    ("specials", "message"),
    [
        ((), r"2 tokens after the base's last, such as '<\|start\|>'.*use the file itself"),
        (("<|stop|>", "<|start|>"), r"its token 700 is '<\|start\|>', where the base has '<\|stop"),
        ((placeholder(700), "<|stop|>"), r"its token 700 is '<\|start\|>'"),
    ],
)
def test_a_base_has_to_have_the_sources_control_tokens(specials, message, tmp_path):
    plain, added = small_tokenizer("byte-level"), [AddedToken(t) for t in specials if "|" in t[:2]]
    base = replace(plain, tokens=(*plain.tokens, *specials), added=(*plain.added, *added))
    save_tokenizer(base, tmp_path)
    with pytest.raises(VocabsmithError, match=message):
        edited(str(tmp_path), CUT, "base.gguf")


def test_a_new_role_and_a_new_frame():
    settings = {"roles": {"mask": "<mask>", "bos": "<go>"}, "template": "bos"}
    fields = fields_of(edited("pieces", [{"special": settings}])[0])
    named = [fields[TOKENS][fields[f"tokenizer.ggml.{r}_token_id"]] for r in ("mask", "bos")]
    adds = [fields[f"tokenizer.ggml.add_{role}_token"] for role in ("bos", "eos")]
    assert (named, adds) == (["<mask>", "<go>"], [True, False])


def test_a_source_that_splits_text_otherwise_is_named_as_the_cause(folder):
    convert(folder / "base", folder / "other-split.gguf", pre="llama-bpe")
    part, _ = exported("base", CUT, {"gguf": {"source": "other-split.gguf"}})
    assert "the source does not split it as the base does" in failures(part)[0]


def test_phi_3_needs_the_tokens_that_llama_cpp_looks_up(folder):
    source = Gguf.read(folder / "pieces.gguf", "it")
    Gguf(source.fields | {"general.name": field("Phi3")}, source.tensors).write(folder / "phi.gguf")
    with pytest.raises(VocabsmithError, match=r"looks for '<\|endoftext\|>' by name.*keep_tokens"):
        edited("pieces", CUT, "phi.gguf")


def test_another_model_with_the_same_tokens_is_refused(folder):
    save_llama(folder / "tuned", initializer_range=0.6)
    with pytest.raises(VocabsmithError, match="its embeddings differ from the base's"):
        edited("tuned", CUT, "base.gguf", weights=True)


def test_a_model_whose_layers_changed_is_refused(folder, tmp_path):
    require_same_layers(folder / "base", model_of("base", CUT))
    config = json.loads((folder / "base/config.json").read_text())
    shape = {key: config[key] for key in ("hidden_size", "head_dim", "intermediate_size")}
    model = random_model("LlamaForCausalLM", config["vocab_size"], **shape)
    model.model.norm.weight.data *= 2
    model.save_pretrained(tmp_path)
    with pytest.raises(VocabsmithError, match=r"model\.norm\.weight of the result's model"):
        require_same_layers(folder / "base", tmp_path)


def changed_source(name, **fields):
    source = Gguf.read(Path("base.gguf"), "base")
    changes = {key.replace("__", "."): field(value) for key, value in fields.items()}
    Gguf(source.fields | changes, source.tensors).write(Path(name))
    return name


def test_tokens_keep_the_sources_types():
    fields = fields_of("base.gguf")
    types = list(fields["tokenizer.ggml.token_type"])
    types[fields[TOKENS].index("<pad>")] = 4
    file, _ = edited("base", CUT, changed_source("typed.gguf", tokenizer__ggml__token_type=types))
    found = fields_of(file)
    by_token = dict(zip(found[TOKENS], found["tokenizer.ggml.token_type"], strict=True))
    assert (by_token["<pad>"], by_token["<s>"]) == (4, 3)
    written, source = (Gguf.read(Path(name), "it") for name in (file, "typed.gguf"))
    written.get("tokenizer.ggml.token_type")[found[TOKENS].index("<pad>")] = 3
    plan = planned(CORPORA, t={"base": "base", "corpus": "c", "steps": CUT})
    base, result = map(load_tokenizer, (Path("base"), last_built(plan, "reorder") / "tokenizer"))
    assert "'<pad>' has another type" in field_check(written, source, base, result).detail


def test_ids_in_a_list_follow():
    source = changed_source("listed.gguf", llama__stop_token_ids=[40, 41])
    found, before = fields_of(edited("base", CUT, source)[0]), fields_of("base.gguf")[TOKENS]
    assert [found[TOKENS][i] for i in found["llama.stop_token_ids"]] == before[40:42]


def test_a_model_that_hashes_its_ids_is_refused():
    source = changed_source("hashing.gguf", llama__ple__ngram_size=3)
    with pytest.raises(VocabsmithError, match=r"llama\.ple\.ngram_size: its model computes with"):
        edited("base", CUT, source)


def test_dropped_ids_are_refused_while_planning():
    entry = {"base": "base", "corpus": "c", "steps": [{"subset": {"size": 500, "ids": "keep"}}]}
    with pytest.raises(VocabsmithError, match=r"leave those words out.*Use ids: compact"):
        planned(CORPORA, t=entry | {"export": {"gguf": {"source": "base.gguf"}}})
