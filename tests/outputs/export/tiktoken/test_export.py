"""A tokenizer exported for tiktoken, and what is refused."""

import json

import pytest

pytest.importorskip("tiktoken")

import tiktoken
import tiktoken.load

from helpers.editing import ids_of
from helpers.exporting import (
    CORPORA,
    CUT,
    SUBSET,
    assert_fails,
    assert_refused,
    damage_exports,
    exported,
    result_of,
)
from helpers.families import prose
from helpers.jobs import failures, planned
from helpers.tiny_models import edit_json
from vocabsmith import VocabsmithError

pytestmark = pytest.mark.usefixtures("in_folder")

ORDINARY = [*prose()[170:175], "мир 🙂 你好"]


def test_tiktoken_encodes_and_decodes(monkeypatch, tmp_path):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))
    part, folder = exported("byte-level", SUBSET, {"tiktoken": True})
    stated, texts = json.loads((folder / "tiktoken.json").read_text()), [*ORDINARY, "a<|stop|>b"]
    # tiktoken has an earlier file of the same path in its cache.
    (file := tmp_path / "ranks").write_text("YQ== 0")
    tiktoken.load.load_tiktoken_bpe(str(file))
    file.write_bytes((folder / "tokenizer.tiktoken").read_bytes())
    encoding = tiktoken.Encoding(
        "small",
        pat_str=stated["pattern"],
        special_tokens=stated["special_tokens"],
        mergeable_ranks=tiktoken.load.load_tiktoken_bpe(str(file), stated["sha256"]),
    )
    rows = encoding.encode_batch(texts, allowed_special="all")
    assert failures(part) == [] and rows == ids_of(result_of("byte-level", SUBSET, "subset"), texts)
    assert encoding.decode_batch(rows) == texts


def test_reorder_is_refused_while_planning():
    assert_refused("byte-level", CUT, "tiktoken", "order of the ids.*Remove reorder")


def test_an_earlier_entrys_reorder_counts_too():
    first = {"base": "byte-level", "corpus": "c", "steps": CUT}
    with pytest.raises(VocabsmithError, match="order of the ids"):
        planned(CORPORA, first=first, t={"base": "first", "export": {"tiktoken": True}})


def shift_ranks(file):
    rows = map(str.split, file.read_text().splitlines())
    file.write_text("".join(f"{token} {int(rank) + 1000}\n" for token, rank in rows))


def restating(**settings):
    return lambda file: edit_json(file.with_name("tiktoken.json"), **settings)


DAMAGE = {
    "shifted ranks": shift_ranks,
    "another pattern": restating(pattern=r"\S+|\s+"),
    "no special tokens": restating(special_tokens={}),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_export_fails(damage, monkeypatch):
    damage_exports(monkeypatch, "tiktoken", DAMAGE[damage])
    assert_fails(exported("byte-level", SUBSET, {"tiktoken": True})[0], "export_tiktoken")
