"""A tiktoken or Tekken file as a base, and in `inspect` and `diff`."""

import base64
import json
from pathlib import Path

import pytest

pytest.importorskip("tiktoken")

import tiktoken
import tiktoken.load

import vocabsmith
from helpers.exporting import (
    TEXTS,
    encoded,
    imported,
)
from helpers.families import small_tokenizer
from helpers.jobs import planned
from helpers.runs import Project
from vocabsmith import VocabsmithError
from vocabsmith.tokenizer.components import GPT4_PATTERN, TEKKEN_PATTERN
from vocabsmith.tokenizer.files import save_tokenizer
from vocabsmith.tokenizer.spelling import byte_level_bytes

pytestmark = pytest.mark.usefixtures("in_tmp_path")

LEARNT = small_tokenizer("llama3").merges
TOKENS = [*(bytes([b]) for b in range(256)), *(byte_level_bytes(a + b) for a, b in LEARNT)]
RANKS = {token: rank for rank, token in enumerate(dict.fromkeys(TOKENS))}
LINES = "".join(f"{base64.b64encode(token).decode()} {rank}\n" for token, rank in RANKS.items())


def test_a_list_of_ranks_gives_tiktokens_ids(tmp_path):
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
def test_a_tekken_file_gives_tiktokens_ids(is_early, tmp_path):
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


def test_the_commands_take_a_pattern(tmp_path):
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


def test_an_entry_gives_its_base_a_pattern():
    Path("r.tiktoken").write_text(LINES)
    assert planned({}, t={"base": "r.tiktoken", "tiktoken": {"pattern": "gpt4"}}).jobs
    with pytest.raises(VocabsmithError, match="tiktoken needs a base"):
        planned({}, t={"steps": [{"vocab": {"file": "a"}}], "tiktoken": {"pattern": "gpt4"}})


def test_a_pattern_that_no_tokenizer_takes_is_refused():
    save_tokenizer(small_tokenizer("byte-level"), Path("base"))
    with pytest.raises(
        VocabsmithError, match="base is not a tiktoken file, so it takes no pattern"
    ):
        vocabsmith.diff("base", "base", pattern="gpt4")
    with pytest.raises(TypeError, match="patern"):
        vocabsmith.inspect("base", patern="gpt4")
