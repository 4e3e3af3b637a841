"""A report's table of runtimes, held to the real ones. other_versions/ has tokenizers 1.0."""

import json
import random
import subprocess
from contextlib import suppress
from dataclasses import dataclass

import pytest

from helpers.editing import ids_of
from helpers.real_runtimes import javascript_ids, need_llama_cpp
from helpers.result_kinds import TEXTS, real_results, small_results
from vocabsmith.errors import VocabsmithError
from vocabsmith.outputs.export.checks import Pair
from vocabsmith.outputs.export.json_readers import TransformersJs
from vocabsmith.outputs.export.table import EXPORTS, verdicts
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.tokenizer import Tokenizer

_BITS = [
    "the",
    "cat",
    "ing",
    "zqzqz",
    "The",
    "'s",
    "'LL",
    "1",
    "2024",
    ".",
    ",",
    "...",
    "-",
    "(",
    "é",
    "мир",
    "你好",
    "🙂",
    "<s>",
    "</s>",
]
_BITS += [" "] * 8 + ["  ", "\n", "\n\n", "\t"]
_RANDOM = random.Random(0)
TRIED = [*TEXTS, *("".join(_RANDOM.choices(_BITS, k=8)) for _ in range(150))]
# Every result that each runtime takes. Without this, a table that refused all would be true.
TAKEN = {
    "gguf": """byte-level llama3 qwen llama2 metaspace fallback-split unigram byte-level-kept
        llama2-kept unigram-kept unigram-shortest byte-level-extended llama3-extended trained-bpe
        llama2-extended unigram-extended gpt2 roberta smollm2 modernbert bert t5 minilm""",
    "sentencepiece": """llama2 metaspace fallback-split unigram llama2-kept llama2-shortest
        unigram-kept unigram-shortest llama2-extended unigram-extended trained-unigram t5""",
    "tiktoken": "byte-level-kept byte-level-extended trained-bpe superwords-gpt2 superwords-gpt4",
}


@dataclass
class Case:
    name: str
    result: Tokenizer
    base: Tokenizer | None

    def verdict(self, runtime):
        return next(v for v in verdicts(self.result, self.base) if v.runtime == runtime.name)

    def promised(self, runtime):
        """The texts that none of the table's exceptions covers."""
        caveats = list(runtime.caveats(self.result))
        return [text for text in TRIED if not any(one.applies(text) for one in caveats)]


@pytest.fixture(scope="module", params=["small", pytest.param("real", marks=pytest.mark.slow)])
def cases(request, tmp_path_factory):
    is_real = request.param == "real"
    found = real_results() if is_real else small_results(tmp_path_factory.mktemp("lists"))
    return [Case(*case) for case in found]


def differing(case, runtime, folder, texts):
    (folder := folder / case.name).mkdir()
    runtime.write(case.result, folder)
    pair = Pair(case.result, runtime, folder / runtime.files[0])
    return [text for text, differs in zip(texts, pair.differs(texts), strict=True) if differs]


def need(setting):
    need_llama_cpp() if setting == "gguf" else pytest.importorskip(setting)
    return EXPORTS[setting]


@pytest.mark.parametrize("setting", EXPORTS)
def test_what_needs_export_gives_the_same_ids_once_exported(cases, setting, tmp_path):
    runtime, taken = need(setting), []
    for case in cases:
        if case.verdict(runtime).status == "needs_export":
            texts = case.promised(runtime)
            assert len(texts) > 40, case.name
            assert differing(case, runtime, tmp_path, texts) == [], case.name
            taken.append(case.name)
    assert taken == [case.name for case in cases if case.name in TAKEN[setting].split()]


def test_a_gguf_vocabulary_frames_a_text_as_the_result_does(cases, tmp_path):
    runtime = need("gguf")
    from vocabsmith.outputs.export.gguf.checks import field_check
    from vocabsmith.outputs.export.gguf.gguf_file import Gguf

    for case in (case for case in cases if case.name in TAKEN["gguf"].split()):
        runtime.write(case.result, tmp_path)
        file, (framed,) = tmp_path / runtime.files[0], ids_of(case.result, ["a"], template=True)
        assert field_check(Gguf.read(file, case.name), None, None, case.result).passed, case.name
        # The program adds nothing to a text unless the vocabulary has a bos token to add.
        if case.name != "t5":
            said = subprocess.run(
                ["llama-tokenize", "-m", file, "-p", "a", "--ids"], capture_output=True
            )
            assert json.loads(said.stdout.splitlines()[-1]) == framed, case.name


@pytest.mark.parametrize("setting", EXPORTS)
def test_what_is_refused_would_go_wrong(cases, setting, tmp_path, monkeypatch):
    runtime = need(setting)
    for case in cases:
        monkeypatch.undo()
        verdict = case.verdict(runtime)
        if "patterns are built in" in (verdict.reason or ""):
            # A file has to name one of them.
            monkeypatch.setattr(
                "vocabsmith.outputs.export.gguf.vocabulary.pre_for", lambda _: "gpt-2"
            )
        # A kind of model that the format lacks cannot even be written.
        if verdict.status == "differs" and " model" not in verdict.reason:
            with suppress(VocabsmithError):
                assert differing(case, runtime, tmp_path, TRIED), (case.name, verdict.reason)


def test_transformers_js_does_as_the_table_says(cases, tmp_path):
    runtime = TransformersJs()
    for case in cases:
        save_tokenizer(case.result, tmp_path / case.name)
    found = javascript_ids([tmp_path / case.name for case in cases], TRIED)
    for case, rows in zip(cases, found, strict=True):
        works, pair = case.verdict(runtime).status == "works", Pair(case.result, None, None)
        if isinstance(rows, str):
            assert not works, (case.name, rows)
            continue
        both = zip(TRIED, ids_of(case.result, TRIED), rows, strict=True)
        wrong = {text for text, ours, theirs in both if pair.outcome(ours, theirs) == "differs"}
        wrong &= {*case.promised(runtime)}
        assert works == (not wrong), (case.name, wrong)
