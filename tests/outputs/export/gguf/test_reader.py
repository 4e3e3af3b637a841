"""A GGUF file as a base."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("gguf")

import vocabsmith
from helpers.editing import ids_of
from helpers.exporting import TEXTS, encoded, imported
from helpers.families import small_tokenizer
from helpers.jobs import planned
from outputs.export.gguf.cases import need
from vocabsmith import VocabsmithError
from vocabsmith.outputs.export.gguf.gguf_file import Gguf, field
from vocabsmith.outputs.export.gguf.runtime import LlamaCpp
from vocabsmith.outputs.export.gguf.vocabulary import TOKENS
from vocabsmith.tokenizer.loading import load_tokenizer

pytestmark = pytest.mark.usefixtures("in_tmp_path")


@pytest.mark.parametrize("family", ["byte-level", "llama3", "llama2", "unigram"])
def test_a_gguf_file_gives_the_tokenizer_that_went_into_it(family, tmp_path):
    need()
    base = small_tokenizer(family)
    LlamaCpp().write(base, tmp_path)
    # The format has 32-bit scores, and rounding them can decide a tie the other way.
    base = replace(base, scores={t: float(np.float32(score)) for t, score in base.scores.items()})
    texts = [text.strip() for text in TEXTS]
    assert encoded(imported("tokenizer.gguf", "out"), texts) == ids_of(base, texts)
    assert vocabsmith.inspect("tokenizer.gguf").faults == []


def test_phi_3s_control_tokens_take_the_spaces_after_them(tmp_path):
    need()
    LlamaCpp().write(small_tokenizer("llama2"), tmp_path)
    fields = Gguf.read(tmp_path / "tokenizer.gguf", "it").fields
    ends = [*fields[TOKENS].value[:3], "<|endoftext|>", *fields[TOKENS].value[4:]]
    fields |= {"general.name": field("Phi-3 Mini"), TOKENS: field(ends)}
    Gguf(fields, []).write(file := tmp_path / "phi.gguf")
    ours, texts = imported("phi.gguf", "out"), ["a</s>  b", "a<s>  b"]
    assert encoded(ours, texts) == LlamaCpp().encode(file, texts, load_tokenizer(tmp_path / "out"))


def test_a_bert_files_flags_say_whether_it_is_cased(tmp_path):
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "▁Sää", "▁saa"]
    roles = {"padding": 0, "unknown": 1, "bos": 2, "seperator": 3, "mask": 0}
    fields = {"model": "bert", "tokens": tokens, "token_type": [3, 3, 3, 3, 1, 1]}
    fields |= {f"{role}_token_id": token_id for role, token_id in roles.items()}
    for name, flags, ids in (("old", {}, [5]), ("cased", {"normalizer.lowercase": False}, [4])):
        stated = {f"tokenizer.ggml.{key}": field(value) for key, value in (fields | flags).items()}
        Gguf({"general.architecture": field("bert"), **stated}, []).write(tmp_path / f"{name}.gguf")
        assert encoded(imported(tmp_path / f"{name}.gguf", tmp_path / name), ["Sää"]) == [ids]


def test_a_file_that_is_cut_short_gets_one_message():
    Path("m.gguf").write_text("GGUF")
    with pytest.raises(VocabsmithError, match=r"m\.gguf cannot be read as a GGUF file"):
        vocabsmith.load("m.gguf")


def test_weights_of_such_a_base_point_to_the_export():
    with pytest.raises(VocabsmithError, match=r"export: \{gguf: \{source: m\.GGUF\}\}"):
        planned({}, t={"base": "m.GGUF", "weights": True})
