"""A GGUF file of the vocabulary alone, and what is refused."""

import json
import subprocess

import pytest

pytest.importorskip("gguf")

from helpers.chats import CHATML
from helpers.editing import ids_of
from helpers.exporting import (
    CUT,
    SUBSET,
    assert_refused,
    export_on,
    exported,
)
from outputs.export.gguf.cases import TAKEN, need
from outputs.export.gguf.models import fields_of
from vocabsmith.outputs.export.gguf.checks import field_check
from vocabsmith.outputs.export.gguf.gguf_file import Gguf
from vocabsmith.outputs.export.gguf.runtime import LlamaCpp

pytestmark = pytest.mark.usefixtures("in_folder")


def test_a_gguf_vocabulary_has_the_roles_and_the_template():
    need()
    part, folder = exported("byte-level", CUT, {"gguf": True})
    fields = fields_of(folder / "tokenizer.gguf")
    assert [check.passed for check in part.checks] == [True, True]
    stops = [fields[f"tokenizer.ggml.{role}_token_id"] for role in ("eos", "eot")]
    assert [fields["tokenizer.ggml.tokens"][i] for i in stops] == ["</s>", "<|stop|>"]
    assert fields["tokenizer.chat_template"] == CHATML


def test_without_llama_cpp_text_that_may_differ_does_not_pass(monkeypatch):
    monkeypatch.setenv("PATH", "")
    for text, blocks in (("a b", False), (" a b", True)):
        check = export_on([text], {"gguf": True}, base="metaspace").checks[0]
        assert (check.passed, check.blocks) == (None, blocks)


def test_it_frames_a_text_as_the_result_does(results, tmp_path):
    need()
    for name, result, _ in (one for one in results if one[0] in TAKEN):
        LlamaCpp().write(result, tmp_path)
        file, (framed,) = tmp_path / "tokenizer.gguf", ids_of(result, ["a"], template=True)
        assert field_check(Gguf.read(file, name), None, None, result).passed, name
        # The program adds nothing to a text unless the vocabulary has a bos token to add.
        if name != "t5":
            command = ["llama-tokenize", "-m", file, "-p", "a", "--ids"]
            said = subprocess.run(command, capture_output=True)
            assert json.loads(said.stdout.splitlines()[-1]) == framed, name


REPLACED = [{"subset": {"size": 300, "dropped": "replace", "replacement": "the"}}]
SHORTEST = [{"subset": {"size": 500, "segmentation": "shortest"}}]
NEW_BOS = [{"special": {"roles": {"bos": "<go>"}}}]
UNIGRAM = [{"train": {"size": 600, "algorithm": "unigram"}}]


@pytest.mark.parametrize(
    ("base", "steps", "message"),
    [
        ("wordpiece", SUBSET, "always uncased BERT's.*Use its tokenizer.json"),
        ("byte-level", REPLACED, "WordLevel model.*Leave dropped and segmentation"),
        ("byte-level", SHORTEST, "Unigram model.*Leave dropped and segmentation"),
        ("byte-level", NEW_BOS, "the template is <s> TEXT </s>. Set template to"),
        (None, UNIGRAM, "no byte-fallback Unigram model.*or train with alphabet: bytes"),
        (None, [{"train": {"size": 900, "superwords": 0.3}}], r"llama\.cpp.*pattern"),
    ],
)
def test_what_cannot_be_exact_is_refused_while_planning(base, steps, message):
    assert_refused(base, steps, "gguf", message)
