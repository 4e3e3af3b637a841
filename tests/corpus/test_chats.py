"""Chats with tools, and with content in parts, against `apply_chat_template`."""

import json
from dataclasses import replace

import datasets
import pyarrow as pa
import pytest
from transformers import PreTrainedTokenizerFast

from corpus_files import as_arrow, as_jsonl, as_parquet, as_table, saved, texts_in
from editing import oracle
from tiny_models import byte_tokenizer
from vocabsmith.corpus.documents import ReadLog
from vocabsmith.errors import VocabsmithError

PRINTS = "{% for m in messages %}<{{ m.role }}>{{ m.content }}{% endfor %}"
ADDS = "{% for m in messages %}{{ '<' + m.role + '>' + m.content }}{% endfor %}"
SKIPS = "{% for m in messages %}<{{ m.role }}>{{ m.content if m.content is string }}{% endfor %}"
TOOLS = "{% for tool in tools or [] %}{{ tool | tojson }}{% endfor %}" + PRINTS
SEES = (
    "{% for m in messages %}<{{ m.role }}>{% if m.role == 'system' or m.content is string %}"
    "{{ m.content }}{% else %}{% for part in m.content %}"
    "{{ part.text if 'text' in part else '<image>' }}|{% endfor %}{% endif %}{% endfor %}"
)
CHAT = [{"role": "user", "content": "Rain?"}, {"role": "assistant", "content": "No."}]
IN_PARTS = [
    {"role": "system", "content": [{"type": "text", "text": "Be brief."}]},
    {
        "role": "user",
        "content": [
            {"type": "text", "text": "Is "},
            {"type": "image", "url": "a.png"},
            {"type": "text", "text": "it red?"},
        ],
    },
]


def tool(name, argument):
    parameters = {"properties": {argument: {"type": "string"}}}
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


ROWS = [
    {"messages": CHAT, "tools": [tool("weather", "city")]},
    {"messages": CHAT, "tools": None},
    {"messages": CHAT[:1], "tools": [tool("search", "query"), tool("weather", "city")]},
]


def base_with(template):
    return replace(byte_tokenizer(), config={"chat_template": template})


def rendered(template, rows):
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=oracle(byte_tokenizer()))
    tokenizer.chat_template = template
    return [
        tokenizer.apply_chat_template(row["messages"], tools=row["tools"], tokenize=False)
        for row in rows
    ]


def forms(folder, rows):
    table = pa.Table.from_pylist(rows)
    yield saved(folder, "a.jsonl", as_jsonl(rows))
    yield saved(folder, "a.json", json.dumps(rows, indent=1))
    yield saved(folder, "a.parquet", as_parquet(table))
    yield saved(folder, "a.arrow", as_arrow(table))
    cells = [[json.dumps(cell) if cell else "" for cell in row.values()] for row in rows]
    yield saved(folder, "a.csv", as_table([list(rows[0]), *cells]))
    features = datasets.Features({name: datasets.List(datasets.Json()) for name in rows[0]})
    datasets.Dataset.from_list(rows, features).to_parquet(folder / "mixed.parquet")
    yield folder / "mixed.parquet"


def test_tools_are_rendered_from_every_format(tmp_path):
    expected = rendered(TOOLS, ROWS)
    assert "weather" in expected[0] and "weather" not in expected[1]
    for path in forms(tmp_path, ROWS):
        assert texts_in(path, base=base_with(TOOLS)) == expected, path.name


def test_tools_beside_nested_messages_and_written_as_text(tmp_path):
    rows = [{"chat": row | {"tools": json.dumps(row["tools"])}} for row in ROWS]
    for name, content in (
        ("a.jsonl", as_jsonl(rows)),
        ("a.pq", as_parquet(pa.Table.from_pylist(rows))),
    ):
        path = saved(tmp_path, name, content)
        found = texts_in(path, base=base_with(TOOLS), column="chat.messages")
        assert found == rendered(TOOLS, ROWS)


def test_rows_with_tools_take_the_template_for_tools(tmp_path):
    templates = {"default": ADDS, "tool_use": TOOLS}
    base = base_with([{"name": name, "template": text} for name, text in templates.items()])
    path = saved(tmp_path, "a.jsonl", as_jsonl(ROWS))
    assert texts_in(path, base=base) == rendered(templates, ROWS)


def test_tools_that_the_template_leaves_out_are_noted_once(tmp_path):
    path, log = saved(tmp_path, "a.jsonl", as_jsonl(ROWS)), ReadLog()
    assert texts_in(path, base=base_with(PRINTS), log=log) == rendered(PRINTS, ROWS)
    assert len(log.notes) == 1 and "tools were not counted" in log.notes[0]


def test_tools_that_are_no_schemas_are_malformed(tmp_path):
    path = saved(tmp_path, "a.jsonl", as_jsonl([ROWS[0], {"messages": CHAT, "tools": "a saw"}]))
    with pytest.raises(VocabsmithError, match="line 2 has 'a saw' as its tools"):
        texts_in(path, base=base_with(TOOLS))


def test_tools_beside_plain_text_are_ignored(tmp_path):
    rows = [{"text": "a shed", "tools": "a saw"}]
    assert texts_in(saved(tmp_path, "a.jsonl", as_jsonl(rows))) == ["a shed"]
    assert texts_in(saved(tmp_path, "a.pq", as_parquet(pa.Table.from_pylist(rows)))) == ["a shed"]


@pytest.mark.parametrize("template", [PRINTS, ADDS, SKIPS], ids=["prints", "adds", "skips"])
def test_parts_are_joined_where_the_template_wants_a_string(tmp_path, template):
    for path in forms(tmp_path, [{"messages": IN_PARTS}]):
        log = ReadLog()
        found = texts_in(path, base=base_with(template), log=log)
        assert found == ["<system>Be brief.<user>Is it red?"], path.name
        assert "parts without text were left out" in log.notes[-1]


def test_parts_stay_for_the_roles_in_which_the_template_reads_them(tmp_path):
    for path in forms(tmp_path, [{"messages": IN_PARTS}]):
        found = texts_in(path, base=base_with(SEES))
        assert found == ["<system>Be brief.<user>Is |<image>|it red?|"], path.name


def test_a_list_that_a_tool_answers_is_not_taken_for_parts(tmp_path):
    rows = [{"messages": [*CHAT, {"role": "tool", "content": [{"type": "rain"}]}], "tools": None}]
    path = saved(tmp_path, "a.jsonl", as_jsonl(rows))
    assert texts_in(path, base=base_with(PRINTS)) == rendered(PRINTS, rows)
