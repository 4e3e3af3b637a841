import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.corpus_files import as_jsonl, saved, texts_in
from vocabsmith.config.corpus import Corpus
from vocabsmith.corpus.documents import ReadLog
from vocabsmith.corpus.formats.json_rows import json_cells, json_lines_cells
from vocabsmith.corpus.rows import CorpusFile
from vocabsmith.errors import VocabsmithError

SHAPES = {
    "blank lines": ("a.jsonl", '\n{"text": "a"}\n  \n{}\nnull\n{"text": "b"}'),
    "NaN": ("a.jsonl", '{"text": "a", "x": NaN}\n{"text": NaN}\n{"text": "b", "x": 1e999}\n'),
    "empty cells": ("a.jsonl", as_jsonl({"text": text} for text in (None, "", "a", "b"))),
    "letter case": ("a.jsonl", '{"Text": "a"}\n{"Text": "b"}\n'),
    "joined with marks": ("a.jsonl", '\ufeff{"text": "a"}\n\ufeff{"text": "b"}\n'),
    "bare strings": ("a.jsonl", '"a"\n"b"\n'),
    "sentences": ("a.jsonl", '{"text": ["a", "", "b"]}\n'),
    "indented objects": ("a.jsonl", '{\n "text": "a"\n}\n{\n "text": "b"\n}\n'),
    "array of strings": ("a.json", '["a", "b"]'),
    "array, a row a line": ("a.json", '[{"text": "a"},\n{"text": "b"}]'),
    "wrapped": ("a.json", '{"version": 1, "data": [{"text": "a"}, {"text": "b"}]}'),
    "pandas": ("a.json", '{"id": {"0": 1, "1": 2}, "text": {"0": "a", "1": "b"}}'),
    "columns": ("a.json", '{"id": [1, 2], "text": ["a", "b"]}'),
}
BAD_LINES = {
    b'{"text": "cut': "is not valid JSON",
    b'{"text": "a"} {"text": "b"}': "is not valid JSON",
    b'{"txet": "a"}': "has no 'text'; its keys are 'txet'",
    b'{"text": 7}': "holds 7 where text should be",
    b'{"text": false}': "holds False where text should be",
    b'{"text": {"en": "a"}}': "holds an object with the keys 'en'",
    b'["text"]': "is not a JSON object",
    b'{"text": "\\ud83d"}': "has an invalid byte or half a surrogate pair",
    b'{"text": "\xff"}': "has an invalid byte",
}


@pytest.mark.parametrize(("name", "content"), SHAPES.values(), ids=SHAPES)
def test_every_shape_of_json_gives_the_same_texts(tmp_path, name, content):
    assert texts_in(saved(tmp_path, name, content)) == ["a", "b"]


@pytest.mark.parametrize(("line", "words"), BAD_LINES.items())
def test_a_malformed_line_is_named_or_counted(tmp_path, line, words):
    good, log = '{"text": "é"}\n'.encode(), ReadLog()
    path = saved(tmp_path, "a.jsonl", good + b"\n" + line + b"\n" + good + line)
    with pytest.raises(VocabsmithError, match=f"a.jsonl, line 3 {words}.*skip_malformed"):
        texts_in(path, encoding="utf-8")
    assert texts_in(path, log=log, encoding="utf-8", skip_malformed=True) == ["é", "é"]
    assert log.skipped_rows == 2 and len(log.notes) == 1 and "a.jsonl, line 3" in log.notes[0]


@pytest.mark.parametrize("end", ["", '{"text": "b', '{"text": "b"}', '{"text": "b"} 1]', "{oops}]"])
def test_a_broken_array_is_never_read_in_part(tmp_path, end):
    with pytest.raises(VocabsmithError, match=r"a\.json, line 3 is not valid JSON"):
        texts_in(saved(tmp_path, "a.json", '[\n{"text": "a"},\n' + end), skip_malformed=True)


TEXT = st.text(st.sampled_from('a"\\\n[]{},é🙂') | st.characters(codec="utf-8"))
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=4,
)


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.fixed_dictionaries({"other": ANY_JSON, "text": TEXT}), max_size=4),
    st.booleans(),
    st.integers(1, 9),
)
def test_both_readers_agree_with_json_wherever_blocks_end(rows, escaped, size):
    for reader, content in [
        (json_lines_cells, as_jsonl(rows, ensure_ascii=escaped)),
        (json_cells, as_jsonl(rows, ensure_ascii=escaped)),
        (json_cells, json.dumps(rows, ensure_ascii=escaped, indent=1)),
    ]:
        data = content.encode()
        blocks = (data[start : start + size] for start in range(0, len(data), size))
        batches = reader(blocks, CorpusFile("a", Corpus(files=["a"]), ReadLog()))
        assert [value for cells in batches for value in cells.values] == [r["text"] for r in rows]
