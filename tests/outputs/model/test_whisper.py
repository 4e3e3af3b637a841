"""Whisper computes with ids. After an edit it writes what the base wrote, or the edit stops."""

import shutil

import pytest
import transformers

import vocabsmith
from helpers.jobs import planned
from helpers.real_tokenizers import real_folder
from helpers.tiny_models import edit_json
from helpers.whisper_and_clip import STAMPS, TEXTS, noise, tiny_whisper
from vocabsmith.jsonfiles import read_json
from vocabsmith.model.loading import load_model
from vocabsmith.outputs.model.checks import model_folder_checks
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.loading import load_tokenizer

torch = pytest.importorskip("torch")
safetensors = pytest.importorskip("safetensors.torch")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

EDITS = {
    "cut and reordered": lambda base: base.subset(TEXTS, size=450).reorder(TEXTS),
    "same ids": lambda base: base.subset(TEXTS, size=450, ids="keep"),
    "trained": lambda base: base.train(TEXTS[2:], size=450),
    "adopted": lambda base: base.adopt(base.subset(TEXTS, size=450)),
}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return tiny_whisper(tmp_path_factory.mktemp("whisper"))


@pytest.fixture(scope="module")
def cut(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cut")
    EDITS["cut and reordered"](vocabsmith.load(source)).save(folder, weights=True)
    return folder


def written(folder, among, seconds, **options):
    """The tokens that a model writes if it may write only those of `among`, and their reading."""
    processor, model = transformers.AutoProcessor.from_pretrained(folder), load_model(folder)
    others = [i for token, i in processor.tokenizer.get_vocab().items() if token not in among]
    model.generation_config.suppress_tokens += others
    heard = processor(noise(seconds), sampling_rate=16000, truncation=False, return_tensors="pt")
    ids = model.generate(heard.input_features.to(model.device), **options)[0].tolist()
    text = processor.decode(ids, skip_special_tokens=True, decode_with_timestamps=True)
    return processor.tokenizer.convert_ids_to_tokens(ids), text


@pytest.mark.parametrize(
    "edit", [*list(EDITS)[:1], *(pytest.param(e, marks=pytest.mark.slow) for e in list(EDITS)[1:])]
)
def test_it_writes_the_bases_words_and_timestamps(source, edit, tmp_path):
    checks = EDITS[edit](vocabsmith.load(source)).save(tmp_path, weights=True, held_out=TEXTS)
    assert {"logits", "model_ids", "processor"} <= {c.name for c in checks if c.passed}
    both = load_tokenizer(source).ids.keys() & load_tokenizer(tmp_path).ids.keys()
    for seconds, options in (
        (1, {"language": "fr", "task": "translate"}),
        (1, {"return_timestamps": True}),
        (3, {"return_timestamps": True, "condition_on_prev_tokens": True}),
    ):
        tokens, text = written(tmp_path, both, seconds, **options)
        assert (tokens, text) == written(source, both, seconds, **options)
        assert set(tokens) - set(STAMPS)
    assert set(tokens) & set(STAMPS)
    assert read_json(tmp_path / "normalizer.json") == read_json(source / "normalizer.json")


def test_a_language_can_be_renamed_and_reset(source, tmp_path):
    draft = vocabsmith.load(source).special(rename={"<|fr|>": "<|se|>"})
    draft.subset(TEXTS, size=450).save(tmp_path, weights=True, reset=["<|se|>"])
    languages = read_json(tmp_path / "generation_config.json")["lang_to_id"]
    assert languages["<|se|>"] == load_tokenizer(tmp_path).ids["<|se|>"]
    assert "<|fr|>" not in languages


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda base: base.extend(TEXTS, add=5), "for a timestamp.*Use train"),
        (lambda base: base.special(roles={"pad": "<pad>"}), "for a timestamp.*Use rename"),
        (lambda base: base.special(roles={"eos": "<|startoflm|>"}), "Remove roles.eos"),
        (lambda base: base.special(rename={"<|transcribe|>": "<|x|>"}), "by its name"),
        (lambda base: base.adopt(vocabsmith.train(TEXTS, size=400)), "end the vocabulary"),
    ],
)
def test_an_edit_that_it_would_misread_stops(source, edit, message, tmp_path):
    with pytest.raises(vocabsmith.VocabsmithError, match=message):
        edit(vocabsmith.load(source)).save(tmp_path / "out", weights=True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"steps": [{"extend": {"add": 5}}]}, "Use train"),
        ({"steps": [{"special": {"add": ["<laugh>"]}}]}, "Use rename"),
        ({"calibrate": {"tokens": 1000}}, "Remove calibrate"),
        ({"pad_to_multiple_of": 64}, "Remove pad_to_multiple_of"),
        ({"evaluate": {"max_loss": 0.1}}, "Remove evaluate"),
    ],
)
def test_what_cannot_work_is_refused_in_planning(source, settings, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.txt").write_text(TEXTS[0])
    entry = {"base": str(source), "corpus": "text", "weights": True}
    entry |= {"steps": [{"train": {"size": 400}}], **settings}
    with pytest.raises(vocabsmith.VocabsmithError, match=message):
        planned({"text": {"files": ["text.txt"]}}, speech=entry)


def test_spare_rows_are_refused_in_python_too(source, tmp_path):
    with pytest.raises(vocabsmith.VocabsmithError, match="Remove pad_to_multiple_of"):
        vocabsmith.load(source).save(tmp_path, weights=True, pad_to_multiple_of=1000)


def test_timestamps_that_the_tokenizer_lacks_are_not_cut_off(source, tmp_path):
    old, base = shutil.copytree(source, tmp_path / "old"), load_tokenizer(source)
    save_tokenizer(base.with_tokens(base.tokens[: -len(STAMPS)]), old)
    with pytest.raises(vocabsmith.VocabsmithError, match="use the tokenizer files of"):
        vocabsmith.load(old).subset(TEXTS, size=400).save(tmp_path / "out", weights=True)


def generation(key, change):
    def damage(folder):
        file = folder / "generation_config.json"
        edit_json(file, **{key: change(read_json(file)[key])})

    return damage


def tensor(name, change):
    def damage(folder):
        tensors = safetensors.load_file(file := folder / "model.safetensors")
        safetensors.save_file(tensors | {name: change(tensors[name])}, file, {"format": "pt"})

    return damage


def with_names_reversed(table):
    return dict(zip(reversed(table), table.values(), strict=True))


def spare_row(folder):
    tensor("model.decoder.embed_tokens.weight", lambda rows: torch.cat([rows, rows[:1]]))(folder)
    edit_json(folder / "config.json", vocab_size=451)


def specials_out_of_order(folder):
    file = folder / "tokenizer_config.json"
    edit_json(file, additional_special_tokens=read_json(file)["additional_special_tokens"][::-1])


@pytest.mark.parametrize(
    ("damage", "check"),
    [
        (generation("task_to_id", lambda tasks: tasks | {"translate": 5}), "model_ids"),
        (generation("lang_to_id", with_names_reversed), "model_ids"),
        (generation("no_timestamps_token_id", lambda i: i + 1), "model_ids"),
        (generation("suppress_tokens", lambda ids: ids[1:]), "model_ids"),
        (spare_row, "model_ids"),
        (tensor("model.encoder.conv1.weight", lambda weight: weight.flip(0)), "logits"),
        (tensor("model.decoder.embed_tokens.weight", lambda rows: rows.roll(1, 0)), "logits"),
        (specials_out_of_order, "processor"),
    ],
)
def test_a_damaged_result_fails(source, cut, damage, check, tmp_path):
    damage(folder := shutil.copytree(cut, tmp_path / "damaged"))
    checks = model_folder_checks(source, folder, load_tokenizer(source), load_tokenizer(cut), TEXTS)
    assert check in [one.name for one in checks if one.passed is False]


@pytest.mark.slow
def test_whisper_tiny_is_cut_and_writes_what_it_wrote(tmp_path):
    source = real_folder("whisper", weights=True)
    checks = vocabsmith.load(source).subset(TEXTS, size=4000).save(tmp_path, weights=True)
    assert {"logits", "model_ids", "processor"} <= {c.name for c in checks if c.passed}
    kept, options = load_tokenizer(tmp_path).ids, {"return_timestamps": True, "max_new_tokens": 8}
    assert written(tmp_path, kept, 30, **options) == written(source, kept, 30, **options)
