import json
from functools import cache

import pyarrow as pa
import pytest
from tokenizers import Tokenizer

from helpers.corpus_files import (
    as_arrow,
    as_jsonl,
    as_parquet,
    as_table,
    batches_in,
    saved,
    texts_in,
)
from helpers.real_tokenizers import real_folder, real_tokenizer
from vocabsmith.config.corpus import Corpus
from vocabsmith.corpus.file_reader import probe
from vocabsmith.errors import VocabsmithError

CHAT = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Olá"}]


def forms(folder, rows):
    table = pa.Table.from_pylist(rows)
    yield saved(folder, "a.jsonl", as_jsonl(rows))
    yield saved(folder, "a.parquet", as_parquet(table))
    yield saved(folder, "a.arrow", as_arrow(table))


def with_csv(folder, column, values):
    yield from forms(folder, [{"id": 1, column: value} for value in values])
    yield saved(folder, "a.csv", as_table([("id", column), *((1, json.dumps(v)) for v in values)]))


@pytest.mark.parametrize(
    ("row", "column"),
    [
        ({"title": "no", "text": "yes", "content": "no"}, None),
        ({"TEXT": "yes", "title": "no"}, None),
        ({"title": "no", "content": "yes"}, None),
        ({"doc_id": "no", "review": "yes", "stars": 5}, None),
        ({"text": "yes", "input_ids": [1]}, None),
        ({"text": "no", "Title": "yes"}, "title"),
        ({"Title": "no", "title": "yes"}, "title"),
        ({"pair": {"en": "no", "fi": "yes"}}, "pair.fi"),
        ({"pair.fi": "yes", "other": "no"}, "pair.fi"),
    ],
)
def test_the_named_or_else_the_obvious_column_is_read(tmp_path, row, column):
    for path in forms(tmp_path, [row]):
        assert texts_in(path, column=column) == ["yes"], path.name


@pytest.mark.parametrize(
    ("row", "column", "words"),
    [
        ({"prompt": "a", "answer": "b"}, None, "one of: 'prompt', 'answer'"),
        ({"title": "a", "parts": {"body": "b"}}, None, "one of: 'title', 'parts'"),
        ({"body": "a", "content": "b"}, None, "several columns"),
        ({"id": 1, "text": "a"}, "txt", "Did you mean 'text'.*'id', 'text'"),
        ({"id": 1, "text": "a"}, "id", "holds 1 where text should be"),
        ({"pair": {"en": "a"}}, "pair.sv", "'pair.sv'.*'en'"),
        ({"pair": {"en": "a"}}, None, "keys 'en'"),
    ],
)
def test_probing_finds_a_wrong_column(tmp_path, row, column, words):
    for path in forms(tmp_path, [row]):
        with pytest.raises(VocabsmithError, match=words):
            probe(path, Corpus(files=["a"], column=column))


@pytest.mark.parametrize(
    "kind",
    [pa.large_string(), pa.string_view(), pa.binary(), pa.dictionary(pa.int8(), pa.string())],
)
def test_every_arrow_type_of_text_is_read(tmp_path, kind):
    columns = {"text": pa.array(["é", None, "", "é"]).cast(kind)}
    assert texts_in(saved(tmp_path, "a.arrow", as_arrow(columns))) == ["é", "é"]
    assert texts_in(saved(tmp_path, "a.parquet", as_parquet(columns))) == ["é", "é"]


def test_invalid_utf8_in_parquet_names_its_row(tmp_path):
    path = saved(
        tmp_path, "a.parquet", as_parquet({"text": pa.array([b"a", b"\xff"]).view(pa.string())})
    )
    with pytest.raises(VocabsmithError, match="row 2 has an invalid byte"):
        texts_in(path)
    assert texts_in(path, skip_malformed=True) == ["a"]


@cache
def rendered_chat():
    from transformers import PreTrainedTokenizerFast

    tokenizer = PreTrainedTokenizerFast.from_pretrained(real_folder("smollm2"))
    return tokenizer.apply_chat_template(CHAT, tokenize=False)


@pytest.mark.parametrize(
    ("column", "chat"),
    [
        ("messages", CHAT),
        ("conversations", [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Olá"}]),
    ],
)
def test_messages_go_through_the_template(tmp_path, column, chat):
    for path in with_csv(tmp_path, column, [chat, [], chat]):
        assert probe(path, Corpus(files=["a"])) == "messages"
        assert texts_in(path, base=real_tokenizer("smollm2")) == [rendered_chat()] * 2


def test_messages_that_cannot_be_rendered_get_the_reason(tmp_path):
    path = saved(tmp_path, "a.jsonl", as_jsonl([{"messages": CHAT}, {"messages": [{"a": 1}]}]))
    for base, words in [
        (None, "Set `content: messages`"),
        (real_tokenizer("gpt2"), "the base has no chat template"),
        (real_tokenizer("smollm2"), "line 2 has a message without a role"),
    ]:
        with pytest.raises(VocabsmithError, match=words):
            texts_in(path, base=base)


def test_ids_stand_as_they_are(tmp_path):
    tokenizer = Tokenizer.from_file(str(real_folder("gpt2") / "tokenizer.json"))
    # Encoding "cat" would never give these three ids.
    rows = [[*map(tokenizer.token_to_id, "cat"), 50256], [], tokenizer.encode(" é").ids]
    for path in with_csv(tmp_path, "input_ids", rows):
        assert probe(path, Corpus(files=["a"])) == "input_ids"
        (batch,) = batches_in(path, base=real_tokenizer("gpt2"))
        batch.ids.validate(full=True)
        assert batch.ids.to_pylist() == [rows[0], rows[2]]
        assert batch.texts.to_pylist() == ["cat<|endoftext|>", " é"]


@pytest.mark.parametrize(
    ("ids", "words"),
    [([50257], "the id 50257"), ([1, -100], "the id -100"), ([1, 2.0], "list of token ids")],
)
def test_an_id_that_the_base_lacks_names_its_line(tmp_path, ids, words):
    path = saved(tmp_path, "a.jsonl", as_jsonl([{"input_ids": [1]}, {"input_ids": ids}]))
    with pytest.raises(VocabsmithError, match=f"line 2 .*{words}"):
        texts_in(path, base=real_tokenizer("gpt2"))


def test_content_picks_its_column(tmp_path):
    path = saved(tmp_path, "a.jsonl", as_jsonl([{"text": "no", "input_ids": [3797]}]))
    assert texts_in(path, base=real_tokenizer("gpt2"), content="input_ids") == [" cat"]
