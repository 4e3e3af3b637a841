"""Whatever the steps did, converting a row gives what tokenizing its text again gives."""

import datasets
import pytest

from helpers.real_tokenizers import real_tokenizer
from vocabsmith.counting.count import count_texts
from vocabsmith.counting.frequencies import token_frequencies
from vocabsmith.outputs.convert.checks import dataset_check
from vocabsmith.outputs.convert.convert import convert_dataset
from vocabsmith.steps.extend.edit import extend
from vocabsmith.steps.extend.settings import Extend
from vocabsmith.steps.step import StepInputs
from vocabsmith.steps.subset.edit import subset
from vocabsmith.steps.subset.protection import CorpusCounts
from vocabsmith.steps.subset.settings import Subset
from vocabsmith.steps.train.edit import train
from vocabsmith.steps.train.settings import Train
from vocabsmith.tokenizer.encoder import Encoder

CORPUS = ["O menino não sabia onde estava.", "The lighthouse keeper counted 1,024 ships."] * 3
TEXTS = [*CORPUS[:2], "Unbelievably, the keeper's menino  sailed home!\n", "the"]


def edited(base, step, settings):
    words = count_texts(CORPUS, base.front_end)
    if step == "extend":
        return extend(base, Extend(**settings), words).tokenizer
    if step == "train":
        return train(Train(**settings), base, StepInputs(words)).tokenizer
    evidence = CorpusCounts(words, token_frequencies(base, words))
    return subset(base, Subset(**settings), evidence).tokenizer


@pytest.mark.parametrize(
    ("name", "step", "settings"),
    [
        ("gpt2", "subset", {"size": 600, "ids": "keep"}),
        ("gpt2", "subset", {"size": 600, "segmentation": "shortest"}),
        ("gpt2", "subset", {"size": 12, "dropped": "replace", "replacement": "the"}),
        ("gpt2", "train", {"size": 290}),
        ("bert", "extend", {"add": 4}),
        ("t5", "subset", {"size": 600}),
    ],
)
def test_converted_rows_are_the_results_own_encodings(tmp_path, name, step, settings):
    base = real_tokenizer(name)
    result = edited(base, step, settings)
    source, target = tmp_path / "in", tmp_path / "out"
    rows = Encoder.of(base).encode(TEXTS, template=True)
    datasets.Dataset.from_dict({"input_ids": rows}).save_to_disk(source)
    convert_dataset(source, base, result, target, same_split=False)
    expected = Encoder.of(result).encode(TEXTS, template=True)
    assert datasets.load_from_disk(target).to_dict() == {"input_ids": expected}
    check = dataset_check(source, target, base, result)
    assert check.passed, check.detail
