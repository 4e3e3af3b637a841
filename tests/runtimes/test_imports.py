"""Other runtimes' files as a base, and in `inspect` and `diff`."""

import base64
import json
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("gguf")
pytest.importorskip("sentencepiece")
pytest.importorskip("tiktoken")

import sentencepiece
import tiktoken
from sentencepiece import sentencepiece_model_pb2
from tokenizers import Tokenizer

import vocabsmith
from helpers.editing import ids_of
from helpers.families import prose, small_tokenizer
from helpers.real_runtimes import need_llama_cpp
from helpers.runs import Project
from vocabsmith import VocabsmithError
from vocabsmith.outputs.export.gguf.gguf_file import Gguf, field
from vocabsmith.outputs.export.gguf.vocabulary import TOKENS as TOKENS_KEY
from vocabsmith.outputs.export.table import EXPORTS
from vocabsmith.tokenizer.components import GPT4_PATTERN, TEKKEN_PATTERN
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.loading import load_tokenizer
from vocabsmith.tokenizer.spelling import byte_level_bytes

TEXTS = [*prose()[170:175], " two  spaces\n", "мир 🙂 你好 12345", ""]
LEARNT = small_tokenizer("llama3").merges
TOKENS = [*(bytes([b]) for b in range(256)), *(byte_level_bytes(a + b) for a, b in LEARNT)]
RANKS = {token: rank for rank, token in enumerate(dict.fromkeys(TOKENS))}
LINES = "".join(f"{base64.b64encode(token).decode()} {rank}\n" for token, rank in RANKS.items())


@pytest.fixture(autouse=True)
def _inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def imported(file, folder, checks=None, **options):
    """As `tokenizers` loads it, once its checks have passed."""
    checks = vocabsmith.load(file, **options).save(folder, held_out=TEXTS, checks=checks)
    assert {check.name: check.passed for check in checks}["import"] is True
    return Tokenizer.from_file(f"{folder}/tokenizer.json")


def encoded(tokenizer, texts):
    return [one.ids for one in tokenizer.encode_batch(texts, add_special_tokens=False)]


def train_pieces(**options):
    lines = [line for text in prose()[:20] for line in text.splitlines()]
    options = {"vocab_size": 600, "num_threads": 1, "minloglevel": 2, **options}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_prefix="m", **options
    )
    return sentencepiece.SentencePieceProcessor(model_file="m.model")


@pytest.mark.parametrize(
    "options",
    [
        {"model_type": "unigram"},
        {"model_type": "bpe", "pad_id": 0, "unk_id": 3, "add_dummy_prefix": False},
        {"model_type": "bpe", "byte_fallback": True, "normalization_rule_name": "identity"}
        | {"remove_extra_whitespaces": False, "split_digits": True},
    ],
)
def test_a_sentencepiece_model(options):
    processor = train_pieces(**options)
    assert encoded(imported("m.model", "out"), TEXTS) == processor.encode(TEXTS)
    assert vocabsmith.inspect("m.model").faults == []


@pytest.mark.parametrize("symbols", [["\n"], [".", ",", "(", ")"]])
def test_user_defined_symbols_leave_the_spaces_beside_them_alone(symbols):
    processor = train_pieces(model_type="bpe", user_defined_symbols=symbols)
    if "." in symbols:
        with pytest.raises(VocabsmithError, match=r"a space at the start.*max_mismatch_rate: 0.13"):
            imported("m.model", "out")
    ours = imported("m.model", "out", {"max_mismatch_rate": 0.13})
    texts = ["one\ntwo \n three", "the cat, (of it). a.b"]
    assert encoded(ours, texts) == processor.encode(texts)


def test_a_llama_folder_merges_as_sentencepiece_does(tmp_path):
    options = {"normalization_rule_name": "identity", "remove_extra_whitespaces": False}
    processor = train_pieces(model_type="bpe", byte_fallback=True, **options)
    model = sentencepiece_model_pb2.ModelProto.FromString(processor.serialized_model_proto())
    # As in Llama 2, runs of spaces come early among the ids and last among the merges.
    model.pieces[259].piece, model.pieces[259].score = "▁▁", -1e9
    (folder := tmp_path / "llama").mkdir()
    (folder / "tokenizer.model").write_bytes(model.SerializeToString())
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "LlamaTokenizer"}')
    processor.Load(str(folder / "tokenizer.model"))
    texts = ["of  the   and"]
    assert encoded(imported("llama", "out"), texts) == processor.encode(texts)


def test_a_tiktoken_file(tmp_path):
    (tmp_path / "r.tiktoken").write_text(LINES)
    special, texts = {"<|endoftext|>": len(RANKS) + 2}, [*TEXTS, "a<|endoftext|>"]
    ours = imported("r.tiktoken", "out", tiktoken={"pattern": "gpt4", "special_tokens": special})
    theirs = tiktoken.Encoding(
        "r", pat_str=GPT4_PATTERN, mergeable_ranks=RANKS, special_tokens=special
    )
    assert encoded(ours, texts) == theirs.encode_batch(texts, allowed_special="all")


def test_ranks_however_saved_or_named_are_the_same(tmp_path):
    (tmp_path / "r.tiktoken").write_text(LINES)
    (tmp_path / "tokenizer.model").write_text(f"\ufeff{LINES}\n", newline="\r\n")
    (tmp_path / "s.tiktoken").write_text("".join(reversed(LINES.splitlines(keepends=True))))
    for other in ("tokenizer.model", "s.tiktoken"):
        assert vocabsmith.diff("r.tiktoken", other, pattern="gpt4").alike


@pytest.mark.parametrize("is_early", [False, True])
def test_a_tekken_file(is_early, tmp_path):
    names = ["<unk>", "<s>", "</s>"]
    sizes = {"default_vocab_size": 500, "default_num_special_tokens": 30}
    content = {
        "config": {"pattern": TEKKEN_PATTERN, "version": "v7", **sizes},
        "vocab": [
            {"rank": r, "token_bytes": base64.b64encode(t).decode()} for t, r in RANKS.items()
        ],
        "special_tokens": [
            {"rank": r, "token_str": n, "is_control": True} for r, n in enumerate(names)
        ],
    }
    if is_early:
        del content["special_tokens"]
    (tmp_path / "tekken.json").write_text(json.dumps(content))
    used = {token: rank + 30 for token, rank in RANKS.items() if rank < 470}
    theirs = tiktoken.Encoding("t", pat_str=TEKKEN_PATTERN, mergeable_ranks=used, special_tokens={})
    ours = imported("tekken.json", "out")
    assert encoded(ours, TEXTS) == theirs.encode_batch(TEXTS)
    assert ours.id_to_token(11) == ("<pad>" if is_early else "<SPECIAL_11>")
    assert ours.encode("").ids == [1] and vocabsmith.inspect("tekken.json").faults == []


@pytest.mark.parametrize("family", ["byte-level", "llama3", "llama2", "unigram"])
def test_a_gguf_file_gives_the_tokenizer_that_went_into_it(family, tmp_path):
    need_llama_cpp()
    base = small_tokenizer(family)
    EXPORTS["gguf"].write(base, tmp_path)
    # The format has 32-bit scores, and rounding them can decide a tie the other way.
    base = replace(base, scores={t: float(np.float32(score)) for t, score in base.scores.items()})
    texts = [text.strip() for text in TEXTS]
    assert encoded(imported("tokenizer.gguf", "out"), texts) == ids_of(base, texts)
    assert vocabsmith.inspect("tokenizer.gguf").faults == []


def test_phi_3s_control_tokens_take_the_spaces_after_them(tmp_path):
    need_llama_cpp()
    EXPORTS["gguf"].write(small_tokenizer("llama2"), tmp_path)
    fields = Gguf.read(tmp_path / "tokenizer.gguf", "it").fields
    ends = [*fields[TOKENS_KEY].value[:3], "<|endoftext|>", *fields[TOKENS_KEY].value[4:]]
    fields |= {"general.name": field("Phi-3 Mini"), TOKENS_KEY: field(ends)}
    Gguf(fields, []).write(file := tmp_path / "phi.gguf")
    ours, texts = imported("phi.gguf", "out"), ["a</s>  b", "a<s>  b"]
    assert encoded(ours, texts) == EXPORTS["gguf"].encode(
        file, texts, load_tokenizer(tmp_path / "out")
    )


def test_the_commands_read_them(tmp_path):
    project, base = Project(tmp_path), small_tokenizer("byte-level")
    save_tokenizer(base, tmp_path / "base")
    project.write("r.tiktoken", LINES)
    assert "--pattern" in project.vocabsmith("inspect", "r.tiktoken", succeeds=False)
    assert "No faults" in project.vocabsmith("inspect", "r.tiktoken", "--pattern", "gpt4")
    found = project.vocabsmith(
        "diff", "base", "r.tiktoken", "--pattern=gpt2", "--json", succeeds=False
    )
    assert json.loads(found)["alike"] is False


@pytest.mark.parametrize(
    ("file", "content", "settings", "message"),
    [
        ("m.model", "", None, "SentencePiece cannot load m.model"),
        ("m.model", "<unk>\t0\n", None, "not a Git LFS pointer or a .vocab list"),
        ("m.gguf", "GGUF", None, "m.gguf cannot be read as a GGUF file"),
        ("tekken.json", "{}", None, "structure of a tekken.json"),
        ("r.tiktoken", LINES, None, "Name its pattern"),
        ("r.tiktoken", LINES, {"pattern": "gpt-4"}, "No pattern is named 'gpt-4'"),
        ("r.tiktoken", LINES, {"pattern": "("}, "pattern"),
        ("r.tiktoken", "IQ== 0\n!", {"pattern": "gpt2"}, "r.tiktoken, line 2 is not a token"),
        ("r.tiktoken", "IQ== 0", {"pattern": "gpt2"}, "no token for the byte 0x00"),
        (
            "r.tiktoken",
            LINES,
            {"pattern": "gpt2", "special_tokens": {"<s>": 1}},
            "id that is taken",
        ),
        ("vocab.txt", "a", {"pattern": "gpt2"}, "takes no pattern"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files_get_one_message(file, content, settings, message, tmp_path):
    (tmp_path / file).write_text(content)
    with pytest.raises(VocabsmithError, match=message):
        vocabsmith.load(file, tiktoken=settings)


def test_a_sentencepiece_model_of_words_points_to_the_vocab_step():
    train_pieces(model_type="word", vocab_size=100)
    with pytest.raises(VocabsmithError, match=r"word model.*vocab step"):
        vocabsmith.load("m.model")


def test_a_bert_files_flags_say_whether_it_is_cased(tmp_path):
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "▁Sää", "▁saa"]
    roles = {"padding": 0, "unknown": 1, "bos": 2, "seperator": 3, "mask": 0}
    fields = {"model": "bert", "tokens": tokens, "token_type": [3, 3, 3, 3, 1, 1]}
    fields |= {f"{role}_token_id": token_id for role, token_id in roles.items()}
    for name, flags, ids in (("old", {}, [5]), ("cased", {"normalizer.lowercase": False}, [4])):
        stated = {f"tokenizer.ggml.{key}": field(value) for key, value in (fields | flags).items()}
        Gguf({"general.architecture": field("bert"), **stated}, []).write(tmp_path / f"{name}.gguf")
        assert encoded(imported(tmp_path / f"{name}.gguf", tmp_path / name), ["Sää"]) == [ids]
