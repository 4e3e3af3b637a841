"""Chats with tools, and with content in parts, against `apply_chat_template`."""

import json
from dataclasses import replace

import datasets
import pyarrow as pa
import pytest
from transformers import PreTrainedTokenizerFast

from helpers.corpus_files import as_arrow, as_jsonl, as_parquet, as_table, saved, texts_in
from helpers.editing import oracle
from helpers.tiny_models import byte_tokenizer
from vocabsmith.corpus.documents import ReadLog
from vocabsmith.errors import VocabsmithError
from vocabsmith.tokenizer.chat import fixed_chat_texts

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


CALL = {
    "id": "c1",
    "type": "function",
    "function": {"name": "weather", "arguments": {"city": "Rain"}},
}
CALLING = {"role": "assistant", "tool_calls": [CALL]}
THINKING = {"role": "assistant", "content": "<think>\nNo clouds.\n</think>\n\nNo."}
CALLS = (
    "{% for m in messages %}{{ m.content }}"
    "{% for c in m.tool_calls or [] %}CALL{% endfor %}{% endfor %}"
)
# It takes the last answer's reasoning apart and writes it anew, and drops that of earlier ones.
RETHINKS = (
    "{% for m in messages %}{% if loop.last and '</think>' in m.content %}<think>"
    "{{ m.content.split('</think>')[0].split('<think>')[-1] | trim }}</think>{% endif %}"
    "{{ m.content.split('</think>')[-1] | trim }}{% endfor %}"
)
LOSSES = {
    "tools": (PRINTS, ROWS[0]),
    "documents": (PRINTS, {"messages": CHAT, "documents": ["It is dry."]}),
    # The tool's name and the city both stand elsewhere in the text.
    "assistant.tool_calls": (TOOLS, ROWS[0] | {"messages": [CHAT[0], CALLING]}),
    "assistant.content": (RETHINKS, {"messages": [CHAT[0], THINKING, *CHAT]}),
    "assistant.reasoning_content": (PRINTS, {"messages": [CHAT[1] | {"reasoning_content": "No"}]}),
    "assistant.notes": (PRINTS, {"messages": [CHAT[1] | {"notes": "I had a look outside."}]}),
    "user.name": (PRINTS, {"messages": [CHAT[0] | {"name": "guest"}]}),
    "user.image": (PRINTS, {"messages": IN_PARTS}),
    "user.content": (PRINTS.replace("m.content", "m.content[:3]"), {"messages": CHAT[:1]}),
    "tool.content": (
        PRINTS.replace("messages", "messages if m.role != 'tool'"),
        {"messages": [CHAT[0], {"role": "tool", "content": "No"}, CHAT[1]]},
    ),
    "system.content": (
        PRINTS.replace("messages", "messages if m.role != 'system'"),
        {"messages": CHAT, "system": "Be brief."},
    ),
}


@pytest.mark.parametrize("part", LOSSES)
def test_a_part_that_the_template_leaves_out_stops_the_reading_until_it_is_allowed(tmp_path, part):
    template, row = LOSSES[part]
    path, base = saved(tmp_path, "a.jsonl", as_jsonl([row, row])), base_with(template)
    with pytest.raises(VocabsmithError, match=rf"line 1 has '{part}', .*`may_omit: \[{part}\]`"):
        texts_in(path, base=base, skip_malformed=True)
    assert len(texts_in(path, base=base, may_omit=part, log=(log := ReadLog()))) == 2
    assert log.omitted == {part: 2}


@pytest.mark.parametrize(
    ("template", "messages"),
    [
        (RETHINKS, [CHAT[0], THINKING]),
        (PRINTS.replace("m.content", "m.content | tojson"), [{"role": "user", "content": '"a"\n'}]),
        (PRINTS, [CHAT[0] | {"country": "New Zealand", "weight": 0, "header": {"a": "b"}}]),
        (PRINTS, [{"role": "tool", "name": "weather", "tool_call_id": "c1", "content": "</a>"}]),
        (CALLS.replace("CALL", "{{ c.function.name }}={{ c.function.arguments.city }}"), [CALLING]),
    ],
    ids=["written anew", "escaped", "data about it", "bookkeeping", "arguments apart"],
)
def test_what_reaches_the_text_in_another_form_is_no_loss(tmp_path, template, messages):
    path = saved(tmp_path, "a.jsonl", as_jsonl([{"messages": messages}]))
    assert len(texts_in(path, base=base_with(template))) == 1


def test_a_message_is_left_out_though_its_text_stands_elsewhere(tmp_path):
    messages = [{"role": "user", "content": "Yes or no?"}, {"role": "assistant", "content": "a"}]
    path = saved(tmp_path, "a.jsonl", as_jsonl([{"messages": messages}]))
    with pytest.raises(VocabsmithError, match=r"may_omit: \[assistant\.content\]"):
        texts_in(path, base=base_with("<user>{{ messages[0].content }}<assistant>"))


def test_a_second_call_or_the_arguments_alone_count_as_left_out(tmp_path):
    path = saved(
        tmp_path, "a.jsonl", as_jsonl([{"messages": [CALLING | {"tool_calls": [CALL] * 2}]}])
    )
    for written in ("{{ c.function.name }}", "{{ c | tojson if loop.first }}"):
        with pytest.raises(VocabsmithError, match=r"may_omit: \[assistant\.tool_calls\]"):
            texts_in(path, base=base_with(CALLS.replace("CALL", written)))


def test_a_column_with_the_systems_text_becomes_the_first_message(tmp_path):
    system = {"role": "system", "content": "Be brief."}
    rows = [{"messages": chat, "System": "Be brief."} for chat in (CHAT, [system, *CHAT])]
    table = [("messages", "System"), *((json.dumps(r["messages"]), r["System"]) for r in rows)]
    files = {"a.jsonl": as_jsonl(rows), "a.pq": as_parquet(pa.Table.from_pylist(rows))}
    for name, content in (files | {"a.csv": as_table(table)}).items():
        found = texts_in(saved(tmp_path, name, content), base=base_with(PRINTS))
        assert found == ["<system>Be brief.<user>Rain?<assistant>No."] * 2, name


@pytest.mark.parametrize("stored", ['{"city": "São Paulo"}', "{}"])
@pytest.mark.parametrize(
    "written",
    ["{{ A | tojson }}", "{{ '' + A }}", "{{ A }}", "{{ A if A is string else A | tojson }}"],
)
def test_arguments_that_are_stored_as_json_text_are_written_once(tmp_path, stored, written):
    call = {"function": {"name": "weather", "arguments": stored}}
    path = saved(tmp_path, "a.jsonl", as_jsonl([{"messages": [CALLING | {"tool_calls": [call]}]}]))
    template = CALLS.replace(
        "CALL", "{% set A = c.function.arguments %}{{ c.function.name }}" + written
    )
    assert texts_in(path, base=base_with(template)) == [f"weather{stored}"]


def test_a_template_that_asks_for_the_date_gets_a_fixed_one(tmp_path):
    dated = "\n{{ strftime_now('%d %b %Y, %A, %-m 100%%d') if strftime_now is defined }}" + PRINTS
    path, base = saved(tmp_path, "a.jsonl", as_jsonl(ROWS[1:2])), base_with(dated)
    text = "\n01 Jan 2025, Wednesday, 1 100%d<user>Rain?<assistant>No."
    assert texts_in(path, base=base) == [text]
    assert any("<system>" in text for text in fixed_chat_texts(base.config))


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
        found = texts_in(path, base=base_with(template), may_omit="user.image")
        assert found == ["<system>Be brief.<user>Is it red?"], path.name


def test_parts_stay_for_the_roles_in_which_the_template_reads_them(tmp_path):
    for path in forms(tmp_path, [{"messages": IN_PARTS}]):
        found = texts_in(path, base=base_with(SEES))
        assert found == ["<system>Be brief.<user>Is |<image>|it red?|"], path.name


def test_a_list_that_a_tool_answers_is_not_taken_for_parts(tmp_path):
    rows = [{"messages": [*CHAT, {"role": "tool", "content": [{"type": "rain"}]}], "tools": None}]
    path = saved(tmp_path, "a.jsonl", as_jsonl(rows))
    assert texts_in(path, base=base_with(PRINTS)) == rendered(PRINTS, rows)
