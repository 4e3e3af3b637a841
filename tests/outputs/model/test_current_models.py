"""The models that people bring: each works as its users load it, or is refused for the reason."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import transformers

import vocabsmith
from helpers.current_models import BASE, ID_FIELD, TEXTS, checkpoint, edit, with_specials
from helpers.runs import CHECKOUT
from helpers.tiny_models import edit_json
from vocabsmith.outputs.model.side_checks import side_checks
from vocabsmith.tokenizer.loading import load_tokenizer

torch = pytest.importorskip("torch")

CAUSAL = (
    "Llama Mistral Mixtral Qwen2 Qwen3 Qwen3Moe Gemma2 Gemma3 Phi3 Phi4Multimodal Cohere2 Olmo2 "
    "SmolLM3 Granite GptOss Glm4 Mamba Lfm2"
)
CONDITIONAL = (
    "Gemma3 Gemma4 Qwen2_5_VL Qwen3VL Llava Mistral3 PaliGemma Idefics3 Mllama Llama4 Voxtral "
    "MBart M2M100 MT5 T5Gemma"
)
REFUSED = {
    "CLIPModel": "in its own tokenizer is not the end of a text",
    "SeamlessM4Tv2ForTextToText": "keeps tables of token ids",
    "IdeficsForVisionText2Text": "keeps its last tokens in a second table",
}
ARCHITECTURES = [
    *(f"{name}ForCausalLM" for name in CAUSAL.split()),
    *(f"{name}ForConditionalGeneration" for name in CONDITIONAL.split()),
    *("MarianMTModel", "XLMRobertaForMaskedLM", "Gemma3TextModel", *REFUSED),
]
WITHOUT_TORCH = """
import json, sys
sys.modules["torch"] = None
from pathlib import Path
from helpers.current_models import edit
print(json.dumps({f.name: edit(f / "base", f / "plain") for f in Path(sys.argv[1]).iterdir()}))
"""


@pytest.fixture(scope="module")
def bases(tmp_path_factory):
    """Their folder, and what an edit of each gives where torch is not installed."""
    folder = tmp_path_factory.mktemp("architectures")
    for name in ARCHITECTURES:
        checkpoint(name, folder / name / "base", additional_vocab_size=2)
    command = [sys.executable, "-c", WITHOUT_TORCH, folder]
    done = subprocess.run(command, cwd=CHECKOUT / "tests", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder, json.loads(done.stdout.splitlines()[-1])


@pytest.fixture(autouse=True)
def one_thread():
    """Threads only wait for each other on models this small."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def named_tokens(folder):
    """Each id field of the config, at any depth, as transformers loads it."""
    tokens = load_tokenizer(folder).tokens

    def walk(section, path):
        for key, value in section.items():
            if isinstance(value, dict):
                yield from walk(value, f"{path}{key}.")
            elif ID_FIELD.fullmatch(str(key)) and type(value) is int:
                yield path + key, tokens[value]

    return dict(walk(transformers.AutoConfig.from_pretrained(folder).to_dict(), ""))


@pytest.mark.slow
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_an_architecture_works_or_is_refused(bases, name):
    folder, plain = bases[0] / name, bases[1][name]
    verdicts = edit(folder / "base", folder / "edited")
    if name in REFUSED:
        assert REFUSED[name] in verdicts and plain == verdicts
        return
    assert set(verdicts.values()) == {True}, verdicts
    assert {"logits", "new_rows", "model_ids"} <= verdicts.keys()
    assert plain == verdicts | {"logits": None}
    for file in (folder / "edited").glob("[!R]*"):  # The card names its own folder.
        assert file.read_bytes() == (folder / "plain" / file.name).read_bytes()
    assert named_tokens(folder / "edited") == named_tokens(folder / "base")


IMAGE_TOKENS = {"boi_token": "<0>", "eoi_token": "<1>", "image_token": "<2>"}
PICTURES = (
    "{% for m in messages %}{% if m.content is string %}{{ m.content }}{% else %}"
    "{% for p in m.content %}{{ '<0>' if p.type == 'image' else p.text }}{% endfor %}"
    "{% endif %}{% endfor %}"
)


@pytest.fixture(scope="module")
def seeing(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gemma")
    ids = {f"{role}_index": BASE.ids[token] for role, token in IMAGE_TOKENS.items()}
    tokenizer = replace(BASE, config=BASE.config | IMAGE_TOKENS)
    checkpoint("Gemma3ForConditionalGeneration", folder, tokenizer, **ids)
    transformers.Gemma3Processor(
        transformers.Gemma3ImageProcessorPil(size={"height": 28, "width": 28}),
        transformers.AutoTokenizer.from_pretrained(folder),
        chat_template=PICTURES,
        image_seq_length=1,
    ).save_pretrained(folder)
    return folder


def test_a_vision_model_still_answers_through_its_processor(seeing, tmp_path):
    from PIL import Image

    checks = vocabsmith.load(seeing).reorder(TEXTS).save(tmp_path, weights=True)
    assert {"processor", "side_files"} <= {check.name for check in checks if check.passed}
    picture = {"type": "image", "image": Image.new("RGB", (28, 28), "red")}
    chat = [{"role": "user", "content": [picture, {"type": "text", "text": "the"}]}]
    before, after = (
        transformers.pipeline("image-text-to-text", str(folder))(
            text=chat,
            return_full_text=False,
            generate_kwargs={"max_new_tokens": 4, "do_sample": False},
        )[0]["generated_text"]
        for folder in (seeing, tmp_path)
    )
    assert before and after == before


def failures(source, model):
    tokenizers = load_tokenizer(source), load_tokenizer(model)
    checks = side_checks(source, model, *tokenizers, TEXTS, model)
    return {check.name: check.detail for check in checks if check.passed is False}


def test_a_processor_without_its_template_fails(seeing, tmp_path):
    vocabsmith.load(seeing).reorder(TEXTS).save(tmp_path, weights=True)
    (tmp_path / "chat_template.jinja").unlink()
    assert "processor's chat_template is not" in failures(seeing, tmp_path)["processor"]


def test_a_processors_template_stays_apart_from_the_tokenizers(tmp_path):
    """Qwen-VL has both. Its processor needs torchvision, so only its files are read."""
    tokenizer = replace(BASE, config=BASE.config | {"chat_template": "{{ messages }}"})
    base = checkpoint("Qwen2_5_VLForConditionalGeneration", tmp_path / "base", tokenizer)
    edit_json(base / "chat_template.json", chat_template=PICTURES)
    vocabsmith.load(base).reorder(TEXTS).save(result := tmp_path / "result", weights=True)
    assert transformers.ProcessorMixin.get_processor_dict(result)[0]["chat_template"] == PICTURES
    assert transformers.AutoTokenizer.from_pretrained(result).chat_template == "{{ messages }}"


def test_a_rename_reaches_the_files_beside_the_model(seeing, tmp_path):
    base = shutil.copytree(seeing, tmp_path / "base")
    edit_json(base / "processor_config.json", boi_token="<0>")
    edit_json(base / "generation_config.json", stop_strings=["<0>"])
    edit_json(base / "chat_template.json", chat_template="Older: <0>")
    result, renamed = tmp_path / "result", PICTURES.replace("<0>", "<image>")
    checks = vocabsmith.load(base).special(rename={"<0>": "<image>"}).save(result, weights=True)
    assert {"processor", "side_files"} <= {check.name for check in checks if check.passed}
    assert (result / "chat_template.jinja").read_text() == renamed
    assert "Older: <image>" in (result / "chat_template.json").read_text()
    assert not [f.name for f in result.glob("*.json") if "<0>" in f.read_text()]


ROWLESS = with_specials(BASE, ["<image_soft_token>"], image_token="<image_soft_token>")


def test_a_qwen2_model_whose_unknown_token_is_null_gets_none(tmp_path):
    base = checkpoint("Qwen2ForCausalLM", tmp_path / "base")
    edit_json(base / "tokenizer_config.json", tokenizer_class="Qwen2Tokenizer", unk_token=None)
    result = tmp_path / "result"
    assert edit(base, result)["reload_beside_model"]
    loaded = transformers.AutoTokenizer.from_pretrained(result)
    assert loaded.unk_token is None
    assert len(loaded) <= transformers.AutoConfig.from_pretrained(result).vocab_size


def test_text_only_gemma_3_has_a_token_without_a_row(tmp_path):
    verdicts = edit(checkpoint("Gemma3ForCausalLM", tmp_path / "base", ROWLESS), tmp_path / "cut")
    assert set(verdicts.values()) == {True}, verdicts


def test_llama_vision_reads_a_token_that_it_cannot_write(tmp_path):
    name = "MllamaForConditionalGeneration"
    base = checkpoint(name, tmp_path / "base", ROWLESS, image_token_index=len(BASE))
    assert set(edit(base, tmp_path / "cut").values()) == {True}
    before, after = (
        getattr(transformers, name).from_pretrained(f) for f in (base, tmp_path / "cut")
    )
    old, new = (
        m.get_input_embeddings().weight[m.config.image_token_index] for m in (before, after)
    )
    assert torch.equal(old, new) and after.config.image_token_index != len(BASE)


def test_embedding_gemma_keeps_its_embeddings(tmp_path):
    library = pytest.importorskip("sentence_transformers")
    from sentence_transformers.sentence_transformer import modules

    tokenizer = replace(ROWLESS, config=ROWLESS.config | {"model_max_length": 128})
    body = checkpoint("Gemma3TextModel", tmp_path / "body", tokenizer)
    parts = [modules.Transformer(str(body)), modules.Pooling(16), modules.Dense(16, 8)]
    library.SentenceTransformer(modules=[*parts, modules.Normalize()]).save(str(tmp_path / "base"))
    assert edit(tmp_path / "base", tmp_path / "cut")["sentence_transformers"] is True
    assert library.SentenceTransformer(str(tmp_path / "cut")).encode("the").shape == (8,)
    assert 'model = SentenceTransformer("cut")' in (tmp_path / "cut/README.md").read_text()
    (tmp_path / "cut/modules.json").unlink()
    found = failures(tmp_path / "base", tmp_path / "cut")
    assert "get other embeddings" in found["sentence_transformers"]


def test_a_causal_reranker_keeps_its_yes_and_no_and_its_scores(tmp_path):
    library = pytest.importorskip("sentence_transformers")
    from sentence_transformers.cross_encoder.modules import LogitScore, Transformer

    template = "{% for m in messages %}{{ m.content }}</s>{% endfor %}"
    tokenizer = replace(BASE, config=BASE.config | {"model_max_length": 128})
    tokenizer.config["chat_template"] = template
    body = checkpoint("LlamaForCausalLM", tmp_path / "body", tokenizer)
    yes, no = len(BASE) - 11, len(BASE) - 12
    parts = [Transformer(str(body), transformer_task="text-generation"), LogitScore(yes, no)]
    library.CrossEncoder(modules=parts).save(str(base := tmp_path / "base"))
    draft = vocabsmith.load(base).subset(["a b"], size=len(BASE) - 40).reorder(["a b"])
    checks = draft.save(cut := tmp_path / "cut", weights=True)
    assert "sentence_transformers" in [check.name for check in checks if check.passed]
    stored = json.loads((cut / "1_LogitScore/config.json").read_text())
    assert [draft.id_map[stored[f"{answer}_token_id"]] for answer in ("true", "false")] == [yes, no]
    before, after = (library.CrossEncoder(str(f)).predict([("a", "b")]) for f in (base, cut))
    assert after == pytest.approx(before)
    assert 'model = CrossEncoder("cut")' in (cut / "README.md").read_text()
    edit_json(cut / "1_LogitScore/config.json", true_token_id=0)
    assert failures(base, cut).keys() == {"side_files", "sentence_transformers"}


def test_a_sparse_encoder_has_an_output_for_each_new_id(tmp_path):
    library = pytest.importorskip("sentence_transformers")

    tokenizer = replace(BASE, config=BASE.config | {"model_max_length": 128})
    body = checkpoint("BertForMaskedLM", tmp_path / "body", tokenizer)
    model = library.SparseEncoder(str(body))
    model.encode("a")
    model.save(str(tmp_path / "base"))
    assert edit(tmp_path / "base", tmp_path / "cut")["sentence_transformers"] is True
    cut = library.SparseEncoder(str(tmp_path / "cut"))
    assert cut.get_embedding_dimension() == len(load_tokenizer(tmp_path / "cut"))
