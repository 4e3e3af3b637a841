"""CLIP takes a text's embedding from its last token, and still finds that after an edit."""

import shutil

import pytest
import transformers

import vocabsmith
from helpers.families import prose, small_tokenizer
from helpers.tiny_models import edit_json
from helpers.whisper_and_clip import TEXTS, tiny_clip
from vocabsmith.jsonfiles import read_json
from vocabsmith.model.loading import load_model
from vocabsmith.outputs.evaluation.tasks import task_in
from vocabsmith.outputs.model.checks import model_folder_checks
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.loading import load_tokenizer

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CAPTIONS = ["a", "the 2 of the", "the, a # of"]
END = "<|endoftext|>"
# By frequency, the end of a text comes third here.
END_THIRD = ["a " * 9 + "of " * 8 + END * 7]


def cut(base):
    return base.subset(TEXTS, size=600, keep=CAPTIONS).reorder(END_THIRD)


def embeddings(folder):
    """What users get for a padded batch, from the class that the folder names."""
    name = read_json(folder / "config.json")["architectures"][0]
    model = getattr(transformers, name).from_pretrained(folder)
    processor = transformers.AutoProcessor.from_pretrained(folder)
    inputs = processor(text=CAPTIONS, padding=True, return_tensors="pt")
    if name == "CLIPModel":
        return model(**inputs, pixel_values=torch.ones(1, 3, 28, 28)).text_embeds
    return model(**inputs)["pooler_output" if name == "CLIPTextModel" else "text_embeds"]


def assert_same_embeddings(source, draft, folder):
    checks = draft.save(folder, weights=True, held_out=TEXTS)
    assert {"logits", "model_ids"} <= {check.name for check in checks if check.passed}
    assert torch.equal(embeddings(folder), embeddings(source))


@pytest.mark.parametrize(
    ("architecture", "eos"),
    [
        *(("CLIPModel", eos) for eos in ("old", "real", "overruled")),
        ("CLIPTextModel", "real"),
        ("CLIPTextModelWithProjection", "old"),
    ],
)
def test_a_reordered_subset_gives_the_bases_embeddings(architecture, eos, tmp_path):
    source = tiny_clip(tmp_path / "base", architecture, eos)
    assert_same_embeddings(source, cut(vocabsmith.load(source)), tmp_path / "cut")
    assert type(load_model(tmp_path / "cut")).__name__ == architecture


@pytest.mark.slow
@pytest.mark.parametrize(
    ("eos", "edit"),
    [
        ("old", lambda base: base.subset(TEXTS, size=600, keep=CAPTIONS, ids="keep")),
        ("old", lambda base: base.train([*TEXTS[:2], *CAPTIONS * 50], size=600)),
        ("old", lambda base: base.special(rename={"<|startoftext|>": "<s>"})),
        ("old", lambda base: base.adopt(cut(base))),
        ("real", lambda base: base.extend(prose()[9:12], add=20).reorder(END_THIRD)),
        ("real", lambda base: base.special(add=["<cat-toy>"], roles={"pad": "<pad>"})),
    ],
)
def test_other_steps_keep_the_embeddings(eos, edit, tmp_path):
    source = tiny_clip(tmp_path / "base", eos=eos)
    assert_same_embeddings(source, edit(vocabsmith.load(source)), tmp_path / "edited")


@pytest.mark.parametrize(
    ("eos", "edit", "message"),
    [
        ("old", lambda base: base.extend(words="pizzeria"), "highest id.*eos_token_id is 2"),
        ("real", lambda base: base.reorder(TEXTS, pin={END: 2}), "Remove that pin"),
        ("real", lambda base: base.special(template="none"), "end each text"),
        ("real", lambda base: base.special(roles={"eos": "</s>"}), "keep the role eos"),
        ("real", lambda base: base.adopt(vocabsmith.train(TEXTS, size=400)), "template: bos_eos"),
    ],
)
def test_an_edit_that_would_pool_elsewhere_stops(eos, edit, message, tmp_path):
    base = vocabsmith.load(tiny_clip(tmp_path / "base", "CLIPTextModel", eos))
    with pytest.raises(vocabsmith.VocabsmithError, match=message):
        edit(base).save(tmp_path / "out", weights=True)


def test_an_adopted_end_of_text_is_moved_away_from_id_2(tmp_path):
    save_tokenizer(other := small_tokenizer("byte-level"), tmp_path / "other")
    base = vocabsmith.load(tiny_clip(tmp_path / "base", "CLIPTextModel", "real"))
    draft, last = base.adopt(tmp_path / "other"), len(other) - 1
    with pytest.raises(vocabsmith.VocabsmithError, match=f"pin: {{'</s>': {last}}}"):
        draft.save(tmp_path / "out", weights=True)
    draft.reorder(TEXTS, pin={"</s>": last}).save(tmp_path / "out", weights=True)
    assert read_json(tmp_path / "out/config.json")["eos_token_id"] == last


@pytest.mark.parametrize("architecture", ["CLIPModel", "CLIPTextModel"])
def test_a_result_that_pools_elsewhere_fails(architecture, tmp_path):
    source = tiny_clip(tmp_path / "base", architecture)
    cut(vocabsmith.load(source)).save(tmp_path / "cut", weights=True)
    folder = shutil.copytree(tmp_path / "cut", tmp_path / "damaged")
    config, wrong = read_json(folder / "config.json"), {"eos_token_id": 5}
    is_whole = architecture == "CLIPModel"
    changes = {"text_config": config["text_config"] | wrong} if is_whole else wrong
    edit_json(folder / "config.json", **changes)
    tokenizers = load_tokenizer(source), load_tokenizer(folder)
    checks = model_folder_checks(source, folder, *tokenizers, TEXTS)
    assert [check.name for check in checks if check.passed is False] == ["model_ids", "logits"]


def test_evaluate_compares_the_text_embeddings(tmp_path):
    source = tiny_clip(tmp_path)
    questions = [(caption,) for caption in CAPTIONS]
    responses = task_in(source).respond(load_model(source), load_tokenizer(source), questions)
    for response, expected in zip(responses, embeddings(source), strict=True):
        assert response.vector == pytest.approx(expected.tolist(), abs=1e-5)


def test_its_onnx_file_is_refused(tmp_path):
    pytest.importorskip("onnx")
    from vocabsmith.outputs.export.onnx.editing import require_base

    source = tiny_clip(tmp_path, "CLIPTextModel")
    with pytest.raises(vocabsmith.VocabsmithError, match=r"end of a text by its id.*optimum"):
        require_base(source / "model.onnx", load_tokenizer(source), source, "model.onnx")
