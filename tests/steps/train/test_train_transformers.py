"""Trained and hand-written tokenizers, used the way people use them."""

import json
import math
import subprocess
import sys

import pytest

from helpers.training import SETUPS, made_up_text, trained
from vocabsmith.steps.vocab.edit import vocab
from vocabsmith.steps.vocab.settings import Vocab
from vocabsmith.tokenizer.encoder import Encoder
from vocabsmith.tokenizer.files import save_tokenizer

EVENTS = ["NOTE_ON_60", "C#4", "dur=0.25", "Bar"]
SCORES = ["Bar NOTE_ON_60 dur=0.25 C#4 " * 3, "Bar C#4"]


def auto_tokenizer(tokenizer, folder):
    from transformers import AutoTokenizer

    save_tokenizer(tokenizer, folder)
    return AutoTokenizer.from_pretrained(folder)


def hand_written(folder, entries=EVENTS, **given):
    (folder / "list.json").write_text(json.dumps(entries))
    return vocab(Vocab(file="list.json", **given), folder).tokenizer


def test_a_trained_tokenizer_loads_in_a_new_process(tmp_path):
    tokenizer = trained(made_up_text(1), size=700).tokenizer
    save_tokenizer(tokenizer, tmp_path)
    script = (
        "import json; from tokenizers import Tokenizer\n"
        "tokenizer = Tokenizer.from_file('tokenizer.json')\n"
        "ids = tokenizer.encode('The unhappiest cat').ids\n"
        "print(json.dumps([tokenizer.get_vocab(), ids, tokenizer.decode(ids)]))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    (ids,) = Encoder.of(tokenizer).encode(["The unhappiest cat"])
    assert json.loads(printed) == [tokenizer.ids, ids, "The unhappiest cat"]


@pytest.mark.parametrize("setup", SETUPS)
def test_auto_tokenizer_agrees_with_a_trained_tokenizer(setup, tmp_path):
    vocabulary = trained(made_up_text(1, 30), size=400, template="bos", **SETUPS[setup]).tokenizer
    tokenizer, encoder = auto_tokenizer(vocabulary, tmp_path), Encoder.of(vocabulary)
    texts = [*made_up_text(2, 3), " The unhappiest cat ."]
    rows = encoder.encode(texts, template=True)
    assert tokenizer.get_vocab() == vocabulary.ids
    assert tokenizer(texts)["input_ids"] == rows
    assert tokenizer.batch_decode(rows) == encoder.decode(rows)


def test_a_hand_written_list_truncates_and_pads(tmp_path):
    (tmp_path / "vocab.txt").write_text("\n".join(EVENTS))
    tokenizer = auto_tokenizer(vocab(Vocab(file="vocab.txt"), tmp_path).tokenizer, tmp_path / "t")
    assert tokenizer(EVENTS)["input_ids"] == [[0], [1], [2], [3]]
    batch = tokenizer(SCORES, truncation=True, max_length=8, padding=True)
    assert batch["input_ids"] == [[3, 0, 2, 1] * 2, [3, 1] + [tokenizer.pad_token_id] * 6]
    assert tokenizer.decode(batch["input_ids"][1], skip_special_tokens=True) == "Bar C#4"


@pytest.mark.parametrize(
    ("entries", "given", "text", "ids"),
    [
        (["a", "ab", "abc"], {"split": "longest"}, "abcaba?", [2, 1, 0, 3]),
        (["a", " ", "\n"], {"split": "characters"}, "a a\n", [0, 1, 0, 2]),
        (["un", "##do", "C#4"], {"split": "wordpiece"}, "undo C#4", [0, 1, 2]),
        (["ACG", "TAC"], {"split": "kmer", "template": "cls_sep"}, "ACGTAC", [5, 0, 1, 6]),
        (["Cl", "C"], {"split": "regex", "pattern": "Cl|."}, "CCl", [1, 0]),
        (["the", "cat"], {"unknown": "the"}, "other cat", [0, 1]),
    ],
)
def test_the_saved_file_does_the_splitting(entries, given, text, ids, tmp_path):
    vocabulary = hand_written(tmp_path, entries, **given)
    tokenizer = auto_tokenizer(vocabulary, tmp_path / "saved")
    assert (tokenizer(text)["input_ids"], len(tokenizer)) == (ids, len(vocabulary))


@pytest.mark.parametrize("source", ["trained", "hand-written"])
def test_a_tiny_model_takes_a_trainer_step(source, tmp_path):
    torch = pytest.importorskip("torch")
    pytest.importorskip("accelerate")
    import transformers

    if source == "trained":
        vocabulary, lines = trained(made_up_text(1, 30), size=400).tokenizer, made_up_text(2, 2)
    else:
        vocabulary, lines = hand_written(tmp_path), SCORES
    tokenizer = auto_tokenizer(vocabulary, tmp_path / "tokenizer")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    config = transformers.BertConfig(
        vocab_size=len(tokenizer), pad_token_id=tokenizer.pad_token_id, num_hidden_layers=1, **sizes
    )
    model = transformers.BertForMaskedLM(config)
    before = model.get_input_embeddings().weight.detach().clone()
    trainer = transformers.Trainer(
        model,
        transformers.TrainingArguments(tmp_path, max_steps=1, use_cpu=True, save_strategy="no"),
        transformers.DataCollatorForLanguageModeling(tokenizer, mlm_probability=0.9),
        [tokenizer(line, truncation=True, max_length=8) for line in lines],
        processing_class=tokenizer,
    )
    assert trainer.train().training_loss == pytest.approx(math.log(len(tokenizer)), rel=0.2)
    assert not torch.equal(before, model.get_input_embeddings().weight)
